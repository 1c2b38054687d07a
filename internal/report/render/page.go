package render

import (
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
)

const (
	usualWidth = 80
	// Longer lines are hard to follow, however wide the terminal.
	widestProse = 100
)

// A style is the parameters of an SGR sequence. The sixteen basic colours follow
// the user's theme, so the terminal need not be asked about its background.
type style string

const (
	bold  style = "1"
	faint style = "2"
	red   style = "31"
	green style = "32"
)

var severityStyles = map[finding.Severity]style{finding.Error: "1;31", finding.Warning: "1;33", finding.Note: "1;36"}

// A page collects text to be written in one piece.
type page struct {
	Text
	out strings.Builder
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.out.String())
	return err
}

// paint styles text that is already escaped.
func (p *page) paint(s style, text string) string {
	if !p.Color || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// line adds text that is already escaped, unwrapped.
func (p *page) line(parts ...string) {
	for _, part := range parts {
		p.out.WriteString(part)
	}
	p.out.WriteByte('\n')
}

// gap adds one blank line, except at the top or after another.
func (p *page) gap() {
	if p.out.Len() > 0 && !strings.HasSuffix(p.out.String(), "\n\n") {
		p.line()
	}
}

func (p *page) heading(title string) {
	p.gap()
	p.line(p.paint(bold, title))
}

// section adds a heading if there are items to go below it, and returns those.
func section[T any](p *page, title string, items []T) []T {
	if len(items) > 0 {
		p.heading(title)
	}
	return items
}

// paragraph adds prose after a blank line.
func (p *page) paragraph(lead, text string) {
	p.gap()
	p.prose(lead, text)
}

// prose escapes and wraps text. Its first line follows lead, and the others hang below.
func (p *page) prose(lead, text string) { p.fill(lead, words(quote.Line(text))) }

// fill wraps escaped words. One that is too long for a line is left whole.
func (p *page) fill(lead string, words []string) {
	width := usualWidth
	if p.Width > 0 {
		width = min(p.Width, widestProse)
	}
	margin := ansi.StringWidth(lead)
	column := margin
	p.out.WriteString(lead)
	for i, word := range words {
		size := ansi.StringWidth(word)
		switch {
		case i == 0:
		case column+1+size > width:
			p.out.WriteString("\n" + strings.Repeat(" ", margin))
			column = margin
		default:
			p.out.WriteByte(' ')
			column++
		}
		p.out.WriteString(word)
		column += size
	}
	p.line()
}

// words splits text at the places where a line may break: single spaces outside
// `backquotes`, which hold commands.
func words(text string) []string {
	var all []string
	start := 0
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '`':
			i += 1 + strings.IndexByte(text[i+1:], '`') // no move if it is never closed
		case text[i] == ' ' && i > start && text[i-1] != ' ' && i+1 < len(text) && text[i+1] != ' ':
			all = append(all, text[start:i])
			start = i + 1
		}
	}
	return append(all, text[start:])
}

// verbatim returns the lines of text that must stay as it is, escaped.
func verbatim(text string) []string {
	return strings.Split(quote.Lines(strings.TrimRight(text, "\n")), "\n")
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}
