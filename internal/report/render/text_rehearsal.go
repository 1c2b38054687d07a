package render

import (
	"cmp"
	"io"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// A Rehearsal is what one init script answered in a sandbox.
type Rehearsal struct {
	Script, Daemon, Pidfile string
	Table                   finding.Table
	Remarks                 []string
	Summary                 string
}

// Rehearsals writes a table for each script.
func (t Text) Rehearsals(w io.Writer, rehearsals []Rehearsal) error {
	p := page{Text: t}
	for _, r := range rehearsals {
		p.gap()
		p.line(p.paint(bold, quote.Line(r.Script)))
		p.line("    ", p.paint(faint, "daemon   "), quote.Line(cmp.Or(r.Daemon, "none found")))
		p.line("    ", p.paint(faint, "pidfile  "), quote.Line(cmp.Or(r.Pidfile, "none found")))
		p.gap()
		r.Table.Title = ""
		p.table(r.Table)
		p.gap()
		p.prose("  ", r.Summary)
		for _, remark := range r.Remarks {
			p.prose("  - ", remark)
		}
	}
	return p.writeTo(w)
}
