package initscript

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/service"
)

// worthRehearsing reports whether the states that the host is not in matter to this script.
func (f *facts) worthRehearsing() bool {
	if f.Script == nil || f.Unfit != nil || f.dormant() {
		return false
	}
	switch canBeStaged := f.Script.Daemon != "" || f.Script.Pidfile != "" || f.Script.Java.Identifies(); {
	case !canBeStaged:
		return false
	case !f.live:
		return true // nothing else can be known of an image's script
	case f.answer() == service.Unknown:
		return false
	case f.declaredStoppedOrChanged(), f.Disputed(), f.Script.TrustsPidfile:
		return true
	}
	return f.lacksStatus() && f.noStatus().Matters()
}

// declaredStoppedOrChanged reports whether a status that finds the manager's own run would show on this service.
func (f *facts) declaredStoppedOrChanged() bool {
	changesState := func(e declared.Event) bool { return e.Property == "ensure" }
	return f.Declared != nil && (f.Wants() == declared.Stopped || slices.ContainsFunc(f.Declared.Events, changesState))
}

// lastRunStopped reports whether the last run took the service for running, and set out to stop it.
func (f *facts) lastRunStopped() bool {
	return f.Declared != nil && f.Declared.WasChangedTo(declared.Stopped)
}

// isManager reports whether the daemon's program is one that a manager's own run uses.
func (f *facts) isManager() bool {
	return slices.Contains([]string{"puppet", "puppetd", "chef-client", "cinc-client"}, path.Base(f.Program()))
}

// inRehearsal returns what the rehearsal answered in a state.
func (f *facts) inRehearsal(state rehearsal.State) service.State {
	if f.rehearsed == nil || !f.rehearsed.Answers[state].Given() {
		return service.Unknown
	}
	return runningIf(f.rehearsed.Answers[state].Code == 0)
}

// stateNow returns the state of a rehearsal that is most like the host's.
func (f *facts) stateNow() rehearsal.State {
	switch p := f.Pidfile(); {
	case f.Untracked():
		return rehearsal.Untracked
	case f.Proven() == service.Running:
		return rehearsal.Running
	case p != nil && p.Condition == service.Stale:
		return rehearsal.Stale
	case p != nil && p.Condition == service.Reused:
		return rehearsal.Foreign
	case p != nil && p.Condition == service.Invalid:
		return rehearsal.Empty
	case len(f.Lookalikes) > 0:
		return rehearsal.Untracked
	}
	return rehearsal.Stopped
}

// byName reports whether the script takes any process of its program for the daemon.
func (f *facts) byName() bool {
	searches := f.inRehearsal(rehearsal.Untracked) == service.Running &&
		f.inRehearsal(rehearsal.Stopped) == service.Stopped
	if !searches {
		return false
	}
	bypassesPidfile := f.rehearsed.GoesByPidfile() && !f.Java.Identifies()
	return bypassesPidfile || f.isManager() || len(f.Lookalikes) > 0
}

// believesAnyPidfile reports whether the script says "running" after a crash, for as long as the pidfile is left.
// OpenRC's own answer is left out: that comes from its record, which a reset puts right.
func (f *facts) believesAnyPidfile() bool {
	byRecord := f.Script.Flavour == script.OpenRC && !f.Script.OwnStatus
	if byRecord || f.inRehearsal(rehearsal.Stopped) == service.Running {
		return false
	}
	if f.inRehearsal(rehearsal.Stale) == service.Unknown {
		return f.liesNow() && f.stateNow() == rehearsal.Stale
	}
	return f.inRehearsal(rehearsal.Stale) == service.Running
}

// fooledByReusedPID reports whether the script takes a reused PID for its daemon just now, and an edit would end that.
func (f *facts) fooledByReusedPID() bool {
	return f.edit != nil && f.liesNow() && f.stateNow() == rehearsal.Foreign
}

// pidfileFaulty reports whether the service has a pidfile that names no daemon.
func (f *facts) pidfileFaulty() bool { return f.Pidfile() != nil && f.Pidfile().Faulty() }

// wrongWhateverThePidfile reports whether the script would be wrong again with its pidfile put right.
func (f *facts) wrongWhateverThePidfile() bool {
	if f.Status.Code == 0 {
		return f.inRehearsal(rehearsal.Stopped) == service.Running || f.dormant() || f.believesAnyPidfile()
	}
	return f.inRehearsal(rehearsal.Running) == service.Stopped
}

// faultyStates are those that an edit has to mend.
func (f *facts) faultyStates() (states []rehearsal.State) {
	if f.inRehearsal(rehearsal.Stopped) == service.Running {
		states = append(states, rehearsal.Stopped)
	}
	if f.inRehearsal(rehearsal.Running) == service.Stopped {
		states = append(states, rehearsal.Running)
	}
	if f.byName() {
		states = append(states, rehearsal.Untracked)
	}
	if f.believesAnyPidfile() {
		states = append(states, rehearsal.Stale)
	}
	// The host shows what a rehearsal cannot, as when status asks the daemon's own program.
	provenLie := f.liesNow() && f.Proven() == service.Stopped && !f.Status.HeldBack
	if now := f.stateNow(); provenLie && now != rehearsal.Untracked && f.inRehearsal(now) != service.Stopped {
		states = append(states, now)
	}
	return states
}

