package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
)

// A tally counts what a scan, or one probe of it, had to say.
type tally struct {
	severities                                    map[finding.Severity]int
	unchecked, healthy, skipped, ignored, leftOut int
}

// tallies counts a report, whole and by probe.
func tallies(r finding.Report) (whole tally, byProbe map[string]tally) {
	whole = tally{map[finding.Severity]int{}, len(r.Unchecked), len(r.Checked), len(r.Skipped), len(r.Ignored), len(r.LeftOut)}
	byProbe = map[string]tally{}
	add := func(probe string, to func(*tally)) {
		t, known := byProbe[probe]
		if !known {
			t.severities = map[finding.Severity]int{}
		}
		to(&t)
		byProbe[probe] = t
	}
	for _, f := range r.Findings {
		whole.severities[f.Severity]++
		add(f.Probe, func(t *tally) { t.severities[f.Severity]++ })
	}
	for _, u := range r.Unchecked {
		add(u.Probe, func(t *tally) { t.unchecked++ })
	}
	for _, c := range r.Checked {
		add(c.Probe, func(t *tally) { t.healthy++ })
	}
	for _, c := range r.Skipped {
		add(c.Probe, func(t *tally) { t.skipped++ })
	}
	for _, i := range r.Ignored {
		add(i.Probe, func(t *tally) { t.ignored++ })
	}
	return whole, byProbe
}

// counts gives "✗ 1 error  ? 2 not checked  ✓ 14 healthy", or "" for nothing at all.
func (t *theme) counts(n tally) string {
	var marks []string
	add := func(n int, m mark) {
		if n > 0 {
			marks = append(marks, m.String())
		}
	}
	for _, s := range []finding.Severity{finding.Error, finding.Warning, finding.Note} {
		add(n.severities[s], t.severity(s).saying(render.Count(n.severities[s], s.String())))
	}
	add(n.unchecked, mark{t.warn, "?", fmt.Sprintf("%d not checked", n.unchecked)})
	add(n.leftOut, mark{t.warn, "?", render.Count(n.leftOut, "probe") + " left out"})
	add(n.healthy, mark{t.good, t.tick, fmt.Sprintf("%d healthy", n.healthy)})
	add(n.ignored, mark{t.dim, t.dot, fmt.Sprintf("%d ignored", n.ignored)})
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
