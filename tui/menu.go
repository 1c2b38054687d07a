package tui

import "slices"

// A menu is a few things to choose among, each with what there is to know about it.
type menu struct {
	*app
	title  string
	items  []item
	cursor cursor
	scroll scroll
}

type item struct {
	name, remark string
	about        func(width int) []string
	// why says why it cannot be chosen; empty if it can.
	why string
	do  func()
}

func (a *app) offer(title string, items []item) {
	m := &menu{app: a, title: title, items: items}
	m.cursor.reset(slices.IndexFunc(items, func(i item) bool { return i.why == "" }), len(items))
	a.open(m)
}

func (m *menu) bindings() []binding {
	chosen := m.items[m.cursor.index]
	moves := movingKeys(&m.cursor)
	moves[0].hint, moves[1].hint = "down", "up"
	return slices.Concat([]binding{{keys: keys("enter"), hint: "choose", why: chosen.why, do: func() {
		m.back()
		chosen.do()
	}}}, moves, detailKeys(&m.scroll), []binding{{keys: keys("esc", "q"), hint: "back", do: m.back}})
}

func (m *menu) view(a area) []string {
	column := 0
	for _, i := range m.items {
		column = max(column, len(i.name))
	}
	l := list{title: m.clean(m.title), cursor: &m.cursor, rowHeight: 1, row: func(i, width int) []string {
		row, style := m.items[i], m.bold
		if row.why != "" {
			style = m.dim
		}
		name := style.Render(m.fitEnd(m.clean(row.name), min(column, width*3/4)))
		return []string{m.fit(name+"  "+m.dim.Render(m.clean(row.remark)), width)}
	}}
	chosen := m.items[m.cursor.index]
	if chosen.about == nil && !a.tiny() {
		return m.stack(a.width, m.listPane(l, a.inside(1)))
	}
	return m.listAndDetail(a, l, &m.scroll, func(width int) pane {
		return pane{lines: chosen.about(min(width, readable))}
	})
}
