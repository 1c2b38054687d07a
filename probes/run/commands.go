package run

import (
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
)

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
			found := r.letThrough(o, "ran without making "+o.Command().Creates+", which its guard waits for")
			found.Fixes = []finding.Fix{finding.Advice("Point its guard at a file that the command leaves behind",
				"Something else may also be removing it."), onRefresh(o.Resource)}
			result.Found(found)
		case o.Kind == declared.CommandKind && runs > 0:
			found := r.letThrough(o, fmt.Sprintf("ran in each of the last %d runs", runs))
			found.Severity, found.Evidence = r.severity(found.Severity), append(found.Evidence, r.Doubts()...)
			found.Fixes = []finding.Fix{finding.Advice("Give it a guard that its command satisfies",
				"Run the command and then the guard by hand, as its user and with its PATH."), onRefresh(o.Resource)}
			if o.Details == nil { // it may well have no guard
				slices.Reverse(found.Fixes)
				found.Seen = "not done yet: nothing holds it back"
			}
			result.Found(found)
		}
	}
}

func (r lastRun) letThrough(o declared.Outcome, how string) finding.Finding {
	found := repeating(execUnguarded, o.Ref(), o.Clause()+" "+how, o.Resource, r.chains().From(o.Ref()))
	found.Seen, found.Actual = "not done yet: its guard lets it run", "it has been run before"
	return found
}

// unguarded gives the finding for a resource that acts in every run. A mere message is none unless it sets something off.
func unguarded(r declared.Resource, chains []declared.Chain) []finding.Finding {
	found := repeating(execUnguarded, r.Ref(), r.Clause()+" has no guard", r, chains)
	found.Seen, found.Actual = "not done yet: nothing says when it is", "it counts as a change in every run"
	switch {
	case r.Kind == declared.CommandKind:
		found.Fixes = []finding.Fix{onRefresh(r)}
	case len(chains) == 0:
		return nil
	default:
		found.Fixes = []finding.Fix{finding.Advice("Take it out, or have it refresh nothing", "A resource of this type can have no guard.")}
	}
	return []finding.Finding{found}
}

func onRefresh(r declared.Resource) finding.Fix {
	link := map[declared.Manager]string{
		declared.Puppet:  "Have it subscribe to what it reads.",
		declared.Chef:    "Have it subscribe to what it reads.",
		declared.Salt:    "Have it watch what it reads.",
		declared.Ansible: "Make it a handler, and notify it from the tasks that write what it reads.",
	}[r.Manager]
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
