package systemd

import (
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
)

// This file judges units that stay active whatever becomes of their daemons.

func (f facts) activeNoDaemon() (finding.Finding, bool) {
	starts := f.Starts()
	idle := f.Boot.Dormant && f.Wants() == declared.Running
	if !f.Unit.Active() || f.Actual.State != service.Stopped || f.Actual.Proof == "" && !idle {
		return finding.Finding{}, false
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
		found.Fixes = []finding.Fix{finding.Advice("See to "+starts.HeldBy(),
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
	if f.Unit.ActiveState != "active" || !f.LostOne() || f.Actual.State != service.Running {
		return finding.Finding{}, false
	}
	found := f.misread(partlyUp, finding.Warning)
	found.Summary = fmt.Sprintf("%s stays %s though one of its daemons is dead, so no manager will bring that back.", f.Unit.ID, f.Unit.State())
	found.Actual = fmt.Sprintf("partly up: %d of %d daemons run", len(f.Candidates),
		max(len(f.Programs), len(f.Pidfiles)))
	found.Fixes = []finding.Fix{f.restart("Restart "+f.Unit.ID, "The daemons that still run are restarted too. If the missing one is off by design, skip this.")}
	return found, true
}

// instanceDown judges a unit that only groups others, as Debian's postgresql and
// postfix do: it stays active whatever becomes of them.
func (f facts) instanceDown() (finding.Finding, bool) {
	if len(f.DownParts) == 0 {
		return finding.Finding{}, false
	}
	first := f.DownParts[0].Unit
	found := f.misread(partlyUp, finding.Warning)
	if f.Actual.State == service.Stopped {
		found.Severity = finding.Error
	}
	for _, part := range f.DownParts {
		found.Covers = append(found.Covers, string(part.ID))
	}
	found.Summary = fmt.Sprintf("%s stays %s though %s is down, so no manager will bring that back.",
		f.Unit.ID, f.Unit.State(), first.ID)
	found.Fixes = []finding.Fix{finding.Advice("Declare the instance too, and see why it is down", "A manager asks only about the units that it was told of.").
		WithSnippet("sh", journalCommand(first.ID))}
	if !first.Failed() && len(f.DownParts) == 1 {
		step := finding.StartUnit{Unit: first.ID, LastLife: first.RestingLife()}
		start := finding.Fix{Title: "Start " + first.ID, Risk: finding.Disruptive, Steps: finding.Steps{step}}
		found.Fixes = slices.Insert(found.Fixes, 0, start)
	}
	return found, true
}
