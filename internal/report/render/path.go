package render

import (
	"io"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// Path writes a report about one path in full, with no tallies and no next command.
func (t Text) Path(w io.Writer, r finding.Report) error {
	p := page{Text: t}
	for _, f := range r.Findings {
		p.finding(f)
		for i, fix := range f.Fixes {
			p.fix(fix, i == 0)
		}
	}
	p.unchecked(r.Unchecked)
	p.ignored(r.Ignored)
	list := func(title string, checks []finding.Check) {
		for _, c := range checks {
			p.heading(title)
			if c.Subject != "" {
				p.line("  ", quote.Line(c.Subject))
			}
			p.prose("    ", c.Detail)
		}
	}
	list("Readable by the agent", r.Checked)
	list("Does not apply here", r.Skipped)
	return p.writeTo(w)
}
