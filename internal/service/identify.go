package service

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

const (
	// slack allows for coarse file times, and a script that writes the pidfile as the daemon forks.
	slack = 2 * time.Second
	// startLimit is the longest that a start is taken to last.
	startLimit = 90 * time.Second
)

// identify sets the condition of a pidfile that has been read.
func (o *observer) identify(p *Pidfile) {
	switch {
	case p.Condition == Alive && o.TableErr != nil:
		p.undecided(o.TableErr)
	case p.Condition == Alive && !o.host.Live():
		p.is(Stale, "the image is not running, so PID %d is from an earlier life", p.PIDs[0])
	case p.Condition == Alive:
		o.lookUp(p)
	}
	if p.Faulty() && o.host.Live() {
		o.excuse(p)
	}
}

// lookUp judges the process that a pidfile names.
func (o *observer) lookUp(p *Pidfile) {
	// A file may list several workers, and outlive the first.
	for _, pid := range p.PIDs[1:] {
		if proc, ok := o.Table.Get(pid); ok && o.match(p.Service, proc) >= daemon.Likely {
			p.PIDs[0] = pid
			break
		}
	}
	pid := p.PIDs[0]
	proc, listed := o.Table.Get(pid)
	var err error
	if !listed { // it may be newer than the table, or a thread, or hidden
		proc, err = o.host.Process(pid)
	}
	p.Process = proc
	switch {
	case errors.Is(err, host.ErrGone):
		p.is(Stale, "PID %d is gone", pid)
	case err != nil:
		p.undecided(err)
	case proc.Zombie:
		p.is(Stale, "PID %d is a zombie", pid)
	case p.Service == nil || len(p.Service.Programs) == 0:
		o.judgeUnknown(p)
	default:
		o.judgeKnown(p)
	}
}

// match is the best match of a process to any of a service's programs.
func (o *observer) match(svc *Service, proc host.Process) daemon.Match {
	best := daemon.Stranger
	if svc != nil {
		for _, name := range svc.Programs {
			best = max(best, o.index.Match(name, proc))
		}
	}
	return best
}

// judgeKnown decides whether a live process is the daemon whose program we know.
func (o *observer) judgeKnown(p *Pidfile) {
	svc, proc := p.Service, p.Process
	match := o.match(svc, proc)
	via := svc.Script != nil && svc.Script.Via != "" && o.index.Match(svc.Script.Via, proc) >= daemon.Likely
	if svc.Launcher && !o.index.Scripted(svc.Program()) && !proc.Kernel && proc.PID != 1 {
		match = max(match, daemon.Maybe)
	}
	switch {
	case match >= daemon.Likely, via, o.inUnit(svc, proc), o.supervises(svc, proc), svc.leftBehind(proc):
		p.alive()
	case match == daemon.Hidden && !o.wrongOwner(p):
		p.undecided(fmt.Errorf("the executable of PID %d cannot be read: %w", proc.PID, fs.ErrPermission))
	case match == daemon.Maybe && !o.wrongOwner(p) && (p.suggests(proc) || o.born(p) == inTime):
		p.alive()
	case match == daemon.Maybe && !o.wrongOwner(p):
		p.undecided(fmt.Errorf("PID %d is %s, and it cannot be told whether %s launched it", proc.PID, daemon.Describe(proc), svc.Program()))
	default:
		o.judgeStranger(p, match)
	}
}

// judgeStranger judges a process that does not look like the daemon, but may be what a launcher became.
func (o *observer) judgeStranger(p *Pidfile, match daemon.Match) {
	svc, proc := p.Service, p.Process
	launched := !o.wrongOwner(p) && slices.ContainsFunc(svc.Programs, func(name string) bool { return o.index.MayBecome(name, proc) })
	if launched && o.born(p) == inTime {
		p.alive()
		return
	}
	p.is(Reused, "PID %d is %s, not %s", proc.PID, daemon.Describe(proc), svc.Program())
	o.addSigns(p)
	p.Doubtful = launched || match != daemon.Stranger && (match != daemon.Namesake || o.born(p) != late)
}

// judgeUnknown does what it can for a pidfile whose program nothing names.
func (o *observer) judgeUnknown(p *Pidfile) {
	proc := p.Process
	if p.suggests(proc) || o.inUnit(p.Service, proc) {
		p.alive()
		return
	}
	if !proc.Kernel && !o.wrongOwner(p) && o.born(p) != late {
		p.is(Alive, "PID %d is %s; nothing says which program it should be", proc.PID, daemon.Describe(proc))
		return
	}
	p.is(Reused, "PID %d is %s, which has nothing of the file's name", proc.PID, daemon.Describe(proc))
	o.addSigns(p)
	p.Doubtful = !proc.Kernel && (!o.wrongOwner(p) || o.born(p) != late)
}

func (p *Pidfile) alive() { p.is(Alive, "PID %d is %s", p.Process.PID, daemon.Describe(p.Process)) }

