package tui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// An area is a size in cells.
type area struct{ width, height int }

// tiny reports whether a has no room for borders, or for more than one pane.
func (a area) tiny() bool { return a.width < 36 || a.height < 11 }

// wide reports whether a has room for panes side by side.
func (a area) wide() bool { return a.width >= 120 && !a.tiny() }

// inside returns the room left for text in a stack of this many panes.
func (a area) inside(panes int) area {
	if a.tiny() {
		return a
	}
	return area{a.width - 4, a.height - panes - 1}
}

// split returns the two sides of a wide area.
func (a area) split() (left, right area) {
	width := min(a.width*36/100, 64)
	return area{width, a.height}, area{a.width - width, a.height}
}

// A pane is a titled box of lines, which are already clean and styled.
type pane struct {
	title, corner string
	lines         []string
	height        int
	// top is the first line to show.
	top int
}

// stack draws panes one above the other, sharing their borders. A tiny area shows only the first one's text.
func (t *theme) stack(a area, panes ...pane) []string {
	if a.tiny() {
		return panes[0].lines[panes[0].top:]
	}
	b, width := t.border, a.width
	side := t.line.Render(b.Left)
	var lines []string
	left, right := b.TopLeft, b.TopRight
	for _, p := range panes {
		lines = append(lines, t.rule(left, p.title, p.corner, right, width))
		left, right = b.MiddleLeft, b.MiddleRight
		for row := range p.height {
			text, edge := "", side
			if p.top+row < len(p.lines) {
				text = p.lines[p.top+row]
			}
			switch {
			case row == p.height-1 && p.top+p.height < len(p.lines):
				edge = t.accent.Render(t.down)
			case row == 0 && p.top > 0:
				edge = t.accent.Render(t.up)
			}
			lines = append(lines, side+" "+t.fit(text, width-4)+" "+edge)
		}
	}
	return append(lines, t.rule(b.BottomLeft, "", "", b.BottomRight, width))
}

// rule draws a border with a title at its left end and a remark at its right.
func (t *theme) rule(left, title, corner, right string, width int) string {
	room := width - 4
	if size := ansi.StringWidth(corner); size > 0 && size+min(ansi.StringWidth(title), 56)+5 <= room {
		corner = " " + corner + " "
		room -= ansi.StringWidth(corner)
	} else {
		corner = ""
	}
	if title != "" {
		title = " " + ansi.Truncate(title, max(room-3, 0), t.more) + " "
		room -= ansi.StringWidth(title)
	}
	dash := t.border.Top
	return t.line.Render(left+dash) + title + t.line.Render(strings.Repeat(dash, max(room, 0))) + corner + t.line.Render(dash+right)
}

func beside(left, right []string) []string {
	for i := range min(len(left), len(right)) {
		left[i] += right[i]
	}
	return left
}

// A scroll is a position in more lines than fit.
type scroll struct{ top, height, total int }

func (s *scroll) move(lines int) { s.top = max(min(s.top+lines, s.total-s.height), 0) }
func (s *scroll) page() int      { return max(s.height-1, 1) }

// over returns p, scrolled to s.
func (s *scroll) over(p pane) pane {
	s.height, s.total = p.height, len(p.lines)
	s.move(0)
	p.top = s.top
	return p
}
