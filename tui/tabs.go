package tui

import (
	"fmt"
	"strconv"

	"github.com/charmbracelet/x/ansi"
)

// A tab is a list that can be filtered.
type tab interface {
	screen
	name() string
	// refresh rebuilds its rows.
	refresh()
	// filter returns the words that narrow them.
	filter() *string
}

// A tabSet is a row of tabs, of which one is in front.
type tabSet struct {
	*app
	tabs  []tab
	front int
	// nested says that Esc has somewhere to go back to.
	nested bool
}

func newTabSet(a *app) tabSet { return tabSet{app: a, nested: len(a.screens) > 0} }

func (s *tabSet) view(a area) []string { return s.tabs[s.front].view(a) }

func (s *tabSet) refreshTabs() {
	for _, t := range s.tabs {
		t.refresh()
	}
}

// tabKeys filter the tab in front and go to the others. Filtered follows each change of the filter.
func (s *tabSet) tabKeys(filtered func()) []binding {
	current := s.tabs[s.front]
	words := *current.filter()
	set := func(words string) {
		*current.filter() = words
		current.refresh()
		filtered()
	}
	escape := binding{keys: keys("esc"), help: "Clear the filter, or go back", do: func() { set("") }}
	switch {
	case words != "":
		escape.hint = "clear filter"
	case s.nested:
		escape.hint, escape.do = "back", s.back
	}
	bindings := []binding{escape, {keys: keys("/"), help: "Filter the list by words", hint: when(words == "", "filter"), do: func() {
		s.ask(prompt{label: "/", verb: "keep the filter", accept: set, changed: set}, words)
	}}}
	if len(s.tabs) == 1 {
		return bindings
	}
	turn := func(by int) func() { return func() { s.front = (s.front + by + len(s.tabs)) % len(s.tabs) } }
	bindings = append(bindings,
		binding{keys: keys("tab"), help: "Go to the next tab", do: turn(1)},
		binding{keys: keys("shift+tab"), help: "Go to the tab before", do: turn(-1)},
	)
	for i, t := range s.tabs {
		bindings = append(bindings, binding{keys: keys(strconv.Itoa(i + 1)), help: "Go to " + t.name(), do: func() { s.front = i }})
	}
	return bindings
}

// titleBar names what is on screen, and the tabs. As room runs short the remark
// goes first, then the other tabs' names; the label stays.
func (s *tabSet) titleBar(name, remark, label string, width int) string {
	brand := s.badge.Render(" hostmend ") + " "
	name = s.bold.Render(s.clean(name))
	label = when(label != "", " "+s.warn.Render("("+s.clean(label)+")"))
	var long, short string
	for i, t := range s.tabs {
		named, numbered := s.dim.Render(fmt.Sprintf(" %d %s ", i+1, t.name())), s.dim.Render(fmt.Sprintf(" %d ", i+1))
		if i == s.front {
			named = s.accent.Render(fmt.Sprintf("[%d %s]", i+1, t.name()))
			numbered = named
		}
		long, short = long+named, short+numbered
	}
	for _, try := range [][2]string{
		{name + when(remark != "", " "+s.dim.Render(s.clean(remark))), long},
		{name, long},
		{name, short},
	} {
		if left := brand + try[0] + label; ansi.StringWidth(left+try[1]) < width {
			return s.apart(left, try[1], width)
		}
	}
	return brand + ansi.Truncate(name, max(width-ansi.StringWidth(brand+label), 6), s.more) + label
}
