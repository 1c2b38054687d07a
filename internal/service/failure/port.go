package failure

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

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
	if own := q.ownPorts(); len(own) > 0 && q.portHeld(own, line).Stands() {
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

// ownPorts returns those that its command and its settings tell it to listen on.
func (q inquiry) ownPorts() []uint16 {
	own := portsIn(lastArgument, q.CommandLine)
	var plain []uint16
	for _, s := range slices.Concat(q.options(), q.setup.Lines) {
		if listenSetting().MatchString(s.Key) {
			own = append(own, portsIn(anyNumber, s.Value)...)
		} else if portSetting().MatchString(s.Key) {
			plain = append(plain, portsIn(anyNumber, s.Value)...)
		}
	}
	if len(own) == 0 && len(slices.Compact(plain)) == 1 { // of several, some are those of the servers that it uses
		return plain[:1]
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
	var described []string
	for _, p := range processes[:min(len(processes), few)] {
		what := cmp.Or(daemon.Describe(p), "unknown")
		if unit := host.UnitOf(q.host.Kernel.Cgroup(p.PID)); unit != "" {
			what += ", in " + unit
		}
		described = append(described, fmt.Sprintf("PID %d (%s)", p.PID, what))
	}
	if more := len(processes) - few; more > 0 {
		described = append(described, fmt.Sprintf("%d more", more))
	}
	return strings.Join(described, " and ")
}
