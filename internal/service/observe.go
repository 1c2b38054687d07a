package service

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// An observer holds the services up against one process table.
type observer struct {
	*Survey
	index *daemon.Index
	// named maps a PID to the pidfiles that rightly name it.
	named map[int][]*Pidfile
	// mains maps a unit's main PID to its service.
	mains map[int]*Service
	// masters keeps the processes of each program that was searched for, without their workers.
	masters map[string][]host.Process
	// busy holds, by script, the processes that run it to start or stop something.
	busy map[string][]host.Process

	// launchers are the young ones that a start has left in the background.
	launchers []host.Process

	// These cost more, and are rarely needed.
	holders func() host.Holders
	runLock func() int
}

// observe sets every pidfile's condition and every service's sighting.
func (s *Survey) observe() {
	table := cmp.Or(s.Table, host.NewProcesses())
	o := &observer{
		Survey: s, index: daemon.NewIndex(s.Host, table), busy: map[string][]host.Process{},
		named: map[int][]*Pidfile{}, mains: map[int]*Service{}, masters: map[string][]host.Process{},
		holders: sync.OnceValue(s.Host.Holders),
		runLock: sync.OnceValue(s.runLockHolder),
	}

	for _, svc := range s.Services {
		if svc.MainPID != 0 {
			o.mains[svc.MainPID] = svc
		}
	}
	for _, p := range table.All() {
		if file, acts := daemon.ScriptRun(p); acts && p.Age < daemon.StartLimit {
			o.busy[file] = append(o.busy[file], p)
		}
	}
	for p := range s.Others() {
		if p.Parent == 1 && p.Age < daemon.StartLimit && daemon.IsLauncher(p) {
			o.launchers = append(o.launchers, p)
		}
	}

	s.Pidfiles = s.readPidfiles()
	host.Each(s.Pidfiles, readers, o.identify)
	host.Each(s.Services, readers, func(svc *Service) { o.index.MayRunUnseen(svc.Program()) }) // which reads each program, once
	for _, p := range s.Pidfiles {
		if p.Condition == Alive {
			o.named[p.Process.PID] = append(o.named[p.Process.PID], p)
		}
	}
	for _, svc := range s.Services {
		o.sight(svc)
	}
}

// readPidfiles reads each claimed or found pidfile once, and hands it to the services that claim it.
func (s *Survey) readPidfiles() []*Pidfile {
	byPath := map[string]*Pidfile{}
	for _, file := range s.found {
		byPath[file] = &Pidfile{Path: file}
	}
	for _, svc := range s.Services {
		svc.Sighting = Sighting{}
		for _, file := range svc.pidfilePaths {
			p := cmp.Or(byPath[file], &Pidfile{Path: file})
			byPath[file] = p
			if p.Service == nil || p.Service.Removed {
				p.Service = svc
			}
			svc.Pidfiles = append(svc.Pidfiles, p)
		}
	}
	all := slices.SortedFunc(maps.Values(byPath), func(a, b *Pidfile) int { return strings.Compare(a.Path, b.Path) })

	// A link and its target are one file, known by the name that is claimed.
	twins := map[*Pidfile]bool{}
	host.Each(all, readers, func(p *Pidfile) { p.read(s.Host.Files) })
	for _, p := range all {
		if target := byPath[p.Target]; target != nil && p.Service == nil {
			twins[p] = true
		} else if target != nil && target.Service == nil {
			twins[target] = true
		}
	}
	return slices.DeleteFunc(all, func(p *Pidfile) bool { return twins[p] || p.Service == nil && p.Condition == Missing })
}

// runLockHolder returns the PID in the agent's run lock, or 0.
func (s *Survey) runLockHolder() int {
	if s.Declared.Agent == nil {
		return 0
	}
	content, _ := s.Host.Files.ReadFile(s.Declared.Agent.RunLock, PidfileLimit) // usually there is none
	if pids, err := ParsePIDs(content); err == nil {
		return pids[0]
	}
	return 0
}

// ErrUnproven says that a pidfile's process is not seen to be its daemon, nor proven to be unrelated.
var ErrUnproven = errors.New("hostmend cannot tell whether that is the service's daemon")

// identify sets the condition of a pidfile that has been read.
func (o *observer) identify(p *Pidfile) {
	switch {
	case p.Condition == Alive && o.TableErr != nil:
		p.undecided(o.TableErr)
	case p.Condition == Alive && !o.Host.Live():
		p.is(Stale, "the image is not running, so PID %d is from an earlier boot", p.PIDs[0])
	case p.Condition == Alive:
		o.lookUp(p)
	}
	if p.Faulty() && o.Host.Live() {
		o.excuse(p)
	}
}

// lookUp finds the process that a pidfile names. A file may list several workers,
// and outlive the first, so it stands by the best of them.
func (o *observer) lookUp(p *Pidfile) {
	p.is(Stale, "PID %d is gone", p.PIDs[0])
	for i, pid := range p.PIDs {
		proc, err := o.process(pid)
		switch {
		case errors.Is(err, host.ErrGone):
		case err != nil:
			p.undecided(err)
			return
		case proc.Zombie && i == 0:
			p.Process = proc
			p.is(Stale, "PID %d is a zombie", pid)
		default:
			if sign := o.signOf(p, proc); i == 0 || sign.Match > p.Sign.Match {
				p.PIDs[0], p.Process = pid, proc
				p.judge(sign)
			}
		}
		if p.Condition == Alive {
			return
		}
	}
}

