package tui

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// checksTab lists all that gave no finding, so that an empty list of findings
// means something. What was not checked comes first.
type checksTab struct {
	*console
	list[check]
}

type check struct {
	verdict                        verdict
	probe, subject, detail, remedy string
}

type verdict string

const (
	notChecked   verdict = "not checked"
	leftOut      verdict = "left out"
	ignored      verdict = "ignored"
	healthy      verdict = "healthy"
	inapplicable verdict = "n/a"
)

// checksOf returns all of r but its findings, with skipped for what does not apply.
func checksOf(r finding.Report, skipped []finding.Check) (all []check) {
	for _, u := range r.Unchecked {
		all = append(all, check{notChecked, u.Probe, u.Subject, u.Reason, u.Remedy})
	}
	for _, probe := range r.LeftOut {
		all = append(all, check{notChecked, probe, "", finding.WhyLeftOut, "run hostmend without --probe"})
	}
	for _, i := range r.Ignored {
		all = append(all, check{ignored, i.Probe, i.ID, i.Reason + when(i.Expires != "", " (until "+i.Expires+")"), ""})
	}
	for _, c := range r.Checked {
		all = append(all, check{healthy, c.Probe, c.Subject, c.Detail, ""})
	}
	for _, c := range skipped {
		all = append(all, check{inapplicable, c.Probe, c.Subject, c.Detail, ""})
	}
	return all
}

func (t *checksTab) refresh() {
	t.fill(checksOf(t.report, render.ShareLines(t.report.Skipped)), t.index, func(c check) []string {
		return []string{string(c.verdict), c.probe, c.subject, c.detail}
	})
}

func (t *theme) verdict(v verdict) mark {
	switch v {
	case notChecked, leftOut:
		return mark{t.warn, "?", string(v)}
	case healthy:
		return mark{t.good, t.tick, string(v)}
	}
	return mark{t.dim, t.dot, string(v)}
}

func (t *checksTab) bindings() []binding {
	c := t.chosen()
	details := binding{keys: keys("enter"), help: "Show the whole line", hint: "details", why: t.whyNoRow()}
	details.do = func() {
		t.show(t.verdict(c.verdict).String(), func(width int) []string { return t.checkLines(c, width) })
	}
	return t.withMoves(details, t.testKey(when(c.verdict != ignored, c.probe), c.subject))
}

func (t *checksTab) view(a area) []string {
	subjectWidth := t.widest(func(c check) int { return len(c.subject) })
	row := func(c check, width int) string {
		if width < narrow {
			return t.narrowRow(t.verdict(c.verdict), cmp.Or(c.subject, c.probe), width)
		}
		line := t.fit(t.verdict(c.verdict).String(), 15) + t.fit(t.clean(c.probe), max(11, len(c.probe))) + " "
		if c.subject != "" {
			line += t.fitEnd(t.clean(c.subject), max(min(subjectWidth, (width-27)/2), 1)) + "  "
		}
		return t.fit(line+t.dim.Render(t.clean(c.detail)), width)
	}
	return t.draw(&t.theme, a, look[check]{"Nothing has been checked.", row, t.detail})
}

func (t *checksTab) detail(c check, width int) pane {
	m := t.verdict(c.verdict)
	if c.verdict == inapplicable {
		m.word = "does not apply here"
	}
	return pane{title: m.String(), corner: t.dim.Render(t.clean(c.probe)), lines: t.checkLines(c, min(width, readable))}
}

func (t *theme) checkLines(c check, width int) []string {
	return slices.Concat(
		t.prose(t.bold, cmp.Or(c.subject, c.probe), width),
		t.prose(t.plain, c.detail, width),
		t.prose(t.aid, when(c.remedy != "", "To get it checked: "+c.remedy), width),
	)
}

// A tally counts what a scan, or one probe of it, had to say: findings by severity, and the rest by verdict.
type tally map[verdict]int

// tallies counts a report, whole and by probe.
func tallies(r finding.Report) (whole tally, byProbe map[string]tally) {
	whole, byProbe = tally{leftOut: len(r.LeftOut)}, map[string]tally{}
	add := func(probe string, v verdict) {
		if byProbe[probe] == nil {
			byProbe[probe] = tally{}
		}
		whole[v]++
		byProbe[probe][v]++
	}
	for _, f := range r.Findings {
		add(f.Probe, verdict(f.Severity.String()))
	}
	r.LeftOut = nil // they have no line of their own
	for _, c := range checksOf(r, r.Skipped) {
		add(c.probe, c.verdict)
	}
	return whole, byProbe
}

// counts gives "✗ 1 error  ? 2 not checked  ✓ 14 healthy", or "" for nothing at all.
func (t *theme) counts(n tally) string {
	var marks []string
	for _, s := range []finding.Severity{finding.Error, finding.Warning, finding.Note} {
		if count := n[verdict(s.String())]; count > 0 {
			marks = append(marks, t.severity(s).saying(plain.Count(count, s.String())).String())
		}
	}
	for _, v := range []verdict{notChecked, leftOut, healthy, ignored} {
		if n[v] > 0 {
			number := cmp.Or(when(v == leftOut, plain.Count(n[v], "probe")), strconv.Itoa(n[v]))
			marks = append(marks, t.verdict(v).saying(number+" "+string(v)).String())
		}
	}
	return strings.Join(marks, "  ")
}

// probeLines gives each probe's progress, and then its result.
func (c *console) probeLines(width int) []string {
	names := slices.AppendSeq(slices.Concat(c.running, c.done), maps.Keys(c.byProbe))
	slices.Sort(names)
	var lines, idle []string
	for _, name := range slices.Compact(names) {
		label := c.fit(c.clean(cmp.Or(name, "other")), 11) + " "
		text := c.counts(c.byProbe[name])
		switch {
		case slices.Contains(c.running, name):
			lines = append(lines, label+c.busy("scanning").String())
		case text != "":
			lines = append(lines, ansi.Truncate(label+text, width, c.more))
		case name == "service" && len(c.report.Services) > 0: // its verdicts are counted apart
		default:
			idle = append(idle, c.clean(name))
		}
	}
	if idle != nil {
		lines = append(lines, c.dim.Render(ansi.Truncate("nothing to check: "+strings.Join(idle, ", "), width, c.more)))
	}
	return lines
}
