package tui

import (
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A binding is all there is to know about a key. The footer, the help and the
// manual's table are made from these.
type binding struct {
	keys []string
	// help says what it does, as an order.
	help string
	// hint is its word in the footer; empty keeps it out.
	hint string
	// why says why it is unavailable now; empty if it is available.
	why string
	do  func()
}

func keys(names ...string) []string { return names }

// when returns text if the condition holds.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// A mover is a list, a log or a scroll.
type mover interface {
	move(rows int)
	page() int
}

func movingKeys(m mover) []binding {
	const far = math.MaxInt32 / 2
	return []binding{
		{keys: keys("j", "down"), help: "Move down", do: func() { m.move(1) }},
		{keys: keys("k", "up"), help: "Move up", do: func() { m.move(-1) }},
		{keys: keys("pgdown", "space", "ctrl+f"), help: "Move down a page", do: func() { m.move(m.page()) }},
		{keys: keys("pgup", "ctrl+b"), help: "Move up a page", do: func() { m.move(-m.page()) }},
		{keys: keys("g", "home"), help: "Go to the top", do: func() { m.move(-far) }},
		{keys: keys("G", "end"), help: "Go to the end", do: func() { m.move(far) }},
	}
}

func detailKeys(s *scroll) []binding {
	return []binding{
		{keys: keys("J", "ctrl+d"), help: "Scroll the details down", do: func() { s.move(max(s.height/2, 1)) }},
		{keys: keys("K", "ctrl+u"), help: "Scroll the details up", do: func() { s.move(-max(s.height/2, 1)) }},
	}
}

// footer shows the available keys that fit. The last two, which are the way to
// the help and the way out, are the last to go.
func (t *theme) footer(bindings []binding, width int) string {
	var hints []string
	for _, b := range bindings {
		if b.hint != "" && b.why == "" {
			hints = append(hints, t.accent.Render(b.keys[0])+" "+t.dim.Render(b.hint))
		}
	}
	for {
		line := " " + strings.Join(hints, "  ")
		if len(hints) <= 2 || ansi.StringWidth(line) <= width {
			return line
		}
		hints = slices.Delete(hints, len(hints)-3, len(hints)-2)
	}
}

// helpLines lists bindings, each with the reason if it is unavailable.
func (t *theme) helpLines(bindings []binding, width int) []string {
	column := min(22, width/3)
	var lines []string
	for _, b := range bindings {
		text := t.prose(t.plain, b.help, width-column)
		if b.why != "" {
			text = append(text, t.prose(t.dim, "not now: "+b.why, width-column)...)
		}
		lines = append(lines, hang(t.fit(t.accent.Render(strings.Join(b.keys, " ")), column-1)+" ", text)...)
	}
	return lines
}
