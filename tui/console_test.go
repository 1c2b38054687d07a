package tui

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/exp/teatest/v2"

	"github.com/hostmend/hostmend/internal/finding"
)

func TestOneKeyFixesAndAnotherTakesItBack(t *testing.T) {
	h := hostWith(stranger("app"), incident())
	u := atConsole(t, h, Options{})
	u.sees("  declared", "≠ seen", "  actual", "Remove /run/app.pid, keeping a backup", "safe · can be undone", "✗ 1 error")
	u.presses("f")
	u.sees("✓ fixed", "Checking the result", "Fixed: a fresh check", "u undo")
	u.hasApplied(h, "Remove /run/app.pid")
	u.doesNotSee("1 error")

	u.presses("u")
	u.sees("Undone: the fault is back.", "✗ error", "f fix")
	u.presses("4")
	u.sees("undone", "Remove /run/app.pid")
}

func TestASecondPressFixesNothingElse(t *testing.T) {
	h := hostWith(stranger("a"), stranger("b"))
	u := atConsole(t, h, Options{})
	u.sees("Remove /run/a.pid")
	u.presses("f", "f")
	u.rests()
	u.presses("f")
	u.sees("has been dealt with")
	u.hasApplied(h, "Remove /run/a.pid")
}

func TestADisruptiveFixAsksOnce(t *testing.T) {
	h := hostWith(incident())
	u := atConsole(t, h, Options{})
	u.sees("stopped (Service[puppet], site.pp:12)", "status exits 0", "the one-off run", "+status_of_proc -p $PIDFILE", "disruptive")
	u.presses("f", "f", "enter")
	u.sees("Apply this fix?", "-status_of_proc $DAEMON")
	u.presses("n")
	u.hasApplied(h)
	u.presses("f", "y")
	u.hasApplied(h, "Make status trust the pidfile alone")
}

func TestAFixThatIsNotAllOnScreenIsShownFirst(t *testing.T) {
	f := stranger("app")
	f.Fixes[0].Steps = finding.Steps{finding.CreateFile("/etc/long", strings.Repeat("line\n", 30)+"last\n")}
	h := hostWith(f)
	u := atConsole(t, h, Options{})
	u.sees("Create /etc/long", "  actual")
	u.presses("f")
	u.sees("Apply this fix?", "apply it", "more lines: space")
	u.hasApplied(h)
	u.presses("G")
	u.sees("+last")
	u.presses("y")
	u.hasApplied(h, "Remove /run/app.pid")
}

func TestInATinyWindowAFixIsShownBeforeItIsApplied(t *testing.T) {
	h := hostWith(stranger("app"))
	u := sit(t, area{20, 5}, func(a *app) { openConsole(a, h, Options{}) })
	u.sees("/run/app.pid", "q quit")
	u.presses("f")
	u.hasApplied(h)
	u.presses("G")
	u.sees("backup")
	u.presses("y")
	u.hasApplied(h, "Remove /run/app.pid")
	u.sees("Fixed")
}

func TestResultsArriveAsTheyComeAndKeysWorkMeanwhile(t *testing.T) {
	arrivals := make(chan finding.Progress)
	h := hostWith(stranger("a"), stranger("b"), incident())
	h.arrivals = arrivals
	u := atConsole(t, h, Options{})
	u.sees("Scanning", "0/2", "pidfile", "initscript")
	u.doesNotSee("No findings")

	arrivals <- finding.Progress{Running: []string{"initscript"}, Done: []string{"pidfile"}, Report: reportOf(stranger("b"))}
	u.sees("1/2", "✓ pidfile", "Remove /run/b.pid")
	u.presses("?")
	u.sees("Keys")
	u.presses("esc")
	close(arrivals)
	u.sees("2 of 3", "Remove /run/b.pid") // the cursor went with its finding
}

func TestAKeyThatArrivesAsTheFixChangesAppliesNothing(t *testing.T) {
	altered := stranger("app")
	altered.Fixes[0].Title = "Remove something else"
	for name, next := range map[string]finding.Finding{"another finding": stranger("other"), "another fix": altered} {
		t.Run(name, func(t *testing.T) {
			h := hostWith(stranger("app"))
			var c *console
			u := sit(t, standard, func(a *app) { c = openConsole(a, h, Options{}) })
			u.sees("Remove /run/app.pid")
			u.rests()
			u.on(func() {
				c.takeScan(reportOf(next), nil)
				u.app.View()
				u.app.press(keyPress("f"))
			})
			u.sees("nothing was applied")
			u.hasApplied(h)
			u.sees(next.Fixes[0].Title)
			u.presses("f")
			u.hasApplied(h, next.Fixes[0].Title)
		})
	}
}

