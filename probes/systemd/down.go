package systemd

import (
	"fmt"
	"time"

	"github.com/hostmend/hostmend/internal/text/plain"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// This file judges units that do not start or do not stay up.

const (
	// shortLife is how soon after its start a daemon's end counts as a failure to start.
	shortLife = 10 * time.Second
	// longStart is the most that a program is taken to need to put itself in the
	// background: systemd's default TimeoutStartSec=.
	longStart = 90 * time.Second
	// hungStart is how long a start may take before the service counts as down.
	hungStart = 15 * time.Minute
)

func (f facts) startFails() (finding.Finding, bool) {
	unit := f.Unit
	found := f.start(startFails, finding.Error)
	found.Cause = f.Cause()
	switch {
	case f.failedJob():
		found.Severity = finding.Note
		found.Summary = fmt.Sprintf("The one-shot %s failed on its last run: %s.", unit.ID, f.ending())
		found.Fixes = []finding.Fix{finding.Advice("See why it failed", "").WithSnippet("sh", journalCommand(unit.ID))}
		f.cause.Explain(&found)
	case f.Wants() != declared.Running && !f.failsUndeclared():
		return finding.Finding{}, false
	case unit.Unloadable():
		found.Summary, found.Because = fmt.Sprintf("systemd cannot load %s, so no manager can start it.", unit.ID), finding.ConfigRejected
		found.Fixes = []finding.Fix{finding.Advice("Mend the unit's file, then reload systemd", "This says what is wrong.").
			WithSnippet("sh", quote.Shell("systemd-analyze", "verify", "--", unit.ID))}
		if unit.Active() {
			found.Severity, found.Cause, found.Because = finding.Warning, "", "" // it runs, for now
		}
	case f.heldUp():
		found.Summary, found.Because = fmt.Sprintf("%s cannot start: it %s.", unit.ID, f.lack()), finding.DependencyFailed
		found.Fixes = []finding.Fix{finding.Advice("See to "+f.obstacle.ID+" first", "").WithSnippet("sh", statusCommand(f.obstacle.ID))}
	case unit.Inactive() && unit.AssertFailed:
		found.Summary, found.Because = fmt.Sprintf("%s cannot start: one of its assertions is not met.", unit.ID), finding.UnknownCause
		found.Fixes = []finding.Fix{finding.Advice("Meet the assertion", "This names it.").WithSnippet("sh", statusCommand(unit.ID))}
	case f.crashLoops():
		found.Summary = fmt.Sprintf("%s keeps ending: systemd has restarted it %d times, and has just done so again.", unit.ID, f.restarts())
		f.explain(&found)
	case f.startHangs():
		found.Summary = fmt.Sprintf("%s has been starting for %d minutes, and is not up yet.", unit.ID, int(f.startingFor().Minutes()))
		found.Severity, found.Because, found.Log = finding.Warning, finding.UnknownCause, f.cause.Log
		found.Fixes = []finding.Fix{finding.Advice("See what it is waiting for", "A database may be recovering; a restart would have it begin again.").
			WithSnippet("sh", statusCommand(unit.ID))}
	case f.fell():
		f.describeFall(&found)
	default:
		return finding.Finding{}, false
	}
	return found, true
}

// keepsNoDaemon reports whether the unit does its work and ends.
func (f facts) keepsNoDaemon() bool { return f.Unit.Type == "oneshot" || f.oneShot() }

// failedJob reports whether it is a one-shot that has failed, and that nobody declared running.
func (f facts) failedJob() bool {
	failedByItself := f.Unit.Failed() && !f.Unit.WasStopped()
	return failedByItself && f.keepsNoDaemon() && f.Wants() != declared.Running
}

// failsUndeclared reports whether a daemon that only its being enabled speaks for has
// gone wrong. One that ended cleanly may have done so by design, even over and over.
func (f facts) failsUndeclared() bool {
	unit := f.Unit
	switch {
	case f.Wants() != "" || !f.startsAtBoot || f.keepsNoDaemon():
		return false
	case unit.Unloadable(), f.startHangs():
		return true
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
	return starting && !f.keepsNoDaemon() && f.startingFor() > hungStart
}

func (f facts) startingFor() time.Duration { return f.uptime - max(f.Unit.Began, f.Unit.Changed) }

// heldUp reports whether it waits in vain for another unit.
func (f facts) heldUp() bool { return f.Unit.Inactive() && f.obstacle != nil }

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
	case f.obstacle.Failed():
		state = "has failed"
	}
	return "needs " + f.obstacle.ID + ", which " + state
}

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
		return unit.Active() && f.uptime-unit.Entered < max(shortLife, f.loop.Period)
	}
	return unit.Active() && f.uptime-unit.Entered < shortLife
}

// fell reports whether the unit is down by its own doing.
func (f facts) fell() bool {
	switch unit := f.Unit; {
	case unit.AwaitsRestart(), unit.HitStartLimit():
		return true
	case unit.WasStopped():
		return false
	case unit.Inactive():
		endsByDesign := unit.OnDemand() || unit.RemainAfterExit || unit.Type == "oneshot"
		return f.endedByItself() && !endsByDesign
	default:
		return unit.Failed()
	}
}

// endedByItself reports whether an inactive unit's daemon exited unasked. A signal
// that leaves a unit inactive is one that asks a daemon to end.
func (f facts) endedByItself() bool {
	return f.Unit.Exited > 0 && f.Unit.Exit.Ended && f.Unit.Exit.Signal == 0 && !f.Unit.WasStopped()
}

