package tui

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/hostmend/hostmend/internal/finding"
)

// A fakeBench is a [Workbench] on a fakeHost. Its log is what is sent to lines.
type fakeBench struct {
	*fakeHost
	details finding.Details
	owner   string
	lines   chan string
	edited  chan finding.Edit
}

const causeLine = `unknown directive "roott" in /etc/web.conf:3`

func newBench() *fakeBench {
	h := serverWithAFault()
	h.result.Findings = []finding.Finding{failedStart("web")}
	f := &h.result.Findings[0]
	f.File, f.Line, f.Said = "/etc/web.conf", 3, causeLine
	return &fakeBench{fakeHost: h, lines: make(chan string), edited: make(chan finding.Edit, 1),
		details: finding.Details{
			Definition: []string{"/etc/init.d/web"}, Settings: []string{"/etc/web.conf"}, Uptime: 7200,
			Logs: []finding.Log{{Unit: "web.service"}, {File: "/var/log/web.log", Tail: []string{causeLine}}},
		}}
}

func (*fakeBench) Offers(context.Context, string) ([]finding.Offer, error) {
	return []finding.Offer{
		{Action: finding.Restart, Fix: finding.Advice("It would not come back", "Its settings are rejected.")},
		{
			Action: finding.Stop, Fix: finding.Fix{
				Title: "Stop web", Risk: finding.Disruptive, Detail: "It also stops shop.",
			},
		},
	}, nil
}

func (b *fakeBench) Details(context.Context, string) (finding.Details, error) { return b.details, nil }
func (b *fakeBench) Owner(context.Context, string) string                     { return b.owner }

func (b *fakeBench) Follow(ctx context.Context, _ finding.Log, line func(string)) error {
	for {
		select {
		case text := <-b.lines:
			line(text)
		case <-ctx.Done():
			return nil
		}
	}
}

func (b *fakeBench) Edit(ctx context.Context, edit finding.Edit, _ func(*exec.Cmd) error) finding.Outcome {
	b.edited <- edit
	fix := finding.Fix{Title: "Edit " + edit.File, Undoable: true}
	return b.Apply(ctx, finding.Offer{Action: "edit", Fix: fix}.On(edit.File), func(string) {})
}

func (b *fakeBench) logs(text string, n int) {
	for i := range n {
		b.lines <- fmt.Sprint(text, " ", i)
	}
}

func atBench(t *testing.T, b *fakeBench, options Options) *user {
	options.Workbench = b
	u := atConsole(t, b.fakeHost, options)
	u.sees("L log")
	u.rests()
	return u
}

func TestTheLogOpensAtItsCauseAndIsSearchedAndFollowed(t *testing.T) {
	b := newBench()
	u := atBench(t, b, Options{})
	u.presses("L")
	b.logs("early", 100)
	b.lines <- causeLine
	b.logs("late", 100)
	u.sees("/var/log/web.log", "▌ "+causeLine)
	u.presses("/", "e", "a", "r", "enter")
	u.sees("▌ early 99", "paused")
	u.presses("n")
	u.sees("▌ early 98")
	u.presses("G")
	b.lines <- "the newest"
	u.sees("the newest", "following")
}

func TestAFloodNeitherGrowsTheLogNorMovesWhatIsBeingRead(t *testing.T) {
	b := newBench()
	u := atBench(t, b, Options{})
	u.presses("L")
	b.logs("calm", 100)
	u.sees("calm 99")
	u.presses("g")
	u.sees("calm 0", "paused")
	b.logs("flood", 5*keptLines)
	u.sees("calm 0")
	u.presses("G")
	u.sees(fmt.Sprint("flood ", 5*keptLines-1))
	u.on(func() {
		if n := len(u.app.top().(*logView).lines); n > keptLines {
			t.Errorf("it holds %d lines", n)
		}
	})
}

func TestAnEditOpensTheBlamedLineAndSaysFirstWhoOwnsTheFile(t *testing.T) {
	b := newBench()
	b.owner = "Puppet manages this file: site.pp:7."
	u := atBench(t, b, Options{})
	u.presses("e")
	u.sees("Edit it here?", b.owner)
	u.presses("y")
	if got := <-b.edited; got.File != "/etc/web.conf" || got.Line != 3 {
		t.Errorf("it opened %+v", got)
	}
	u.sees("u undo")
}

func TestUndoAfterAnEditAndAStopOffersTheEdit(t *testing.T) {
	b := newBench()
	u := atBench(t, b, Options{})
	u.presses("E")
	u.sees("/etc/init.d/web", "blamed")
	u.presses("j", "enter")
	u.sees("u undo")
	u.rests()
	u.presses("a")
	u.sees("not now: It would not come back")
	u.presses("enter")
	u.sees("Go ahead?", "It also stops shop.")
	u.presses("y")
	u.hasApplied(b.fakeHost, "Edit /etc/init.d/web", "Stop web")
	u.presses("esc", "u")
	u.sees("This takes back: Edit /etc/init.d/web.")
}

func TestAnActionThatWouldDoHarmCannotBeChosen(t *testing.T) {
	b := newBench()
	u := atBench(t, b, Options{})
	u.presses("a")
	u.sees("restart")
	u.presses("k", "enter", "y")
	u.sees("Its settings are rejected.")
	u.hasApplied(b.fakeHost)
}

func TestReadOnlyLeavesTheLogAndTurnsOffEditsAndActions(t *testing.T) {
	u := atBench(t, newBench(), Options{ReadOnly: "Look only."})
	for _, key := range []string{"e", "E", "a"} {
		u.presses("j", key)
		u.sees("Look only.")
	}
}

func TestAServicesPageHasItsDetailsAndLastLines(t *testing.T) {
	u := atBench(t, newBench(), Options{})
	u.presses("2", "enter")
	u.sees("up for", "2 hours")
	u.presses("G")
	u.sees("The last lines of /var/log/web.log")
}

// A key is due within 16 ms. Each round takes in a full buffer of new lines, answers a key and draws the screen.
func BenchmarkKeyDuringAFlood(b *testing.B) {
	a := newApp(b.Context(), false)
	a.Update(tea.WindowSizeMsg{Width: 120, Height: 40})
	v := &logView{
		console: openReport(a, reportOf(), Options{}), logs: []finding.Log{{File: "web.log"}},
		feed: new(feed), marked: -1,
	}
	a.open(v)
	line := strings.Repeat("a request was refused ", 10)
	for b.Loop() {
		for range keptLines {
			v.feed.add(line)
		}
		a.Update(keyPress("G"))
		a.View()
	}
}

// Each round takes in what a probe has found, answers a key and draws the screen.
func BenchmarkKeyDuringAScan(b *testing.B) {
	var sofar finding.Progress
	for i := range 500 {
		sofar.Report.Found(stranger(fmt.Sprint("app", i)))
		sofar.Report.Services = append(sofar.Report.Services, finding.Service{Name: fmt.Sprint("app", i)})
	}
	a := newApp(b.Context(), false)
	a.Update(tea.WindowSizeMsg{Width: 120, Height: 40})
	c := openConsole(a, hostWith(), Options{})
	for b.Loop() {
		c.takeProgress(sofar, true)
		a.Update(keyPress("j"))
		a.View()
	}
}
