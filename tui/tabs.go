package tui

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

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

// A sieve gives a tab its filter.
type sieve struct{ words string }

func (s *sieve) filter() *string { return &s.words }

// A tabSet is a row of tabs, of which one is in front.
type tabSet struct {
	*app
	tabs  []tab
	front int
}

func (s *tabSet) view(a area) []string { return s.tabs[s.front].view(a) }

// tabKeys filter the tab in front and go to the others. Filtered, if not nil,
// follows each change of the filter. Nested says that Esc has somewhere to go back to.
func (s *tabSet) tabKeys(nested bool, filtered func()) []binding {
	current := s.tabs[s.front]
	words := *current.filter()
	set := func(words string) {
		*current.filter() = words
		current.refresh()
		if filtered != nil {
			filtered()
		}
	}
	escape := binding{keys: keys("esc"), help: "Clear the filter, or go back", do: func() { set("") }}
	switch {
	case words != "":
		escape.hint = "clear filter"
	case nested:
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
	var long, short strings.Builder
	for i, t := range s.tabs {
		if i == s.front {
			chosen := s.accent.Render(fmt.Sprintf("[%d %s]", i+1, t.name()))
			long.WriteString(chosen)
			short.WriteString(chosen)
		} else {
			long.WriteString(s.dim.Render(fmt.Sprintf(" %d %s ", i+1, t.name())))
			short.WriteString(s.dim.Render(fmt.Sprintf(" %d ", i+1)))
		}
	}
	for _, try := range [][2]string{
		{name + when(remark != "", " "+s.dim.Render(s.clean(remark))), long.String()},
		{name, long.String()},
		{name, short.String()},
	} {
		if left := brand + try[0] + label; ansi.StringWidth(left+try[1]) < width {
			return s.apart(left, try[1], width)
		}
	}
	return brand + ansi.Truncate(name, max(width-ansi.StringWidth(brand+label), 6), s.more) + label
}

// filtered adds the filter in force to a list's title.
func (t *theme) filtered(title, filter string) string {
	return title + when(filter != "", " /"+t.clean(filter))
}

// emptyList is what a list says when it has no rows.
func emptyList(filter, otherwise string) string {
	return cmp.Or(when(filter != "", "Nothing matches the filter. Esc clears it."), otherwise)
}
