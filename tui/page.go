package tui

import (
	"slices"

	"github.com/hostmend/hostmend/internal/text/plain"
)

// A page is one text that fills the screen and scrolls: the help, a whole
// finding, or a question.
type page struct {
	*app
	title string
	text  func(width int) []string
	// verb and yes are the answer to a question. A nil yes asks none.
	verb string
	yes  func()

	scroll scroll
}

// readable is the longest line of prose that the eye follows with ease.
const readable = 110

func (a *app) show(title string, text func(width int) []string) {
	a.open(&page{app: a, title: title, text: text})
}

func (p *page) view(a area) []string {
	room := a.inside(1)
	box := pane{title: p.accent.Render(p.title), lines: p.text(min(room.width, readable)), height: room.height}
	if p.yes == nil || a.tiny() {
		return p.stack(a, p.scroll.over(box))
	}

	// The question follows the text, and stays in sight however long that is.
	box.title, box.height = p.warn.Bold(true).Render(p.title), min(len(box.lines)+1, room.height-2)
	box = p.scroll.over(box)
	answers := p.badge.Render(" y ") + " " + p.verb + "   " + p.badge.Render(" n ") + " cancel"
	if below := len(box.lines) - box.top - box.height; below > 0 {
		answers = p.apart(answers, p.warn.Render(p.down+" "+plain.Count(below, "more line")+": space"), room.width)
	}
	return p.stack(a, box, pane{lines: []string{answers}, height: room.height - box.height - 1})
}

func (p *page) bindings() []binding {
	moves := movingKeys(&p.scroll)
	moves[2].keys[0], moves[2].keys[1] = "space", "pgdown"
	moves[2].hint = when(p.scroll.top+p.scroll.height < p.scroll.total, "more")
	if p.yes == nil {
		return append(moves, binding{keys: keys("esc", "q", "enter", "?"), hint: "back", do: p.back})
	}
	return slices.Concat(moves, []binding{
		{keys: keys("y"), hint: p.verb, do: func() {
			p.back()
			p.yes()
		}},
		{keys: keys("n", "esc", "q"), hint: "cancel", do: p.back},
	})
}

// helpKey shows the keys of s, as they stand.
func (a *app) helpKey(s screen) binding {
	return binding{keys: keys("?"), help: "Show the keys", hint: "help", do: func() {
		a.show("Keys", func(width int) []string { return a.helpLines(s.bindings(), width) })
	}}
}

func (a *app) quitKey() binding {
	return binding{keys: keys("q", "ctrl+c"), help: "Quit; a fix under way first finishes or is rolled back", hint: "quit", do: a.quit}
}

// A menu is a few things to choose among, each with what there is to know about it.
type menu struct {
	*app
	list[item]
}

type item struct {
	name, remark string
	about        func(width int) []string
	// why says why it cannot be chosen; empty if it can.
	why string
	do  func()
}

func (a *app) offer(title string, items []item) {
	m := &menu{a, list[item]{heading: a.clean(title), rows: items}}
	m.goTo(slices.IndexFunc(items, func(i item) bool { return i.why == "" }))
	a.open(m)
}

func (m *menu) bindings() []binding {
	chosen := m.chosen()
	bindings := m.withMoves(binding{keys: keys("enter"), hint: "choose", why: chosen.why, do: func() {
		m.back()
		chosen.do()
	}})
	bindings[1].hint, bindings[2].hint = "down", "up"
	return append(bindings, binding{keys: keys("esc", "q"), hint: "back", do: m.back})
}

func (m *menu) view(a area) []string {
	column := m.widest(func(i item) int { return len(i.name) })
	rows := look[item]{row: func(i item, width int) string {
		style := m.bold
		if i.why != "" {
			style = m.dim
		}
		name := style.Render(m.fitEnd(m.clean(i.name), min(column, width*3/4)))
		return m.fit(name+"  "+m.dim.Render(m.clean(i.remark)), width)
	}}
	if m.chosen().about != nil {
		rows.detail = func(i item, width int) pane { return pane{lines: i.about(min(width, readable))} }
	}
	return m.draw(&m.theme, a, rows)
}
