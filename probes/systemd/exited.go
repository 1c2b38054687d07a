package systemd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
)

// This file judges units that stay active whatever becomes of their daemons.

func (f facts) scriptAnswered() bool { return f.status != nil && f.status.Answered() }

func (f facts) scriptSaysRunning() bool { return f.scriptAnswered() && f.status.Code == 0 }

func (f facts) scriptSaysStopped() bool {
	return f.scriptAnswered() && f.status.Code != 0 && !f.status.HeldBack
}

func (f facts) pidfileOutlived() bool {
	return slices.ContainsFunc(f.Pidfiles, func(p *service.Pidfile) bool { return p.Condition == service.Stale || p.Condition == service.Reused })
}

// scripted reports whether the unit runs an init script.
func (f facts) scripted() bool { return f.starts.Script != nil }

// oneShot reports whether the unit runs a script that plainly keeps no daemon.
func (f facts) oneShot() bool { return f.scripted() && f.starts.Script.OneShot }

// neverStops reports whether the unit's script ends nothing, so that what it starts may be a job that ends by itself.
func (f facts) neverStops() bool { return f.scripted() && f.starts.Script.StopIdle }

// startsNothing reports whether the unit runs a script that is kept from starting anything.
func (f facts) startsNothing() bool {
	if !f.scripted() || f.pidfileOutlived() {
		return false
	}
	return f.starts.Removed || f.starts.Script.Disabled || f.starts.Script.Missing != ""
}

// activeWithoutProcess reports whether the unit stays active with no daemon, as a one-shot does too.
func (f facts) activeWithoutProcess() bool {
	switch svc := f.starts; {
	case f.Unit.ActiveState != "active" || !f.Unit.RemainAfterExit:
		return false
	case svc != f.Service && svc.Unit != nil && svc.Unit.Active():
		return false // the script handed over to its own unit, which is judged for it
	case f.populated:
		return svc.State == service.Stopped && f.scriptSaysStopped() // only something else is left
	case svc.State == service.Unknown:
		return svc.Doubt == nil || errors.Is(svc.Doubt, service.ErrUnrecognisable)
	default:
		return svc.State == service.Stopped
	}
}

// lingered reports whether systemd saw processes outlast the unit's start.
func (f facts) lingered() bool { return f.Unit.SubState == "running" || f.Unit.Lingered() > 0 }

// signOfDaemon says what shows that an active unit with no process had a daemon; "" if nothing does. A script
// is not enough: many that only load a firewall's rules were copied from a daemon's.
func (f facts) signOfDaemon() string {
	unit := f.Unit
	// A one-shot may write its own PID, to mark its work as done.
	mayBeMarker := f.scriptSaysRunning() && unit.Type == "forking" && !f.lingered()
	goneSinceReload := unit.Reloaded && f.scriptSaysStopped()
	changedState := f.lingered() || goneSinceReload
	// The end of a reload, or of a short job, looks like the end of a daemon.
	ranOn := unit.Lingered() > time.Second && !unit.Reloads && !f.neverStops()
	seemsGone := f.starts.State == service.Stopped || !f.scriptSaysRunning()
	switch {
	case f.starts.Configured != nil:
		return "The config file gives it a pidfile."
	case f.oneShot():
		return ""
	case f.pidfileOutlived() && !mayBeMarker:
		return "Its daemon has left a pidfile behind."
	case unit.Type == "forking" && unit.Exited > 0, unit.Exit.Signal != 0:
		return "Its main process ended with " + unit.Exit.String() + "."
	case unit.PIDFile != "" && unit.Type != "oneshot" && !f.scriptSaysRunning():
		return "It has a PIDFile=."
	case f.scripted() && f.starts.Script.StopSignals && changedState:
		return "Its script's stop signals a daemon, and the unit has changed state since its start."
	case f.lingered() && f.scriptSaysStopped(), ranOn && seemsGone:
		return "systemd saw a process outlast its start."
	case f.scriptSaysStopped() && f.recordsPID():
		return "Its script has the daemon's PID written to " + f.starts.Script.Pidfile + ", which is not there."
	}
	return ""
}

// recordsPID reports whether the script's start provides for a pidfile, which is missing.
func (f facts) recordsPID() bool {
	sc, p := f.starts.Script, f.starts.Pidfile()
	handedOver := slices.ContainsFunc(sc.Args, func(arg string) bool { return strings.HasSuffix(arg, sc.Pidfile) })
	missing := p != nil && p.Condition == service.Missing
	return missing && (sc.WritesPidfile || handedOver)
}

// mayHaveLostDaemon reports whether a unit with no signOfDaemon cannot be taken for a one-shot either.
func (f facts) mayHaveLostDaemon() bool {
	switch {
	case !f.activeWithoutProcess() || f.oneShot() || f.startsNothing():
		return false
	case f.scriptSaysRunning():
		hadDaemon := f.lingered() && len(f.Pidfiles) > 0
		return f.pidfileOutlived() || hadDaemon
	}
	// systemd takes note of what a start leaves only for a forking unit.
	launchedUnwatched := f.Unit.Type != "forking" && f.launchesDaemon
	providesForDaemon := f.status != nil || len(f.Pidfiles) > 0
	return providesForDaemon || f.lingered() || launchedUnwatched
}

