//go:build unix

package vterm

import (
	"cmp"
	"fmt"
	"html"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
)

// The size of a cell and of the margin, in pixels.
const cellWidth, cellHeight, margin = 9, 20, 14

// strokes draws borders from a cell's middle, so that they join in any font.
var strokes = map[string]string{
	"─": "m-4.5 0h9", "│": "m0-10v20", "├": "h4.5m-4.5-10v20", "┤": "h-4.5m4.5-10v20",
	"╭": "m4.5 0q-4.5 0-4.5 5v5", "╮": "m-4.5 0q4.5 0 4.5 5v5", "╰": "m4.5 0q-4.5 0-4.5-5v-5", "╯": "m-4.5 0q4.5 0 4.5-5v-5",
}

// A run is neighbouring cells of one style.
type run struct {
	column, width int
	style         uv.Style
	cells         []*uv.Cell
}

// SVG returns a picture of the window.
func (t *Terminal) SVG() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.emulator
	var b strings.Builder
	width, height := e.Width()*cellWidth+2*margin, e.Height()*cellHeight+2*margin
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-size="15" `+
		`font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" xml:space="preserve">`+"\n", width, height)
	fmt.Fprintf(&b, `<rect width="%d" height="%d" rx="8" fill="%s"/>`+"\n", width, height, hex(e.BackgroundColor()))
	for row := range e.Height() {
		var runs []run
		for column := 0; column < e.Width(); {
			cell := e.CellAt(column, row)
			if len(runs) == 0 || !runs[len(runs)-1].style.Equal(&cell.Style) {
				runs = append(runs, run{column: column, style: cell.Style})
			}
			last, size := &runs[len(runs)-1], max(cell.Width, 1)
			last.cells, last.width, column = append(last.cells, cell), last.width+size, column+size
		}
		for _, r := range runs {
			r.draw(&b, margin+row*cellHeight, e.ForegroundColor(), e.BackgroundColor())
		}
		b.WriteString("\n")
	}
	return b.String() + "</svg>\n"
}

func (r run) draw(b *strings.Builder, top int, ink, page color.Color) {
	ink, paper := cmp.Or(r.style.Fg, ink), r.style.Bg
	if r.style.Attrs&uv.AttrReverse != 0 {
		ink, paper = cmp.Or(paper, page), ink
	}
	x := margin + r.column*cellWidth
	if paper != nil {
		fmt.Fprintf(b, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, x, top, r.width*cellWidth, cellHeight, hex(paper))
	}
	var look string
	if r.style.Attrs&uv.AttrBold != 0 {
		look += ` font-weight="bold"`
	}
	if r.style.Attrs&uv.AttrFaint != 0 {
		look += ` opacity=".6"`
	}

	// Each word is placed by itself, so that columns line up in a font of another width.
	var path, word strings.Builder
	start := x
	endWord := func() {
		if word.Len() > 0 {
			fmt.Fprintf(b, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`, start, top+15, x-start, hex(ink), look, html.EscapeString(word.String()))
		}
		word.Reset()
	}
	for _, cell := range r.cells {
		stroke, border := strokes[cell.Content]
		switch {
		case border:
			endWord()
			fmt.Fprintf(&path, "M%d.5 %d.5%s", x+cellWidth/2, top+cellHeight/2, stroke)
		case strings.TrimSpace(cell.Content) == "":
			endWord()
		default:
			if word.Len() == 0 {
				start = x
			}
			word.WriteString(cell.Content)
		}
		x += max(cell.Width, 1) * cellWidth
	}
	endWord()
	if path.Len() > 0 {
		fmt.Fprintf(b, `<path d="%s" fill="none" stroke="%s"%s/>`, path.String(), hex(ink), look)
	}
}

func hex(c color.Color) string {
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
