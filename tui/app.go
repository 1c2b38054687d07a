// Package tui is hostmend's screens. It is handed an [Engine] or saved reports,
// and knows no operating system.
//
// An app holds a stack of screens, and the top one gets the keys. All state
// belongs to Bubble Tea's loop: work that runs beside it hands back a function
// to be called there.
package tui

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// A screen fills the space between the header and the status line.
type screen interface {
	view(area) []string
	bindings() []binding
}

// A place is a screen that others open on top of: a host, or a fleet.
type place interface {
	screen
	header(width int) string
	statusLine(width int) string
}

type app struct {
	theme
	size    area
	screens []screen
	prompt  *prompt
	// notice is shown in the status line until the next key.
	notice mark
	// presses counts the keys so far.
	presses int

	// ctx ends when the screens have closed.
	ctx context.Context
	// send hands a message to the loop, or drops it if that has ended.
	send  func(tea.Msg)
	queue []tea.Cmd

	// working counts the jobs that keep the spinner turning.
	working, frame int
	spinning       bool

	// changing says what is being done to the host; empty if nothing is.
	changing string
	hurry    func()
	leaving  bool
	// jobs is held for reading by each job, so that the program can outwait them:
	// a fix must end, and a scan must clear its temporary files away.
	jobs sync.RWMutex
}

// A called is a message that is called on the loop.
type called func()

func newApp(ctx context.Context, ascii bool) *app {
	return &app{theme: theme{palette: basicPalette(), glyphs: glyphsFor(ascii)}, ctx: ctx}
}

// Init implements [tea.Model].
func (a *app) Init() tea.Cmd { return a.flush() }

// Update implements [tea.Model].
func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		a.size = area{msg.Width, msg.Height}
	case tea.ColorProfileMsg:
		if msg.Profile >= colorprofile.ANSI256 && answersQueries() {
			a.run(tea.RequestBackgroundColor) // nothing waits for the answer
		}
	case tea.BackgroundColorMsg:
		a.palette = tunedPalette(msg.IsDark())
	case tea.KeyPressMsg:
		a.press(msg)
	case tea.PasteMsg: // never taken for keys
		a.typeIn(msg)
	case called:
		msg()
	}
	return a, a.flush()
}

func (a *app) press(key tea.KeyPressMsg) {
	a.notice = mark{}
	a.presses++
	name, bindings := key.String(), a.bindings()
	i := slices.IndexFunc(bindings, func(b binding) bool { return slices.Contains(b.keys, name) })
	switch {
	case name == "ctrl+c":
		a.quit()
	case i < 0:
		a.typeIn(key)
	case bindings[i].why != "":
		a.refuse(bindings[i].why)
	default:
		bindings[i].do()
	}
}

func (a *app) bindings() []binding {
	if a.prompt != nil {
		return a.promptKeys()
	}
	return a.top().bindings()
}

// View implements [tea.Model].
func (a *app) View() tea.View {
	view := tea.NewView(strings.Join(a.lines(), "\n"))
	view.AltScreen = true
	return view
}

func (a *app) lines() []string {
	width, height := a.size.width, a.size.height
	if width <= 0 || height <= 0 {
		return nil
	}
	var here place
	for _, s := range a.screens {
		if p, ok := s.(place); ok {
			here = p
		}
	}

	var above, below []string
	switch {
	case a.prompt != nil:
		below = []string{a.promptLine(width)}
	case a.notice.word != "":
		below = hang(" "+a.notice.bullet(), a.prose(a.notice.style, a.notice.word, width-4))
		below = below[:min(len(below), max(height/4, 2))]
	case height >= 8:
		below = []string{" " + here.statusLine(width-2)}
	}
	room := height - len(below) - 1
	if room >= 3 {
		above = []string{here.header(width)}
	}

	body := make([]string, max(room-len(above), 1))
	copy(body, a.top().view(area{width, len(body)}))
	footer := a.footer(a.bindings(), width) // last, since what is in sight decides what the keys do
	lines := slices.Concat(above, body, below, []string{footer})[:height]
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width, "")
	}
	return lines
}

func (a *app) top() screen    { return a.screens[len(a.screens)-1] }
func (a *app) open(s screen)  { a.screens = append(a.screens, s) }
func (a *app) back()          { a.screens = a.screens[:len(a.screens)-1] }
func (a *app) tell(s string)  { a.notice = mark{a.good, a.tick, s} }
func (a *app) fail(err error) { a.notice = mark{a.bad, a.cross, err.Error()} }

func (a *app) refuse(why string) { a.notice = mark{a.warn, a.alert, why} }

// quit closes the screens, but not in the middle of a change to the host. Asked
// twice, it has that change stop at the first point where it safely can.
func (a *app) quit() {
	switch {
	case a.changing == "":
		a.run(tea.Quit)
	case a.leaving:
		a.hurry()
		a.refuse("Leaving as soon as the " + a.changing + " can safely stop.")
	default:
		a.refuse("Leaving as soon as the " + a.changing + " has finished or been rolled back.")
	}
	a.leaving = true
}

func (a *app) run(cmd tea.Cmd) { a.queue = append(a.queue, cmd) }

func (a *app) flush() tea.Cmd {
	queue := a.queue
	a.queue = nil
	return tea.Batch(queue...)
}

// post has f called on the loop, in order. It is for work that runs beside it.
func (a *app) post(f func()) { a.send(called(f)) }

// background runs work beside the loop, and then what work returns on it.
func (a *app) background(work func() (then func())) {
	a.working++
	a.spin()
	a.quietly(func() func() {
		then := work()
		return func() {
			a.working--
			then()
		}
	})
}

// quietly is background without the spinner, whose frames cost more than some work does.
func (a *app) quietly(work func() (then func())) {
	a.run(func() tea.Msg {
		a.jobs.RLock()
		defer a.jobs.RUnlock()
		if a.ctx.Err() != nil {
			return nil
		}
		return called(work())
	})
}

// awaited is background for work whose result opens a screen, which must not come under a later key.
func (a *app) awaited(doing string, work func() (then func())) {
	asked := a.presses
	a.notice = mark{a.aid, a.dot, doing + a.more}
	a.background(func() func() {
		then := work()
		return func() {
			if a.presses == asked {
				a.notice = mark{}
				then()
			}
		}
	})
}

func (a *app) after(d time.Duration, f func()) {
	a.run(tea.Tick(d, func(time.Time) tea.Msg { return called(f) }))
}

const spinnerFrame = 125 * time.Millisecond

// spin turns the spinner until no job is left, so an idle console draws nothing.
func (a *app) spin() {
	if a.spinning || a.working == 0 {
		return
	}
	a.spinning = true
	a.after(spinnerFrame, func() {
		a.frame++
		a.spinning = false
		a.spin()
	})
}

func (a *app) busy(word string) mark { return mark{a.aid, a.spinner[a.frame%len(a.spinner)], word} }
