package tui

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/exp/teatest/v2"
)

const patience = 20 * time.Second

// A user sits at the screens, which run in a real Bubble Tea program.
type user struct {
	*testing.T
	app *app
	tm  *teatest.TestModel
}

func sit(t *testing.T, size area, start func(*app)) *user {
	t.Parallel()
	a := newApp(t.Context(), false)
	start(a)
	u, running := &user{T: t, app: a}, make(chan struct{})
	a.send = func(msg tea.Msg) {
		<-running
		u.tm.Send(msg)
	}
	u.tm = teatest.NewTestModel(t, a, teatest.WithInitialTermSize(size.width, size.height))
	close(running)
	t.Cleanup(func() { u.tm.GetProgram().Quit() })
	return u
}

var standard = area{80, 24}

func atConsole(t *testing.T, h *fakeHost, options Options) *user {
	return sit(t, standard, func(a *app) { openConsole(a, h, options) })
}

// on runs f on the loop, after every key that has been pressed.
func (u *user) on(f func()) {
	u.Helper()
	done := make(chan struct{})
	u.tm.Send(called(func() {
		f()
		close(done)
	}))
	select {
	case <-done:
	case <-time.After(patience):
		u.Fatal("the screens have closed or hang")
	}
}

func (u *user) screen() (text string) {
	u.Helper()
	u.on(func() { text = ansi.Strip(u.app.View().Content) })
	return text
}

var namedKeys = map[string]tea.Key{
	"enter": {Code: tea.KeyEnter}, "esc": {Code: tea.KeyEscape}, "tab": {Code: tea.KeyTab}, "space": {Code: tea.KeySpace, Text: " "},
	"down": {Code: tea.KeyDown}, "right": {Code: tea.KeyRight}, "pgdown": {Code: tea.KeyPgDown},
	"ctrl+c": {Code: 'c', Mod: tea.ModCtrl}, "ctrl+u": {Code: 'u', Mod: tea.ModCtrl},
}

func keyPress(name string) tea.KeyPressMsg {
	if key, ok := namedKeys[name]; ok {
		return tea.KeyPressMsg(key)
	}
	return tea.KeyPressMsg{Code: rune(name[0]), Text: name}
}

func (u *user) presses(names ...string) {
	for _, name := range names {
		u.tm.Send(keyPress(name))
	}
}

func (u *user) waitsFor(what string, condition func() bool) {
	u.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("never saw %s in:\n%s", what, u.screen())
		}
	}
}

// sees waits until the texts are all on screen at once.
func (u *user) sees(texts ...string) {
	u.Helper()
	u.waitsFor(strings.Join(texts, " + "), func() bool {
		screen := u.screen()
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

// rests waits until no job is under way.
func (u *user) rests() {
	u.Helper()
	u.waitsFor("the end of all jobs", func() (idle bool) {
		u.on(func() { idle = u.app.working == 0 })
		return idle
	})
}

func (u *user) doesNotSee(text string) {
	u.Helper()
	if screen := u.screen(); strings.Contains(screen, text) {
		u.Errorf("%q is on screen:\n%s", text, screen)
	}
}

// hasApplied checks, once at rest, exactly which fixes h was asked for.
func (u *user) hasApplied(h *fakeHost, titles ...string) {
	u.Helper()
	u.rests()
	h.with(func() {
		if !slices.Equal(h.applied, titles) {
			u.Errorf("applied %q, want %q", h.applied, titles)
		}
	})
}

// copied waits for a text to reach the terminal's clipboard.
func (u *user) copied() (text string) {
	u.Helper()
	teatest.WaitFor(u, u.tm.Output(), func(out []byte) bool {
		match := clipboard.FindSubmatch(out)
		if match != nil {
			decoded, _ := base64.StdEncoding.DecodeString(string(match[1]))
			text = string(decoded)
		}
		return match != nil
	}, teatest.WithDuration(patience), teatest.WithCheckInterval(2*time.Millisecond))
	return text
}

var clipboard = regexp.MustCompile("\x1b]52;c;([^\a]*)\a")
