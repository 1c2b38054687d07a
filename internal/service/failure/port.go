package failure

import (
	"cmp"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

var (
	addressInUse = words(`address (already )?in use`, `EADDRINUSE`, `port \d+ (is|was) already (in use|allocated)`, `only one usage of each socket address`)
	noAddress    = words(`(cannot|can't) assign requested address`, `EADDRNOTAVAIL`)
	portSetting  = words(`^\s*-*(p|port|listen|bind)\b`)
	anyNumber    = words(`[ =:](\d{2,5})\b(?:[^.]|$)`)
	// A colon alone is not enough: times and source lines have one too.
	portNumber = words(
		`\bport["']?[ =:]*["']?(\d{1,5})\b`,
		`(?:\d+\.\d+\.\d+\.\d+|\]|\*|::|localhost|tcp6? |udp6? )[:#](\d{1,5})\b`,
		`\(['"][^'"]*['"], (\d{1,5})[,)]`,
	)
)

func (q inquiry) portTaken() (Cause, bool) {
	at := q.complaint(addressInUse)
	if at < 0 {
		return Cause{}, false
	}
	cause := because(finding.PortTaken, "an address that it listens on is in use", "Free the address, or give the service another", "")
	ports := portsIn(portNumber, q.around(at)...)
	listeners, err := q.listeners()
	on := func(port uint16) []host.Listener {
		return slices.DeleteFunc(slices.Clone(listeners), func(l host.Listener) bool { return l.Address.Port() != port })
	}
	if len(ports) == 0 {
		// A number among its settings may be anything, so it counts only if something listens there.
		ports = slices.DeleteFunc(q.configuredPorts(), func(port uint16) bool { return len(on(port)) == 0 })
	}
	if len(ports) == 0 {
		if socket := q.place(q.Log[at]); q.isSocket(socket) {
			cause.Clause, cause.Advice.Title = "its socket "+socket+" is there already", "If no other copy of it runs, remove "+socket
		}
		return cause, true
	}
	held := slices.IndexFunc(ports, func(port uint16) bool { return len(on(port)) > 0 })
	cause.Port = ports[max(held, 0)]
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
	return cause, true
}

func (q inquiry) isSocket(file string) bool {
	info, err := q.host.Files.Stat(file)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

// addressAbsent is believed late: many daemons say this of IPv6, and carry on.
func (q inquiry) addressAbsent() (Cause, bool) {
	return because(finding.ConfigRejected, "it is told to listen on an address that this host does not have", "Correct the address, or bring up its interface",
		"If that comes up late in a boot, start the service after network-online.target."), q.lastWords().complaint(noAddress) >= 0
}

// configuredPorts returns what may be ports on its command line, and in a file /etc/NAME.conf.
func (q inquiry) configuredPorts() []uint16 {
	settings := []string{q.CommandLine}
	content, _ := q.host.Files.ReadFile(q.host.System("/etc/"+q.Name+".conf"), tailLimit) // most have none
	for line := range strings.Lines(string(content)) {
		if portSetting.MatchString(line) {
			settings = append(settings, line)
		}
	}
	return portsIn(anyNumber, settings...)
}

func portsIn(pattern *regexp.Regexp, lines ...string) (ports []uint16) {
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
