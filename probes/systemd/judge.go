package systemd

import (
	"errors"
	"fmt"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
)

func judge(f facts) (r finding.Result) {
	if !f.Unit.Found() {
		if f.Script != nil && !f.Removed {
			r.Found(f.noUnit())
		}
		return r
	}
	// At most one of these is the reason why the unit's state is not what it should be.
	for _, check := range []func() (finding.Finding, bool){
		f.masked, f.activeNoDaemon, f.partlyUp, f.instanceDown, f.outsideUnit, f.pidfileRefused, f.pidfileFolder, f.pidfileWrong,
		f.neverActive, f.onDemand, f.jobFailed, f.startFails, f.listedAsFailed,
	} {
		if found, ok := check(); ok {
			r.Found(found)
			break
		}
	}
	if found, ok := f.enableUnreachable(); ok {
		r.Found(found)
	}
	if found, ok := f.reloadPending(); ok {
		r.Found(found)
	}
	if found, ok := f.settingIgnored(len(r.Findings) > 0 && r.Findings[0].Wrong == finding.Seen); ok {
		r.Found(found)
	}

	if len(r.Findings) == 0 {
		f.account(&r)
	}
	return r
}

// account says what is known of a unit that gave no finding.
func (f facts) account(r *finding.Result) {
	unit := f.Unit
	switch doubt := f.Actual.Err; {
	case errors.Is(doubt, service.ErrMayHaveLostDaemon):
		r.CannotCheck(unit.ID, "it is "+unit.State()+" with no process, and "+doubt.Error(),
			"name a daemon's pidfile and program under `pidfiles` in the config file; give a one-shot's script a `status` that exits 0")
	case doubt != nil:
		r.Blocked(unit.ID, "it is "+unit.State()+", and whether its daemon runs is unknown: "+doubt.Error(), doubt)
	case unit.Active() && (f.Actual.State == service.Idle || f.Boot.Dormant):
		r.Healthy(unit.ID, unit.State()+": it has no process, and nothing says that it should")
	case !unit.Active() && f.Wants() == declared.Running:
		f.accountForAbsence(r)
	case unit.Failed():
		r.Skip(unit.ID, "it has failed, as it does in many a healthy container")
	case unit.AwaitsRestart():
		r.Skip(unit.ID, "it has ended, and systemd is waiting to restart it")
	case unit.Unloadable():
		r.Skip(unit.ID, "systemd cannot load it, but it is not declared running")
	default:
		r.Healthy(unit.ID, unit.State())
	}
}

// accountForAbsence is for a unit that is declared running, and is not, with no fault to show for it.
func (f facts) accountForAbsence(r *finding.Result) {
	unit := f.Unit
	switch {
	case f.needsErr != nil:
		r.Blocked(unit.ID, "it is declared running but is "+unit.State()+", and the units that it needs are unknown: "+f.needsErr.Error(), f.needsErr)
	case unit.Changing():
		r.Skip(unit.ID, "not running, though declared so: it is "+unit.State()+" just now")
	case unit.Failed():
		r.Skip(unit.ID,
			"not running, though declared so: it was stopped, and counts as failed for ending with "+unit.Exit.String())
	default:
		r.Skip(unit.ID, "not running, though declared so: it is "+unit.State()+", with no failure on record")
	}
}

// start begins a finding about the unit.
func (f facts) start(rule finding.Rule, severity finding.Severity) finding.Finding {
	found := f.Finding(rule, f.Unit.ID, severity)
	if found.Seen = f.Seen.Says; f.Actual.State == service.Changing {
		found.Actual = "the unit is " + f.Unit.State()
	}
	return found
}

// latent begins a finding about a fault that need not be why the unit is as it is now.
func (f facts) latent(rule finding.Rule, severity finding.Severity) finding.Finding {
	found := f.start(rule, severity)
	found.Explains = 0
	return found
}

// misread begins a finding about a unit whose state is not its daemon's.
func (f facts) misread(rule finding.Rule, severity finding.Severity) finding.Finding {
	found := f.start(rule, severity)
	if found.Wrong = finding.Seen; f.Unit.Active() && f.Status.Answered() && f.Script.HasStatus {
		found.Evidence = append(found.Evidence,
			fmt.Sprintf("The script's own `status`, asked past systemd, exits %d.", f.Status.Code))
	}
	return found
}
