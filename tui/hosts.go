package tui

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/fleet"
)

// hostsTab lists hosts of a fleet, worst first, and opens their reports.
type hostsTab struct {
	*fleetView
	sieve
	all, rows []*fleet.Host
	// id is the finding to open a report on; empty for its first.
	id     string
	cursor cursor
	// loading keeps a second press of the key from opening a second report.
	loading bool
}

func (*hostsTab) name() string { return "Hosts" }

func (t *hostsTab) refresh() {
	t.rows = slices.DeleteFunc(slices.Clone(t.all), func(h *fleet.Host) bool {
		return !matches(t.words, h.Label(), h.OS, t.standing(h.Standing).word)
	})
	slices.SortStableFunc(t.rows, func(a, b *fleet.Host) int {
		return cmp.Or(cmp.Compare(b.Errors, a.Errors), cmp.Compare(b.Warnings, a.Warnings), cmp.Compare(min(b.Unchecked+b.LeftOut, 1), min(a.Unchecked+a.LeftOut, 1)))
	})
	t.cursor.reset(0, len(t.rows))
}

func (t *hostsTab) bindings() []binding {
	enter := binding{
		keys: keys("enter"), help: "Open the host's report", hint: "open", do: t.openReport,
		why: cmp.Or(when(len(t.rows) == 0, "The list is empty."), when(t.loading, "A report is being read.")),
	}
	return append([]binding{enter}, movingKeys(&t.cursor)...)
}

func (t *hostsTab) openReport() {
	host := t.rows[t.cursor.index]
	t.loading = true
	t.background(func() func() {
		report, err := host.Report()
		return func() {
			t.loading = false
			switch {
			case err != nil:
				t.fail(err)
			case t.top() == screen(t.fleetView) && t.prompt == nil:
				openReport(t.app, report, t.options).findings.choose(t.id)
			}
		}
	})
}

func (t *hostsTab) view(a area) []string {
	l := list{title: t.filtered("Hosts", t.words), cursor: &t.cursor, rowHeight: 1, row: t.row, empty: emptyList(t.words, "There are no hosts.")}
	if a.tiny() {
		return t.listPane(l, a).lines
	}
	return t.stack(a.width, t.listPane(l, a.inside(1)))
}

func (t *hostsTab) row(i, width int) []string {
	h := t.rows[i]
	m := t.standing(h.Standing)
	line := m.style.Render(m.sign) + " "
	if width < 60 {
		return []string{t.fit(line+t.clean(h.Label()), width)}
	}
	counts := tally{
		severities: map[finding.Severity]int{finding.Error: h.Errors, finding.Warning: h.Warnings, finding.Note: h.Notes},
		unchecked:  h.Unchecked, leftOut: h.LeftOut, ignored: h.Ignored,
	}
	line += t.fit(t.clean(h.Label()), min(width/3, 48)) + " " + t.fit(t.dim.Render(t.clean(h.OS)), 8) + cmp.Or(t.counts(counts), m.style.Render(m.word))
	return []string{t.apart(line, t.dim.Render(when(width >= 100, minute(h.Time))), width)}
}