// startFailed reports whether the unit fell during its last start, or so soon that another would go the same way.
func (f facts) startFailed() bool {
	unit := f.Unit
	killed := unit.Killed() && f.restarts() == 0 // from outside, so its age says nothing
	diedYoung := unit.Life() < shortLife && !killed && !f.stopFailed()
	neverStayedUp := f.neverCameUp() || unit.HitStartLimit() || diedYoung
	return f.fell() && neverStayedUp
}

func (f facts) neverCameUp() bool {
	unit := f.Unit
	// While it is being restarted, the times are those of the next start.
	lastStartFailed := !unit.CameUp() && !unit.AwaitsRestart() && !unit.HitStartLimit()
	return unit.Entered == 0 || unit.NeverRan() || lastStartFailed || unit.FailedCommand.Starts()
}

// stopFailed reports whether nothing is known to have gone wrong but the unit's stop command.
func (f facts) stopFailed() bool {
	return f.Unit.Exited == 0 && f.Unit.FailedCommand.Step == systemd.Stop
}

// ending words how the unit fell, as a clause: "it ended with exit status 7".
func (f facts) ending() string {
	unit := f.Unit
	switch {
	case unit.FailedCommand.Starts():
		return unit.FailedCommand.String()
	case f.stopFailed():
		return "its daemon is gone, and " + unit.FailedCommand.String()
	case unit.Result == "timeout":
		return "it ran out of time"
	case unit.Result == "watchdog":
		return "it stopped answering systemd's watchdog"
	case unit.Result == "resources":
		return "systemd could not set it up"
	case unit.Result == "service-start-limit-hit":
		return "the service that it starts has hit its start limit"
	}
	return "it ended with " + f.exit()
}

// exit is how the daemon ended, as far as systemd knows.
func (f facts) exit() string {
	if unit := f.Unit; unit.Exit.Failed() || f.endedWell() {
		return unit.Exit.String()
	}
	return "the result " + f.Unit.Result
}

// endedWell reports whether the main process, and not just a command that launched it, exited 0.
func (f facts) endedWell() bool { return f.Unit.Exited > 0 && f.Unit.Exit == systemd.CleanExit }

// restartedTooOften reports whether it hit its start limit only through being stopped and started on request.
func (f facts) restartedTooOften() bool {
	unit := f.Unit
	stoppedOnRequest := unit.Left > 0 && unit.Exited > unit.Left
	return unit.HitStartLimit() && f.restarts() == 0 && stoppedOnRequest
}

func (f facts) describeFall(found *finding.Finding) {
	unit := f.Unit
	found.Actual = "stopped: " + f.ending()
	if f.restarts() > 1 {
		found.Evidence = []string{fmt.Sprintf("systemd has restarted it %d times.", f.restarts())}
	}
	startAgain := f.restart("Start "+unit.ID+" again", "This also clears its start limit.")
	// Unless a start may well work, that is offered only after the advice.
	worthATry := f.cause.Over
	switch {
	case f.restartedTooOften():
		found.Summary = unit.ID + " was stopped and started too often. It has hit its start limit."
		found.Actual, found.Because, found.Fixes = "stopped: systemd refused the last start", finding.UnknownCause, []finding.Fix{startAgain}
		return
	case !f.startFailed():
		found.Summary = fmt.Sprintf("%s is down after running for %s: %s.", unit.ID, plain.Roughly(unit.Life()), f.ending())
		worthATry = !unit.AwaitsRestart() && !f.mayHaveForked()
	case f.neverCameUp():
		found.Summary = fmt.Sprintf("%s fails to start: %s.", unit.ID, f.ending())
	case f.restarts() == 0:
		found.Summary = fmt.Sprintf("%s is down soon after its start: %s.", unit.ID, f.ending())
		worthATry = worthATry || f.mayHaveBeenShutDown()
	default:
		found.Summary = fmt.Sprintf("%s ends soon after each start, with %s.", unit.ID, f.exit())
	}
	gaveUp := unit.Failed() && f.restarts() > 1 && f.startFailed()
	if unit.HitStartLimit() || gaveUp {
		found.Summary += " It has hit its start limit."
	} else if unit.AwaitsRestart() {
		found.Summary += " systemd is waiting to restart it."
	}
	if f.explain(found); worthATry {
		found.Fixes = append([]finding.Fix{startAgain}, found.Fixes...)
	} else {
		found.Fixes = append(found.Fixes, f.restart("Start it again, once the cause is mended", "This also clears its start limit."))
	}
}

// mayHaveBeenShutDown reports whether the unit ended as it does when the daemon's own tool stops it.
func (f facts) mayHaveBeenShutDown() bool {
	return f.Unit.Type == "forking" && f.endedWell() && !f.cause.Known()
}

// mayHaveForked reports whether the unit ended as one does whose program puts itself in the background.
func (f facts) mayHaveForked() bool {
	endedWell := f.endedWell() && !f.Unit.FailedCommand.Exit.Failed()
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
		return finding.Advice("Find out what killed it", "Signal 9 comes from outside: from a person, a script, or the kernel when memory runs out.").
			WithSnippet("sh", "journalctl --dmesg | grep -i 'killed process'")
	case f.mayHaveForked():
		advice = finding.Advice("Keep the program in the foreground, or give the unit Type=forking and a PIDFile=",
			"A program that puts itself in the background looks as if it had ended, and systemd then kills what it left. RemainAfterExit= would only hide later crashes.")
	case neverReady && unit.Type == "forking":
		advice = finding.Advice("See whether it is slow, or never forks",
			"A slow start needs a longer TimeoutStartSec=. A program that stays in the foreground needs Type=simple.")
	case neverReady && unit.Type == "notify":
		advice = finding.Advice("See whether it is slow, or never tells systemd that it is ready",
			"A slow start needs a longer TimeoutStartSec=. A program that does not notify needs Type=simple.")
	}
	return advice.WithSnippet("sh", journalCommand(unit.ID))
}
