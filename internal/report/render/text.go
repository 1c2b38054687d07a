package render

import (
	"cmp"
	"io"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/text/quote"
)

const (
	// notesInFull is how many notes of one rule are spelled out before the rest are only named.
	notesInFull = 3
	// namesInFull is how many subjects a list names before it counts the rest.
	namesInFull = 30

	leftOutTitle   = "Left out with --probe"
	goThroughFixes = "Next, go through the fixes; each asks before it changes anything:"
)

// Report writes r worst first, and ends in the next command to run.
func (t Text) Report(w io.Writer, r finding.Report) error {
	p := page{Text: t}
	if t.All {
		p.report(r)
		p.next(nextCommand(r))
	} else {
		p.brief(r)
	}
	return p.writeTo(w)
}

// Saved writes a report that was made elsewhere, and says where its commands belong.
func (t Text) Saved(w io.Writer, r finding.Report) error {
	t.OS = r.Host.OS
	if r.Host.Root != "" && r.Flags == nil {
		r.Flags = []string{"--root", r.Host.Root}
	}
	p := page{Text: t}
	p.report(r)
	when := ""
	if !r.Time.IsZero() {
		when = ", from " + r.Time.UTC().Format(minuteLayout)
	}
	p.paragraph("", "This is a saved report"+when+". Its commands are for the machine that made it.")
	p.next(nextCommand(r))
	return p.writeTo(w)
}

// Demo writes the report of a host that is not this one, and ends in a note
// and a command of the caller's.
func (t Text) Demo(w io.Writer, r finding.Report, note string, command ...string) error {
	t.OS = r.Host.OS
	p := page{Text: t}
	p.report(r)
	p.next(note, command)
	return p.writeTo(w)
}

func (p *page) next(purpose string, command []string) {
	p.gap()
	p.order(purpose, command)
}

func (p *page) order(purpose string, command []string) {
	p.prose("", purpose)
	if command != nil {
		p.line("  ", p.paint(bold, p.command(command...)))
	}
}

func (p *page) report(r finding.Report) {
	p.troubles(r, lists.Where(r.Findings, finding.Finding.Matters), (*page).notes)
	p.ignored(r.Ignored)
	for _, line := range section(p, "Services: "+ServiceCounts(r.Result), verdictLines(r)) {
		p.verdictLine(line.verdict, line.text)
	}
	p.sources(r)
	checked, inapplicable := tallies(r.Result)
	p.tallies("Checked", checked)
	p.tallies("Does not apply here", inapplicable)
}

// troubles adds the headline, and all that is not known to be well.
func (p *page) troubles(r finding.Report, faults []finding.Finding, showNotes func(*page, []finding.Finding)) {
	p.fill("", append([]string{p.paint(bold, quote.Line(hostTitle(r.Host))+":")}, words(verdict(r))...))
	p.findings(faults...)
	showNotes(p, lists.Where(r.Findings, func(f finding.Finding) bool { return !f.Matters() }))
	p.unchecked(r.Unchecked)
	if len(r.LeftOut) > 0 {
		p.heading(leftOutTitle)
		p.prose("  ", some(r.LeftOut, namesInFull))
	}
}

// findings adds each with its fixes.
func (p *page) findings(all ...finding.Finding) {
	for _, f := range all {
		p.finding(f)
		for i, fix := range f.Fixes {
			p.fix(fix, i == 0)
		}
	}
}

func (p *page) notes(notes []finding.Finding) {
	for _, group := range section(p, "Notes", lists.GroupBy(notes, func(f finding.Finding) string { return f.Rule })) {
		var rest []string
		for i, f := range group {
			if i >= notesInFull && len(group) > notesInFull+1 {
				rest = append(rest, f.Subject)
				continue
			}
			p.line("  ", p.paint(severityStyles[finding.Note], quote.Line(f.ID)))
			p.prose("    ", f.Summary)
		}
		if rest != nil {
			p.line("  ", plain.Count(len(rest), "more "+quote.Line(group[0].Rule)+" note"))
			p.prose("    ", some(rest, namesInFull))
		}
	}
}

func (p *page) unchecked(unchecked []finding.Unchecked) {
	for _, gap := range section(p, "Not checked", gaps(unchecked)) {
		lead := "  "
		if gap.Probe != "" && gap.Subject != gap.Probe {
			lead += quote.Line(gap.Probe) + ": "
		}
		p.prose(lead, gap.Subject)
		p.prose("    "+p.paint(faint, "reason  "), gap.Reason)
		if gap.Remedy != "" {
			p.prose("    "+p.paint(faint, "remedy  "), gap.Remedy)
		}
	}
}

func (p *page) ignored(ignored []finding.Ignored) {
	for _, group := range section(p, "Ignored", lists.GroupBy(ignored, ignoredBecause)) {
		p.prose("  "+plain.Count(len(group), "finding")+": ", ignoredBecause(group[0]))
	}
}

// closing ends a page on a few findings: with what is left open, and the command that repairs just those.
func (p *page) closing(r finding.Report) {
	p.unchecked(r.Unchecked)
	for _, i := range section(p, "Ignored", r.Ignored) {
		p.prose("  ", i.ID+": "+ignoredBecause(i))
	}
	if len(r.Sources) > 0 {
		p.sources(r)
	}
	var ids []string
	for _, f := range r.Findings {
		if _, ok := f.Recommended(); ok && (f.Matters() || !r.Reaches(finding.Warning)) {
			ids = append(ids, f.ID)
		}
	}
	if ids != nil {
		p.next(goThroughFixes, slices.Concat([]string{"hostmend", "fix"}, ids, r.Flags))
	}
}

func (p *page) tallies(title string, tallies []tally) {
	for _, t := range section(p, title, tallies) {
		p.prose("  "+p.paint(faint, pad(quote.Line(t.probe), len("initscript")))+"  ", t.text)
	}
}

// Path writes a report about one path in full, with no tallies and no next command.
func (t Text) Path(w io.Writer, r finding.Report) error {
	p := page{Text: t}
	p.findings(r.Findings...)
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
		r.Table.Title = ""
		p.table(r.Table)
		p.paragraph("  ", r.Summary)
		for _, remark := range r.Remarks {
			p.prose("  - ", remark)
		}
	}
	return p.writeTo(w)
}
