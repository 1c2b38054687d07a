package service

import (
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// sockets tells which processes listen where. Each map holds indexes into all, each once.
type sockets struct {
	all []host.Listener
	// held is by the process that has it open, below also by those above that, and inUnit by its unit.
	held, below map[int][]int
	inUnit      map[string][]int
	// hasLogin marks the processes that have given a child a terminal of its own.
	hasLogin map[int]bool
	children map[int][]host.Process
}

func (s *Survey) indexSockets() sockets {
	ix := sockets{held: map[int][]int{}, below: map[int][]int{}, inUnit: map[string][]int{}, hasLogin: map[int]bool{}}
	if s.Table == nil {
		return ix
	}
	ix.all, _ = s.Listeners() // no verdict rests on a port being absent
	add := func(list []int, i int) []int {
		if len(list) > 0 && list[len(list)-1] == i {
			return list
		}
		return append(list, i)
	}
	units := map[int]string{}
	for i, listener := range ix.all {
		for _, pid := range listener.PIDs {
			p, _ := s.Table.Get(pid)
			if ix.held[pid] == nil {
				units[pid] = host.UnitOf(s.Host.Kernel.Cgroup(pid))
			}
			ix.held[pid], ix.below[pid] = add(ix.held[pid], i), add(ix.below[pid], i)
			ix.inUnit[units[pid]] = add(ix.inUnit[units[pid]], i)
			for above := range s.Table.Ancestors(p) {
				ix.below[above.PID] = add(ix.below[above.PID], i)
			}
		}
	}
	ix.children = map[int][]host.Process{}
	for _, p := range s.Table.All() {
		ix.children[p.Parent] = append(ix.children[p.Parent], p)
		if parent, ok := s.Table.Get(p.Parent); ok && p.Terminal && p.Session != parent.Session {
			ix.hasLogin[parent.PID] = true
		}
	}
	return ix
}

// pick returns the listeners that some processes have in an index, and those at more, each once.
func (ix sockets) pick(index map[int][]int, processes []host.Process, more []int) (picked []host.Listener) {
	chosen := make([]bool, len(ix.all))
	for _, i := range more {
		chosen[i] = true
	}
	for _, p := range processes {
		for _, i := range index[p.PID] {
			chosen[i] = true
		}
	}
	for i, listener := range ix.all {
		if chosen[i] {
			picked = append(picked, listener)
		}
	}
	return picked
}

// Listening returns the sockets of a service's main processes and their workers, and of all that is in its unit.
func (s *Survey) Listening(svc *Service) []host.Listener {
	if len(svc.Main) == 0 && !svc.Unit.Found() {
		return nil
	}
	ix := s.sockets()
	if svc.Unit.Found() {
		return ix.pick(ix.below, svc.Main, ix.inUnit[svc.Unit.ID])
	}
	return ix.pick(ix.below, svc.Main, nil)
}

// HeldBy returns the sockets that some processes themselves have open.
func (s *Survey) HeldBy(processes ...host.Process) []host.Listener {
	return s.sockets().pick(s.sockets().held, processes, nil)
}

// Family returns a service's main processes, and then all that descend from them but for users' sessions.
func (s *Survey) Family(svc *Service) []host.Process {
	family := slices.Clone(svc.Main)
	for i := 0; i < len(family) && s.Table != nil; i++ {
		for _, child := range s.sockets().children[family[i].PID] {
			if !child.Zombie && !s.isSession(child) && !svc.Has(child.PID) {
				family = append(family, child)
			}
		}
	}
	return family
}

// Workers returns those of a service's leftovers that serve no user's login.
func (s *Survey) Workers(svc *Service) []host.Process {
	return slices.DeleteFunc(slices.Clone(svc.Leftover), s.isSession)
}

// InTheWay returns those of its [Survey.Workers] that still listen.
func (s *Survey) InTheWay(svc *Service) []host.Process {
	return slices.DeleteFunc(s.Workers(svc), func(p host.Process) bool { return s.sockets().held[p.PID] == nil })
}

// isSession reports whether p serves a user who has logged in. Such a process may
// listen too, for a forwarded port or display.
func (s *Survey) isSession(p host.Process) bool {
	if sessionTitle().MatchString(titleOf(p)) {
		return true
	}
	// A daemon that was started from a terminal may keep it. One that gives its child a new one is a login.
	return p.Terminal && p.Session == p.PID || s.sockets().hasLogin[p.PID]
}

// titleOf returns what a process calls itself, which many daemons rewrite.
func titleOf(p host.Process) string { return strings.Join(p.Args[:min(1, len(p.Args))], "") }

// Ports words listeners as reports have them: sorted, and each once.
func Ports(listeners []host.Listener) (ports []string) {
	for _, l := range listeners {
		ports = append(ports, l.String())
	}
	return slices.Compact(slices.Sorted(slices.Values(ports)))
}
