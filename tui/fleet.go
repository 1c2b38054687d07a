package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/fleet"
	"github.com/hostmend/hostmend/internal/report/render"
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
	v := &fleetView{tabSet: tabSet{app: a}, fleet: f, options: options}
	v.start(&groupsTab{fleetView: v}, &hostsTab{fleetView: v, all: f.Hosts}, &gapsTab{fleetView: v})
}

// openHosts lists some hosts. Each opens on the finding with this ID, if it has it.
func (v *fleetView) openHosts(title, id string, hosts []*fleet.Host) {
	some := &fleetView{tabSet: tabSet{app: v.app}, fleet: v.fleet, options: v.options, title: title}
	some.start(&hostsTab{fleetView: some, all: hosts, id: id})
}

func (v *fleetView) start(tabs ...tab) {
	v.tabs = tabs
	for _, t := range tabs {
		t.refresh()
	}
	v.open(v)
}

func (v *fleetView) bindings() []binding {
	return slices.Concat(v.tabs[v.front].bindings(), v.tabKeys(v.title != "", nil), []binding{v.helpKey(v), v.quitKey()})
}

func (v *fleetView) header(width int) string {
	return v.titleBar(cmp.Or(v.title, render.Count(len(v.fleet.Hosts), "host")), "", "saved reports", width)
}

