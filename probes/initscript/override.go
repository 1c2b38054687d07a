package initscript

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
)

// judgeOverride judges the check that the manager was told to make in the script's place.
func (f *facts) judgeOverride(r *finding.Result) {
	switch {
	case f.Own != nil && f.Own.Command != nil && f.Own.Command.Err == nil:
		f.judgeCommand(r)
	case f.Own != nil && f.Own.Err != nil:
		cannotCheck(r, f.Name, f.Own.Err)
	case f.Own != nil:
		f.judgeSearch(r)
	case f.mayBeBypassed() && !slices.ContainsFunc(r.Findings, finding.Finding.Matters):
		r.CannotCheck(f.Name, "the last run changed it, and whether Puppet asks the script depends on a variable "+
			"or a default in its manifest",
			"give the service its `status` command, or `hasstatus: false`, in the config file, and scan again")
	}
}

// mayBeBypassed reports whether a run that changed the service could have gone by another check than the script's.
func (f *facts) mayBeBypassed() bool {
	changed := f.lastRunStopped() || f.Declared != nil && f.Declared.WasChangedTo(declared.Running)
	return changed && f.live && f.Unit == nil && f.Declared.CheckUnknown
}

// commandName says what the manager runs to check the service, to follow "the".
func (f *facts) commandName() string {
	if f.Declared.Status == "" {
		return "`status` of its old init script"
	}
	return "declared status command"
}

func (f *facts) judgeCommand(r *finding.Result) {
	var own finding.Result
	f.judgeConduct(&own, f.Own.Command, "The "+f.commandName())
	if seen := service.StateOf(f.Own.Says); f.contradicts(seen) {
		if !f.asManager {
			r.CannotCheck(f.Name, "its status command answers wrongly for this user; root may be told otherwise", host.Elevate)
			return
		}
		if seen != service.Running && f.daemonHidden() {
			r.Blocked(f.Name, "its status command says stopped though it is running, but "+shortOfRights, fs.ErrPermission)
			return
		}
		if f.Own.Command.HeldBack {
			f.withholdVerdict(&own, f.Own.Command, "The "+f.commandName())
			r.Add(own)
			return
		}
		rule := falseStopped
		if seen == service.Running {
			rule = falseRunning
		}
		found := f.Finding(rule, f.Name, finding.Warning)
		found.Summary = fmt.Sprintf("%s is %s, but the %s exits %d, so %s.", f.Name, f.Proven(), f.commandName(),
			f.Own.Command.Code, f.consequence(seen))
		found.Seen, found.Wrong = f.Seen.Says, finding.Seen
		if f.AtOdds() {
			found.Severity = finding.Error
		}
		found.Fixes = f.manifestFixes()
		if f.Declared.Status == "" {
			found.Seen = f.Own.Command.Seen()
			found.Fixes = []finding.Fix{finding.Advice("Take the provider out of the declaration", "It runs the init script, though systemd has a unit for the service.")}
		}
		if !f.pidfileFaulty() && !f.Untracked() {
			found.Depth = finding.Beside // it is wrong whatever the pidfile holds
		}
		own.Found(found)
	} else if !f.Own.Command.TimedOut {
		r.Healthy(f.Name, fmt.Sprintf("the %s exits %d", f.commandName(), f.Own.Command.Code))
	}
	// What the manager really runs outranks the script that it does not.
	r.Findings = slices.DeleteFunc(r.Findings, func(script finding.Finding) bool { _, same := own.Find(script.ID); return same })
	r.Add(own)
}

func (f *facts) judgeSearch(r *finding.Result) {
	found := f.Finding(patternMisleads, f.Name, finding.Warning)
	found.Seen, found.Wrong = f.Seen.Says, finding.Seen
	how, matches := f.Check.Search.How, f.Own.Matches
	rightAnyway := f.Proven() == service.Running && f.Wants() != declared.Stopped

	switch {
	case f.Own.OwnRun && !rightAnyway:
		found.Summary = fmt.Sprintf("%s and finds its own run, so %s.", how, f.consequence(service.Running))
	case !f.Misread():
		r.Healthy(f.Name, fmt.Sprintf("the manager searches `ps`, where its pattern matches %d processes", len(matches)))
		return
	case len(matches) > 0:
		found.Summary = fmt.Sprintf("%s and finds another process, so %s.", how, f.consequence(service.Running))
	default:
		found.Summary = fmt.Sprintf("%s, which the daemon does not match, so %s.", how, f.consequence(service.Stopped))
	}
	if f.lastRunStopped() {
		found.Evidence = []string{"The last run logged: ensure changed 'running' to 'stopped'."}
	}
	found.Fixes = f.manifestFixes()
	r.Found(found)
}
