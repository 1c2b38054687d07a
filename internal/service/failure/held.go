package failure

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// This file finds the process that holds what the service needs: its port, or its lock.

var (
	// listenSetting matches the names that can only mean its own port, and portSetting those that may be another's.
	listenSetting = words(`^-*((http|server|web)[._-]?)?(listen|bind)`, `^-*(l|(http|server|web)[._-]?(port|addr\w*))$`)
	portSetting   = words(`^-*(p|port|addr(ess)?)$`)
	anyNumber     = words(`(?:^|[ =:"'])(\d{2,5})\b(?:[^.]|$)`)
	lastArgument  = words(`(?:^| )[^- ]\S* (\d{2,5})$`)
	aboutOwnPort  = words(`bind|listen|serv(er|ing)\b|start|running on`)
	aboutPeer     = words(`connect(ed|ing|ion)? `, `upstream`, `backend`)
	// A colon alone is not enough: times and source lines have one too.
	portNumber = words(
		`\bport["']?[ =:]*["']?(\d{1,5})\b`,
		`(?:\d+\.\d+\.\d+\.\d+|\]|\*|::|localhost|tcp6? |udp6? )[:#](\d{1,5})\b`,
		`\(['"][^'"]*['"], (\d{1,5})[,)]`,
	)
)

func (q inquiry) portTaken() (Cause, bool) {
	at := q.complaint(reason.PortTaken.In)
	if at < 0 {
		return Cause{}, false
	}
	cause, line := said(reason.PortTaken), q.Log[at]
	ports := portsIn(portNumber, line)
	for _, near := range around(q.Log, at) {
		if len(ports) == 0 && aboutOwnPort().MatchString(near) && !aboutPeer().MatchString(near) {
			ports = portsIn(portNumber, near)
		}
	}
	if len(ports) > 0 {
		return q.portHeld(ports, line), true
	}
	if socket := q.placeIn(line); q.is(socket, fs.ModeSocket) {
		cause.Clause, cause.Advice.Title = "its socket "+socket+" is there already",
			"If no other copy of it runs, remove "+socket
		return cause, true
	}
	// It need not have tried each port of its settings, so one counts only if something listens there.
	if own := ownPorts(q.setup); len(own) > 0 && q.portHeld(own, line).Stands() {
		cause = q.portHeld(own, line)
	}
	return cause, true
}

// portHeld looks who has one of some ports now, at the address that a line names.
func (q inquiry) portHeld(ports []uint16, line string) Cause {
	cause := said(reason.PortTaken)
	listeners, err := q.listeners()
	on := func(port uint16) []host.Listener {
		return slices.DeleteFunc(slices.Clone(listeners), func(l host.Listener) bool {
			return l.Address.Port() != port || !collides(l, line)
		})
	}
	held := slices.IndexFunc(ports, func(port uint16) bool { return len(on(port)) > 0 })
	cause.Port, cause.Untested = ports[max(held, 0)], err != nil
	cause.Holders = q.holders(on(cause.Port))
	cause.Advice.Title = fmt.Sprintf("Free port %d, or give the service another", cause.Port)
	switch {
	case len(cause.Holders) > 0:
		cause.Clause = fmt.Sprintf("port %d is held by %s", cause.Port, q.describe(cause.Holders...))
		cause.Advice.Detail = "Only one of the two can listen there. hostmend does not choose between them."
	case held >= 0 || err != nil:
		cause.Clause = fmt.Sprintf("port %d is taken, by a process that cannot be seen from here", cause.Port)
	default:
		cause.Clause, cause.Over = fmt.Sprintf("port %d was taken, and is free now", cause.Port), true
	}
	return cause
}

// collides reports whether a listener on the same port is in the way of the address and protocol that a line names.
func collides(l host.Listener, line string) bool {
	other := map[string]string{"tcp": "udp", "udp": "tcp"}[l.Protocol]
	if line := strings.ToLower(line); strings.Contains(line, other) && !strings.Contains(line, l.Protocol) {
		return false
	}
	wanted, err := netip.ParseAddr(ipv4().FindString(line))
	held := l.Address.Addr().Unmap()
	return err != nil || wanted.IsUnspecified() || held.IsUnspecified() || wanted == held
}

