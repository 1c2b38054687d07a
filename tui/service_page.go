package tui

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/why"
)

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
	if i := slices.IndexFunc(c.report.Services, func(s finding.Service) bool {
		return s.Name == p.service.Name
	}); i >= 0 {
		details := p.service.Details
		p.service = c.report.Services[i]
		p.service.Details = cmp.Or(p.service.Details, details)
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
		blocks = append(blocks, c.checks.detail(check{notChecked, u.Probe, u.Subject, u.Reason, u.Remedy}, width))
	}
	if changes := about.Changes(s); changes != nil {
		blocks = append(blocks, c.table(changes.Table(), width))
	}
	if title, lines := why.LastLines(s); lines != nil {
		blocks = append(blocks, append(c.prose(c.accent, title, width), c.logLines(lines, width)...))
	}
	return spaced(blocks...)
}
