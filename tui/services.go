package tui

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/report/why"
)

// servicesTab lists the verdict on each service, worst first.
type servicesTab struct {
	*console
	sieve
	rows      []finding.Service
	nameWidth int
	cursor    cursor
	scroll    scroll
}

func (*servicesTab) name() string { return "Services" }

// refresh rebuilds the list. The cursor stays on its service, wherever that goes.
func (t *servicesTab) refresh() {
	before, old := t.chosen().Name, t.rows
	if t.cursor.index == 0 && t.tabs[t.front] != tab(t) {
		before, old = "", nil // nobody is looking, so the worst comes under the cursor
	}
	t.rows, t.nameWidth = nil, 0
	for _, s := range why.WorstFirst(t.report) {
		if matches(t.words, slices.Concat([]string{s.Name, render.VerdictWord(s.Verdict), s.Actual}, s.Aliases, s.Ports)...) {
			t.rows, t.nameWidth = append(t.rows, s), max(t.nameWidth, len(s.Name))
		}
	}
	if t.watch != nil {
		keepOrder(t.rows, old, func(s finding.Service) string { return s.Name })
	}
	t.cursor.reset(slices.IndexFunc(t.rows, func(s finding.Service) bool { return s.Name == before }), len(t.rows))
}

// serviceOf returns the service that a finding is about, or was.
func (c *console) serviceOf(f finding.Finding) (finding.Service, bool) {
	for _, isIt := range []func(finding.Service) bool{
		func(s finding.Service) bool { return slices.Contains(s.Names(), f.Subject) },
		func(s finding.Service) bool { return f.Resource != "" && s.Resource == f.Resource },
		func(s finding.Service) bool { return slices.Contains(s.Findings, f.ID) },
	} {
		if i := slices.IndexFunc(c.report.Services, isIt); i >= 0 {
			return c.report.Services[i], true
		}
	}
	return finding.Service{}, false
}

// chosen is the zero Service if the list is empty.
func (t *servicesTab) chosen() finding.Service {
	if len(t.rows) == 0 {
		return finding.Service{}
	}
	return t.rows[t.cursor.index]
}

func (t *servicesTab) bindings() []binding {
	s := t.chosen()
	none := when(len(t.rows) == 0, "The list is empty.")
	worst := slices.IndexFunc(t.report.Findings, func(f finding.Finding) bool { return slices.Contains(s.Findings, f.ID) })
	log, edit, editAnother, act := t.workKeys(t.subjectOfService(s))
	return slices.Concat([]binding{
		{
			keys: keys("enter"), help: "Show the service's page", hint: "its page", why: none,
			do: func() { t.openService(s) },
		},
		{keys: keys("v"), help: "Go to the service's finding and its fix", hint: "its fix", why: cmp.Or(none, when(worst < 0, "It has no finding.")), do: func() {
			t.front, t.findings.words = 0, ""
			t.findings.refresh()
			t.findings.choose(t.report.Findings[worst].ID)
		}},
		log, edit, editAnother, act, t.undoKey(t.history.latest(nil)),
	}, movingKeys(&t.cursor), detailKeys(&t.scroll))
}

func (t *servicesTab) view(a area) []string {
	l := list{title: t.filtered("Services", t.words), cursor: &t.cursor, rowHeight: 1, row: t.row, empty: emptyList(t.words, t.whyEmpty())}
	return t.listAndDetail(a, l, &t.scroll, func(width int) pane {
		s, width := t.chosen(), min(width, readable)
		var causes []string
		for _, id := range s.Findings {
			if f, ok := t.report.Find(id); ok {
				m := t.severity(f.Severity)
				causes = append(causes, hang(m.style.Render(m.sign)+" ", t.prose(t.bold, f.Summary, width-2))...)
			}
		}
		return pane{title: t.title(s), corner: t.dim.Render(t.clean(s.Resource)), lines: append(causes, t.facts(s, width)...)}
	})
}

func (t *servicesTab) whyEmpty() string {
	switch {
	case !t.scanned:
		return "The verdicts come when the scan has ended."
	case t.report.Services == nil:
		return "This report does not list services."
	case t.report.Host.Root != "":
		return "An image has no running state, so its services have no verdict. The faults in their files are among the findings."
	case slices.Contains(t.report.LeftOut, "service"):
		return "The probe that gives the verdicts was " + finding.WhyLeftOut + "."
	}
	return "No service is declared, and none was found that starts at boot."
}

func (t *servicesTab) row(i, width int) []string {
	s := t.rows[i]
	m := t.serviceVerdict(s.Verdict)
	if width < 60 {
		return []string{m.style.Render(m.sign) + " " + t.fitEnd(t.clean(s.Name), width-2)}
	}
	line := t.fit(m.String(), 15) + t.fitEnd(t.clean(s.Name), max(min(t.nameWidth, (width-15)/2), 1)) + "  "
	return []string{t.fit(line+t.dim.Render(t.clean(cmp.Or(s.Reason, s.Actual))), width)}
}

func (t *servicesTab) title(s finding.Service) string {
	return t.serviceVerdict(s.Verdict).String() + " " + t.bold.Render(t.clean(s.Name))
}

func (t *theme) serviceVerdict(v finding.Verdict) mark {
	word := t.clean(render.VerdictWord(v))
	switch v {
	case finding.OK:
		return mark{t.good, t.tick, word}
	case finding.Fault:
		return mark{t.bad, t.cross, word}
	default:
		return mark{t.warn, "?", word}
	}
}

func (t *theme) facts(s finding.Service, width int) []string {
	var lines []string
	for _, fact := range why.Facts(s) {
		lines = append(lines, t.labelled(t.dim.Render(fact.Label), t.prose(t.plain, fact.Text, width-labelWidth))...)
	}
	return lines
}