// ownPorts returns those that a service's command and its settings tell it to listen on.
func ownPorts(files *setup.Files) []uint16 {
	own := portsIn(lastArgument, files.CommandLine)
	var others []uint16
	for _, s := range append(options(files.CommandLine), files.Lines...) {
		if listenSetting().MatchString(s.Key) {
			own = append(own, portsIn(anyNumber, s.Value)...)
		} else if portSetting().MatchString(s.Key) {
			others = append(others, portsIn(anyNumber, s.Value)...)
		}
	}
	if len(own) == 0 && len(slices.Compact(others)) == 1 { // of several, some are those of the servers that it uses
		return others[:1]
	}
	return own
}

func portsIn(pattern lazy.Pattern, lines ...string) (ports []uint16) {
	for _, number := range captured(pattern, lines...) {
		if port, err := strconv.ParseUint(number, 10, 16); err == nil && port > 0 {
			ports = append(ports, uint16(port))
		}
	}
	return ports
}

// holders returns the processes that have some sockets open, without their workers.
func (q inquiry) holders(listeners []host.Listener) (holders []host.Process) {
	var pids []int
	for _, l := range listeners {
		pids = append(pids, l.PIDs...)
	}
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(pids))) {
		if p, err := q.host.Process(pid); err == nil && (p.Parent == 1 || !slices.Contains(pids, p.Parent)) {
			holders = append(holders, p)
		}
	}
	return holders
}

// describe gives "PID 412 (/usr/bin/ruby, in app.service)" for each of the first few.
func (q inquiry) describe(processes ...host.Process) string {
	const few = 3
	described := make([]string, len(processes))
	for i, p := range processes[:min(len(processes), few)] {
		what := cmp.Or(daemon.Describe(p), "unknown")
		if unit := host.UnitOf(q.host.Kernel.Cgroup(p.PID)); unit != "" {
			what += ", in " + unit
		}
		described[i] = fmt.Sprintf("PID %d (%s)", p.PID, what)
	}
	return plain.List(described, few)
}

var (
	// fileName is a path, or a lock's bare name.
	fileName = lazy.Regexp(`(?i)[\s"']([\w.-]+\.(?:pid|lock|lck))\b`)
	lockName = words(`pid`, `lock`, `lck`)
	namedPID = words(`pid(?: may be| is)?[ =:#]*(\d+)`, `process (\d+)`)
)

func (q inquiry) lockHeld() (Cause, bool) {
	at := q.complaint(reason.Locked.In)
	if at < 0 || reason.Denied.In(q.Log[at]) || reason.NoFile.In(q.Log[at]) || reason.ReadOnly.In(q.Log[at]) {
		return Cause{}, false
	}
	lines, cause := around(q.Log, at), said(reason.Locked)
	file := q.lockFile(lines)
	what := "it"
	if file != "" {
		what, cause.Clause = "its lock "+file, "its lock "+file+" is in the way"
		cause.Advice.Title = "If no other copy of it runs, remove " + file
	}
	pid := q.lockHolder(file, lines)
	switch p, err := q.host.Process(pid); {
	case pid == 0:
	case errors.Is(err, host.ErrGone) || err == nil && p.Zombie:
		cause.Clause = fmt.Sprintf("%s names PID %d, which is gone", what, pid)
	case err != nil:
		cause.Clause = fmt.Sprintf("%s names PID %d, which cannot be inspected from here", what, pid)
	default:
		cause.Clause, cause.Holders = what+" names "+q.describe(p), []host.Process{p}
		cause.Untested = false
	}
	return cause, true
}

// lockFile returns the lock that some lines name. One may give its name, and the next its folder.
func (q inquiry) lockFile(lines []string) string {
	names := append([]string{""}, captured(fileName, lines...)...) // a path may be the lock itself
	for _, place := range append(setup.Paths(strings.Join(lines, " ")), q.Folder) {
		for _, name := range names {
			file := path.Join(place, name)
			if place != "" && lockName().MatchString(path.Base(file)) && q.isFile(file) {
				return file
			}
		}
	}
	return ""
}

// lockHolder returns the PID that the lock starts with, or else the one that was logged; 0 if none.
func (q inquiry) lockHolder(file string, lines []string) int {
	first, _, _ := strings.Cut(string(q.setup.Content(file)), "\n")
	for _, number := range append([]string{strings.TrimSpace(first)}, captured(namedPID, lines...)...) {
		if pid, err := strconv.ParseInt(number, 10, 32); err == nil && pid > 0 {
			return int(pid)
		}
	}
	if file != "" {
		if holders := q.host.Holders()(file); len(holders) > 0 {
			return holders[0]
		}
	}
	return 0
}
