package systemd

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service"
)

// This file judges daemons that run outside their units.

func (f facts) outsideUnit() (finding.Finding, bool) {
	strays := slices.DeleteFunc(slices.Clone(f.Daemons), func(d service.Daemon) bool { return !f.stray(d) })
	if f.Unit.Active() || f.State != service.Running || len(strays) == 0 {
		return finding.Finding{}, false
	}
	found := f.misread(outsideUnit, finding.Warning)
	if f.Wants() == declared.Stopped {
		found.Severity = finding.Error
	}
	found.Summary = fmt.Sprintf("The daemon runs outside %s, so a stop misses it and a start would make a second.", f.Unit.ID)
	for _, d := range strays {
		found.Evidence = append(found.Evidence, fmt.Sprintf("PID %d is in the control group %s.", d.PID, d.Cgroup))
	}
	if f.fell() && f.failedOver(strays[0]) {
		found.Because, found.Evidence = f.cause.Because, append(found.Evidence, "The unit's last start failed over it: "+f.cause.Clause+".")
	}
	found.Fixes = []finding.Fix{f.moveIntoUnit(strays)}
	return found, true
}

// stray reports whether d is this unit's daemon, though not in it. Many units run
// a program that has other uses, so running the program is not enough.
func (f facts) stray(d service.Daemon) bool {
	switch {
	case f.Unit.Holds(d.Cgroup) || d.Cgroup == "" || d.PID == 1:
		return false
	case f.wrapperOf(d) != nil:
		return f.Wants() != "" // otherwise nobody asks this unit
	case d.Tracked, d.Match == daemon.Sure && f.blocksStart(d):
		return true
	case strings.Contains(d.Cgroup, "/user@") || len(f.Unit.TriggeredBy) > 0:
		return false
	case f.Script != nil:
		return true
	}
	sameCommand := len(d.Args) > 0 && strings.HasSuffix(strings.Join(d.Args, " "), f.Unit.CommandLine)
	if f.Declared != nil {
		namesake := d.Match == daemon.Sure && strings.HasPrefix(path.Base(f.Program()), f.Name)
		return sameCommand || namesake
	}
	isDaemons := f.UnusedScript != nil || f.Unit.PIDFile != "" || f.Unit.Local()
	inUse := f.Unit.UnitFileState == "enabled" || f.Unit.Failed()
	return sameCommand && (isDaemons || inUse)
}

// blocksStart reports whether d holds the port or the lock over which the unit's last start failed.
func (f facts) blocksStart(d service.Daemon) bool {
	return slices.ContainsFunc(f.cause.Holders, func(p host.Process) bool { return p.PID == d.PID })
}

// wrapperOf returns the other unit that started d, by running this one's script; nil if none did.
func (f facts) wrapperOf(d service.Daemon) *systemd.Unit {
	for _, wrapper := range f.wrappers {
		if wrapper.Holds(d.Cgroup) {
			return wrapper
		}
	}
	return nil
}

// moveIntoUnit ends a daemon that runs outside its unit, and starts it inside.
func (f facts) moveIntoUnit(strays []service.Daemon) finding.Fix {
	d := strays[0]
	if wrapper := f.wrapperOf(d); wrapper != nil {
		return finding.Advice("Declare "+wrapper.ID+" instead", "That unit runs the script, and holds the daemon.")
	}
	if len(strays) > 1 || d.Match != daemon.Sure || d.Orphan {
		return finding.Advice("End the daemon as it was started, then use systemctl", "It is not certain enough which process to end.")
	}
	end := finding.EndProcess{PID: d.PID, Start: d.Start, Name: d.Name, Gently: true}
	for _, p := range f.Pidfiles {
		if p.Condition == service.Alive && p.Process.PID == d.PID && p.Removable() {
			end.Lock, end.LockWas = p.Path, p.Digest
		}
	}
	if f.Wants() == declared.Stopped {
		return finding.Fix{Title: "End the daemon", Detail: "It is declared stopped, so it is not started again.", Risk: finding.Disruptive, Steps: finding.Steps{end}}
	}
	if why := f.mayNotStart(d); why != "" {
		return finding.Advice("See that "+f.Unit.ID+" can start; only then end the daemon, and start the unit",
			"The daemon works, and the unit might not bring it back: "+why+".").WithSnippet("sh", statusCommand(f.Unit.ID))
	}
	return finding.Fix{
		Title: "Move the daemon into " + f.Unit.ID, Risk: finding.Disruptive, Steps: finding.Steps{end, finding.RestartUnit{Unit: f.Unit.ID}},
		Detail: "The service is down for a moment, and stays down if the unit fails to start.",
	}
}

// mayNotStart says why a start of the unit cannot be counted on; "" if nothing speaks against it.
func (f facts) mayNotStart(stray service.Daemon) string {
	switch unit := f.Unit; {
	case unit.LoadState != "loaded":
		return "it is " + unit.LoadState
	case unit.RefusesStart:
		return "it has RefuseManualStart=yes"
	case unit.ConditionFailed || unit.AssertFailed:
		return "one of its conditions is not met"
	case f.conditional && !unit.ConditionsMet:
		return "it has conditions, and systemd has no record that they are met"
	case f.obstacle != nil:
		return "it " + f.lack()
	case f.needsErr != nil:
		return "the units that it needs are unknown"
	case f.programMissing:
		return "its program is not installed"
	case f.startsNothing():
		return "its script starts nothing"
	case f.startFailed() && f.cause.Known() && !f.failedOver(stray):
		return "its last start failed: " + f.cause.Clause
	case f.startFailed() && !f.cause.Known():
		return "its last start failed: " + f.ending()
	}
	return ""
}

// failedOver reports whether the unit's last start failed only because the stray was there.
func (f facts) failedOver(stray service.Daemon) bool {
	inTheWay := f.cause.Because == finding.PortTaken || f.cause.Because == finding.LockHeld
	return inTheWay && (len(f.cause.Holders) == 0 || f.blocksStart(stray))
}
