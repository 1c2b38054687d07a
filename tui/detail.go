package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// accounts sets those of declared, seen and actual that have something to say side by side, and marks the odd one out.
func (t *theme) accounts(f finding.Finding, width int) []string {
	var lines []string
	for _, row := range []struct {
		account finding.Account
		text    string
	}{{finding.Declared, f.Declared}, {finding.Seen, f.Seen}, {finding.Actual, f.Actual}} {
		label, style := t.dim.Render("  "+string(row.account)), t.plain
		if row.account == f.Wrong {
			label, style = t.bad.Bold(true).Render(t.odd+" "+string(row.account)), t.bad
		}
		lines = append(lines, t.labelled(label, style, row.text, width)...)
	}
	return lines
}

// labelled is a row of a table with two columns and a line between them.
func (t *theme) labelled(label string, style lipgloss.Style, text string, width int) []string {
	const labelWidth = 13
	lines := t.prose(style, text, width-labelWidth)
	for i, line := range lines {
		lines[i], label = t.fit(label, labelWidth-2)+t.line.Render(t.border.Left)+" "+line, ""
	}
	return lines
}

// proof returns f's accounts and its evidence, the more telling first: the
// accounts of a failed start only repeat its summary, and the cause is in the evidence.
func (t *theme) proof(f finding.Finding, width, tableWidth int) (first, second []string) {
	accounts, evidence := t.accounts(f, width), t.evidence(f, tableWidth)
	if f.Because != "" {
		return evidence, accounts
	}
	return accounts, evidence
}

func (t *theme) evidence(f finding.Finding, width int) []string {
	bullets := each(f.WithoutSymptoms().Evidence, func(fact string) []string {
		return hang(t.dim.Render(t.dot)+" ", t.prose(t.plain, fact, width-2))
	})
	facts := append(slices.Concat(bullets...), hang("  ", t.logLines(f.Log, width-2))...)
	var blocks [][]string
	if f.Because != "" {
		blocks = append(blocks, append([]string{t.accent.Render("Because ") + t.bad.Render(t.clean(string(f.Because)))}, facts...))
	} else if len(facts) > 0 {
		blocks = append(blocks, append([]string{t.accent.Render("Evidence")}, facts...))
	}
	for _, table := range f.AllTables() {
		blocks = append(blocks, t.table(table, width))
	}
	return spaced(blocks...)
}

// table narrows its widest columns until it fits, and wraps their cells.
func (t *theme) table(table finding.Table, width int) []string {
	rows := append([]finding.Row{{Cells: table.Header}}, table.Rows...)
	var widths []int
	for _, row := range rows {
		for i, cell := range row.Cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = min(max(widths[i], ansi.StringWidth(t.clean(cell))), width)
		}
	}
	for limit := width; limit >= 4; limit-- {
		total := 0
		for i := range widths {
			widths[i] = min(widths[i], limit)
			total += widths[i] + 2
		}
		if total <= width {
			break
		}
	}

	lines := t.prose(t.accent, table.Title, width)
	for r, row := range rows {
		sign, style := "  ", t.plain
		switch {
		case r == 0:
			style = t.dim
		case row.Wrong:
			sign, style = t.bad.Bold(true).Render(t.odd)+" ", t.bad
		}
		var block []string
		left := 0
		for i, cell := range row.Cells {
			depth := min(len(cell)-len(strings.TrimLeft(cell, " ")), widths[i]/2)
			for n, text := range hang(spaces(depth), t.prose(style, cell, widths[i]-depth)) {
				if n == len(block) {
					block = append(block, "")
				}
				block[n] = t.fit(block[n], left) + text
			}
			left += widths[i] + 2
		}
		lines = append(lines, hang(sign, block)...)
	}
	return lines
}

