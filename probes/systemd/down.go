package systemd

import (
	"fmt"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// This file judges units that do not start or do not stay up.

const (
	// longStart is the most that a program is taken to need to put itself in the
	// background: systemd's default TimeoutStartSec=.
	longStart = 90 * time.Second
	// hungStart is how long a start may take before the service counts as down.
	hungStart = 15 * time.Minute
)

func (f facts) startFails() (finding.Finding, bool) {
	unit := f.Unit
	found := f.start(startFails, finding.Error)
	switch {
	case f.failedJob():
		found.Severity = finding.Note
		found.Summary = fmt.Sprintf("The one-shot %s failed on its last run: %s.", unit.ID, f.Unit.Ending())
		found.Fixes = []finding.Fix{finding.Advice("See why it failed", "").WithSnippet("sh", journalCommand(unit.ID))}
		f.cause.Explain(&found)
	case f.Wants() != declared.Running && !f.failsUndeclared():
		return finding.Finding{}, false
	case unit.Unloadable():
		f.describeRefusal(&found)
	case f.heldUp():
		found.Summary = fmt.Sprintf("%s cannot start: it %s.", unit.ID, f.obstacle.Lack())
		advice := finding.Advice("See to "+f.obstacle.ID+" first", "").WithSnippet("sh", statusCommand(f.obstacle.ID))
		found.Because, found.Fixes = finding.DependencyFailed, []finding.Fix{advice}
	case f.abandoned != nil:
		f.describeAbandonment(&found)
	case unit.Inactive() && unit.AssertFailed && !f.conditionsMet:
		found.Summary = fmt.Sprintf("%s cannot start: one of its assertions is not met.", unit.ID)
		found.Because = finding.UnknownCause
		if f.nameCondition(&found, "Meet the assertion"); f.unmet.Text != "" {
			found.Because = finding.ConfigRejected
		}
	case f.crashLoops():
		found.Summary = fmt.Sprintf("%s keeps ending: systemd has restarted it %d times, and has just done so again.",
			unit.ID, f.restarts())
		f.explain(&found)
	case f.startHangs():
		found.Summary = fmt.Sprintf("%s has been starting for %d minutes, and is not up yet.", unit.ID,
			int(f.startingFor().Minutes()))
		found.Severity, found.Because, found.Log = finding.Warning, finding.UnknownCause, f.cause.Log
		found.Fixes = []finding.Fix{finding.Advice("See what it is waiting for",
			"A database may be recovering; a restart would have it begin again.").
			WithSnippet("sh", statusCommand(unit.ID))}
	case f.Unit.Fell():
		f.describeFall(&found)
	default:
		return finding.Finding{}, false
	}
	return found, true
}

// failedJob reports whether it is a one-shot that has failed, and that nobody declared running.
func (f facts) failedJob() bool {
	failedByItself := f.Unit.Failed() && !f.Unit.WasStopped()
	return failedByItself && f.Kind == service.OneShot && f.Wants() != declared.Running
}

// failsUndeclared reports whether a daemon that only its being enabled speaks for has
// gone wrong. One that ended cleanly may have done so by design, even over and over.
func (f facts) failsUndeclared() bool {
	unit := f.Unit
	switch {
	case f.Wants() != "" || !f.Boot.Starts || unit.Plumbing():
		return false
	case unit.Unloadable(), f.abandoned != nil, f.startHangs():
		return true
	case f.Kind == service.OneShot:
		return false
	case f.heldUp() && !f.obstacle.Found():
		return !f.conditional // or else it may not be meant for this host
	case f.heldUp():
		return f.obstacle.Failed() && !unit.ConditionFailed
	case unit.AwaitsRestart():
		return unit.Result != "success"
	case f.crashLoops():
		return f.loop.Crashed || len(f.journal) == 0
	}
	return unit.Failed()
}

// startHangs reports whether a daemon's start has neither worked nor failed for a long time.
func (f facts) startHangs() bool {
	starting := f.Unit.ActiveState == "activating" && !f.Unit.AwaitsRestart() && f.Unit.Began > 0
	return starting && f.Kind != service.OneShot && f.startingFor() > hungStart
}

func (f facts) startingFor() time.Duration { return f.uptime - max(f.Unit.Began, f.Unit.Changed) }

// heldUp reports whether it waits in vain for another unit.
func (f facts) heldUp() bool { return f.Unit.Inactive() && f.obstacle != nil }

// restarts is how often systemd has restarted it since anybody else started it.
func (f facts) restarts() int {
	if f.Unit.Before235 {
		return f.loop.Restarts
	}
	return f.Unit.Restarts
}

// crashLoops reports whether a unit is caught on its way up in a loop of restarts: it
// has not yet outlived its last run.
func (f facts) crashLoops() bool {
	unit := f.Unit
	if f.restarts() <= 2 || unit.AwaitsRestart() {
		return false
	}
	if unit.Changing() {
		recovering := unit.ActiveState == "activating" && f.loop.Crashed
		return unit.Entered == 0 || recovering
	}
	if f.loop.Restarts > 2 {
		return unit.Active() && f.uptime-unit.Entered < max(systemd.ShortLife, f.loop.Period)
	}
	return unit.Active() && f.uptime-unit.Entered < systemd.ShortLife
}

// restartedTooOften reports whether it hit its start limit only through being stopped and started on request.
func (f facts) restartedTooOften() bool {
	unit := f.Unit
	stoppedOnRequest := unit.Left > 0 && unit.Exited > unit.Left
	return unit.HitStartLimit() && f.restarts() == 0 && stoppedOnRequest
}

func (f facts) describeFall(found *finding.Finding) {
	unit := f.Unit
	found.Actual = "stopped: " + f.Unit.Ending()
	if f.restarts() > 1 {
		found.Evidence = []string{fmt.Sprintf("systemd has restarted it %d times.", f.restarts())}
	}
	startAgain := f.restart("Start "+unit.ID+" again", "This also clears its start limit.")
	// A start comes first, unless the host shows that it would go the same way.
	worthATry := !f.cause.Stands() && !f.mayHaveForked()
	switch {
	case f.restartedTooOften():
		found.Summary = unit.ID + " was stopped and started too often. It has hit its start limit."
		found.Actual, found.Because, found.Fixes = "stopped: systemd refused the last start", finding.UnknownCause,
			[]finding.Fix{startAgain}
		return
	case !f.Unit.StartFailed():
		found.Summary = fmt.Sprintf("%s is down after running for %s: %s.", unit.ID, plain.Roughly(unit.Life()),
			f.Unit.Ending())
	case f.Unit.NeverCameUp():
		found.Summary = fmt.Sprintf("%s fails to start: %s.", unit.ID, f.Unit.Ending())
	case f.restarts() == 0:
		found.Summary = fmt.Sprintf("%s is down soon after its start: %s.", unit.ID, f.Unit.Ending())
	default:
		found.Summary = fmt.Sprintf("%s ends soon after each start, with %s.", unit.ID, f.Unit.LastExit())
	}
	gaveUp := unit.Failed() && f.restarts() > 1 && f.Unit.StartFailed()
	if unit.HitStartLimit() || gaveUp {
		found.Summary += " It has hit its start limit."
	} else if unit.AwaitsRestart() {
		found.Summary += " systemd is waiting to restart it."
	}
	if f.explain(found); worthATry {
		found.Fixes = append([]finding.Fix{startAgain}, found.Fixes...)
	} else {
		found.Fixes = append(found.Fixes,
			f.restart("Start it again, once the cause is mended", "This also clears its start limit."))
	}
}

// mayHaveForked reports whether the unit ended as one does whose program puts itself in the background.
func (f facts) mayHaveForked() bool {
	endedWell := f.Unit.EndedWell() && !f.Unit.FailedCommand.Exit.Failed()
	return endedWell && f.Unit.Type != "forking" && f.Unit.Life() < longStart
}

// explain adds the cause and its advice, or else says where to look.
func (f facts) explain(found *finding.Finding) {
	if f.cause.Explain(found); f.cause.Known() && !f.cause.Over {
		return
	}
	if len(f.journal) == 0 && !f.privileged {
		found.Evidence = append(found.Evidence, "Its journal may be closed to this user; for the cause, "+host.Elevate)
	}
	found.Fixes = append(found.Fixes, f.whereToLook())
}

// whereToLook is the advice for a failure whose cause is unknown.
func (f facts) whereToLook() finding.Fix {
	unit := f.Unit
	advice := finding.Advice("Find in its log what makes it end", "Until that is mended it may end the same way again.")
	switch neverReady := unit.Result == "timeout" && !unit.CameUp() && !unit.FailedCommand.Exit.Failed(); {
	case unit.Killed():
		return finding.Advice("Find out what killed it",
			"Signal 9 comes from outside: from a person, a script, or the kernel when memory runs out.").
			WithSnippet("sh", "journalctl --dmesg | grep -i 'killed process'")
	case f.mayHaveForked():
		advice = finding.Advice("Keep the program in the foreground, or give the unit Type=forking and a PIDFile=",
			"A program that puts itself in the background looks as if it had ended, "+
				"and systemd then kills what it left. RemainAfterExit= would only hide later crashes.")
	case neverReady && unit.Type == "forking":
		advice = finding.Advice("See whether it is slow, or never forks",
			"A slow start needs a longer TimeoutStartSec=. A program that stays in the foreground needs Type=simple.")
	case neverReady && unit.Type == "notify":
		advice = finding.Advice("See whether it is slow, or never tells systemd that it is ready",
			"A slow start needs a longer TimeoutStartSec=. A program that does not notify needs Type=simple.")
	}
	return advice.WithSnippet("sh", journalCommand(unit.ID))
}
