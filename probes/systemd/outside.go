package systemd

import (
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
)

// This file judges daemons that run outside their units.

func (f facts) outsideUnit() (finding.Finding, bool) {
	if !f.Outside || f.Actual.State != service.Running {
		return finding.Finding{}, false
	}
	strays := slices.DeleteFunc(slices.Clone(f.Candidates), func(c service.Candidate) bool { return !f.Has(c.PID) })
	found := f.misread(outsideUnit, finding.Warning)
	if f.Wants() == declared.Stopped {
		found.Severity = finding.Error
	}
	found.Summary = fmt.Sprintf("The daemon runs outside %s, so a stop misses it and a start would make a second.", f.Unit.ID)
	for _, c := range strays {
		found.Evidence = append(found.Evidence, fmt.Sprintf("PID %d is in the control group %s.", c.PID, c.Cgroup))
	}
	if f.FailedOverItself() {
		found.Because = f.Failure.Because
		found.Evidence = append(found.Evidence, "The unit's last start failed over it: "+f.Failure.Clause+".")
	}
	found.Fixes = []finding.Fix{f.moveIntoUnit(strays)}
	return found, true
}

// moveIntoUnit ends a daemon that runs outside its unit, and starts it inside.
func (f facts) moveIntoUnit(strays []service.Candidate) finding.Fix {
	d := strays[0]
	in := host.UnitOf(d.Cgroup)
	if slices.ContainsFunc(f.WrappedBy, func(wrapper *service.Service) bool { return wrapper.Unit.ID == in }) {
		return finding.Advice("Declare "+in+" instead", "That unit runs the script, and holds the daemon.")
	}
	if len(strays) > 1 || d.Match != daemon.Sure {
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
	return finding.Fix{
		Title: "Move the daemon into " + f.Unit.ID, Risk: finding.Disruptive, Steps: finding.Steps{end, finding.RestartUnit{Unit: f.Unit.ID}},
		Detail: "The service is down for a moment, and stays down if the unit fails to start.",
	}
}
