// Package systemd compares what systemd says of each unit with its control
// group, its pidfile and, for a generated unit, the script's own answer.
package systemd

import (
	"context"
	"errors"
	"fmt"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/parallel"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service"
)

// Probe finds units whose state is not their daemon's, or that can never be as declared.
var Probe = probe.Probe{
	Name:   "systemd",
	Title:  "systemd's units against their daemons",
	System: "linux",
	Stage:  finding.MendUnits,
	Rules: []finding.Rule{
		activeNoDaemon, partlyUp, outsideUnit, pidfileWrong, pidfileRefused, pidfileFolder, startFails,
		masked, enableUnreachable, neverActive, onDemand, reloadPending, settingIgnored, noUnit,
		unitFailed, runFolderLost,
	},
	AsksScripts: true,
	Run:         run,
}

func run(ctx context.Context, scan *probe.Scan) (r finding.Result) {
	switch {
	case scan.Host.OS != "linux" || !systemd.Boots(scan.Host):
		r.Skip("", "systemd is not this host's init system")
		return r
	case !scan.Host.Live():
		r.Skip("", "an image's systemd cannot be asked")
		return r
	}
	survey := scan.Services(ctx)
	if err := errors.Join(survey.InitErr, survey.TableErr); err != nil {
		r.Blocked("systemd", err.Error(), err)
		return r
	}

	c := newCollector(ctx, survey)
	results := make([]finding.Result, len(survey.Services))
	var asking parallel.Group
	for i, svc := range survey.Services {
		if svc.Unit != nil && survey.Concerns(svc) {
			asking.Go(func() { results[i] = judge(c.collect(ctx, svc)) })
		}
	}
	asking.Wait()
	for _, result := range results {
		r.Add(result)
	}
	return r
}

func judge(f facts) (r finding.Result) {
	f.result = &r
	if !f.Unit.Found() {
		if f.Script != nil && !f.Removed {
			f.noUnit()
		}
		return r
	}
	// At most one of these is the reason why the unit's state is not what it should be.
	for _, check := range []func(){
		f.masked, f.activeNoDaemon, f.partlyUp, f.instanceDown, f.outsideUnit, f.pidfileRefused, f.pidfileFolder,
		f.pidfileWrong, f.neverActive, f.onDemand, f.jobFailed, f.startFails, f.listedAsFailed,
	} {
		if len(r.Findings) == 0 {
			check()
		}
	}
	f.enableUnreachable()
	f.reloadPending()
	f.settingIgnored(len(r.Findings) > 0 && r.Findings[0].Wrong == finding.Seen)
	if len(r.Findings) == 0 {
		f.account()
	}
	return r
}

// account says what is known of a unit that gave no finding.
func (f facts) account() {
	const absent = "not running, though declared so: "
	r, unit := f.result, f.Unit
	missed := !unit.Active() && f.Wants() == declared.Running
	switch doubt := f.Actual.Err; {
	case errors.Is(doubt, service.ErrMayHaveLostDaemon):
		r.CannotCheck(unit.ID, "it is "+unit.State()+" with no process, and "+doubt.Error(),
			"name a daemon's pidfile and program under `pidfiles` in the config file; give a one-shot's script a `status` that exits 0")
	case doubt != nil:
		r.Blocked(unit.ID, "it is "+unit.State()+", and whether its daemon runs is unknown: "+doubt.Error(), doubt)
	case unit.Active() && (f.Actual.State == service.Idle || f.Boot.Dormant):
		r.Healthy(unit.ID, unit.State()+": it has no process, and nothing says that it should")
	case missed && f.needsErr != nil:
		r.Blocked(unit.ID, "it is declared running but is "+unit.State()+", and the units that it needs are unknown: "+f.needsErr.Error(), f.needsErr)
	case missed && unit.Changing():
		r.Skip(unit.ID, absent+"it is "+unit.State()+" just now")
	case missed && unit.Failed():
		r.Skip(unit.ID, absent+"it was stopped, and counts as failed for ending with "+unit.Exit.String())
	case missed:
		r.Skip(unit.ID, absent+"it is "+unit.State()+", with no failure on record")
	case unit.Failed():
		r.Skip(unit.ID, "it has failed, but it also fails in many healthy containers")
	case unit.AwaitsRestart():
		r.Skip(unit.ID, "it has ended, and systemd is waiting to restart it")
	case unit.Unloadable():
		r.Skip(unit.ID, "systemd cannot load it, but it is not declared running")
	default:
		r.Healthy(unit.ID, unit.State())
	}
}

// report records a finding about the unit, for the caller to complete.
func (f facts) report(rule finding.Rule, severity finding.Severity) *finding.Finding {
	found := lists.Add(&f.result.Findings, f.Finding(rule, f.Unit.ID, severity))
	if found.Seen = f.Seen.Says; f.Actual.State == service.Changing {
		found.Actual = "the unit is " + f.Unit.State()
	}
	return found
}

// misread is report for a unit whose state is not its daemon's.
func (f facts) misread(rule finding.Rule, severity finding.Severity) *finding.Finding {
	found := f.report(rule, severity)
	if found.Wrong = finding.Seen; f.Unit.Active() && f.Status.Answered() && f.Script.HasStatus {
		found.Evidence = append(found.Evidence,
			fmt.Sprintf("The script's own `status`, run without systemd, exits %d.", f.Status.Code))
	}
	return found
}
