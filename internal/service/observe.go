package service

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hostmend/hostmend/internal/daemon"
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
	// byProgram keeps what masters has worked out.
	byProgram map[string][]host.Process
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
	table := s.Table
	if table == nil {
		table = host.NewProcesses()
	}
	o := &observer{
		Survey: s, index: daemon.NewIndex(s.Host, table), busy: busyScripts(table),
		named: map[int][]*Pidfile{}, mains: map[int]*Service{}, byProgram: map[string][]host.Process{},
		holders: sync.OnceValue(s.Host.Holders),
		runLock: sync.OnceValue(s.runLockHolder),
	}

	for _, svc := range s.Services {
		if svc.MainPID != 0 {
			o.mains[svc.MainPID] = svc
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
	for _, svc := range s.Services {
		svc.Sighting = Sighting{}
		for _, file := range svc.pidfilePaths {
			if byPath[file] == nil {
				byPath[file] = &Pidfile{Path: file}
			}
			p := byPath[file]
			if p.Service == nil || p.Service.Removed {
				p.Service = svc
			}
			svc.Pidfiles = append(svc.Pidfiles, p)
		}
	}
	for _, file := range s.found {
		if byPath[file] == nil {
			byPath[file] = &Pidfile{Path: file}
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

// busyScripts finds `sh /etc/init.d/NAME start` and its kin in the process table.
func busyScripts(table *host.Processes) map[string][]host.Process {
	busy := map[string][]host.Process{}
	for _, p := range table.All() {
		if file, acts := daemon.ScriptRun(p); acts && p.Age < daemon.StartLimit {
			busy[file] = append(busy[file], p)
		}
	}
	return busy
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