// terms says what agreeing to a fix means: "safe · can be undone".
func (t *theme) terms(fix finding.Fix) string {
	switch {
	case fix.Risk == finding.Manual:
		return t.dotted(t.risk(fix.Risk), t.dim.Render("for you to do"))
	case fix.Barred != "":
		return t.dotted(t.risk(fix.Risk), t.warn.Render(fix.Barred))
	case fix.Undoable:
		return t.dotted(t.risk(fix.Risk), t.dim.Render("can be undone"))
	default:
		return t.dotted(t.risk(fix.Risk), t.bad.Render("cannot be undone"))
	}
}

// fixSteps is exactly what a fix will do.
func (t *theme) fixSteps(fix finding.Fix, width int) []string {
	var lines []string
	for i, step := range fix.Steps.Previews() {
		number := t.dim.Render(fmt.Sprintf("%d.", i+1)) + " "
		room := width - ansi.StringWidth(number)
		text := t.prose(t.plain, step.Text, room)
		if len(step.Command) > 0 {
			text = append(text, t.verbatim(t.aid, "$ "+quote.Command(t.shell, step.Command...), room)...)
		}
		if step.ScreenOnly != "" {
			text = append(text, t.verbatim(t.aid, step.ScreenOnly, room)...)
		}
		lines = append(lines, hang(number, append(text, t.diff(step, room)...))...)
	}
	return lines
}

func (t *theme) diff(step finding.Preview, width int) []string {
	var lines []string
	inHunk := false
	for line := range strings.Lines(step.Diff) {
		style := t.dim
		switch {
		case strings.HasPrefix(line, "@@"):
			inHunk = true
		case !inHunk && step.Path != "" && strings.Contains(step.Text, step.Path) &&
			(strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			continue // the step has named the file
		case strings.HasPrefix(line, "+"):
			style = t.good
		case strings.HasPrefix(line, "-"):
			style = t.bad
		}
		lines = append(lines, t.verbatim(style, strings.TrimSuffix(line, "\n"), width)...)
	}
	return lines
}

// fixDetail is what to know beforehand.
func (t *theme) fixDetail(fix finding.Fix, width int) []string {
	style := t.dim
	if fix.Risk != finding.Safe {
		style = t.plain
	}
	paragraphs := strings.Split(fix.Detail, "\n")
	return slices.Concat(each(paragraphs, func(text string) []string { return t.prose(style, text, width) })...)
}

// fixSnippet is the text to paste.
func (t *theme) fixSnippet(fix finding.Fix, width int) []string {
	lines := t.prose(t.warn, when(fix.NeedsManifest, "The finding stays until this is in the manifest:"), width)
	for line := range strings.Lines(fix.Snippet) {
		lines = append(lines, hang("  ", t.verbatim(t.aid, strings.TrimRight(line, "\r\n"), width-2))...)
	}
	return lines
}

// outcome says how a fix ended. Its message says so in words.
func (t *theme) outcome(o finding.Outcome, width int) []string {
	m := t.status(o.Status)
	return hang(m.bullet(), t.prose(m.style, cmp.Or(o.Message, m.word), width-2))
}

// wholeFinding is everything that is known about f, with nothing cut short.
func (t *theme) wholeFinding(f finding.Finding, rule finding.Rule, width int) []string {
	first, second := t.proof(f, width, width)
	blocks := [][]string{append(t.prose(t.bold, f.Summary, width), t.prose(t.dim, f.ID, width)...), first, second}
	for i, fix := range f.Fixes {
		heading := t.dotted(t.accent.Render(fixHeading(i, len(f.Fixes))), t.terms(fix))
		blocks = append(blocks, slices.Concat([]string{heading}, t.prose(t.bold, fix.Title, width), t.fixSteps(fix, width), t.fixDetail(fix, width), t.fixSnippet(fix, width)))
	}
	if rule.Explanation != "" {
		blocks = append(blocks, append(t.prose(t.accent, "About "+rule.Code, width), t.paragraphs(t.plain, rule.Explanation, width)...))
	}
	return spaced(blocks...)
}

func fixHeading(index, total int) string {
	if total < 2 {
		return "Fix"
	}
	return fmt.Sprintf("Fix %d of %d", index+1, total)
}
