package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/text/quote"
)

// Text from the host reaches the screen through clean, prose or verbatim alone.

var asciiSpelling = strings.NewReplacer("…", "...", "→", "->", "—", "--", "–", "-", "·", "-", "×", "x", "└", "`", "├", "|", "│", "|", "─", "-")

// clean makes s one line that the terminal will show and not act on.
func (t *theme) clean(s string) string {
	s = quote.Line(s)
	if !t.ascii {
		return s
	}
	var b strings.Builder
	for _, r := range asciiSpelling.Replace(s) {
		if r < utf8.RuneSelf {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
	}
	return b.String()
}

// prose cleans s and breaks it into lines at spaces, never at a name's hyphen.
func (t *theme) prose(style lipgloss.Style, s string, width int) []string {
	width = max(width, 2) // room for one wide character
	var lines []string
	line, used := "", 0
	for word := range strings.SplitSeq(t.clean(s), " ") {
		size := ansi.StringWidth(word)
		switch {
		case used > 0 && used+1+size <= width:
			line, used = line+" "+word, used+1+size
			continue
		case used > 0:
			lines = append(lines, line)
		}
		pieces := cut(word, width)
		lines, line = append(lines, pieces[:len(pieces)-1]...), pieces[len(pieces)-1]
		used = ansi.StringWidth(line)
	}
	if used > 0 {
		lines = append(lines, line)
	}
	return styled(style, lines)
}

func styled(style lipgloss.Style, lines []string) []string {
	return each(lines, func(line string) string { return style.Render(line) })
}

// paragraphs is prose for text in which a blank line starts a paragraph.
func (t *theme) paragraphs(style lipgloss.Style, s string, width int) []string {
	return spaced(each(strings.Split(s, "\n\n"), func(paragraph string) []string {
		return t.prose(style, strings.Join(strings.Fields(paragraph), " "), width)
	})...)
}

// verbatim shows one line of code whole, with its spaces, folding it if need be.
func (t *theme) verbatim(style lipgloss.Style, s string, width int) []string {
	s = t.clean(strings.ReplaceAll(s, "\t", "    "))
	if ansi.StringWidth(s) <= width {
		return []string{style.Render(s)}
	}
	return t.folded(styled(style, cut(s, width-2)))
}

// folded marks every line but the first as going on from the one above.
func (t *theme) folded(lines []string) []string {
	for i := 1; i < len(lines); i++ {
		lines[i] = t.dim.Render(t.wrap) + " " + lines[i]
	}
	return lines
}

func cut(s string, width int) []string {
	if len(s) <= width {
		return []string{s}
	}
	return strings.Split(ansi.Hardwrap(s, max(width, 2), true), "\n")
}

// hang puts label before the first line, and indents the others to match.
func hang(label string, lines []string) []string {
	indent := spaces(ansi.StringWidth(label))
	hung := make([]string, len(lines))
	for i, line := range lines {
		hung[i], label = label+line, indent
	}
	return hung
}

// spaced joins the blocks that are not empty, with a blank line between.
func spaced(blocks ...[]string) []string {
	var lines []string
	for _, block := range blocks {
		if len(lines) > 0 && len(block) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, block...)
	}
	return lines
}

// each returns what f makes of every item.
func each[T, U any](items []T, f func(T) U) []U {
	made := make([]U, len(items))
	for i, item := range items {
		made[i] = f(item)
	}
	return made
}

// fit pads or shortens s to exactly width cells.
func (t *theme) fit(s string, width int) string {
	size := ansi.StringWidth(s)
	if size > width {
		s = ansi.Truncate(s, max(width, 0), t.more)
		size = ansi.StringWidth(s)
	}
	return s + spaces(width-size)
}

// fitEnd is like fit, but keeps the end of s: the part of a path that tells most.
func (t *theme) fitEnd(s string, width int) string {
	for over := ansi.StringWidth(s) - width; over > 0 && width > len(t.more); over++ {
		// Cutting through a wide character keeps it, so it may take a second try.
		if short := ansi.TruncateLeft(s, over+ansi.StringWidth(t.more), t.more); ansi.StringWidth(short) <= width {
			return t.fit(short, width)
		}
	}
	return t.fit(s, width)
}

// apart puts left and right at the ends of a line. Left gives way.
func (t *theme) apart(left, right string, width int) string {
	room := width - ansi.StringWidth(right) - 1
	if right == "" || room < 8 {
		return t.fit(left, width)
	}
	return t.fit(left, room) + " " + right
}

// dotted joins the parts that are not empty.
func (t *theme) dotted(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts, t.dim.Render(" "+t.dot+" "))
}

func minute(t time.Time) string { return when(!t.IsZero(), t.Local().Format("2006-01-02 15:04")) }

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// matches reports whether every word of filter is in one of the fields, in any case.
func matches(filter string, fields ...string) bool {
	text := strings.ToLower(strings.Join(fields, "\n"))
	for word := range strings.FieldsSeq(strings.ToLower(filter)) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}
