package systemd

import (
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/service"
)

// This file judges units whose state is not their daemon's: that is dead, or runs outside the unit.

func (f facts) activeNoDaemon() {
	starts := f.Starts()
	idle := f.Boot.Dormant && f.Wants() == declared.Running
	if !f.Unit.Active() || f.Actual.State != service.Stopped || f.Actual.Proof == "" && !idle {
		return
	}
	found := f.misread(activeNoDaemon, finding.Error)
	found.Summary = fmt.Sprintf("%s stays %s though its daemon is dead, so no manager will ever start it.", f.Unit.ID, f.Unit.State())
	if found.Covers = []string{string(starts.ID)}; !idle {
		found.Evidence = append(found.Evidence, f.Actual.Proof)
	}
	found.Evidence = append(found.Evidence, "It has RemainAfterExit=yes, so `systemctl start` does nothing; only a restart does.")

	switch {
	case idle:
		found.Summary = fmt.Sprintf("%s is %s, but its script starts nothing.", f.Unit.ID, f.Unit.State())
		found.Fixes = []finding.Fix{finding.Advice("Check "+starts.HeldBy(),
			"That is what keeps the script from starting its daemon. Then restart the unit.")}
	case f.Wants() == declared.Stopped:
		found.Severity = finding.Warning
		found.Summary = fmt.Sprintf("%s stays %s though its daemon is dead, so the manager takes it for running.", f.Unit.ID, f.Unit.State())
		found.Fixes = []finding.Fix{finding.Advice("Let the manager stop it", "It is declared stopped, so it is not restarted here.")}
	default:
		found.Fixes = f.restartFixes()
	}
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

func (f facts) partlyUp() {
	if f.Unit.ActiveState != "active" || !f.LostOne() || f.Actual.State != service.Running {
		return
	}
	found := f.misread(partlyUp, finding.Warning)
	found.Summary = fmt.Sprintf("%s stays %s though one of its daemons is dead, so no manager will bring that back.", f.Unit.ID, f.Unit.State())
	found.Actual = fmt.Sprintf("partly up: %d of %d daemons run", len(f.Candidates),
		max(len(f.Programs), len(f.Pidfiles)))
	found.Fixes = []finding.Fix{f.restart("Restart "+f.Unit.ID, "The daemons that still run are restarted too. If the missing one is off by design, skip this.")}
}

// instanceDown judges a unit that only groups others, as Debian's postgresql and
// postfix do: it stays active whatever becomes of them.
func (f facts) instanceDown() {
	if len(f.DownParts) == 0 {
		return
	}
	first := f.DownParts[0].Unit
	found := f.misread(partlyUp, finding.Warning)
	if f.Actual.State == service.Stopped {
		found.Severity = finding.Error
	}
	found.Covers = lists.Map(f.DownParts, func(part *service.Service) string { return string(part.ID) })
	found.Summary = fmt.Sprintf("%s stays %s though %s is down, so no manager will bring that back.",
		f.Unit.ID, f.Unit.State(), first.ID)
	found.Fixes = []finding.Fix{finding.Advice("Declare the instance too, and see why it is down", "A manager asks only about the units that it was told of.").
		WithSnippet("sh", journalCommand(first.ID))}
	if !first.Failed() && len(f.DownParts) == 1 {
		step := finding.StartUnit{Unit: first.ID, LastLife: first.RestingLife()}
		start := finding.Fix{Title: "Start " + first.ID, Risk: finding.Disruptive, Steps: finding.Steps{step}}
		found.Fixes = slices.Insert(found.Fixes, 0, start)
	}
}

func (f facts) outsideUnit() {
	if !f.Outside || f.Actual.State != service.Running {
		return
	}
	strays := lists.Where(f.Candidates, func(c service.Candidate) bool { return f.Has(c.PID) })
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
		found.Evidence = append(found.Evidence, "The unit's last start failed because of it: "+f.Failure.Clause+".")
	}
	found.Fixes = []finding.Fix{f.moveIntoUnit(strays)}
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