func (v *fleetView) statusLine(width int) string {
	var marks []string
	for _, s := range []fleet.Standing{fleet.Faulty, fleet.Incomplete, fleet.Clean} {
		m := v.standing(s)
		marks = append(marks, m.saying(fmt.Sprintf("%d %s", v.fleet.Count(s), m.word)).String())
	}
	if n := len(v.fleet.Skipped); n > 0 {
		marks = append(marks, mark{v.bad, v.alert, render.Count(n, "file") + " skipped"}.String())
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
func (v *fleetView) barRow(m mark, name string, hosts, most, width int) []string {
	digits := len(strconv.Itoa(most))
	number := v.bold.Render(fmt.Sprintf("%*d", digits, hosts))
	if width < 60 {
		return []string{v.fit(m.style.Render(m.sign)+" "+number+" "+v.clean(name), width)}
	}
	room := width / 4
	bar := m.style.Render(strings.Repeat(v.bar, (hosts*room+most-1)/max(most, 1)))
	return []string{v.fit(m.String(), 10) + v.fit(v.clean(name), min(width-room-digits-12, 70)) + " " + number + " " + v.fit(bar, room)}
}

func (v *fleetView) hostNames(hosts []*fleet.Host, width int) []string {
	const most = 12
	var names []string
	for _, h := range hosts[:min(len(hosts), most)] {
		names = append(names, h.Label())
	}
	return v.prose(v.dim, strings.Join(names, ", ")+when(len(hosts) > most, fmt.Sprintf(" and %d more", len(hosts)-most)), width)
}

// groupsTab has a row for each finding, with a bar for its hosts.
type groupsTab struct {
	*fleetView
	sieve
	rows   []*fleet.Group
	most   int
	cursor cursor
	scroll scroll
}

func (*groupsTab) name() string { return "Findings" }

func (t *groupsTab) refresh() {
	t.rows, t.most = nil, 0
	for i, g := range t.fleet.Groups {
		if matches(t.words, g.ID, g.Severity.String(), g.Variants[0].Summary) {
			t.rows, t.most = append(t.rows, &t.fleet.Groups[i]), max(t.most, len(g.Hosts))
		}
	}
	t.cursor.reset(0, len(t.rows))
}

func (t *groupsTab) bindings() []binding {
	enter := binding{keys: keys("enter"), help: "List the hosts that have this finding", hint: "its hosts", why: when(len(t.rows) == 0, "The list is empty."), do: func() {
		g := t.rows[t.cursor.index]
		t.openHosts(g.ID, g.ID, g.Hosts)
	}}
	return slices.Concat([]binding{enter}, movingKeys(&t.cursor), detailKeys(&t.scroll))
}

func (t *groupsTab) view(a area) []string {
	l := list{title: t.filtered("Findings", t.words), cursor: &t.cursor, rowHeight: 1, empty: emptyList(t.words, "No host has a finding. Press 3 to see what was not checked.")}
	l.row = func(i, width int) []string {
		g := t.rows[i]
		return t.barRow(t.severity(g.Severity), g.ID, len(g.Hosts), t.most, width)
	}
	return t.listAndDetail(a, l, &t.scroll, func(width int) pane {
		g := t.rows[t.cursor.index]
		return pane{
			title:  t.severity(g.Severity).String() + " " + t.bold.Render(t.clean(g.ID)),
			corner: t.dim.Render(fmt.Sprintf("%d of %s", len(g.Hosts), render.Count(len(t.fleet.Hosts), "host"))),
			lines:  t.variants(g, min(width, readable)),
		}
	})
}

func (t *groupsTab) variants(g *fleet.Group, width int) []string {
	const most = 20
	var blocks [][]string
	for _, v := range g.Variants[:min(len(g.Variants), most)] {
		lines := hang(t.accent.Render(render.Count(len(v.Hosts), "host")+":")+" ", t.prose(t.bold, v.Summary, width-len(render.Count(len(v.Hosts), "host"))-2))
		lines = append(lines, t.labelled(t.dim.Render("  because"), t.prose(t.bad, string(v.Because), width-labelWidth))...)
		lines = append(lines, t.accounts(finding.Finding{Declared: v.Declared, Seen: v.Seen, Actual: v.Actual}, width)...)
		if v.Fix != "" {
			lines = append(lines, t.labelled(t.dim.Render("  fix"), t.prose(t.plain, v.Fix+" ("+string(v.Risk)+")", width-labelWidth))...)
		}
		blocks = append(blocks, append(lines, t.labelled(t.dim.Render("  hosts"), t.hostNames(v.Hosts, width-labelWidth))...))
	}
	if rest := len(g.Variants) - most; rest > 0 {
		blocks = append(blocks, t.prose(t.dim, "and "+render.Count(rest, "more variant")+": press enter for every host", width))
	}
	return spaced(blocks...)
}

// gapsTab has the files that gave no report, and then what hosts left unchecked.
type gapsTab struct {
	*fleetView
	sieve
	skipped []fleet.Skipped
	gaps    []fleet.Gap
	cursor  cursor
	scroll  scroll
}

func (*gapsTab) name() string { return "Missing" }

func (t *gapsTab) refresh() {
	t.skipped = slices.DeleteFunc(slices.Clone(t.fleet.Skipped), func(s fleet.Skipped) bool { return !matches(t.words, s.File, s.Reason) })
	t.gaps = slices.DeleteFunc(slices.Clone(t.fleet.Gaps), func(g fleet.Gap) bool { return !matches(t.words, g.Probe, g.Reason) })
	t.cursor.reset(0, len(t.skipped)+len(t.gaps))
}

// gap returns the gap in a row, which is nil for a file's row.
func (t *gapsTab) gap(row int) *fleet.Gap {
	if i := row - len(t.skipped); i >= 0 && i < len(t.gaps) {
		return &t.gaps[i]
	}
	return nil
}

func (t *gapsTab) bindings() []binding {
	g := t.gap(t.cursor.index)
	enter := binding{keys: keys("enter"), help: "List the hosts that left this unchecked", hint: "its hosts", why: when(g == nil, "There are no hosts behind this line."), do: func() {
		t.openHosts(g.Probe+" not checked", "", g.Hosts)
	}}
	return slices.Concat([]binding{enter}, movingKeys(&t.cursor), detailKeys(&t.scroll))
}

func (t *gapsTab) view(a area) []string {
	l := list{title: t.filtered("Missing", t.words), cursor: &t.cursor, rowHeight: 1, empty: emptyList(t.words, "Every file was read, and every host fully checked.")}
	l.row = func(i, width int) []string {
		if g := t.gap(i); g != nil {
			return t.barRow(mark{t.warn, "?", "gap"}, g.Probe+": "+g.Reason, len(g.Hosts), len(t.gaps[0].Hosts), width)
		}
		return []string{mark{t.bad, t.alert, "skipped "}.String() + t.fitEnd(t.clean(t.skipped[i].File), width-10)}
	}
	return t.listAndDetail(a, l, &t.scroll, func(width int) pane {
		width = min(width, readable)
		g := t.gap(t.cursor.index)
		if g == nil {
			s := t.skipped[t.cursor.index]
			return pane{title: t.accent.Render("Skipped file"), lines: append(t.prose(t.bold, s.File, width), t.prose(t.plain, s.Reason, width)...)}
		}
		return pane{title: t.accent.Render("Not checked on " + render.Count(len(g.Hosts), "host")), lines: slices.Concat(
			t.prose(t.bold, g.Probe+": "+g.Reason, width),
			t.prose(t.aid, when(g.Remedy != "", "To get it checked: "+g.Remedy), width),
			t.hostNames(g.Hosts, width),
		)}
	})
}
