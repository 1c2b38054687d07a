package daemon

import (
	"path"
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
	programs sync.Map // name → *program
}

// NewIndex indexes a process table of h.
func NewIndex(h *host.Host, table *host.Processes) *Index {
	ix := &Index{host: h, table: table, byName: map[string][]int{}, retitled: map[string][]host.Process{}}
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
func (ix *Index) Running(name string) (running []host.Process) {
	if IsInterpreter(name) {
		return nil
	}
	prog := ix.program(name)
	pids := slices.Concat(ix.byName[cut(prog.name)], ix.byName[cut(base(prog.resolved))])
	for _, command := range prog.launches.commands {
		pids = append(pids, ix.byName[cut(base(command[0]))]...)
	}
	slices.Sort(pids)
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
		if !p.Zombie && (supervised && ix.keepsUp(supervisor, p) || svc.Java.Fits(p)) {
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
	prog, known := ix.programs.Load(name)
	if !known {
		prog, _ = ix.programs.LoadOrStore(name, read(ix.host.Files, name))
	}
	return prog.(*program)
}

var (
	// serviceSupervisors each keep up the one service whose folder they were given, and work in that folder.
	serviceSupervisors = []string{"runsv", "supervise", "s6-supervise"}
	loggers            = []string{"svlogd", "multilog", "s6-log", "vlogger", "logger"}
)

// Supervisor returns the process of runit, daemontools or s6 that is in charge of a service.
func (ix *Index) Supervisor(svc *Spec) (host.Process, bool) {
	if svc.Supervised == "" {
		return host.Process{}, false
	}
	folder, _ := ix.host.Files.Resolve(svc.Supervised) // unresolved, its name has to do
	for _, name := range serviceSupervisors {
		for _, pid := range ix.byName[name] {
			p, _ := ix.table.Get(pid)
			if len(p.Args) < 2 || path.Base(p.Args[1]) != path.Base(svc.Supervised) {
				continue
			}
			works := ix.host.Kernel.WorkingFolder(pid)
			bothKnown := path.IsAbs(svc.Supervised) && folder != "" && works != ""
			if !bothKnown || works == folder {
				return p, true
			}
		}
	}
	return host.Process{}, false
}

// keepsUp reports whether p is what a supervisor runs for its service. runsv runs its logger too.
func (ix *Index) keepsUp(supervisor, p host.Process) bool {
	folder := ix.host.Kernel.WorkingFolder
	return p.Parent == supervisor.PID && !slices.Contains(loggers, p.Name) &&
		folder(p.PID) != folder(supervisor.PID)+"/log"
}
