package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/fleet"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// A fleetView is many saved reports: by finding, by host, and by what is missing.
type fleetView struct {
	tabSet
	fleet   *fleet.Fleet
	options Options
	// title is empty for the whole fleet, and otherwise names the hosts' group.
	title string
}

func openFleet(a *app, f *fleet.Fleet, options Options) {
	v := &fleetView{tabSet: newTabSet(a), fleet: f, options: options}
	v.start(
		&groupsTab{v, list[fleet.Group]{heading: "Findings"}},
		v.hostsTab(f.Hosts, ""),
		&gapsTab{v, list[gap]{heading: "Missing"}},
	)
}

// openHosts lists some hosts. Each opens on the finding with this ID, if it has it.
func (v *fleetView) openHosts(title, id string, hosts []*fleet.Host) {
	some := &fleetView{tabSet: newTabSet(v.app), fleet: v.fleet, options: v.options, title: title}
	some.start(some.hostsTab(hosts, id))
}

func (v *fleetView) start(tabs ...tab) {
	v.tabs = tabs
	v.refreshTabs()
	v.open(v)
}

func (v *fleetView) bindings() []binding {
	return slices.Concat(v.tabs[v.front].bindings(), v.tabKeys(func() {}), []binding{v.helpKey(v), v.quitKey()})
}

func (v *fleetView) header(width int) string {
	return v.titleBar(cmp.Or(v.title, plain.Count(len(v.fleet.Hosts), "host")), "", "saved reports", width)
}

func (v *fleetView) statusLine(width int) string {
	var marks []string
	for _, s := range []fleet.Standing{fleet.Faulty, fleet.Incomplete, fleet.Clean} {
		m := v.standing(s)
		marks = append(marks, m.saying(fmt.Sprintf("%d %s", v.fleet.Count(s), m.word)).String())
	}
	if n := len(v.fleet.Skipped); n > 0 {
		marks = append(marks, mark{v.bad, v.alert, plain.Count(n, "file") + " skipped"}.String())
	}
	return v.fit(strings.Join(marks, "  "), width)
}

func (t *theme) standing(s fleet.Standing) mark {
	switch s {
	case fleet.Faulty:
		return mark{t.bad, t.cross, "with faults"}
	case fleet.Incomplete:
		return mark{t.warn, "?", "not fully checked"}
	default:
		return mark{t.good, t.tick, "clean"}
	}
}

// barRow is a row of a chart: a mark, a name, and hosts as a bar against most.
func (v *fleetView) barRow(m mark, name string, hosts, most, width int) string {
	digits := len(strconv.Itoa(most))
	number := v.bold.Render(fmt.Sprintf("%*d", digits, hosts))
	if width < narrow {
		return v.fit(m.bullet()+number+" "+v.clean(name), width)
	}
	room := width / 4
	bar := m.style.Render(strings.Repeat(v.bar, (hosts*room+most-1)/max(most, 1)))
	name = v.fit(v.clean(name), min(width-room-digits-12, 70))
	return v.fit(m.String(), 10) + name + " " + number + " " + v.fit(bar, room)
}

func hostNames(hosts []*fleet.Host) string {
	const most = 12
	names := each(hosts[:min(len(hosts), most)], (*fleet.Host).Label)
	return strings.Join(names, ", ") + when(len(hosts) > most, fmt.Sprintf(" and %d more", len(hosts)-most))
}

// groupsTab has a row for each finding, with a bar for its hosts.
type groupsTab struct {
	*fleetView
	list[fleet.Group]
}

func (t *groupsTab) refresh() {
	t.fill(t.fleet.Groups, 0, func(g fleet.Group) []string {
		return []string{g.ID, g.Severity.String(), g.Variants[0].Summary}
	})
}

func (t *groupsTab) bindings() []binding {
	g := t.chosen()
	return t.withMoves(binding{
		keys: keys("enter"), help: "List the hosts that have this finding", hint: "its hosts", why: t.whyNoRow(),
		do: func() { t.openHosts(g.ID, g.ID, g.Hosts) },
	})
}

func (t *groupsTab) view(a area) []string {
	const empty = "No host has a finding. Press 3 to see what was not checked."
	most := t.widest(func(g fleet.Group) int { return len(g.Hosts) })
	row := func(g fleet.Group, width int) string {
		return t.barRow(t.severity(g.Severity), g.ID, len(g.Hosts), most, width)
	}
	return t.draw(&t.theme, a, look[fleet.Group]{empty, row, t.variants})
}

func (t *groupsTab) variants(g fleet.Group, width int) pane {
	const most = 20
	width = min(width, readable)
	var blocks [][]string
	for _, v := range g.Variants[:min(len(g.Variants), most)] {
		hosts := plain.Count(len(v.Hosts), "host") + ":"
		blocks = append(blocks, slices.Concat(
			hang(t.accent.Render(hosts)+" ", t.prose(t.bold, v.Summary, width-len(hosts)-1)),
			t.labelled(t.dim.Render("  because"), t.bad, string(v.Because), width),
			t.accounts(finding.Finding{Declared: v.Declared, Seen: v.Seen, Actual: v.Actual}, width),
			t.labelled(t.dim.Render("  fix"), t.plain, when(v.Fix != "", v.Fix+" ("+string(v.Risk)+")"), width),
			t.labelled(t.dim.Render("  hosts"), t.dim, hostNames(v.Hosts), width),
		))
	}
	if rest := len(g.Variants) - most; rest > 0 {
		more := "and " + plain.Count(rest, "more variant") + ": press enter for every host"
		blocks = append(blocks, t.prose(t.dim, more, width))
	}
	return pane{
		title:  t.severity(g.Severity).String() + " " + t.bold.Render(t.clean(g.ID)),
		corner: t.dim.Render(fmt.Sprintf("%d of %s", len(g.Hosts), plain.Count(len(t.fleet.Hosts), "host"))),
		lines:  spaced(blocks...),
	}
}

