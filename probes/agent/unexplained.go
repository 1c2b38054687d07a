package agent

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// recent is how old a run may be for its report alone to back a warning.
const recent = 24 * time.Hour

// unexplained adds the changes of every run that no finding accounts for.
func unexplained(scan *probe.Scan, result *finding.Result) {
	explained := map[string]bool{}
	for _, f := range result.Findings {
		// Of notes, only the run probe's give the cause of a change.
		if f.Matters() || strings.HasPrefix(f.Rule, "run-") {
			for _, key := range append([]string{f.Resource, string(f.Service)}, f.Covers...) {
				explained[key] = key != ""
			}
		}
	}
	isExplained := func(r declared.Resource) bool {
		asService := r.Kind == declared.ServiceKind && explained[declared.Service{Name: r.Name}.Key()]
		return explained[r.Ref()] || asService || r.Unguarded
	}
	add := func(found finding.Finding) {
		result.Found(found)
		// A folder's files share one reference.
		for _, ref := range append([]string{found.Resource}, found.Restarts...) {
			explained[ref] = true
		}
	}
	// What restarts a service comes first, since it explains the service's own change.
	for _, servicesTurn := range []bool{false, true} {
		for _, r := range scan.Declared.Repeats {
			switch {
			case (r.Kind == declared.ServiceKind) != servicesTurn:
			case r.Suspects != nil:
				add(restarted(scan, r))
			case !isExplained(r.Resource):
				add(repeated(scan, r))
			}
		}
	}
	for _, run := range scan.Declared.Runs {
		for _, o := range run.Outcomes {
			corrective := slices.ContainsFunc(o.Changes(), func(e declared.Event) bool { return e.Corrective })
			if corrective && !isExplained(o.Resource) {
				found := describe(declared.Repeat{Resource: o.Resource, Changes: o.Changes()}, "the last run")
				found.Summary = fmt.Sprintf("The last run had to correct %s, which an earlier run had already set, "+
					"and no finding says why.", o.Ref())
				add(found)
			}
		}
	}
}

// severity is that of a restart which only a run's record tells of.
func severity(scan *probe.Scan, manager declared.Manager) finding.Severity {
	if scan.Host.Since(scan.Declared.RunOf(manager).Time) < recent {
		return finding.Warning
	}
	return finding.Note
}

// restarted is for a service that one of several repeats restarts.
func restarted(scan *probe.Scan, r declared.Repeat) finding.Finding {
	found := changeUnexplained.On(r.Ref(), severity(scan, r.Manager))
	found.Summary = fmt.Sprintf("Each of the last %d runs restarted %s, for one of these, which change every time: %s.",
		r.Runs, r.Ref(), plain.List(r.Suspects, len(r.Suspects)))
	found.Resource, found.Restarts, found.Chain = r.Ref(), []string{r.Ref()}, r.Suspects
	found.Declared, found.Actual = r.String(), "the record of the runs does not say which of them notifies it"
	found.Fixes = []finding.Fix{finding.Advice("Find which one notifies it, and stop that from changing",
		"Each has a finding of its own.")}
	return found
}

func describe(r declared.Repeat, when string) finding.Finding {
	found := changeUnexplained.On(r.Ref(), finding.Note)
	found.Resource = r.Ref()
	examined := r.Kind == declared.ServiceKind || r.Kind == declared.PackageKind

	var wanted, seen []string
	for _, e := range r.Changes {
		showable := examined || r.Kind == declared.FileKind && e.Property != "content"
		if showable && e.To != "" {
			wanted, seen = append(wanted, r.Setting(e.Property, e.To)), append(seen, e.Property+" was "+e.From)
		} else {
			wanted, seen = append(wanted, "its "+e.Property), append(seen, e.Property+" differed")
		}
	}
	found.Declared = fmt.Sprintf("%s (%s)", strings.Join(wanted, ", "), r.Origin)
	found.Seen = strings.Join(slices.Compact(seen), ", ") + ", at the start of " + when
	found.Actual = "no cause was found"
	found.Fixes = []finding.Fix{finding.Advice("Run "+string(r.Manager)+" twice in a row, with its debug output",
		"If the second run changes it too, the manager misreads it, and the log shows the command that it asks. If not, something undoes "+
			"the change between runs: a cron job, a watchdog or a second manager. If the cause has just been mended, the next run clears this.")}
	return found
}

func repeated(scan *probe.Scan, r declared.Repeat) finding.Finding {
	found := describe(r, "each run")
	found.Summary = fmt.Sprintf("Each of the last %d runs changed %s, and that is unexplained: no finding says why.", r.Runs, r.Ref())
	if chains := scan.Chains().From(r.Ref()); len(chains) > 0 {
		sentence, more := declared.Tell(r.String(), chains)
		found.Summary, found.Evidence = found.Summary+" "+sentence, more
		for _, chain := range chains {
			found.Restarts = append(found.Restarts, chain.End)
			found.Chain = slices.Concat(found.Chain, chain.Links, []string{chain.End})
		}
		found.Severity = severity(scan, r.Manager)
	}
	switch {
	case r.Kind != declared.FileKind:
	case r.Varies:
		found.Evidence = append(found.Evidence, "Its declared content was different each time. Unless it was edited so often, look in its template for a time, a random value or a changing fact.")
	default:
		found.Evidence = append(found.Evidence,
			"Look in its template for a time or a random value, and then for a program that rewrites the file.")
	}
	found.Evidence = append(found.Evidence, scan.Declared.RunOf(r.Manager).Doubts()...)
	return found
}
