package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A list is rows to choose from. Only those in sight are ever drawn.
type list[T any] struct {
	heading string
	// words are the filter that the rows have passed.
	words string
	rows  []T
	// index is the chosen row, first the first in sight, and height how many are in sight.
	index, first, height int
	// details is the position in the pane about a row, and detailed is that row.
	details  scroll
	detailed int
}

func (l *list[T]) name() string    { return l.heading }
func (l *list[T]) filter() *string { return &l.words }
func (l *list[T]) goTo(index int)  { l.index = max(min(index, len(l.rows)-1), 0) }
func (l *list[T]) move(rows int)   { l.goTo(l.index + rows) }
func (l *list[T]) page() int       { return max(l.height, 1) }

// fill takes the rows whose fields match the filter, and puts the cursor at index.
func (l *list[T]) fill(all []T, index int, fields func(T) []string) {
	l.rows = slices.DeleteFunc(slices.Clone(all), func(row T) bool {
		return l.words != "" && !matches(l.words, fields(row)...)
	})
	l.goTo(index)
}

// chosen returns the zero value if the list is empty.
func (l *list[T]) chosen() (row T) {
	if len(l.rows) > 0 {
		row = l.rows[l.index]
	}
	return row
}

func (l *list[T]) whyNoRow() string { return when(len(l.rows) == 0, "The list is empty.") }

// widest returns the greatest size of any row.
func (l *list[T]) widest(size func(T) int) (most int) {
	for _, row := range l.rows {
		most = max(most, size(row))
	}
	return most
}

// withMoves adds the keys that move through the list and its details.
func (l *list[T]) withMoves(own ...binding) []binding {
	return slices.Concat(own, movingKeys(l), detailKeys(&l.details))
}

// A look is how a list is drawn.
type look[T any] struct {
	// empty is what to say when there are no rows.
	empty string
	// row draws one, in as many lines as every other.
	row func(row T, width int) string
	// detail, if not nil, draws the pane about the chosen row.
	detail func(row T, width int) pane
}

// rowsPane draws the rows around the cursor.
func (l *list[T]) rowsPane(t *theme, room area, look look[T]) pane {
	p := pane{title: t.accent.Render(l.heading + when(l.words != "", " /"+t.clean(l.words))), height: room.height}
	if len(l.rows) == 0 {
		empty := cmp.Or(when(l.words != "", "Nothing matches the filter. Esc clears it."), look.empty)
		p.lines = t.prose(t.dim, empty, room.width)
		return p
	}
	p.corner = t.dim.Render(fmt.Sprintf("%d of %d", l.index+1, len(l.rows)))
	draw := func(i int) []string { return strings.Split(look.row(l.rows[i], room.width-2), "\n") }
	chosen := each(draw(l.index), func(line string) string { return t.highlight(line, room.width) })
	l.height = max(room.height/len(chosen), 1)
	l.first = max(min(l.first, l.index, len(l.rows)-l.height), l.index-l.height+1, 0)
	for i := l.first; i < min(l.first+l.height, len(l.rows)); i++ {
		if i == l.index {
			p.lines = append(p.lines, chosen...)
		} else {
			p.lines = append(p.lines, hang("  ", draw(i))...)
		}
	}
	return p
}

// draw lays out the list, with the pane about its chosen row below it.
func (l *list[T]) draw(t *theme, a area, look look[T]) []string {
	if a.tiny() || len(l.rows) == 0 || look.detail == nil {
		return t.stack(a, l.rowsPane(t, a.inside(1), look))
	}
	if l.detailed != l.index {
		l.details, l.detailed = scroll{}, l.index
	}
	room := a.inside(2)
	below := look.detail(l.chosen(), room.width)
	below.height = max(room.height/3, room.height-len(l.rows))
	return t.stack(a, l.rowsPane(t, area{room.width, room.height - below.height}, look), l.details.over(below))
}

// highlight marks the chosen row, with a pointer for terminals that have no colour.
func (t *theme) highlight(line string, width int) string {
	if t.chosen.GetReverse() { // which would turn each colour into a block
		return t.accent.Render(t.pointer) + t.chosen.Render(t.fit(" "+ansi.Strip(line), width-1))
	}
	// Each styled word ends in a reset, after which the background must start again.
	start, _, _ := strings.Cut(t.chosen.Render("\x00"), "\x00")
	line = t.fit(t.accent.Render(t.pointer)+" "+line, width)
	return start + strings.ReplaceAll(line, ansi.ResetStyle, ansi.ResetStyle+start) + ansi.ResetStyle
}

// narrow is the width below which a row has room for only a sign and a name.
const narrow = 60

func (t *theme) narrowRow(m mark, name string, width int) string {
	return m.bullet() + t.fitEnd(t.clean(name), width-2)
}