// gapsTab has the files that gave no report, and then what hosts left unchecked.
type gapsTab struct {
	*fleetView
	list[gap]
}

// A gap is what some hosts left unchecked, or with no hosts a file that was skipped.
type gap struct {
	fleet.Gap
	file string
}

func (t *gapsTab) refresh() {
	all := each(t.fleet.Skipped, func(s fleet.Skipped) gap { return gap{fleet.Gap{Reason: s.Reason}, s.File} })
	all = append(all, each(t.fleet.Gaps, func(g fleet.Gap) gap { return gap{Gap: g} })...)
	t.fill(all, 0, func(g gap) []string { return []string{g.file, g.Probe, g.Reason} })
}

func (t *gapsTab) bindings() []binding {
	g := t.chosen()
	return t.withMoves(binding{
		keys: keys("enter"), help: "List the hosts that left this unchecked", hint: "its hosts",
		why: when(g.Hosts == nil, "There are no hosts behind this line."),
		do:  func() { t.openHosts(g.Probe+" not checked", "", g.Hosts) },
	})
}

func (t *gapsTab) view(a area) []string {
	most := t.widest(func(g gap) int { return len(g.Hosts) })
	row := func(g gap, width int) string {
		if g.Hosts == nil {
			return mark{t.bad, t.alert, "skipped "}.String() + t.fitEnd(t.clean(g.file), width-10)
		}
		return t.barRow(mark{t.warn, "?", "gap"}, g.Probe+": "+g.Reason, len(g.Hosts), most, width)
	}
	return t.draw(&t.theme, a, look[gap]{"Every file was read, and every host fully checked.", row, t.detail})
}

func (t *gapsTab) detail(g gap, width int) pane {
	title, what := "Skipped file", check{subject: g.file, detail: g.Reason}
	if g.Hosts != nil {
		title = "Not checked on " + plain.Count(len(g.Hosts), "host")
		what = check{subject: g.Probe + ": " + g.Reason, remedy: g.Remedy}
	}
	width = min(width, readable)
	lines := append(t.checkLines(what, width), t.prose(t.dim, hostNames(g.Hosts), width)...)
	return pane{title: t.accent.Render(title), lines: lines}
}

// hostsTab lists hosts of a fleet, worst first, and opens their reports.
type hostsTab struct {
	*fleetView
	list[*fleet.Host]
	all []*fleet.Host
	// id is the finding to open a report on; empty for its first.
	id string
}

func (v *fleetView) hostsTab(hosts []*fleet.Host, id string) tab {
	return &hostsTab{v, list[*fleet.Host]{heading: "Hosts"}, hosts, id}
}

func (t *hostsTab) refresh() {
	t.fill(t.all, 0, func(h *fleet.Host) []string { return []string{h.Label(), h.OS, t.standing(h.Standing).word} })
	incomplete := func(h *fleet.Host) int { return min(h.Unchecked+h.LeftOut, 1) }
	slices.SortStableFunc(t.rows, func(a, b *fleet.Host) int {
		return cmp.Or(b.Errors-a.Errors, b.Warnings-a.Warnings, incomplete(b)-incomplete(a))
	})
}

func (t *hostsTab) bindings() []binding {
	enter := binding{keys: keys("enter"), help: "Open the host's report", hint: "open", why: t.whyNoRow(), do: t.read}
	return append([]binding{enter}, movingKeys(t)...)
}

func (t *hostsTab) read() {
	host := t.chosen()
	t.awaited("Reading its report", func() func() {
		report, err := host.Report()
		if err != nil {
			return func() { t.fail(err) }
		}
		return func() { openReport(t.app, report, t.options).findings.choose(t.id) }
	})
}

func (t *hostsTab) view(a area) []string {
	return t.draw(&t.theme, a, look[*fleet.Host]{empty: "There are no hosts.", row: t.row})
}

func (t *hostsTab) row(h *fleet.Host, width int) string {
	m, name := t.standing(h.Standing), t.clean(h.Label())
	if width < narrow {
		return t.fit(m.bullet()+name, width)
	}
	counts := t.counts(tally{
		"error": h.Errors, "warning": h.Warnings, "note": h.Notes,
		notChecked: h.Unchecked, leftOut: h.LeftOut, ignored: h.Ignored,
	})
	line := m.bullet() + t.fit(name, min(width/3, 48)) + " " + t.fit(t.dim.Render(t.clean(h.OS)), 8)
	return t.apart(line+cmp.Or(counts, m.style.Render(m.word)), t.dim.Render(when(width >= 100, minute(h.Time))), width)
}
