package tui

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
)

func (c *console) offerActions(on subject, offers []finding.Offer) {
	var items []item
	for _, offer := range offers {
		fix, request := offer.Fix, offer.On(on.service)
		row := item{name: string(offer.Action), do: func() { c.confirmFix(request, func() { c.act(request) }) }}
		row.about = func(width int) []string {
			return slices.Concat(c.prose(c.bold, fix.Title, width), c.fixDetail(fix, width), c.fixSteps(fix, width))
		}
		row.why = cmp.Or(when(fix.Risk == finding.Manual, fix.Title), when(fix.Barred != "", "This "+fix.Barred))
		row.remark = when(row.why != "", "not now: "+row.why)
		items = append(items, row)
	}
	c.offer("What to do with "+on.service, items)
}

// act applies an action, on a page that shows its steps and then its outcome.
func (c *console) act(request finding.Request) {
	progress := &page{app: c.app, title: c.accent.Render(c.clean(request.Finding.Subject))}
	c.apply(request, func(tried *attempt) {
		if !slices.Contains(c.screens, screen(progress)) {
			c.announce(*tried.outcome)
		}
	})
	tried := c.findings.attempts[request.Finding.ID]
	delete(c.findings.attempts, request.Finding.ID) // it is no finding, and gets no row
	progress.text = func(width int) []string { return tried.lines(c.app, width) }
	c.open(progress)
}
