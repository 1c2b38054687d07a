package systemd

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/check"
)

// This file reads units that stay active whatever becomes of their daemons.

// remaining is an active unit with RemainAfterExit=yes, in which no daemon was found.
type remaining struct {
	*service.Service
	// starts is the service whose daemon it starts.
	starts *service.Service
	// status is the answer of the script that it runs; nil if there is none.
	status *check.Status
}

func (i *Init) readRemaining(ctx context.Context, svc *service.Service) {
	unit, starts := svc.Unit, svc.Starts()
	r := remaining{Service: svc, starts: starts}
	if sc := starts.Script; sc != nil && sc.HasStatus && !sc.OneShot && starts.Shows != service.Running &&
		i.survey.Concerns(svc) {
		r.status = i.survey.AskScript(ctx, starts)
	}
	populated := unit.MainPID != 0 || len(i.populated()[unit.ID]) > 0
	handedOver := starts != svc && starts.Unit != nil && starts.Unit.Active() // to its own unit, which is read for it
	obstructed := starts.Shows == service.Unknown && starts.Doubt != nil &&
		!errors.Is(starts.Doubt, service.ErrUnrecognisable)
	onlyOthersLeft := starts.Shows == service.Stopped && (r.saysStopped() || len(starts.Orphans) > 0)
	idle := service.Reading{State: service.Idle, Says: "the unit is " + unit.State() + ", and keeps no process"}

	switch byWords := i.scripts.ByWords(svc); {
	case starts.Shows == service.Running, starts.Shows == service.Changing:
		svc.Actual = starts.Sighted()
	case populated && !onlyOthersLeft:
		svc.Actual = service.Running.Because("the unit is %s", unit.State())
	case handedOver:
		svc.Actual = idle
	case obstructed && len(starts.Programs)+len(svc.Pidfiles) > 0:
		svc.Actual = service.Unsure(starts.Doubt)
	case r.startsNothing():
		svc.Actual, svc.Boot.Dormant = r.stopped(""), true
	case r.signOfDaemon() != "":
		svc.Actual, svc.Kind = r.stopped(r.signOfDaemon()), service.Daemon
	case byWords.State == service.Stopped:
		svc.Actual = byWords
	case starts.Shows == service.Stopped && r.status.Answered() &&
		r.status.ByWords() == declared.Stopped && r.saysRunning():
		svc.Actual = r.stopped("")
	case r.mayHaveLostDaemon(i.launchesDaemon(svc)):
		svc.Actual, svc.Kind = service.Unsure(service.ErrMayHaveLostDaemon), service.UnknownKind
	default:
		svc.Actual = idle
	}
}

func (i *Init) launchesDaemon(svc *service.Service) bool {
	if svc.Unit.Generated() {
		return false
	}
	if svc.Unit.Local() && svc.Unit.Backgrounds() {
		return true
	}
	sc := i.launcher(svc.Unit)
	return sc != nil && (sc.Daemon != "" || sc.Interpreter != "") && !sc.OneShot && !sc.Tool
}

func (r remaining) stopped(proof string) service.Reading {
	reading := r.starts.Sighted()
	if reading.State != service.Stopped {
		reading = service.Stopped.Because("no process is left in its control group")
	}
	reading.Proof = proof
	return reading
}

func (r remaining) saysRunning() bool { return r.status.ByCode() == declared.Running }

func (r remaining) saysStopped() bool {
	return r.status.ByCode() == declared.Stopped && !r.status.HeldBack
}

// runsOneShot reports whether the unit runs a script that plainly keeps no daemon.
func (r remaining) runsOneShot() bool { return r.starts.Script != nil && r.starts.Script.OneShot }

func (r remaining) startsNothing() bool {
	return r.starts.HeldBy() != "" && !r.PidfileOutlived() && !r.runsOneShot()
}

// lingered reports whether systemd saw processes outlast the unit's start.
func (r remaining) lingered() bool { return r.Unit.SubState == "running" || r.Unit.Lingered() > 0 }

// signOfDaemon says what shows that the unit had a daemon; "" if nothing does. A script is
// not enough: many that only load a firewall's rules were copied from a daemon's.
func (r remaining) signOfDaemon() string {
	unit, sc := r.Unit, r.starts.Script
	// A one-shot may write its own PID, to mark its work as done.
	mayBeMarker := r.saysRunning() && unit.Type == "forking" && !r.lingered()
	changedState := r.lingered() || unit.Reloaded && r.saysStopped()
	// The end of a reload, or of a short job that the script never stops, looks like the end of a daemon.
	ranOn := unit.Lingered() > time.Second && !unit.Reloads && (sc == nil || !sc.StopIdle)
	seemsGone := r.starts.Shows == service.Stopped || !r.saysRunning()
	switch {
	case r.starts.Configured != nil:
		return "The config file gives it a pidfile."
	case r.runsOneShot():
		return ""
	case r.PidfileOutlived() && !mayBeMarker:
		return "Its daemon has left a pidfile behind."
	case len(r.starts.Orphans) > 0:
		return "Its daemon has left workers or sessions behind."
	case unit.Type == "forking" && unit.Exited > 0, unit.Exit.Signal != 0:
		return "Its main process ended with " + unit.Exit.String() + "."
	case unit.PIDFile != "" && unit.Type != "oneshot" && !r.saysRunning():
		return "It has a PIDFile=."
	case sc != nil && sc.StopSignals && changedState:
		return "Its script's stop signals a daemon, and the unit has changed state since its start."
	case r.lingered() && r.saysStopped(), ranOn && seemsGone:
		return "systemd saw a process outlast its start."
	case r.saysStopped() && r.recordsPID():
		return "Its script has the daemon's PID written to " + sc.Pidfile + ", which is not there."
	}
	return ""
}

// recordsPID reports whether the script's start provides for a pidfile, which is missing.
func (r remaining) recordsPID() bool {
	sc, p := r.starts.Script, r.starts.Pidfile()
	handedOver := slices.ContainsFunc(sc.Args, func(arg string) bool { return strings.HasSuffix(arg, sc.Pidfile) })
	return p != nil && p.Condition == service.Missing && (sc.WritesPidfile || handedOver)
}

// mayHaveLostDaemon reports whether a unit with no signOfDaemon cannot be taken for a one-shot either.
func (r remaining) mayHaveLostDaemon(launchesDaemon bool) bool {
	switch {
	case r.runsOneShot():
		return false
	case r.saysRunning():
		namesDaemon := len(r.starts.Programs) > 0 && !r.starts.Launcher && !r.starts.Script.StopIdle
		return r.PidfileOutlived() || r.lingered() && len(r.Pidfiles) > 0 || namesDaemon
	}
	// systemd takes note of what a start leaves only for a forking unit.
	launchedUnwatched := r.Unit.Type != "forking" && launchesDaemon
	return r.status != nil || len(r.Pidfiles) > 0 || r.lingered() || launchedUnwatched
}
