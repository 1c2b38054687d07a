package puppet

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// logs are what a report's log says of single resources, by reference.
type logs struct {
	// complaints has the first error about each.
	complaints map[string]string
	// skipped are those that a failure kept back, in order, and blockers the failures that are named.
	skipped  []string
	blockers map[string][]string
}

var (
	// loggedResource finds the last resource in "/Stage[main]/Main/Service[x]/ensure".
	loggedResource = lazy.Regexp(`^(?:.*/)?([A-Z][\w:]*\[.*\])(?:/\w+)?$`)
	blockedBy      = lazy.Regexp(`^Dependency (.+) has failures`)
	scheduled      = lazy.Regexp(`^Scheduling refresh of (.+)`)
	triggered      = lazy.Regexp(`^Triggered 'refresh' from (\d+)`)
	serverAway     = lazy.Regexp(`No more routes to|` +
		`(?s)puppet://.*(Failed to open TCP|Connection refused|getaddrinfo|execution expired)`)
	checksums = lazy.Regexp(`'(\{\w+\}[^']*)'`)
)

// runFaults are the lines that tell of a fault in the run as a whole. The last that fits counts.
var runFaults = []struct {
	start string
	fault declared.RunFault
}{
	{"Could not retrieve catalog from remote server", declared.UsedCache},
	{"Could not retrieve catalog; skipping run", declared.NoCatalog},
	{"Failed to apply catalog", declared.Aborted},
	{"Could not apply complete catalog", declared.Aborted},
	{"Caught TERM", declared.Terminated},
}

func (rep *report) readLogs(entries yamlnode.Node) logs {
	l := logs{complaints: map[string]string{}, blockers: map[string][]string{}}
	for entry := range entries.Items() {
		level, message, from := entry.Get("level").Text(), entry.Get("message").Text(), entry.Get("source").Text()
		if slices.Contains([]string{"warning", "err", "alert", "emerg", "crit"}, level) {
			rep.Errors = append(rep.Errors, message)
		}
		for _, known := range runFaults {
			if from == "Puppet" && strings.HasPrefix(message, known.start) {
				rep.Fault = max(rep.Fault, known.fault)
			}
		}
		m := loggedResource().FindStringSubmatch(from)
		if m == nil {
			continue
		}
		switch ref := m[1]; {
		case level == "err":
			l.complaints[ref] = cmp.Or(l.complaints[ref], message)
		case strings.HasPrefix(message, "Skipping because of failed dependencies"):
			l.skipped = append(l.skipped, ref)
		case blockedBy().MatchString(message):
			l.blockers[ref] = append(l.blockers[ref], blockedBy().FindStringSubmatch(message)[1])
		case scheduled().MatchString(message):
			refreshed := scheduled().FindStringSubmatch(message)[1]
			rep.refreshes = append(rep.refreshes, declared.Refresh{From: ref, To: refreshed})
		}
	}
	return l
}

// addOutcome records what the run did to a resource, if anything.
func (rep *report) addOutcome(d declared.Resource, status yamlnode.Node, events []declared.Event) {
	o := declared.Outcome{Resource: d, Events: events, Refreshed: status.Get("failed_to_restart").Text() == "true"}
	if o.Began = source.Time(status.Get("time").Text()); !o.Began.IsZero() {
		took, _ := time.ParseDuration(status.Get("evaluation_time").Text() + "s") // what is no number is no time
		o.Ended = o.Began.Add(took)
	}
	for n := range status.Get("events").Items() {
		if m := triggered().FindStringSubmatch(n.Get("message").Text()); m != nil {
			o.Refreshed, o.Ended = true, source.Time(n.Get("time").Text()) // a refresh follows the evaluation
			rep.triggers[d.Ref()], _ = strconv.Atoi(m[1])                  // an unknown count is 0
		}
	}
	o.LacksServer = slices.ContainsFunc(events, func(e declared.Event) bool {
		return e.Failed && serverAway().MatchString(e.Message)
	})
	if len(events) == 0 && !o.Refreshed {
		return
	}
	rep.Outcomes = append(rep.Outcomes, o)
	var group string
	for n := range status.Get("containment_path").Items() {
		member := n.Text()
		if !strings.HasSuffix(member, "]") {
			member = "Class[" + member + "]"
		}
		if group != "" {
			rep.memberships = append(rep.memberships, declared.Membership{Group: group, Member: member})
		}
		group = member
	}
}

// referred returns the resource of a reference, "Service[x]", with no parameters.
func referred(reference string) (resource, bool) {
	kind, title, _ := strings.Cut(reference, "[")
	title, ok := strings.CutSuffix(title, "]")
	return resource{Type: kind, Title: title, partial: true}, ok && title != ""
}

// inferRefreshes works out, where there is no catalog to say, what refreshed a resource:
// the only one that changed before it, or all that did if their events add up to its count.
func (rep *report) inferRefreshes() {
	const most = 20 // past this many changes a count that fits is chance
	var changed []string
	events := 0
	for _, o := range rep.Outcomes {
		if o.Refreshed && (len(changed) == 1 || events == rep.triggers[o.Ref()]) {
			for _, from := range changed {
				rep.refreshes = append(rep.refreshes, declared.Refresh{From: from, To: o.Ref()})
			}
		}
		if own := len(o.Changes()); own > 0 || o.Refreshed {
			changed, events = append(changed, o.Ref()), events+max(own, 1)
		}
		if len(changed) > most {
			return
		}
	}
}