func TestPastedTextIsNotKeys(t *testing.T) {
	h := hostWith(stranger("app"))
	u := atConsole(t, h, Options{})
	u.sees("Remove /run/app.pid")
	u.tm.Send(tea.PasteMsg{Content: "f"})
	u.hasApplied(h)
}

func TestARefusedFixSaysWhyAndCanBeTriedAgain(t *testing.T) {
	f := stranger("app")
	h := hostWith(f)
	h.endings[f.ID] = finding.Refused
	u := atConsole(t, h, Options{})
	u.sees("f fix")
	u.presses("f")
	u.sees("needs root: run sudo hostmend", "✗ error", "f fix")
	u.doesNotSee("u undo")
}

func TestAFaultThatComesBackIsNoLongerCalledFixed(t *testing.T) {
	h := hostWith(stranger("app"))
	h.afterFix = func(r *finding.Result) { r.Found(stranger("app")) }
	u := atConsole(t, h, Options{})
	u.sees("f fix")
	u.presses("f")
	u.hasApplied(h, "Remove /run/app.pid")
	u.sees("✗ error")
	u.doesNotSee("fixed")
}

func TestARefusedUndoSaysWhy(t *testing.T) {
	f := stranger("app")
	h := hostWith(f)
	u := atConsole(t, h, Options{})
	u.sees("f fix")
	u.presses("f")
	u.rests()
	h.with(func() { h.endings[f.ID] = finding.Refused })
	u.presses("u")
	u.sees("Not undone: the file has changed since.", "✓ fixed")
}

func TestUndoOfAnEarlierRunAsksFirst(t *testing.T) {
	h := hostWith()
	h.runs = []finding.Run{{ID: "yesterday", Fixes: []finding.Outcome{{ID: "x:y", Title: "Edit y", Status: finding.Fixed, Undoable: true}}}}
	u := atConsole(t, h, Options{})
	u.sees("u undo")
	u.presses("u")
	u.sees("Undo this run?", "Edit y")
	u.presses("y")
	u.sees("Undone")
}

func TestAnInterruptedRunIsOfferedForRollback(t *testing.T) {
	h := hostWith()
	h.runs = []finding.Run{
		{ID: "elsewhere", Root: "/mnt", Fixes: []finding.Outcome{{Title: "Edit an image", Status: finding.Interrupted}}},
		{ID: "killed", Fixes: []finding.Outcome{{Title: "Edit a script", Status: finding.Interrupted}}},
	}
	u := atConsole(t, h, Options{})
	u.sees("Roll back the interrupted run?", "Edit a script")
	u.presses("y")
	u.sees("Undone")
}

func TestReadOnlyChangesNothingAndSaysWhy(t *testing.T) {
	h := hostWith(stranger("app"))
	h.runs = []finding.Run{{ID: "killed", Fixes: []finding.Outcome{{Status: finding.Interrupted}}}}
	u := atConsole(t, h, Options{Label: "read-only", ReadOnly: "Opened with --read-only."})
	u.sees("(read-only)", "Remove /run/app.pid", "was interrupted")
	for _, key := range []string{"f", "F", "u", "i"} {
		u.presses(key)
		u.sees("Opened with --read-only.")
	}
	u.doesNotSee("f fix")
	u.hasApplied(h)
}

func TestAnEmptyListSaysWhatItMeans(t *testing.T) {
	h := hostWith()
	u := atConsole(t, h, Options{})
	u.sees("No findings: 1 check passed")

	h.with(func() { h.result.CannotCheck("/run/secret", "permission denied", "run sudo hostmend") })
	u.presses("r")
	u.sees("No findings, but 1 thing could not be checked")
	u.presses("3")
	u.sees("? not checked", "permission denied", "run sudo hostmend", "✓ healthy", "cron")
}

