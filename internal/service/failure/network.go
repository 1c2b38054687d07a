package failure

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// This file tests the host names and addresses that an error names. It asks no server.

var (
	dottedName  = words(`\b((?:[a-z][\w-]*\.)+[a-z][\w-]*)`)
	bareName    = words(`(?:["']|(?:Exception:|host|address|lookup|ENOTFOUND) )([a-z][\w-]*)(?:[^\w.-]|$)`)
	credentials = lazy.Regexp(`\S*@`)
	ipv4        = lazy.Regexp(`\b\d+\.\d+\.\d+\.\d+\b`)
	loopback    = words(`localhost`, `\b127\.0\.`, `::1\b`)
)

// lastErrors are those after which a daemon can hardly have carried on.
func (q inquiry) lastErrors() []string { return last(q.errors, 4) }

// settingWith returns the first setting that has a word in its value.
func (q inquiry) settingWith(text string) (setup.Setting, bool) {
	for _, s := range q.told() {
		if slices.Contains(word().FindAllString(credentials().ReplaceAllString(s.Value, ""), -1), text) {
			return s, true
		}
	}
	return setup.Setting{}, false
}

func (q inquiry) nameUnresolved() (Cause, bool) {
	at := slices.IndexFunc(q.lastErrors(), reason.NoName.In)
	if at < 0 {
		return Cause{}, false
	}
	line := credentials().ReplaceAllString(q.lastErrors()[at], "")
	for _, name := range append(captured(dottedName, line), captured(bareName, line)...) {
		s, given := q.settingWith(name)
		own := name == q.host.Name || strings.HasPrefix(q.host.Name, name+".")
		inPath := strings.Contains(strings.Join(setup.Paths(line), " "), name)
		if !given && !own || inPath {
			continue
		}
		cause := said(reason.NoName)
		hosts, _ := q.host.Files.ReadFile(q.host.System("/etc/hosts"), 1<<20) // unread, it names nobody
		if regexp.MustCompile(`(?im)^[^#\n]*\s` + regexp.QuoteMeta(name) + `(\s|$)`).Match(hosts) {
			return cause.over("it could not resolve " + name + ", which is in /etc/hosts now"), true
		}
		cause.Clause = "it cannot resolve the name " + name
		return cause.at(s.File, s.Line), true
	}
	return said(reason.NoName), at == len(q.lastErrors())-1
}

// addressAbsent is believed late: many daemons say this of IPv6, and carry on.
func (q inquiry) addressAbsent() (Cause, bool) {
	at := q.complaint(reason.NoAddress.In)
	if at < 0 {
		return Cause{}, false
	}
	cause := said(reason.NoAddress)
	for _, address := range ipv4().FindAllString(strings.Join(around(q.Log, at), " "), -1) {
		if s, given := q.settingWith(address); given && !loopback().MatchString(address) && address != "0.0.0.0" {
			cause.Clause = "this host lacks the address " + address + ", on which it is told to listen"
			return cause.at(s.File, s.Line), true
		}
	}
	return cause, slices.Contains(q.lastErrors(), q.Log[at])
}

// serverAbsent is for a service that gives up when another on this host does not answer.
func (q inquiry) serverAbsent() (Cause, bool) {
	for _, line := range q.lastErrors() {
		ports := portsIn(portNumber, line)
		if !reason.Refused.In(line) || !loopback().MatchString(line) || len(ports) == 0 {
			continue
		}
		port := fmt.Sprint("port ", ports[0])
		cause := because(finding.DependencyFailed, "it needs "+port+" of this host, where nothing listens",
			"Start the service that should have "+port, "If that is only slow at boot, order this one after it.")
		listeners, err := q.listeners()
		cause.Untested = err != nil
		if slices.ContainsFunc(listeners, func(l host.Listener) bool { return l.Address.Port() == ports[0] }) {
			cause = cause.over("it could not reach " + port + " of this host, where something listens now")
		}
		return cause, true
	}
	return Cause{}, false
}
