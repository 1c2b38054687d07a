package daemon

import (
	"slices"
	"sync"

	"github.com/hostmend/hostmend/internal/host"
)

// An Index finds a program's processes without a pass over the whole table for
// each program. It is safe for concurrent use.
type Index struct {
	host   *host.Host
	table  *host.Processes
	byName map[string][]int // by each name that could make a process Likely
	// retitled holds the interpreters that no longer show their script, by family.
	retitled map[string][]host.Process

	mu       sync.Mutex
	programs map[string]*program
}

// NewIndex indexes a process table of h.
func NewIndex(h *host.Host, table *host.Processes) *Index {
	ix := &Index{host: h, table: table, byName: map[string][]int{}, retitled: map[string][]host.Process{}, programs: map[string]*program{}}
	for _, p := range table.All() {
		names := []string{p.Name, base(executable(p)), base(title(p))}
		if IsInterpreter(p.Exe) || IsInterpreter(title(p)) {
			for _, arg := range p.Args {
				names = append(names, base(arg))
			}
		}
		if exe := executable(p); IsInterpreter(exe) && family(exe) != "sh" && retitled(p) {
			ix.retitled[family(exe)] = append(ix.retitled[family(exe)], p)
		}
		for _, name := range names {
			if pids := ix.byName[cut(name)]; len(pids) == 0 || pids[len(pids)-1] != p.PID {
				ix.byName[cut(name)] = append(pids, p.PID)
			}
		}
	}
	return ix
}

// Running returns the processes that surely or likely run the program, by PID.
// A bare interpreter identifies nothing, so it has none.
func (ix *Index) Running(name string) []host.Process {
	if IsInterpreter(name) {
		return nil
	}
	prog := ix.program(name)
	pids := slices.Concat(ix.byName[cut(prog.name)], ix.byName[cut(base(prog.resolved))])
	for _, command := range prog.launches.commands {
		pids = append(pids, ix.byName[cut(base(command[0]))]...)
	}
	slices.Sort(pids)
	var running []host.Process
	for _, pid := range slices.Compact(pids) {
		if p, _ := ix.table.Get(pid); ix.Match(name, p) >= Likely {
			running = append(running, p)
		}
	}
	return running
}

// Marked returns the processes that something other than their program ties to a
// service: a JVM's arguments, or their place under its supervisor.
func (ix *Index) Marked(svc *Spec) (found []host.Process) {
	supervisor, supervised := ix.Supervisor(svc)
	if !supervised && !svc.Java.Identifies() && svc.Java.Home == "" {
		return nil
	}
	for _, p := range ix.table.All() {
		keptUp := supervised && p.Parent == supervisor.PID && ix.supervised(svc, p)
		if !p.Zombie && (keptUp || svc.Java.Fits(p)) {
			found = append(found, p)
		}
	}
	return found
}

// MayRunUnseen reports whether the program could be running though Running finds
// nothing: it is a bare interpreter, or a wrapper that launches something else.
func (ix *Index) MayRunUnseen(name string) bool {
	return IsInterpreter(name) || ix.program(name).launches.unknown || ix.program(name).launches.replaces
}

// MayStillExec reports whether p is a shell that runs a wrapper, which has yet to put another program in its place.
func (ix *Index) MayStillExec(p host.Process) bool {
	return p.Age < StartLimit && family(executable(p)) == "sh" && ix.program(runs(p)).launches.execs
}

func (ix *Index) program(name string) *program {
	ix.mu.Lock()
	prog := ix.programs[name]
	ix.mu.Unlock()
	if prog == nil {
		prog = read(ix.host.Files, name)
		ix.mu.Lock()
		defer ix.mu.Unlock()
		ix.programs[name] = prog
	}
	return prog
}
