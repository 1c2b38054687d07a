// Package run says why a manager's runs fail, or never settle. It works from what an agent
// leaves: one catalog and one report, held against the host as it is now.
package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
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
	changed := lists.Count(r.Outcomes, func(o declared.Outcome) bool { return len(o.Changes()) > 0 })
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

// judgeCommands finds those that the last run ran, and the next will run too.
func (r lastRun) judgeCommands(result *finding.Result) {
	for _, o := range r.Outcomes {
		if len(o.Events) == 0 || o.Failed() {
			continue
		}
		exists, looked := r.exists[o.Command().Creates]
		switch runs := r.repeats[o.Ref()].Runs; {
		case o.Unguarded:
			result.Found(unguarded(o.Resource, r.chains().From(o.Ref()))...)
		case len(o.Changes()) == 0: // a noop run never tries the command
		case o.Command().Creates != "" && looked && !exists:
			found := r.letThrough(result, o, "ran without making "+o.Command().Creates+", which its guard waits for")
			found.Fixes = []finding.Fix{finding.Advice("Point its guard at a file that the command leaves behind",
				"Something else may also be removing it."), onRefresh(o.Resource)}
		case o.Kind == declared.CommandKind && runs > 0:
			found := r.letThrough(result, o, fmt.Sprintf("ran in each of the last %d runs", runs))
			found.Severity, found.Evidence = r.severity(found.Severity), append(found.Evidence, r.Doubts()...)
			found.Fixes = []finding.Fix{finding.Advice("Give it a guard that its command satisfies",
				"Run the command and then the guard by hand, as its user and with its PATH."), onRefresh(o.Resource)}
			if o.Details == nil { // it may well have no guard
				slices.Reverse(found.Fixes)
				found.Seen = "not done yet: no guard stops it"
			}
		}
	}
}

func (r lastRun) letThrough(result *finding.Result, o declared.Outcome, how string) *finding.Finding {
	chains := r.chains().From(o.Ref())
	found := lists.Add(&result.Findings, repeating(execUnguarded, o.Ref(), o.Clause()+" "+how, o.Resource, chains))
	found.Seen, found.Actual = "not done yet: its guard lets it run", "it has been run before"
	return found
}

// unguarded gives the finding for a resource that acts in every run. A mere message is none unless it sets something off.
func unguarded(r declared.Resource, chains []declared.Chain) []finding.Finding {
	found := repeating(execUnguarded, r.Ref(), r.Clause()+" has no guard", r, chains)
	found.Seen = "still to do: nothing tells the manager that it is done"
	found.Actual = "it counts as a change in every run"
	switch {
	case r.Kind == declared.CommandKind:
		found.Fixes = []finding.Fix{onRefresh(r)}
	case len(chains) == 0:
		return nil
	default:
		found.Fixes = []finding.Fix{finding.Advice("Take it out, or remove its notifications",
			"A resource of this type can have no guard.")}
	}
	return []finding.Finding{found}
}

func onRefresh(r declared.Resource) finding.Fix {
	link := cmp.Or(map[declared.Manager]string{
		declared.Salt:    "Have it watch what it reads.",
		declared.Ansible: "Make it a handler, and notify it from the tasks that write what it reads.",
	}[r.Manager], "Have it subscribe to what it reads.")
	return amend(r, declared.Amendment{OnRefresh: true}, "Run it only when its input changes",
		link+" If it has to run once on every new host, guard it instead with a file that it creates, or with a test.")
}

func amend(r declared.Resource, a declared.Amendment, title, detail string) finding.Fix {
	snippet := managers.Of(r.Manager).Amend(r, a)
	if r.Manager == declared.Puppet && snippet.Text != "" && !r.TitleIsCut() {
		detail += " Put the line in the resource itself, or paste all of this into any manifest of this host."
	}
	return finding.Advice(title, detail).WithSnippet(snippet.Language, snippet.Text)
}
