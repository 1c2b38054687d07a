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
	list[finding.Service]
}

// refresh rebuilds the list. The cursor stays on its service, wherever that goes.
func (t *servicesTab) refresh() {
	before, old := t.chosen().Name, t.rows
	if t.index == 0 && t.tabs[t.front] != tab(t) {
		before, old = "", nil // nobody is looking, so the worst comes under the cursor
	}
	t.fill(why.WorstFirst(t.report), 0, func(s finding.Service) []string {
		return slices.Concat([]string{s.Name, render.VerdictWord(s.Verdict), s.Actual}, s.Aliases, s.Ports)
	})
	if t.watch != nil {
		keepOrder(t.rows, old, func(s finding.Service) string { return s.Name })
	}
	t.goTo(slices.IndexFunc(t.rows, func(s finding.Service) bool { return s.Name == before }))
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

func (t *servicesTab) bindings() []binding {
	s := t.chosen()
	worst := slices.IndexFunc(t.report.Findings, func(f finding.Finding) bool { return slices.Contains(s.Findings, f.ID) })
	log, edit, editAnother, act := t.workKeys(t.subjectOfService(s))
	page := binding{
		keys: keys("enter"), help: "Show the service's page", hint: "its page", why: t.whyNoRow(),
		do: func() { t.openService(s) },
	}
	fix := binding{
		keys: keys("v"), help: "Go to the service's finding and its fix", hint: "its fix",
		why: cmp.Or(t.whyNoRow(), when(worst < 0, "It has no finding.")),
		do: func() {
			t.front, t.findings.words = 0, ""
			t.findings.refresh()
			t.findings.choose(t.report.Findings[worst].ID)
		},
	}
	return t.withMoves(page, fix, log, edit, editAnother, act, t.undoKey(t.history.latest(nil)))
}

func (t *servicesTab) view(a area) []string {
	nameWidth := t.widest(func(s finding.Service) int { return len(s.Name) })
	row := func(s finding.Service, width int) string {
		m := t.serviceVerdict(s.Verdict)
		if width < narrow {
			return t.narrowRow(m, s.Name, width)
		}
		line := t.fit(m.String(), 15) + t.fitEnd(t.clean(s.Name), max(min(nameWidth, (width-15)/2), 1)) + "  "
		return t.fit(line+t.dim.Render(t.clean(render.ServiceState(s))), width)
	}
	return t.draw(&t.theme, a, look[finding.Service]{t.whyEmpty(), row, t.detail})
}

func (t *servicesTab) detail(s finding.Service, width int) pane {
	width = min(width, readable)
	p := pane{title: t.title(s), corner: t.dim.Render(t.clean(s.Resource))}
	for _, id := range s.Findings {
		if f, ok := t.report.Find(id); ok {
			p.lines = append(p.lines, hang(t.severity(f.Severity).bullet(), t.prose(t.bold, f.Summary, width-2))...)
		}
	}
	p.lines = append(p.lines, t.facts(s, width)...)
	return p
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
	return slices.Concat(each(why.Facts(s), func(fact why.Fact) []string {
		return t.labelled(t.dim.Render(fact.Label), t.plain, fact.Text, width)
	})...)
}

// A servicePage is the page that `hostmend why` prints. It is drawn afresh after each scan.
type servicePage struct {
	page
	console *console
	service finding.Service
}

func (c *console) openService(s finding.Service) {
	p := &servicePage{page: page{app: c.app}, console: c, service: s}
	p.refresh()
	c.open(p)
}

// refresh takes the service from the last scan, and asks for its details.
func (p *servicePage) refresh() {
	c := p.console
	old := p.service
	if i := slices.IndexFunc(c.report.Services, func(s finding.Service) bool { return s.Name == old.Name }); i >= 0 {
		p.service = c.report.Services[i]
		p.service.Details = cmp.Or(p.service.Details, old.Details)
	}
	p.title = c.services.title(p.service)
	p.text = func(width int) []string { return c.wholeService(why.Of(p.service, c.report), width) }
	if bench, name := c.options.Workbench, p.service.Name; bench != nil {
		c.quietly(func() func() {
			details, err := bench.Details(c.ctx, name)
			if err != nil {
				return func() { c.fail(err) }
			}
			return func() { p.service.Details = &details }
		})
	}
}

func (p *servicePage) bindings() []binding {
	c := p.console
	log, edit, editAnother, act := c.workKeys(c.subjectOfService(p.service))
	return append([]binding{log, edit, editAnother, act, c.undoKey(c.history.latest(nil)), c.watchKey()},
		p.page.bindings()...)
}

func (c *console) wholeService(about why.Page, width int) []string {
	s := about.Services[0]
	blocks := [][]string{c.facts(s, width)}
	for _, f := range about.Findings {
		blocks = append(blocks,
			append([]string{c.findingTitle(f)}, c.wholeFinding(about.Beside(f), finding.Rule{}, width)...))
	}
	for _, i := range about.Ignored {
		blocks = append(blocks, c.prose(c.dim, "Ignored: "+i.ID+": "+i.Reason, width))
	}
	for _, u := range about.Unchecked {
		blocks = append(blocks, c.checkLines(check{notChecked, u.Probe, u.Subject, u.Reason, u.Remedy}, width))
	}
	if changes := about.Changes(s); changes != nil {
		blocks = append(blocks, c.table(changes.Table(), width))
	}
	if title, lines := why.LastLines(s); lines != nil {
		blocks = append(blocks, append(c.prose(c.accent, title, width), c.logLines(lines, width)...))
	}
	return spaced(blocks...)
}
