package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/text/plain"
)

func advise(why *reason.Reason) []finding.Fix {
	const more = " The run's own message is shown on a terminal, or with --with-logs. The next good run clears this."
	return []finding.Fix{finding.Advice(why.Advice, strings.TrimSpace(why.Detail+more))}
}

// logLines bounds what is kept of some messages.
func logLines(messages []string) []string {
	const most = 8
	lines := slices.Compact(strings.FieldsFunc(strings.Join(messages, "\n"), func(r rune) bool { return r == '\n' }))
	if len(lines) > most {
		lines = slices.Concat(lines[:most/2], []string{"…"}, lines[len(lines)-most/2:])
	}
	return lines
}

// judgeFault judges the run as a whole.
func (r lastRun) judgeFault(result *finding.Result) {
	var found finding.Finding
	why := reason.Of(reason.Catalog, r.Errors)
	switch r.Fault {
	case declared.NoFault:
		if len(r.unserved()) == 0 {
			return
		}
		why = reason.ServerAway
		found = failed.On(string(r.Manager), r.severity(finding.Error))
		found.Summary = fmt.Sprintf("The last run could not fetch its files: %s.", why.Says)
		found.Actual = r.name() + " did not apply all that is declared"
	case declared.UsedCache:
		found = noCatalog.On(string(r.Manager), r.severity(finding.Warning))
		found.Summary = fmt.Sprintf("The last run got no new catalog, and applied its cached one: %s.", why.Says)
		found.Actual = r.name() + " applied nothing that was declared since the catalog was cached"
	case declared.NoCatalog:
		found = noCatalog.On(string(r.Manager), r.severity(finding.Error))
		found.Summary = fmt.Sprintf("The last run got no catalog: %s.", why.Says)
		found.Actual = r.name() + " applied nothing"
	case declared.Aborted:
		if why = reason.Of(reason.Run, r.Errors); why == reason.Unknown {
			why = reason.Of(reason.Resource, r.Errors)
		}
		if len(r.Errors) == 0 {
			why = &reason.Reason{
				Says:   string(r.Manager) + " counts it as failed, and its record does not say on what",
				Advice: "Read all that the run printed, standard error included",
			}
		}
		found = failed.On(string(r.Manager), r.severity(finding.Error))
		found.Summary = fmt.Sprintf("The last run gave up: %s.", why.Says)
		found.Actual = r.name() + " did not apply all that is declared"
	case declared.Terminated:
		why = &reason.Reason{Advice: "If nobody stopped it and the host was not shut down, find what did"}
		found = failed.On(string(r.Manager), finding.Note)
		found.Summary = "The last run was ended by a signal."
		found.Actual = r.name() + " did not apply all that is declared"
	}
	if unserved := r.unserved(); len(unserved) > 0 {
		found.Severity = r.severity(finding.Error)
		found.Evidence = append(found.Evidence,
			"For want of the server it also failed on "+plain.List(unserved, maxNamed)+".")
	}
	found.Wrong, found.Log, found.Fixes = finding.Actual, logLines(r.Errors), advise(why)
	result.Found(found)
}

// unserved returns the resources that failed only because the manager's server was out of reach.
func (r lastRun) unserved() (refs []string) {
	for _, o := range r.Outcomes {
		if o.LacksServer {
			refs = append(refs, o.Ref())
		}
	}
	return refs
}

func (r lastRun) judgeFailures(result *finding.Result) {
	var failures []declared.Outcome
	var skipped []declared.Outcome
	for _, o := range r.Outcomes {
		if o.Failed() {
			failures = append(failures, o)
		} else if o.Skipped {
			skipped = append(skipped, o)
		}
	}
	// A manager names the failure only for the first resources that it skips.
	keptBack := map[string][]string{}
	for _, o := range skipped {
		blockers := o.SkippedFor
		if len(failures) == 1 {
			blockers = []string{failures[0].Ref()}
		} else if len(blockers) == 0 {
			blockers = []string{""}
		}
		for _, ref := range blockers {
			keptBack[ref] = append(keptBack[ref], o.Ref())
		}
	}
	for _, o := range failures {
		if o.LacksServer {
			continue // the run as a whole has that finding
		}
		found := r.failure(o, keptBack[o.Ref()])
		if others := keptBack[""]; len(others) > 0 && len(keptBack[o.Ref()]) > 0 {
			found.Evidence = append(found.Evidence, "Skipped for this or another failure: "+plain.List(others, maxNamed)+".")
		}
		result.Found(found)
	}
}

// maxNamed is how many resources or files one sentence names.
const maxNamed = 5

func (r lastRun) failure(o declared.Outcome, skipped []string) finding.Finding {
	var messages []string
	for _, e := range o.Events {
		if e.Failed {
			messages = append(messages, e.Message)
		}
	}
	why := reason.Of(reason.Resource, messages)
	found := failed.On(cmp.Or(o.Ref(), o.Name), r.severity(finding.Error))
	found.Summary = fmt.Sprintf("%s failed in the last run: %s.", o.Clause(), why.Says)
	found.Resource, found.Declared, found.Wrong = o.Ref(), o.String(), finding.Actual
	found.Actual, found.Log, found.Fixes = r.name()+" failed on it", logLines(messages), advise(why)
	if len(skipped) > 0 {
		found.Summary += fmt.Sprintf(" That kept back %s.", plain.Count(len(skipped), "other resource"))
		found.Evidence = append(found.Evidence, "Skipped for it: "+plain.List(skipped, maxNamed)+".")
	}
	if o.Within {
		found.Evidence = append(found.Evidence, "It failed on "+o.Name+".")
	}
	if o.Unguarded {
		found.Evidence = append(found.Evidence, "It has no guard, so every run tries it again.")
	}
	if o.Kind == declared.FileKind {
		if why == reason.NoFolder && r.exists[folderOf(o.Name)] {
			mended(&found, "the folder is there now")
		}
	}
	return found
}

// mended makes a note of a failure whose cause is seen to be gone.
func mended(found *finding.Finding, now string) {
	found.Severity, found.Wrong = finding.Note, ""
	found.Summary += " But " + now + "."
	found.Fixes = []finding.Fix{finding.Advice("Have the manager run again", "That applies what was skipped, and clears this note.")}
}
