package agent

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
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
	for _, r := range scan.Declared.Repeats {
		asService := r.Kind == declared.ServiceKind && explained[declared.Service{Name: r.Name}.Key()]
		if !explained[r.Ref()] && !asService && !r.Unguarded {
			result.Found(repeated(scan, r))
			explained[r.Ref()] = true // a folder's files share one reference
		}
	}
}

func repeated(scan *probe.Scan, r declared.Repeat) finding.Finding {
	found := changeUnexplained.On(r.Ref(), finding.Note)
	found.Resource = r.Ref()
	found.Summary = fmt.Sprintf("Each of the last %d runs changed %s, and that is unexplained: no finding says why.", r.Runs, r.Ref())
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
	found.Seen = strings.Join(slices.Compact(seen), ", ") + ", at the start of each run"
	found.Actual = "no cause was found"

	if chains := scan.Chains().From(r.Ref()); len(chains) > 0 {
		sentence, more := declared.Tell(r.String(), chains)
		found.Summary, found.Evidence = found.Summary+" "+sentence, more
		for _, chain := range chains {
			found.Restarts = append(found.Restarts, chain.End)
			found.Chain = slices.Concat(found.Chain, chain.Links, []string{chain.End})
		}
		// The other probes see nothing wrong with a service or package now, and new content may be meant.
		if !examined && !r.Varies && scan.Host.Since(scan.Declared.RunOf(r.Manager).Time) < recent {
			found.Severity = finding.Warning
		}
	}
	if r.Varies {
		found.Evidence = append(found.Evidence, "Its declared content was different each time. Unless it was edited so often, look in its template for a time, a random value or a changing fact.")
	}
	found.Fixes = []finding.Fix{finding.Advice("Run "+string(r.Manager)+" twice in a row, with its debug output",
		"If the second run changes it too, the manager misreads it, and the log shows the command that it asks. If not, something undoes "+
			"the change between runs: a cron job, a watchdog or a second manager. If the cause has just been mended, the next run clears this.")}
	return found
}
