package systemd

import (
	"fmt"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// This file judges units that are declared running, and do not start or do not stay up.

const (
	// shortLife is how soon after its start a daemon's end counts as a failure to start.
	shortLife = 10 * time.Second
	// longStart is the most that a program is taken to need to put itself in the
	// background: systemd's default TimeoutStartSec=.
	longStart = 90 * time.Second
)

func (f facts) startFails() (finding.Finding, bool) {
	if f.Wants() != declared.Running {
		return finding.Finding{}, false
	}
	unit := f.Unit
	found := f.start(startFails, finding.Error)
	found.Cause = f.Cause()
	switch {
	case unit.Unloadable():
		found.Summary = fmt.Sprintf("systemd cannot load %s, so no manager can start it.", unit.ID)
		found.Fixes = []finding.Fix{finding.Advice("Mend the unit's file, then reload systemd", "This says what is wrong.").
			WithSnippet("sh", quote.Shell("systemd-analyze", "verify", "--", unit.ID))}
		if unit.Active() {
			found.Severity, found.Cause = finding.Warning, "" // it runs, for now
		}
	case unit.ActiveState == "inactive" && f.obstacle != nil:
		found.Summary = fmt.Sprintf("%s cannot start: it %s.", unit.ID, f.lack())
		found.Fixes = []finding.Fix{finding.Advice("See to "+f.obstacle.ID+" first", "").WithSnippet("sh", statusCommand(f.obstacle.ID))}
	case unit.ActiveState == "inactive" && unit.AssertFailed:
		found.Summary = fmt.Sprintf("%s cannot start: one of its assertions is not met.", unit.ID)
		found.Fixes = []finding.Fix{finding.Advice("Meet the assertion", "This names it.").WithSnippet("sh", statusCommand(unit.ID))}
	case f.restless():
		found.Summary = fmt.Sprintf("%s keeps ending: systemd has restarted it %d times, and has just done so again.", unit.ID, unit.Restarts)
		found.Fixes = []finding.Fix{f.mendTheCause()}
	case f.fell():
		f.describeFall(&found)
	default:
		return finding.Finding{}, false
	}
	return found, true
}

// lack words the obstacle: "needs db.service, which has failed".
func (f facts) lack() string {
	state := "is " + f.obstacle.State()
	switch {
	case !f.obstacle.Found():
		state = "does not exist"
	case f.obstacle.Unloadable():
		state = "systemd cannot load"
	case f.obstacle.LoadState == "masked":
		state = "is masked"
	case f.obstacle.ActiveState == "failed":
		state = "has failed"
	}
	return "needs " + f.obstacle.ID + ", which " + state
}

// awaitsRestart reports whether systemd is waiting out the unit's RestartSec=.
func (f facts) awaitsRestart() bool { return strings.HasPrefix(f.Unit.SubState, "auto-restart") }

// restless reports whether a unit is caught on its way up in a loop of restarts.
func (f facts) restless() bool {
	unit := f.Unit
	young := unit.Active() && f.uptime-unit.Entered < shortLife
	neverUp := unit.Changing() && !f.awaitsRestart() && unit.Entered == 0
	return unit.Restarts > 2 && (young || neverUp)
}

// fell reports whether the unit is down by its own doing.
func (f facts) fell() bool {
	switch unit := f.Unit; {
	case f.awaitsRestart(), unit.Result == "start-limit-hit":
		return true
	case unit.WasStopped():
		return false
	case unit.ActiveState == "inactive":
		// A signal that leaves it inactive is one that asks a daemon to end. Units of these kinds end by design.
		byDesign := len(unit.TriggeredBy) > 0 || unit.RemainAfterExit || unit.Type == "oneshot" || unit.Type == "dbus"
		return unit.Exited > 0 && strings.HasPrefix(unit.Exit, "exit") && !byDesign
	default:
		return unit.ActiveState == "failed"
	}
}

// startFailed reports whether the unit fell during its last start, or so soon that another would go the same way.
func (f facts) startFailed() bool {
	unit := f.Unit
	if !f.fell() {
		return false
	}
	killed := unit.Exit == "signal 9" && unit.Restarts == 0 // from outside, so its age says nothing
	return f.neverCameUp() || unit.Result == "start-limit-hit" || unit.Life() < shortLife && !killed && !f.stopFailed()
}

func (f facts) neverCameUp() bool {
	unit := f.Unit
	return unit.Entered == 0 || !unit.CameUp() && !f.awaitsRestart() && unit.Result != "start-limit-hit" || strings.HasPrefix(unit.FailedCommand, "ExecStart")
}

// stopFailed reports whether nothing is known to have gone wrong but the unit's stop command.
func (f facts) stopFailed() bool {
	return f.Unit.Exited == 0 && strings.HasPrefix(f.Unit.FailedCommand, "ExecStop")
}

// ending words how the unit fell, as a clause: "it ended with exit status 7".
func (f facts) ending() string {
	unit := f.Unit
	switch {
	case strings.HasPrefix(unit.FailedCommand, "ExecStart"), f.stopFailed():
		return unit.FailedCommand
	case unit.Result == "timeout":
		return "it ran out of time"
	}
	return "it ended with " + f.exit()
}

// exit is how the daemon ended, as far as systemd knows.
func (f facts) exit() string {
	if unit := f.Unit; unit.Exit != "" && (unit.Exited > 0 || unit.Exit != systemd.CleanExit) {
		return unit.Exit
	}
	return "the result " + f.Unit.Result
}

func (f facts) describeFall(found *finding.Finding) {
	unit := f.Unit
	found.Actual = "stopped: " + f.ending()
	found.Evidence = []string{fmt.Sprintf("systemd gives the result %s, after %d restarts of its own.", unit.Result, unit.Restarts)}
	found.Fixes = []finding.Fix{f.mendTheCause(), f.restart("Start it again, once the cause is mended", "This also clears its start limit.")}
	switch {
	case unit.Result == "start-limit-hit" && unit.Restarts == 0 && unit.Exited > unit.Left && unit.Left > 0:
		found.Summary = unit.ID + " was stopped and started too often."
		found.Actual, found.Fixes = "stopped: systemd refused the last start", []finding.Fix{f.restart("Start "+unit.ID+" again", "This also clears its start limit.")}
	case !f.startFailed():
		found.Severity = finding.Warning
		found.Summary = fmt.Sprintf("%s is down after running for %s: %s.", unit.ID, unit.Life().Round(time.Second/10), f.ending())
		if !f.awaitsRestart() && !f.mayHaveForked() {
			found.Fixes = []finding.Fix{f.restart("Start "+unit.ID+" again", "The manager's next run would do so too."), f.mendTheCause()}
		}
	case f.neverCameUp():
		found.Summary = fmt.Sprintf("%s fails to start: %s.", unit.ID, f.ending())
	default:
		found.Summary = fmt.Sprintf("%s ends soon after each start, with %s.", unit.ID, f.exit())
	}
	if unit.Result == "start-limit-hit" || unit.ActiveState == "failed" && unit.Restarts > 1 && f.startFailed() {
		found.Summary += " It has hit its start limit."
	} else if f.awaitsRestart() {
		found.Summary += " systemd is waiting to restart it."
	}
}

// mayHaveForked reports whether the unit ended as one does whose program puts itself in the background.
func (f facts) mayHaveForked() bool {
	return f.exit() == systemd.CleanExit && f.Unit.Type != "forking" && f.Unit.FailedCommand == "" && f.Unit.Life() < longStart
}

func (f facts) mendTheCause() finding.Fix {
	advice := finding.Advice("Mend what makes it end", "Until then it may end the same way again. Its journal says more.")
	if f.mayHaveForked() {
		advice = finding.Advice("Keep the program in the foreground, or give the unit Type=forking and a PIDFile=",
			"A program that puts itself in the background looks as if it had ended, and systemd then kills what it left. RemainAfterExit= would only hide later crashes.")
	}
	return advice.WithSnippet("sh", journalCommand(f.Unit.ID))
}
