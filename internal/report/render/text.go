package render

import (
	"io"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
)

const (
	// notesInFull is how many notes of one rule are spelled out before the rest are only named.
	notesInFull = 3
	// namesInFull is how many subjects a list names before it counts the rest.
	namesInFull = 30

	leftOutTitle = "Left out with --probe"
)

// Report writes r worst first, and ends in the next command to run.
func (t Text) Report(w io.Writer, r finding.Report) error {
	p := page{Text: t}
	if !t.All {
		p.brief(r)
		return p.writeTo(w)
	}
	p.report(r)
	p.next(nextCommand(r))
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
	p.gap()
	when := ""
	if !r.Time.IsZero() {
		when = ", from " + r.Time.UTC().Format(minuteLayout)
	}
	p.prose("", "This is a saved report"+when+". Its commands are for the machine that made it.")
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

func (p *page) headline(r finding.Report) {
	p.fill("", append([]string{p.paint(bold, quote.Line(hostTitle(r.Host))+":")}, words(verdict(r))...))
}

func (p *page) leftOut(probes []string) {
	if len(probes) > 0 {
		p.heading(leftOutTitle)
		p.prose("  ", some(probes, namesInFull))
	}
}

func (p *page) report(r finding.Report) {
	p.headline(r)

	var notes []finding.Finding
	for _, f := range r.Findings {
		if !f.Matters() {
			notes = append(notes, f)
			continue
		}
		p.gap()
		p.findingWithFixes(f)
	}
	p.notes(notes)
	p.unchecked(r.Unchecked)
	p.leftOut(r.LeftOut)
	p.ignored(r.Ignored)
	p.services(r)
	p.sources(r)
	checked, inapplicable := tallies(r.Result)
	p.tallies("Checked", checked)
	p.tallies("Does not apply here", inapplicable)
}

func (p *page) findingWithFixes(f finding.Finding) {
	p.finding(f)
	for i, fix := range f.Fixes {
		p.fix(fix, i == 0)
	}
}

func (p *page) notes(notes []finding.Finding) {
	if len(notes) > 0 {
		p.heading("Notes")
	}
	for _, group := range groupBy(notes, func(f finding.Finding) string { return f.Rule }) {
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
			p.line("  ", Count(len(rest), "more "+quote.Line(group[0].Rule)+" note"))
			p.prose("    ", some(rest, namesInFull))
		}
	}
}

func (p *page) unchecked(unchecked []finding.Unchecked) {
	if len(unchecked) > 0 {
		p.heading("Not checked")
	}
	for _, g := range gaps(unchecked) {
		lead := "  "
		if g.probe != "" && !slices.Equal(g.subjects, []string{g.probe}) {
			lead += quote.Line(g.probe) + ": "
		}
		p.prose(lead, some(g.subjects, namesInFull))
		p.prose("    "+p.paint(faint, "reason  "), g.reason)
		if g.remedy != "" {
			p.prose("    "+p.paint(faint, "remedy  "), g.remedy)
		}
	}
}

func (p *page) ignored(ignored []finding.Ignored) {
	if len(ignored) > 0 {
		p.heading("Ignored")
	}
	for _, group := range groupBy(ignored, ignoredBecause) {
		p.prose("  "+Count(len(group), "finding")+": ", ignoredBecause(group[0]))
	}
}

func (p *page) ignoredByID(ignored []finding.Ignored) {
	if len(ignored) > 0 {
		p.heading("Ignored")
	}
	for _, i := range ignored {
		p.prose("  ", i.ID+": "+ignoredBecause(i))
	}
}

// nextFixes ends a page on a few findings in the command that repairs just those.
func (p *page) nextFixes(r finding.Result, flags []string) {
	var ids []string
	for _, f := range r.Findings {
		if _, ok := f.Recommended(); ok && (f.Matters() || !r.Reaches(finding.Warning)) {
			ids = append(ids, f.ID)
		}
	}
	if ids != nil {
		p.next("Next, go through the fixes; each asks before it changes anything:", slices.Concat([]string{"hostmend", "fix"}, ids, flags))
	}
}

func (p *page) tallies(title string, tallies []tally) {
	if len(tallies) > 0 {
		p.heading(title)
	}
	for _, t := range tallies {
		p.prose("  "+p.paint(faint, pad(quote.Line(t.probe), len("initscript")))+"  ", t.text)
	}
}
