// Package run says why a manager's runs fail, or never settle. It works from what an agent
// leaves: one catalog and one report, held against the host as it is now.
package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// Probe is the run probe.
var Probe = probe.Probe{
	Name:  "run",
	Title: "Runs that fail, or never settle",
	Stage: finding.MendManager,
	Rules: []finding.Rule{
		failed, noCatalog, overdue, stopsItself, execUnguarded, resourcesFight, fileRewritten, contentStamped,
	},
	Run:    inspect,
	Review: review,
}

// longAgo is when a run's report alone no longer says how the host stands.
const longAgo = 7 * 24 * time.Hour

// A lastRun is one manager's last run, and how what it changed stands now.
type lastRun struct {
	*declared.Run
	age    time.Duration
	chains func() declared.Chains
	// repeats are the resources that run after run has changed, by reference.
	repeats map[string]declared.Repeat
	// touches are its changes to files.
	touches []touch
	// refreshed has when it came to each resource that it restarted or reran, by reference.
	refreshed map[string]time.Time
	// exists says whether a file is there now, for those that a guard waits for or a failure lacked.
	exists map[string]bool
}

func inspect(_ context.Context, scan *probe.Scan) (result finding.Result) {
	state := scan.Declared
	if state.Agent != nil {
		collectAgent(scan).judge(&result)
	}
	// An expired certificate is newer news than what the last report says of its catalog.
	cannotStart := slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Rule == noCatalog.Code })
	for _, run := range state.Runs {
		last := collect(scan, run)
		before := len(result.Findings)
		if !cannotStart || run.Manager != declared.Puppet {
			last.judgeFault(&result)
		}
		last.judgeFailures(&result)
		last.judgeCommands(&result)
		last.judgeFiles(&result)
		last.judgeStamps(&result)
		last.judgeTargets(&result)
		if shortfall := run.Shortfall(); shortfall != "" {
			result.CannotCheck(string(run.Manager), shortfall,
				"give all that the run printed, standard error included, with --last-run")
		} else if len(result.Findings) == before {
			result.Healthy(string(run.Manager), last.summary())
		}
	}
	for _, r := range state.Resources {
		if r.Unguarded && state.RunOf(r.Manager) == nil { // a catalog alone is proof enough
			result.Found(unguarded(*r, scan.Chains().From(r.Ref()))...)
		}
	}
	if types := otherTypes(state.Resources); types != "" {
		result.Skip("other types", "hostmend goes by the last run for these, and does not examine them: "+types)
	} else if len(state.Runs) == 0 {
		result.Skip("", "no run of a manager is known")
	}
	return result
}

// sameChanges returns how many runs in a row are proven to have made the same change to a resource; 0 if that may be
// chance.
func (r lastRun) sameChanges(ref string) int {
	if r.repeats[ref].Varies {
		return 0
	}
	return r.repeats[ref].Runs
}

func (r lastRun) summary() string {
	changed := 0
	for _, o := range r.Outcomes {
		if len(o.Changes()) > 0 {
			changed++
		}
	}
	return fmt.Sprintf("%s changed %s, and nothing failed", r.name(), plain.Count(changed, "resource"))
}

// name is "the last run, 5 minutes ago,".
func (r lastRun) name() string {
	if r.Time.IsZero() || r.age < 0 {
		return "the last run"
	}
	return "the last run, " + plain.Roughly(r.age) + " ago,"
}

// severity is that of a fault that only the run's report tells of.
func (r lastRun) severity(recent finding.Severity) finding.Severity {
	if !r.Time.IsZero() && r.age > longAgo {
		return finding.Note
	}
	return recent
}

// otherTypes counts the resources that no probe examines: "3 Exec, 12 File".
func otherTypes(resources []*declared.Resource) string {
	counts := map[string]int{}
	for _, r := range resources {
		examined := r.Kind == declared.ServiceKind || r.Kind == declared.PackageKind
		if !examined && r.Kind != declared.GroupKind && r.File != "" {
			counts[r.Type]++
		}
	}
	var types []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		types = append(types, fmt.Sprint(counts[name], " ", name))
	}
	return strings.Join(types, ", ")
}

// repeating starts a finding about a resource that changes on every run. Root names it and the reason.
func repeating(rule finding.Rule, subject, root string, r declared.Resource, chains []declared.Chain) finding.Finding {
	found := rule.On(subject, finding.Note)
	for _, chain := range chains {
		found.Severity, found.Restarts = finding.Warning, append(found.Restarts, chain.End)
		found.Chain = slices.Concat(found.Chain, chain.Links, []string{chain.End})
	}
	found.Summary, found.Evidence = declared.Tell(root, chains)
	found.Resource, found.Declared, found.Wrong = r.Ref(), r.String(), finding.Declared
	return found
}