func TestAFailedRescanKeepsTheListAndSaysSo(t *testing.T) {
	h := hostWith(stranger("app"))
	u := atConsole(t, h, Options{})
	u.rests()
	h.with(func() { h.scanErr = errors.New("site.yaml: line 3") })
	u.presses("r")
	u.sees("this list is the old one: site.yaml: line 3", "/run/app.pid")
}

func TestFilterAndMove(t *testing.T) {
	h := hostWith(incident())
	for i := range 50 {
		h.result.Found(stranger(fmt.Sprintf("app%02d", i)))
	}
	u := atConsole(t, h, Options{})
	u.sees("1 of 51")
	u.presses("j", "down", "k")
	u.sees("2 of 51", "Remove /run/app01.pid")
	u.presses("G")
	u.sees("51 of 51", "Make status trust")
	u.presses("g", "/")
	u.tm.Type("APP4 fq") // letters that are keys elsewhere
	u.sees("Nothing matches")
	u.presses("ctrl+u")
	u.tm.Type("APP4 error")
	u.presses("enter")
	u.sees("1 of 10", "Remove /run/app40.pid")
	u.presses("esc")
	u.sees("41 of 51")
	u.hasApplied(h)
}

func TestDetailsShowTheEvidenceAndTheRule(t *testing.T) {
	u := atConsole(t, hostWith(incident()), Options{Rule: func(code string) finding.Rule {
		return finding.Rule{Code: code, Title: "Status matches by name", Explanation: "It asks\npidof."}
	}})
	u.sees("Status matches by name")
	u.presses("J", "J", "J", "J")
	u.sees("≠ a namesake runs", "+status_of_proc")
	u.presses("enter", "G")
	u.sees("Fix 2 of 2", "service { 'puppet':", "It asks pidof.")
}

func TestAdviceIsCopiedAndNeverApplied(t *testing.T) {
	h := hostWith(incident())
	u := atConsole(t, h, Options{})
	u.sees("Fix 1 of 2")
	u.presses("c")
	if ticket := u.copied(); !strings.Contains(ticket, "node1") || !strings.Contains(ticket, "init-matches-by-name:puppet") || strings.Contains(ticket, "hunter2") {
		t.Errorf("the ticket is:\n%s", ticket)
	}
	u.presses("right", "f")
	u.sees("Fix 2 of 2", "This is advice")
	u.presses("c")
	if got := u.copied(); got != snippet {
		t.Errorf("copied %q, want %q", got, snippet)
	}
	u.hasApplied(h)
}

func TestSavingLeavesOutWhatIsForTheScreen(t *testing.T) {
	saved := make(chan string, 1)
	u := atConsole(t, hostWith(incident()), Options{Save: func(path string, content []byte) error {
		if path == "/full" {
			return errors.New("no space left")
		}
		saved <- path + string(content)
		return nil
	}})
	u.rests()
	u.presses("s", "enter")
	u.sees("Saved the report as hostmend-node1.json")
	if got := <-saved; !strings.Contains(got, `"id": "init-matches-by-name:puppet"`) || strings.Contains(got, "hunter2") {
		t.Errorf("saved %s", got)
	}
	u.presses("s", "ctrl+u")
	u.tm.Type("/full")
	u.presses("enter")
	u.sees("not saved: no space left")
}

func TestIgnoringNeedsAReason(t *testing.T) {
	h := hostWith(stranger("app"))
	asked := make(chan string, 1)
	u := atConsole(t, h, Options{Ignore: func(id, reason string) (string, error) {
		h.with(func() { h.result.Findings = nil })
		asked <- id + " " + reason
		return "/etc/hostmend.yaml", nil
	}})
	u.sees("f fix")
	u.presses("i", "enter")
	u.sees("Give a reason")
	u.tm.Type("retired in May")
	u.presses("enter")
	u.sees("/etc/hostmend.yaml", "No findings")
	if got := <-asked; got != "pidfile-reused:/run/app.pid retired in May" {
		t.Errorf("ignored %q", got)
	}
}

func TestQuittingLetsAFixFinish(t *testing.T) {
	h := hostWith(stranger("app"))
	h.gate = make(chan struct{})
	u := atConsole(t, h, Options{})
	u.sees("f fix")
	u.presses("f", "q")
	u.sees("Leaving as soon as the fix has finished", "Checking that the fault is still there")
	close(h.gate)
	u.tm.WaitFinished(t, teatest.WithFinalTimeout(patience))
	if len(h.applied) != 1 {
		t.Errorf("applied %q", h.applied)
	}
}

