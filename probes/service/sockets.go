package service

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

var errHidden = fmt.Errorf("/proc hides other users' processes: %w", fs.ErrPermission)

// sockets tells which processes listen where, on Linux.
type sockets struct {
	table *host.Processes
	// byTree lists a listener under each process that has it open, and under their
	// ancestors; byUnit under each part of their control groups.
	byTree map[int][]host.Listener
	byUnit map[string][]host.Listener
}

func (l *linuxHost) readSockets() sockets {
	s := sockets{table: l.survey.Table, byTree: map[int][]host.Listener{}, byUnit: map[string][]host.Listener{}}
	if s.table == nil {
		return s
	}
	listeners, _ := l.Listeners() // no verdict rests on a port being absent
	for _, listener := range listeners {
		for _, pid := range listener.PIDs {
			p, _ := s.table.Get(pid)
			for _, above := range slices.AppendSeq([]host.Process{p}, s.table.Ancestors(p)) {
				s.byTree[above.PID] = append(s.byTree[above.PID], listener)
			}
			if l.survey.Systemd {
				for unit := range strings.SplitSeq(l.Host.Kernel.Cgroup(pid), "/") {
					s.byUnit[unit] = append(s.byUnit[unit], listener)
				}
			}
		}
	}
	return s
}

// below returns the ports of some processes and their workers.
func (s sockets) below(processes []host.Process) []string {
	var listeners []host.Listener
	for _, p := range processes {
		listeners = append(listeners, s.byTree[p.PID]...)
	}
	return portsOf(listeners)
}

func portsOf(listeners []host.Listener) (ports []string) {
	for _, l := range listeners {
		ports = append(ports, l.String())
	}
	return slices.Compact(slices.Sorted(slices.Values(ports)))
}

// leftovers returns those among the holders of some sockets that are left over, and their ports.
func (s sockets) leftovers(listeners []host.Listener, isLeftOver func(host.Process, host.Listener) bool) (found []host.Process, ports []string) {
	var held []host.Listener
	for _, l := range listeners {
		for _, pid := range l.PIDs {
			if p, ok := s.table.Get(pid); ok && pid > 1 && isLeftOver(p, l) && !s.isSession(p) {
				found, held = append(found, p), append(held, l)
			}
		}
	}
	slices.SortFunc(found, func(a, b host.Process) int { return a.PID - b.PID })
	return slices.CompactFunc(found, func(a, b host.Process) bool { return a.PID == b.PID }), portsOf(held)
}

// isSession reports whether p serves a user who has logged in. Such a process may
// listen too, for a forwarded port or display.
func (s sockets) isSession(p host.Process) bool {
	title := strings.Join(p.Args[:min(1, len(p.Args))], "")
	if _, user, retitled := strings.Cut(title, ": "); retitled && (strings.Contains(user, "@") || strings.HasSuffix(user, "[priv]")) {
		return true
	}
	// A daemon that was started from a terminal may keep it. One that gives its child a new one is a login.
	if p.Terminal && p.Session == p.PID {
		return true
	}
	return slices.ContainsFunc(s.table.All(), func(child host.Process) bool {
		return child.Parent == p.PID && child.Terminal && child.Session != p.Session
	})
}
