package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// Markdown is a report to paste into a ticket: CommonMark, with GitHub's tables.
type Markdown struct {
	// OS is as in [Text].
	OS string
}

// Report writes r worst first, and ends in the next command to run.
func (m Markdown) Report(w io.Writer, r finding.Report) error {
	d := document{page{Text: Text{OS: m.OS}}}
	d.block("# hostmend on ", inline(hostTitle(r.Host)))
	d.block("**", verdict(r), "**")
	if !r.Time.IsZero() {
		d.block("Scanned ", r.Time.UTC().Format(minuteLayout), " by hostmend ", inline(r.Version), ".")
	}

	var notes []string
	for _, f := range r.Findings {
		if f.Matters() {
			d.finding(f)
		} else {
			notes = append(notes, code(f.ID)+": "+inline(f.Summary))
		}
	}
	d.list("## Notes", notes)
	d.list("## Not checked", lists.Map(gaps(r.Unchecked), func(gap finding.Unchecked) string {
		item := inline(gap.Subject) + ": " + inline(gap.Reason)
		if gap.Remedy != "" {
			item += " (**remedy:** " + inline(gap.Remedy) + ")"
		}
		return item
	}))
	if len(r.LeftOut) > 0 {
		d.list("## "+leftOutTitle, []string{inline(some(r.LeftOut, namesInFull))})
	}
	d.list("## Ignored", lists.Map(r.Ignored, func(i finding.Ignored) string {
		return code(i.ID) + ": " + inline(ignoredBecause(i))
	}))
	d.list("## Services: "+ServiceCounts(r.Result), lists.Map(verdictLines(r), func(line verdictLine) string {
		return "**" + inline(VerdictWord(line.verdict)) + ":** " + inline(line.text)
	}))
	d.list("## "+sourcesTitle, lists.Map(Sources(r), inline))
	checked, inapplicable := tallies(r.Result)
	item := func(t tally) string { return inline(t.probe) + ": " + inline(t.text) }
	d.list("## Checked", lists.Map(checked, item))
	d.list("## Does not apply here", lists.Map(inapplicable, item))

	purpose, command := nextCommand(r)
	d.block(purpose)
	if command != nil {
		d.fenced("", "", d.command(command...))
	}
	return d.writeTo(w)
}

// A document is a page whose text is Markdown.
type document struct{ page }

func (d *document) block(parts ...string) {
	d.gap()
	d.line(parts...)
}

// list adds items under title, or nothing if there are none.
func (d *document) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	if title != "" {
		d.block(title)
	}
	d.gap()
	for _, item := range items {
		d.line("- ", item)
	}
}

func (d *document) finding(f finding.Finding) {
	d.block("## ", strings.ToUpper(f.Severity.String()), " ", code(f.ID))
	d.block(inline(f.Summary))
	var said []string
	for _, a := range accounts(f) {
		item := fmt.Sprintf("**%s:** %s", a.name, inline(a.says))
		if a.name == f.Wrong {
			item += " **(wrong)**"
		}
		said = append(said, item)
	}
	d.list("", said)
	d.list("Evidence:", lists.Map(f.Evidence, inline))
	for _, t := range f.AllTables() {
		d.table(t)
	}
	for i, fix := range f.Fixes {
		d.fix(fix, i == 0)
	}
}

func (d *document) table(t finding.Table) {
	columns := len(t.Header)
	for _, row := range t.Rows {
		columns = max(columns, len(row.Cells))
	}
	row := func(cells []string, last string) {
		shown := make([]string, columns, columns+1)
		for i, cell := range cells {
			text := strings.TrimLeft(cell, " ")
			shown[i] = strings.Repeat("&nbsp;", len(cell)-len(text)) + literal(quote.Line(text))
		}
		d.line("| ", strings.Join(append(shown, last), " | "), " |")
	}
	d.block(inline(t.Title))
	d.gap()
	row(t.Header, "")
	d.line(strings.Repeat("|---", columns+1), "|")
	for _, r := range t.Rows {
		if r.Wrong {
			row(r.Cells, "**wrong**")
		} else {
			row(r.Cells, "")
		}
	}
}

func (d *document) fix(fix finding.Fix, first bool) {
	d.block("**", literal(fixLabel(fix, first)), ":** ", inline(fix.Title))
	for _, paragraph := range paragraphs(fix.Detail) {
		d.block(inline(paragraph))
	}
	for i, step := range fix.Steps.Previews() {
		number := fmt.Sprintf("%d. ", i+1)
		indent := strings.Repeat(" ", len(number))
		d.block(number, inline(step.Text))
		if len(step.Command) > 0 {
			d.fenced(indent, "", d.command(step.Command...))
		}
		if step.Diff != "" {
			d.fenced(indent, "diff", step.Diff)
		}
	}
	if fix.Snippet != "" {
		if fix.NeedsManifest {
			d.block(needsManifest)
		}
		d.fenced("", fix.Language, fix.Snippet)
	}
}

func (d *document) fenced(indent, language, text string) {
	fence := backquotesAround(text, 3)
	d.block(indent, fence, language)
	for _, line := range verbatim(text) {
		d.line(indent, line)
	}
	d.line(indent, fence)
}

// backquotesAround returns a run that is longer than any in text.
func backquotesAround(text string, least int) string {
	run := strings.Repeat("`", least)
	for strings.Contains(text, run) {
		run += "`"
	}
	return run
}

// code returns text as a code span.
func code(text string) string {
	text = quote.Line(text)
	marks := backquotesAround(text, 1)
	if strings.Trim(text, "` ") != text {
		text = " " + text + " " // a reader strips one space from each end
	}
	return marks + text + marks
}

var (
	markup = lazy.Regexp("[\\\\`*_<>\\[\\]|&~$#]")
	// blockStart is what would begin a list or a rule at the start of a line.
	blockStart = lazy.Regexp(`^(?:([-+=])|(\d+)([.)](?: |$)))`)
	// quotedCommand is a `command` that stands as a word of its own.
	quotedCommand = lazy.Regexp("(^|[ (])(`[^` ][^`]*`)($|[^`])")
)

// literal escapes every character that could start inline markup.
func literal(text string) string { return markup().ReplaceAllString(text, `\$0`) }

// inline returns prose in which nothing is markup but its `commands`.
func inline(text string) string {
	text = quote.Line(strings.Trim(text, " "))
	var out strings.Builder
	done := 0
	for _, match := range quotedCommand().FindAllStringSubmatchIndex(text, -1) {
		start, end := match[4], match[5]
		out.WriteString(literal(text[done:start]) + text[start:end])
		done = end
	}
	out.WriteString(literal(text[done:]))
	return blockStart().ReplaceAllString(out.String(), `$2\$1$3`)
}
