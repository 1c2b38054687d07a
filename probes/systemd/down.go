package systemd

import (
	"fmt"
	"path"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// This file judges units that have failed, do not start or do not stay up.

const (
	// longStart is the most that a program is taken to need to put itself in the
	// background: systemd's default TimeoutStartSec=.
	longStart = 90 * time.Second
	// hungStart is how long a start may take before the service counts as down.
	hungStart = 15 * time.Minute
)

func (f facts) startFails() {
	unit := f.Unit
	failedJob := unit.Failed() && !unit.WasStopped() && f.Kind == service.OneShot && f.Wants() != declared.Running
	begin := func(severity finding.Severity, because finding.Because, summary string, args ...any) *finding.Finding {
		found := f.report(startFails, severity)
		found.Because, found.Summary = because, fmt.Sprintf(summary, args...)
		return found
	}
	switch {
	case failedJob:
		found := begin(finding.Note, "", "The one-shot %s failed on its last run: %s.", unit.ID, unit.Ending())
		found.Fixes = []finding.Fix{finding.Advice("See why it failed", "").WithSnippet("sh", journalCommand(unit.ID))}
		f.cause.Explain(found)
	case f.Wants() != declared.Running && !f.failsUndeclared():
	case unit.Unloadable():
		f.describeRefusal(f.report(startFails, finding.Error))
	case f.obstacle != nil:
		found := begin(finding.Error, finding.DependencyFailed, "%s cannot start: it %s.", unit.ID, f.obstacle.Lack())
		advice := finding.Advice("Repair "+f.obstacle.ID+" first", "")
		found.Fixes = []finding.Fix{advice.WithSnippet("sh", statusCommand(f.obstacle.ID))}
	case f.abandoned:
		f.describeAbandonment(f.report(startFails, finding.Error))
	case unit.Inactive() && unit.AssertFailed && !f.conditionsMet:
		found := begin(finding.Error, finding.UnknownCause,
			"%s cannot start: one of its assertions is not met.", unit.ID)
		if f.nameCondition(found, "Meet the assertion"); f.unmet.Text != "" {
			found.Because = finding.ConfigRejected
		}
	case f.crashLoops():
		f.explain(begin(finding.Error, "",
			"%s keeps ending: systemd has restarted it %d times, and has just done so again.", unit.ID, f.restarts()))
	case f.startHangs():
		found := begin(finding.Warning, finding.UnknownCause,
			"%s has been starting for %d minutes, and is not up yet.", unit.ID, int(f.startingFor().Minutes()))
		found.Log = f.cause.Log
		found.Fixes = []finding.Fix{finding.Advice("See what it is waiting for",
			"A database may be recovering; a restart would have it begin again.").
			WithSnippet("sh", statusCommand(unit.ID))}
	case unit.Fell():
		f.describeFall(f.report(startFails, finding.Error))
	}
}

// failsUndeclared reports whether a daemon that only its being enabled speaks for has
// gone wrong. One that ended cleanly may have done so by design, even over and over.
func (f facts) failsUndeclared() bool {
	unit := f.Unit
	switch {
	case f.Wants() != "" || !f.Boot.Starts || unit.Plumbing():
		return false
	case unit.Unloadable(), f.abandoned, f.startHangs():
		return true
	case f.Kind == service.OneShot:
		return false
	case f.obstacle != nil && !f.obstacle.Found():
		return !f.conditional // or else it may not be meant for this host
	case f.obstacle != nil:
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
	lastLife := systemd.ShortLife
	if f.loop.Restarts > 2 {
		lastLife = max(lastLife, f.loop.Period)
	}
	return unit.Active() && f.uptime-unit.Entered < lastLife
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
	stoppedOnRequest := unit.Left > 0 && unit.Exited > unit.Left
	switch {
	case unit.HitStartLimit() && f.restarts() == 0 && stoppedOnRequest:
		found.Summary = unit.ID + " was stopped and started too often. It has hit its start limit."
		found.Actual, found.Because = "stopped: systemd refused the last start", finding.UnknownCause
		found.Fixes = []finding.Fix{startAgain}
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
		found.Evidence = append(found.Evidence, "This user may not see its journal; for the cause, "+host.Elevate)
	}
	found.Fixes = append(found.Fixes, f.whereToLook())
}

// whereToLook is the advice for a failure whose cause is unknown.
func (f facts) whereToLook() finding.Fix {
	unit := f.Unit
	advice := finding.Advice("Read its log to see why it ends", "If the cause is still there, it will end again.")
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

func (f facts) describeAbandonment(found *finding.Finding) {
	const most = 12
	start := f.restart("Start "+f.Unit.ID, "")
	found.Because, found.Fixes = finding.DependencyFailed, []finding.Fix{start}
	found.Summary = fmt.Sprintf("systemd gave up the start of %s in this boot: what it needs failed, or came too late.",
		f.Unit.ID)
	if len(f.cycle) == 0 {
		return
	}
	found.Summary = fmt.Sprintf("systemd dropped the start of %s in this boot, to break an ordering cycle of %s.",
		f.Unit.ID, plain.List(f.cycle, most))
	if !f.stillCycle {
		found.Summary += " The cycle has been broken since."
		return
	}
	start.Title += " until the next boot"
	show := append([]string{"systemctl", "cat", "--"}, f.cycle...)
	advice := finding.Advice(reason.Cycle.Advice, reason.Cycle.Detail).WithSnippet("sh", quote.Shell(show...))
	found.Fixes = []finding.Fix{advice, start}
}

func (f facts) describeRefusal(found *finding.Finding) {
	r := f.refusal
	found.Summary = fmt.Sprintf("systemd cannot load %s, so no manager can start it.", f.Unit.ID)
	found.Because, found.File, found.Line = finding.ConfigRejected, r.File, r.Line
	title := "Mend the unit's file"
	if r.Why != "" {
		found.Summary += " It says: " + r.Why + "."
	} else if r.Line > 0 {
		found.Summary += fmt.Sprintf(" It rejects line %d of %s.", r.Line, r.File)
	}
	if r.File != "" {
		title = "Mend " + r.File
	}
	found.Fixes = []finding.Fix{finding.Advice(title+", then reload systemd", "This command shows the error.").
		WithSnippet("sh", quote.Shell("systemd-analyze", "verify", "--", f.Unit.ID))}
	if f.Unit.Active() {
		found.Severity, found.Explains, found.Because = finding.Warning, finding.NextStart, "" // it runs, for now
	}
}

// nameCondition adds the condition or assertion that is not met, or else says where to find it.
func (f facts) nameCondition(found *finding.Finding, advice string) {
	found.Fixes = []finding.Fix{finding.Advice(advice, "This shows which.").WithSnippet("sh", statusCommand(f.Unit.ID))}
	if f.unmet.Text != "" {
		found.Summary += fmt.Sprintf(" It is %s, in %s.", f.unmet.Text, f.unmet.File)
		found.File, found.Fixes = f.unmet.File, []finding.Fix{finding.Advice(advice, "")}
	}
}

func (f facts) jobFailed() {
	if f.timer == "" || !f.Unit.Failed() || f.Unit.WasStopped() || f.Wants() != "" {
		return
	}
	found := f.report(unitFailed, finding.Warning)
	found.Summary = fmt.Sprintf("%s is declared, and its job %s failed on its last run: %s.",
		f.timer, f.Unit.ID, f.Unit.Ending())
	found.Covers = []string{f.timer}
	f.explain(found)
}

func (f facts) listedAsFailed() {
	unit := f.Unit
	if !unit.Failed() || f.Wants() == declared.Running || unit.Plumbing() {
		return
	}
	found := f.report(unitFailed, finding.Note)
	found.Summary = fmt.Sprintf("%s counts as failed: %s.", unit.ID, unit.Ending())
	if path.Ext(unit.ID) == ".mount" && f.Wants() == "" {
		found.Severity = finding.Warning
	} else {
		found.Explains = 0 // it accounts for nothing that anybody misses
	}
	advice := finding.Advice("See why it failed", "If that no longer matters, `systemctl reset-failed` clears it.")
	found.Fixes = []finding.Fix{advice.WithSnippet("sh", statusCommand(unit.ID))}
	f.cause.Explain(found)
}