// judgeRehearsal adds what only a rehearsal shows.
func (f *facts) judgeRehearsal(r *finding.Result) {
	if f.rehearsed == nil {
		f.judgeUnrehearsed(r)
		return
	}
	if f.byName() {
		r.Found(f.matchesByName())
	}

	var found finding.Finding
	switch {
	case !f.live && !f.Script.HasStatus:
		found = f.Finding(noStatus, f.Name, finding.Note)
		found.Summary = f.Name + " has no `status` action."
		if f.relied() || f.inRehearsal(rehearsal.Stopped) == service.Running {
			found.Severity = finding.Warning
		}
	case f.lacksStatus():
		return
	case f.inRehearsal(rehearsal.Stopped) == service.Running:
		found = f.Finding(falseRunning, f.Name, finding.Warning)
		found.Summary = fmt.Sprintf("`status` exits 0 even when %s is stopped, so %s.", f.Name,
			f.consequence(service.Running))
		found.Seen, found.Wrong = "running, in a rehearsal with no daemon", finding.Seen
		if f.Proven() == service.Stopped && f.answer() == service.Stopped {
			return // the host itself shows otherwise
		}
	case f.inRehearsal(rehearsal.Running) == service.Stopped && f.Proven() != service.Running:
		// A real daemon outranks a stand-in.
		found = f.Finding(falseStopped, f.Name, finding.Warning)
		found.Summary = fmt.Sprintf("`status` fails even when %s is running, so %s.", f.Name,
			f.consequence(service.Stopped))
		found.Seen, found.Wrong = "stopped, in a rehearsal with a running daemon", finding.Seen
	case f.believesAnyPidfile():
		found = f.Finding(falseRunning, f.Name, finding.Note)
		found.Summary = fmt.Sprintf("`status` exits 0 as long as a file exists that a crash leaves behind, "+
			"so once %s dies, %s will never start it.", f.Name, f.manager())
		found.Seen = "running, in a rehearsal with a dead daemon"
	case !f.live && f.inRehearsal(rehearsal.Stopped) != service.Unknown:
		r.Healthy(f.Name, "in rehearsal: "+f.rehearsed.Summary())
		return
	case !f.live:
		r.Skip(f.Name, "in rehearsal: "+f.rehearsed.Summary())
		return
	default:
		return
	}
	if f.unasked() || f.managerReadsRightly() {
		found.Severity = finding.Note
	}
	if _, already := r.Find(found.ID); !already {
		found.Explains = 0 // the host is in another state now
		r.Found(found)
	}
}

// managerReadsRightly reports whether the manager would get the rehearsal's two main answers right by their words.
func (f *facts) managerReadsRightly() bool {
	right := func(state rehearsal.State, truth service.State) bool {
		a := f.rehearsed.Answers[state]
		return a.Verdict != rehearsal.Wrong || f.readsAs(truth, a.Code, []byte(a.Stdout))
	}
	return f.Script.HasStatus && right(rehearsal.Stopped, service.Stopped) && right(rehearsal.Running, service.Running)
}

func (f *facts) judgeUnrehearsed(r *finding.Result) {
	misled := f.lastRunStopped() || f.Wants() == declared.Stopped && f.isManager()
	needed := f.relied() && (misled || !f.live)
	failedOnImage := !f.live && f.Wants() != "" && !errors.Is(f.rehearsalErr, rehearsal.ErrNoSandbox)
	switch {
	case f.rehearsalErr != nil && (needed || failedOnImage):
		cannotCheck(r, f.Name, fmt.Errorf("it could not be rehearsed: %w", f.rehearsalErr))
	case f.rehearsalErr != nil:
		r.Skip(f.Name, "it could not be rehearsed: "+f.rehearsalErr.Error())
	case !f.live && f.Script != nil:
		r.Skip(f.Name, "an image's scripts run only in rehearsal, and this one names no daemon or pidfile")
	}
}

func (f *facts) matchesByName() finding.Finding {
	found := f.Finding(matchesByName, f.Name, finding.Note)
	found.Explains = 0
	name := path.Base(f.Program())
	found.Summary = fmt.Sprintf("With no pidfile, `status` takes any %s process for the daemon.", name)
	found.Seen = "running, whenever any " + name + " process exists"
	fooledNow := f.Proven() == service.Stopped && f.Status.Code == 0 && len(f.Lookalikes) > 0
	switch {
	case f.unasked():
		return found
	case f.isManager() && (f.Wants() == declared.Stopped || f.lastRunStopped()):
		found.Summary = fmt.Sprintf("With no pidfile, `status` looks for %s by name and finds the run that is "+
			"asking, so %s.", name, f.consequence(service.Running))
		found.Seen = "running: `status` exits 0 during a run, though not by hand"
		if f.Proven() == service.Stopped && !fooledNow {
			found.Actual = "stopped: no pidfile; the process that it matches is the one-off run"
		}
	case fooledNow:
		found.Summary = fmt.Sprintf("`status` looks for %s by name and finds %s, so %s.", name, f.Lookalikes[0].Is,
			f.consequence(service.Running))
		found.Seen = f.Status.Seen()
	case f.lastRunStopped() && f.Proven() != service.Running:
		found.Summary = fmt.Sprintf("With no pidfile, `status` takes any %s process for the daemon, so a one-off run makes %s stop the service.", name, f.manager())
	default:
		return found
	}
	found.Severity, found.Wrong = finding.Warning, finding.Seen
	if f.lastRunStopped() {
		found.Evidence = append(found.Evidence, "The last run logged: ensure changed 'running' to 'stopped'.")
	}
	if fooledNow && !f.pidfileFaulty() {
		found.Explains = finding.RunState
	}
	return found
}