// process looks afresh for a PID that is newer than the table, or a thread's, or hidden.
func (o *observer) process(pid int) (host.Process, error) {
	if proc, listed := o.Table.Get(pid); listed {
		return proc, nil
	}
	return o.Host.Process(pid)
}

// signOf gathers what ties a process to the pidfile that names it.
func (o *observer) signOf(p *Pidfile, proc host.Process) daemon.Sign {
	svc := cmp.Or(p.Service, &Service{})
	owner, _ := host.OwnerOf(p.Info)
	ties := daemon.Ties{InUnit: o.inUnit(svc, proc), Pidfile: &daemon.Pidfile{
		Path: p.Path, Owner: owner.UID, Written: p.Info.ModTime(), Changed: host.ChangeTime(p.Info),
		Volatile: host.Within(p.Path, o.Host.System("/run")),
	}}
	sign := o.index.Identify(&svc.Spec, proc, ties)
	if sign.Match < daemon.Launcher && slices.Contains(o.holders()(cmp.Or(p.Target, p.Path)), proc.PID) {
		ties.Pidfile.Held = true
		return o.index.Identify(&svc.Spec, proc, ties)
	}
	return sign
}

// judge sets a pidfile's condition by the sign of its process.
func (p *Pidfile) judge(sign daemon.Sign) {
	p.Sign = sign
	is := fmt.Sprintf("PID %d is %s", p.Process.PID, daemon.Describe(p.Process))
	switch sign.Match {
	case daemon.Sure, daemon.Likely:
		p.is(Alive, "%s", is)
	case daemon.Launcher:
		p.is(Starting, "%s, %s", is, sign.Says)
	case daemon.Hidden:
		p.undecided(fmt.Errorf("the executable of PID %d cannot be read: %w", p.Process.PID, fs.ErrPermission))
	case daemon.Unproven:
		p.undecided(fmt.Errorf("%s, and %w: it is %s", is, ErrUnproven, sign.Says))
	default:
		p.is(Reused, "%s, %s", is, p.expected())
	}
}

// expected says what a Reused file's process is not.
func (p *Pidfile) expected() string {
	switch {
	case p.Process.Contained():
		return "in a container"
	case p.Service == nil || p.Service.Program() == "" && !p.Service.Java.Likely:
		return "whose name is unrelated to the file's"
	}
	return "not " + p.Service.DaemonName()
}

func (o *observer) inUnit(svc *Service, proc host.Process) bool {
	return svc.Unit != nil && !proc.Kernel && svc.Unit.Holds(o.Host.Kernel.Cgroup(proc.PID))
}

// excuse looks for a reason why a pidfile that seems wrong is in use after all.
func (o *observer) excuse(p *Pidfile) {
	if p.Digest == (finding.Digest{}) && p.Target == "" {
		return // a FIFO or a giant is wrong whoever holds it
	}
	holders := o.holders()(cmp.Or(p.Target, p.Path))
	for _, proc := range o.Table.All() {
		if o.wroteInContainer(p, proc, holders) {
			p.undecided(fmt.Errorf("it was written in another PID namespace, where %s is PID %d",
				daemon.Describe(proc), proc.InnerPID))
			return
		}
	}
	switch held := len(holders) > 0 || o.Host.Files.Locked(p.Path); {
	case held && p.Condition == Invalid:
		p.is(Held, "it serves as a lock, and a process holds it")
	case held:
		p.undecided(fmt.Errorf(
			"%s, but some process holds the file: one of its children, or one in another PID namespace", p.Why))
	case p.Condition == Invalid:
		o.readOtherFormat(p)
	}
	p.Remote = o.Host.Files.Remote(p.Path)
}

// wroteInContainer reports whether a file may hold the number that proc has in its own PID namespace.
func (o *observer) wroteInContainer(p *Pidfile, proc host.Process, holders []int) bool {
	if len(p.PIDs) == 0 || proc.InnerPID != p.PIDs[0] {
		return false
	}
	mayOwn := p.Service == nil || len(p.Service.Programs) == 0 || o.match(p.Service, proc) != daemon.Stranger
	return slices.Contains(holders, proc.PID) || mayOwn && o.Host.Kernel.Shares(proc.PID, p.Path)
}

// readOtherFormat looks for the daemon among the numbers in a file that is no list of
// PIDs: its own tools may well read {"pid": 812} or "812:web1".
func (o *observer) readOtherFormat(p *Pidfile) {
	for _, digits := range p.numbers {
		pid, _ := strconv.Atoi(digits) // seven digits always fit
		proc, ok := o.Table.Get(pid)
		if !ok || pid == 1 {
			continue
		}
		if sign := o.signOf(p, proc); sign.Match > daemon.Doubtful &&
			!daemon.StartedAfter(proc, o.Host.Since(p.Info.ModTime())) {
			p.PIDs, p.Process = []int{pid}, proc
			p.judge(sign)
			return
		}
	}
}

// match is the best match of a process to any of a service's programs.
func (o *observer) match(svc *Service, proc host.Process) daemon.Match {
	best := daemon.Stranger
	for _, name := range svc.Programs {
		best = max(best, o.index.Match(name, proc))
	}
	return best
}
