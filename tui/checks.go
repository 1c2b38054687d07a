package tui

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
)

// checksTab lists all that gave no finding, so that an empty list of findings
// means something. What was not checked comes first.
type checksTab struct {
	*console
	sieve
	rows         []check
	subjectWidth int
	cursor       cursor
	scroll       scroll
}

type check struct {
	verdict                        verdict
	probe, subject, detail, remedy string
}

type verdict string

const (
	notChecked   verdict = "not checked"
	ignored      verdict = "ignored"
	healthy      verdict = "healthy"
	inapplicable verdict = "n/a"
)

func (*checksTab) name() string { return "Checked" }

func (t *checksTab) refresh() {
	t.rows, t.subjectWidth = nil, 0
	add := func(c check) {
		if matches(t.words, string(c.verdict), c.probe, c.subject, c.detail) {
			t.rows, t.subjectWidth = append(t.rows, c), max(t.subjectWidth, len(c.subject))
		}
	}
	for _, u := range t.report.Unchecked {
		add(check{notChecked, u.Probe, u.Subject, u.Reason, u.Remedy})
	}
	for _, probe := range t.report.LeftOut {
		add(check{notChecked, probe, "", finding.WhyLeftOut, "run hostmend without --probe"})
	}
	for _, i := range t.report.Ignored {
		add(check{ignored, i.Probe, i.ID, i.Reason + when(i.Expires != "", " (until "+i.Expires+")"), ""})
	}
	for _, c := range t.report.Checked {
		add(check{healthy, c.Probe, c.Subject, c.Detail, ""})
	}
	for _, c := range render.ShareLines(t.report.Skipped) {
		add(check{inapplicable, c.Probe, c.Subject, c.Detail, ""})
	}
	t.cursor.reset(t.cursor.index, len(t.rows))
}

func (t *checksTab) mark(v verdict) mark {
	switch v {
	case notChecked:
		return mark{t.warn, "?", string(v)}
	case healthy:
		return mark{t.good, t.tick, string(v)}
	default:
		return mark{t.dim, t.dot, string(v)}
	}
}

func (t *checksTab) bindings() []binding {
	var c check
	if len(t.rows) > 0 {
		c = t.rows[t.cursor.index]
	}
	details := binding{keys: keys("enter"), help: "Show the whole line", hint: "details", why: when(len(t.rows) == 0, "The list is empty."), do: func() {
		t.show(t.mark(c.verdict).String(), func(width int) []string { return t.detail(c, width) })
	}}
	test := t.testKey(when(c.verdict != ignored, c.probe), c.subject)
	return slices.Concat([]binding{details, test}, movingKeys(&t.cursor), detailKeys(&t.scroll))
}

func (t *checksTab) view(a area) []string {
	l := list{title: t.filtered("Checked", t.words), cursor: &t.cursor, rowHeight: 1, row: t.row, empty: emptyList(t.words, "Nothing has been checked.")}
	return t.listAndDetail(a, l, &t.scroll, func(width int) pane {
		c := t.rows[t.cursor.index]
		m := t.mark(c.verdict)
		if c.verdict == inapplicable {
			m.word = "does not apply here"
		}
		return pane{title: m.String(), corner: t.dim.Render(t.clean(c.probe)), lines: t.detail(c, min(width, readable))}
	})
}

func (t *checksTab) row(i, width int) []string {
	c := t.rows[i]
	m := t.mark(c.verdict)
	if width < 60 {
		return []string{m.style.Render(m.sign) + " " + t.fitEnd(t.clean(cmp.Or(c.subject, c.probe)), width-2)}
	}
	line := t.fit(m.String(), 15) + t.fit(t.clean(c.probe), max(11, len(c.probe))) + " "
	if c.subject != "" {
		line += t.fitEnd(t.clean(c.subject), max(min(t.subjectWidth, (width-27)/2), 1)) + "  "
	}
	return []string{t.fit(line+t.dim.Render(t.clean(c.detail)), width)}
}

func (t *checksTab) detail(c check, width int) []string {
	return slices.Concat(
		t.prose(t.bold, cmp.Or(c.subject, c.probe), width),
		t.prose(t.plain, c.detail, width),
		t.prose(t.aid, when(c.remedy != "", "To get it checked: "+c.remedy), width),
	)
}
