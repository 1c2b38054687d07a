package render

import (
	"cmp"
	"io"
	"runtime"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// Text prints for people. It wraps prose, and never an ID, a command, a diff or a snippet.
type Text struct {
	// Width is in columns; zero is 80.
	Width int
	// Screen says that the output is a terminal, where lines that may hold
	// secrets can be shown.
	Screen bool
	Color  bool
	// All has a report show every finding whole, and what is healthy too.
	All bool
	// OS is the system whose shell commands are quoted for; empty is this one.
	OS string
	// Flags are the scanning flags that the command after an explanation must repeat.
	Flags []string
}

// Finding writes f with its accounts and evidence, and without its fixes.
func (t Text) Finding(w io.Writer, f finding.Finding) error {
	p := page{Text: t}
	p.finding(f)
	return p.writeTo(w)
}

// Fix writes exactly what fix would do, or its advice.
func (t Text) Fix(w io.Writer, fix finding.Fix) error {
	p := page{Text: t}
	p.fix(fix, true)
	return p.writeTo(w)
}

func (t Text) command(words ...string) string {
	return quote.Line(quote.Command(cmp.Or(t.OS, runtime.GOOS), words...))
}

func (p *page) title(s finding.Severity, id string) {
	p.gap()
	p.line(p.paint(severityStyles[s], strings.ToUpper(s.String())), "  ", p.paint(bold, quote.Line(id)))
}

func (p *page) finding(f finding.Finding) {
	p.title(f.Severity, f.ID)
	p.prose("  ", f.Summary)

	p.gap()
	for _, a := range accounts(f) {
		said := words(quote.Line(a.says))
		if a.name == f.Wrong {
			said = append(said, p.paint(red, "<- wrong"))
		}
		p.fill("    "+p.paint(faint, pad(string(a.name), 10)), said)
	}

	p.gap()
	for _, fact := range f.Evidence {
		p.prose("  - ", fact)
	}
	if p.Screen {
		p.log(f.Log)
	}
	for _, table := range f.AllTables() {
		p.table(table)
	}
	p.gap()
}

func (p *page) log(lines []string) {
	for _, line := range lines {
		p.line("  | ", quote.Line(line))
	}
}

type account struct {
	name finding.Account
	says string
}

// accounts returns those of the three that have something to say, after the cause of a failed start.
func accounts(f finding.Finding) []account {
	return lists.Where([]account{
		{"because", string(f.Because)},
		{finding.Declared, f.Declared}, {finding.Seen, f.Seen}, {finding.Actual, f.Actual},
	}, func(a account) bool { return a.says != "" })
}

func (p *page) table(t finding.Table) {
	p.gap()
	if t.Title != "" {
		p.prose("  ", t.Title)
	}
	rows := append([]finding.Row{{Cells: t.Header}}, t.Rows...)
	var widths []int
	for _, row := range rows {
		for i, cell := range row.Cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(quote.Line(cell)))
		}
	}
	total := len("  ")
	for _, width := range widths {
		total += len("  ") + width
	}
	if total > cmp.Or(p.Width, usualWidth) && len(t.Header) == len(widths) {
		p.records(t)
		return
	}
	for n, row := range rows {
		var cells strings.Builder
		for i, cell := range row.Cells {
			cells.WriteString(pad(quote.Line(cell), widths[i]+2))
		}
		switch text := strings.TrimRight(cells.String(), " "); {
		case text == "":
		case n == 0:
			p.line("    ", p.paint(faint, text))
		case row.Wrong:
			p.line("  ", p.paint(red, "! "+text))
		default:
			p.line("    ", text)
		}
	}
}

// records gives a table's rows one under another, each cell beside its heading.
func (p *page) records(t finding.Table) {
	for _, row := range t.Rows {
		for i, cell := range row.Cells {
			switch {
			case i == 0 && row.Wrong:
				p.prose("  "+p.paint(red, "!")+" ", cell)
			case len(row.Cells) == 2 && !row.Wrong: // the second needs no heading, and wraps beside the first
				if i == 1 {
					p.prose("    "+quote.Line(row.Cells[0])+"  ", cell)
				}
			case i == 0:
				p.prose("    ", cell)
			case cell != "":
				p.prose("      "+p.paint(faint, quote.Line(t.Header[i])+":")+" ", cell)
			}
		}
	}
}

// fixLabel says what kind of fix this is: "Fix (safe, can be undone)".
func fixLabel(fix finding.Fix, first bool) string {
	switch {
	case fix.Risk == finding.Manual && first:
		return "Advice"
	case fix.Risk == finding.Manual:
		return "Further advice"
	}
	label, undo := "Another fix", "cannot be undone"
	if first {
		label = "Fix"
	}
	if fix.Undoable {
		undo = "can be undone"
	}
	return label + " (" + quote.Line(string(fix.Risk)) + ", " + undo + ")"
}

const needsManifest = "The finding stays until the manifest has this:"

func paragraphs(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func (p *page) fix(fix finding.Fix, first bool) {
	p.fill("  ", append([]string{p.paint(bold, fixLabel(fix, first)+":")}, words(quote.Line(fix.Title))...))
	if fix.Barred != "" {
		p.prose("    ", "This fix "+fix.Barred)
	}
	for _, paragraph := range paragraphs(fix.Detail) {
		p.prose("    ", paragraph)
	}
	for i, step := range fix.Steps.Previews() {
		p.step(i+1, step)
	}
	if fix.Snippet != "" {
		if fix.NeedsManifest {
			p.prose("    ", needsManifest)
		}
		p.gap()
		indent := snippetIndent(fix)
		for _, line := range verbatim(fix.Snippet) {
			if line != "" {
				line = indent + line
			}
			p.line(line)
		}
	}
	p.gap()
}

var diffStyles = map[string]style{"+": green, "-": red}

func (p *page) step(number int, step finding.Preview) {
	const indent = "       "
	p.prose("    "+pad(strconv.Itoa(number)+".", 3), step.Text)
	if len(step.Command) > 0 {
		p.line(indent, p.command(step.Command...))
	}
	if p.Screen && step.ScreenOnly != "" {
		p.line(indent, quote.Line(step.ScreenOnly))
	}
	if step.Diff == "" {
		return
	}
	for _, line := range verbatim(step.Diff) {
		if s, changed := diffStyles[line[:min(len(line), 1)]]; changed {
			line = p.paint(s, line)
		}
		p.line(indent, line)
	}
}

// snippetIndent is empty where leading spaces would change what is pasted: in
// a file's content and in a here-document.
func snippetIndent(fix finding.Fix) string {
	code := fix.Language == "puppet" || fix.Language == "sh" || fix.Language == "powershell"
	if !code || hereDocument().MatchString(fix.Snippet) {
		return ""
	}
	return "      "
}

var hereDocument = lazy.Regexp(`<<|@['"(]`)
