package tui

import (
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
)

// watched has the host change, and a watch look at it once without waiting for its pause.
func (u *user) watched(h *fakeHost, change func()) {
	u.Helper()
	c, done := u.app.screens[0].(*console), make(chan struct{})
	h.with(change)
	u.on(func() { c.scanQuietly(func() { close(done) }) })
	<-done
}

func atWatch(t *testing.T, h *fakeHost) *user {
	u := atConsole(t, h, Options{})
	u.rests()
	u.presses("k")
	u.on(func() { u.app.screens[0].(*console).watch = &watch{fresh: map[string]bool{}} })
	return u
}

func TestAWatchMarksWhatIsNewAndGoneAndMovesNothing(t *testing.T) {
	h := hostWith(stale("m"))
	u := atWatch(t, h)
	u.watched(h, func() { h.result.Found(stranger("a")) })
	u.sees("▌ • note", "1 of 2", " new ", "1 new", "watching")
	u.watched(h, func() { h.result.Findings = h.result.Findings[1:] })
	u.sees("▌ ✓ gone", "1 of 2", "No longer found")
	u.presses("r")
	u.sees("▌ ✗ error", "1 of 1")
	u.doesNotSee(" new ")
}

func TestWhatCanNoLongerBeCheckedHasNotGone(t *testing.T) {
	h := hostWith(stranger("a"))
	u := atWatch(t, h)
	u.watched(h, func() {
		h.result = finding.Result{
			Unchecked: []finding.Unchecked{{Probe: "pidfile", Subject: "/run/a.pid", Reason: "denied"}},
		}
	})
	u.sees("unknown", "It can no longer be checked: denied")
}

func TestAWatchChangesNothingUnderAPrompt(t *testing.T) {
	h := hostWith(stranger("a"))
	u := atWatch(t, h)
	u.presses("/")
	before := u.screen()
	u.watched(h, func() { h.result.Findings = nil })
	if after := u.screen(); after != before {
		t.Errorf("the screen became:\n%s", after)
	}
}

func TestAWatchRestsInProportionToWhatAScanCost(t *testing.T) {
	var used time.Duration
	u := atConsole(t, hostWith(), Options{ProcessorTime: func() time.Duration { used += time.Second; return used }})
	u.rests()
	u.presses("w")
	u.waitsFor("a longer pause", func() (longer bool) {
		u.on(func() { longer = u.app.screens[0].(*console).watch.pause == restPerWork*time.Second })
		return longer
	})
}