func TestQuittingTwiceCutsAFixShort(t *testing.T) {
	h := hostWith(stranger("app"))
	h.gate = make(chan struct{})
	var c *console
	u := sit(t, standard, func(a *app) { c = openConsole(a, h, Options{}) })
	u.sees("f fix")
	u.presses("f", "ctrl+c", "ctrl+c")
	u.tm.WaitFinished(t, teatest.WithFinalTimeout(patience))
	if len(c.changes) != 1 || c.changes[0].Status != finding.RolledBack {
		t.Errorf("the changes are %+v", c.changes)
	}
}

func TestASavedReportIsReadOnly(t *testing.T) {
	u := sit(t, standard, func(a *app) { openReport(a, reportOf(stranger("app")), Options{}) })
	u.sees("node1", "(saved report)", "Remove /run/app.pid")
	u.doesNotSee("History")
	for _, key := range []string{"f", "F", "u", "i", "r"} {
		u.presses(key)
		u.sees("This is a saved report: run hostmend on node1")
	}
}

func TestAKeyThatLacksTheRightsSaysSoBeforehand(t *testing.T) {
	f := incident()
	f.Fixes[0].Barred = "needs root: run sudo hostmend"
	f.Fixes = f.Fixes[:1]
	h := hostWith(f)
	u := atConsole(t, h, Options{Ignore: func(string, string) (string, error) { return "", nil }, NoIgnore: "Writing it needs root"})
	u.sees("needs root: run sudo hostmend")
	u.rests()
	u.doesNotSee("f fix")
	for key, why := range map[string]string{"f": "This fix needs root", "F": "Every fix here needs root", "i": "Writing it needs root"} {
		u.presses(key)
		u.sees(why)
	}
	u.hasApplied(h)
}

func TestProbesThatWereLeftOutAreNotChecked(t *testing.T) {
	report := reportOf()
	report.LeftOut = []string{"systemd"}
	u := sit(t, standard, func(a *app) { openReport(a, report, Options{}) })
	u.sees("No findings, with 1 probe left out.")
	u.presses("3")
	u.sees("not checked", "systemd", "left out with --probe")
}

func stale(name string) finding.Finding {
	f := stranger(name)
	f.Severity = finding.Note
	return f
}

func TestTheCursorIsOnTheWorstFindingUntilAKeyIsPressed(t *testing.T) {
	h, arrivals := hostWith(stale("a"), stranger("z")), make(chan finding.Progress)
	h.arrivals = arrivals
	u := atConsole(t, h, Options{})
	arrivals <- finding.Progress{Report: reportOf(stale("a"))}
	u.sees("▌ • note")
	close(arrivals)
	u.sees("▌ ✗ error", "1 of 2")
}

func TestANoteIsNotFixedUnaskedWhileWorseMayCome(t *testing.T) {
	h, arrivals := hostWith(), make(chan finding.Progress)
	h.arrivals = arrivals
	u := atConsole(t, h, Options{})
	arrivals <- finding.Progress{Report: reportOf(stale("a"))}
	u.sees("f fix")
	u.presses("f")
	u.sees("Apply this fix?")
}

func TestTheUndoPromptPromisesOnlyWhatCanBeUndone(t *testing.T) {
	got := undoPromise(finding.Run{Fixes: []finding.Outcome{
		{Title: "Remove the pidfile", Status: finding.Fixed, Undoable: true},
		{Title: "Start web", Status: finding.Fixed},
		{Title: "Enable web", Status: finding.RolledBack, Undoable: true},
	}})
	if want := "This takes back: Remove the pidfile. This cannot be undone, and stays: Start web."; got != want {
		t.Errorf("got %q", got)
	}
}

func TestAFixedFindingShowsTheStateAsItIsNow(t *testing.T) {
	h := hostWith(stranger("app"))
	h.afterFix = func(r *finding.Result) {
		r.Services = []finding.Service{{
			Name: "app", Pidfiles: []string{"/run/app.pid"}, Seen: "stopped: status exits 3",
		}}
	}
	u := atConsole(t, h, Options{})
	u.sees("f fix")
	u.presses("f")
	u.sees("as it is now", "stopped: status exits 3")
	u.doesNotSee("running: status exits 0")
}