func (o *observer) addSigns(p *Pidfile) {
	if o.born(p) == late {
		p.Signs = append(p.Signs, fmt.Sprintf("PID %d started after the file was last written", p.Process.PID))
	}
	if o.wrongOwner(p) {
		p.Signs = append(p.Signs, fmt.Sprintf("PID %d runs as user %d, and the service as another", p.Process.PID, p.Process.UID))
	}
}

// suggests reports whether a process bears the name of the pidfile, its folder or its service.
func (p *Pidfile) suggests(proc host.Process) bool {
	file := filepath.ToSlash(p.Path)
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	first, _, _ := strings.Cut(strings.NewReplacer(".", "-", "_", "-").Replace(stem), "-")
	names := []string{stem, first, strings.TrimSuffix(first, "d"), path.Base(path.Dir(file))}
	if p.Service != nil {
		names = append(names, p.Service.Name)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return !slices.Contains([]string{"run", "pid", "pids", "lock", "tmp", "var"}, name) && len(name) > 2 && daemon.Mentions(proc, name)
	})
}

// wrongOwner reports whether a process runs as neither root nor the service's account.
func (o *observer) wrongOwner(p *Pidfile) bool {
	account, _ := host.OwnerOf(p.Info)
	if p.Service != nil && p.Service.User != nil {
		account = *p.Service.User
	}
	return account.UID != 0 && p.Process.UID > 0 && p.Process.UID != account.UID
}

// A birth says when a process began, against when its pidfile was written.
type birth int

const (
	unrelated birth = iota // long before, or the clock cannot be trusted
	inTime                 // just before, as a daemon does
	late                   // after, so it cannot have written the file
)

// born compares wall-clock times, which a stepped clock upsets: it only ever
// adds to another sign.
func (o *observer) born(p *Pidfile) birth {
	written := p.Info.ModTime()
	started := o.Table.Taken.Add(-p.Process.Age)
	// /run is emptied at boot, so a file there from before it proves a step.
	stepped := written.Before(o.Table.Taken.Add(-o.Table.Uptime)) && strings.HasPrefix(p.Path, o.host.System("/run/"))
	switch gap := written.Sub(started); {
	case stepped || p.Target != "" || gap > startLimit:
		return unrelated
	case gap < -slack:
		return late
	}
	return inTime
}

func (o *observer) inUnit(svc *Service, proc host.Process) bool {
	return svc != nil && svc.Unit != nil && !proc.Kernel && svc.Unit.Holds(o.host.Kernel.Cgroup(proc.PID))
}

// supervises reports whether proc is a wrapper, such as daemon(1), su or `sh -c`,
// that was given the service's program and has it running below itself.
func (o *observer) supervises(svc *Service, proc host.Process) bool {
	if proc.PID == 1 || !slices.Contains(strings.Fields(strings.Join(proc.Args, " ")), svc.Program()) {
		return false
	}
	for _, daemon := range o.index.Running(svc.Program()) {
		for ancestor := range o.Table.Ancestors(daemon) {
			if ancestor.PID == proc.PID {
				return true
			}
		}
	}
	return false
}

// leftBehind reports whether proc is a subshell of the service's own script, such
// as a loop that restarts the daemon. It keeps the command line that started it.
func (s *Service) leftBehind(proc host.Process) bool {
	file, acts := scriptRun(proc)
	return s.Script != nil && acts && daemon.IsInterpreter(proc.Exe) && bootLink.ReplaceAllString(path.Base(file), "") == s.Script.Name
}

// bootLink matches what a runlevel's folder puts before a script's name.
var bootLink = regexp.MustCompile(`^S\d\d`)

// excuse looks for a reason why a pidfile that seems wrong is in use after all.
func (o *observer) excuse(p *Pidfile) {
	if p.Digest == (finding.Digest{}) && p.Target == "" {
		return // a FIFO or a giant is wrong whoever holds it
	}
	holders := o.holders()(cmp.Or(p.Target, p.Path))
	if p.Condition == Reused && slices.Contains(holders, p.Process.PID) {
		p.is(Alive, "PID %d is %s, and holds the file", p.Process.PID, daemon.Describe(p.Process))
		return
	}
	for _, proc := range o.Table.All() {
		inner := len(p.PIDs) > 0 && proc.InnerPID == p.PIDs[0]
		if inner && (slices.Contains(holders, proc.PID) || o.mayOwn(p, proc) && o.host.Kernel.Shares(proc.PID, p.Path)) {
			p.undecided(fmt.Errorf("it was written in another PID namespace, where %s is PID %d", daemon.Describe(proc), proc.InnerPID))
			return
		}
	}
	switch held := len(holders) > 0 || o.host.Files.Locked(p.Path); {
	case held && p.Condition == Invalid:
		p.is(Held, "it serves as a lock, and a process holds it")
	case held:
		p.undecided(fmt.Errorf("%s, but some process holds the file: one of its children, or one in another PID namespace", p.Why))
	}
}

func (o *observer) mayOwn(p *Pidfile, proc host.Process) bool {
	return p.Service == nil || len(p.Service.Programs) == 0 || o.match(p.Service, proc) != daemon.Stranger
}