func (f facts) activeNoDaemon() (finding.Finding, bool) {
	if !f.activeWithoutProcess() {
		return finding.Finding{}, false
	}
	sign, idle := f.signOfDaemon(), f.startsNothing() && !f.oneShot()
	faulty := sign != ""
	if idle {
		faulty = f.Wants() == declared.Running
	}
	if !faulty {
		return finding.Finding{}, false
	}
	found := f.misread(activeNoDaemon, finding.Error)
	found.Summary = fmt.Sprintf("%s stays %s though its daemon is dead, so no manager will ever start it.", f.Unit.ID, f.Unit.State())
	found.Actual, found.Cause = f.starts.Actual(), f.starts.Cause()
	if f.starts.State != service.Stopped {
		found.Actual = "stopped: no process is left in its control group"
	}
	if !idle {
		found.Evidence = append(found.Evidence, sign)
	}
	found.Evidence = append(found.Evidence, "It has RemainAfterExit=yes, so `systemctl start` does nothing; only a restart does.")

	switch {
	case idle:
		found.Summary = fmt.Sprintf("%s is %s, but its script starts nothing.", f.Unit.ID, f.Unit.State())
		found.Fixes = []finding.Fix{finding.Advice("See to "+cmp.Or(f.starts.Script.Switch, f.starts.Script.Missing, f.starts.Program()),
			"That is what keeps the script from starting its daemon. Then restart the unit.")}
	case f.Wants() == declared.Stopped:
		found.Severity = finding.Warning
		found.Summary = fmt.Sprintf("%s stays %s though its daemon is dead, so the manager takes it for running.", f.Unit.ID, f.Unit.State())
		found.Fixes = []finding.Fix{finding.Advice("Let the manager stop it", "It is declared stopped, so it is not restarted here.")}
	default:
		found.Fixes = f.restartFixes()
	}
	return found, true
}

// restartFixes brings a dead daemon back, and has systemd notice its next death.
func (f facts) restartFixes() []finding.Fix {
	unit := f.Unit
	watch := dropIn{name: "watch", title: "Have systemd notice the next death", settings: []string{"RemainAfterExit=no"}}
	// Unless the daemon was the main process, a unit of another type would end with its launcher.
	retype := unit.Type != "forking" && unit.Exit.Signal == 0
	if retype {
		watch.settings = append(watch.settings, "Type=forking")
	}
	forks := retype || unit.Type == "forking"
	if forks && len(f.Pidfiles) == 1 && unit.PIDFile == "" {
		watch.settings = append(watch.settings, "PIDFile="+f.Pidfile().Path)
	}

	only := f.restart("Only restart "+unit.ID, "The next death will go unnoticed too.")
	if only.Risk == finding.Manual {
		return []finding.Fix{only}
	}
	if retype || !f.canAdd(watch) {
		only.Title = "Restart " + unit.ID
		return []finding.Fix{only, f.suggest(watch)}
	}
	watch.title, watch.restart = "Restart "+unit.ID+", and have systemd notice the next death", true
	return []finding.Fix{f.add(watch), only}
}

func (f facts) partlyUp() (finding.Finding, bool) {
	signOfDeath := f.scriptSaysStopped() || f.pidfileOutlived()
	if f.Unit.ActiveState != "active" || !f.Partial() || !signOfDeath {
		return finding.Finding{}, false
	}
	found := f.misread(partlyUp, finding.Warning)
	found.Summary = fmt.Sprintf("%s stays %s though one of its daemons is dead, so no manager will bring that back.", f.Unit.ID, f.Unit.State())
	found.Actual = fmt.Sprintf("partly up: %d of %d daemons run", len(f.Daemons), max(len(f.Programs), len(f.Pidfiles)))
	found.Fixes = []finding.Fix{f.restart("Restart "+f.Unit.ID, "The daemons that still run are restarted too. If the missing one is off by design, skip this.")}
	return found, true
}

// instanceDown judges a unit that only groups others, as Debian's postgresql and
// postfix do: it stays active whatever becomes of them.
func (f facts) instanceDown() (finding.Finding, bool) {
	onlyGroups := f.Unit.Active() && !f.populated
	if !onlyGroups || !f.reliedOn() || len(f.downInstances) == 0 {
		return finding.Finding{}, false
	}
	var down []string
	for _, instance := range f.downInstances {
		if instance.Failed() {
			down = append(down, instance.ID+" has failed")
		} else {
			down = append(down, instance.ID+" is stopped")
		}
	}
	first, what := f.downInstances[0], strings.Join(down, " and ")
	found := f.misread(partlyUp, finding.Warning)
	found.Summary = fmt.Sprintf("%s stays %s though %s, so no manager will bring that back.", f.Unit.ID, f.Unit.State(), what)
	found.Actual = "the unit only groups its instances, and " + what
	found.Fixes = []finding.Fix{finding.Advice("Declare the instance too, and see why it is down", "A manager asks only about the units that it was told of.").
		WithSnippet("sh", journalCommand(first.ID))}
	if !first.Failed() && len(down) == 1 {
		step := finding.StartUnit{Unit: first.ID, LastLife: first.RestingLife()}
		start := finding.Fix{Title: "Start " + first.ID, Risk: finding.Disruptive, Steps: finding.Steps{step}}
		found.Fixes = slices.Insert(found.Fixes, 0, start)
	}
	return found, true
}
