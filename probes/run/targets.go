package run

import (
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
)

// A target is something other than a file that resources manage, such as one package or one user.
type target struct {
	kind         declared.Kind
	family, name string
}

// judgeTargets finds those that one run changed twice over.
func (r lastRun) judgeTargets(result *finding.Result) {
	first := map[target]declared.Outcome{}
	for _, o := range r.Outcomes {
		if o.Name == "" || len(o.Changes()) == 0 || o.Kind != declared.PackageKind && o.Kind != declared.OtherKind {
			continue
		}
		key := target{kind: o.Kind, name: o.Name}
		if o.Kind == declared.OtherKind {
			key.family = o.Family()
		}
		if earlier, known := first[key]; known {
			result.Found(r.targetFight(earlier, o))
		} else if first[key] = o; removesAndInstalls(o) {
			result.Found(r.targetFight(o, o)) // Ansible's tasks on one package share a reference
		}
	}
}

func removesAndInstalls(o declared.Outcome) bool {
	removes := func(e declared.Event) bool { return e.To == "absent" }
	return slices.ContainsFunc(o.Changes(), removes) && len(slices.DeleteFunc(o.Changes(), removes)) > 0
}

func (r lastRun) targetFight(a, b declared.Outcome) finding.Finding {
	both := a.Clause() + " and " + b.Clause()
	if a.Ref() == b.Ref() {
		both = "Two tasks"
	}
	found := repeating(resourcesFight, a.Name, fmt.Sprintf("%s both change %s", both, a.Name), a.Resource,
		r.chainsFrom(a.Ref(), b.Ref()))
	found.Declared, found.Covers = a.String()+", and "+b.String(), []string{b.Ref()}
	found.Seen, found.Actual = "each finds it as the other left it", "as the later of the two left it"
	found.Fixes = []finding.Fix{finding.Advice("Declare "+a.Name+" in one place", "Keep the one that is right.")}
	r.allowForFirstRun(&found, a.Ref(), b.Ref())
	return found
}

// allowForFirstRun makes a note of a fight that only one run shows: a first run may well make something and then
// adjust it.
func (r lastRun) allowForFirstRun(found *finding.Finding, a, b string) {
	if r.repeats[a].Runs == 0 || r.repeats[b].Runs == 0 {
		found.Severity, found.Restarts, found.Evidence = finding.Note, nil, nil
		found.Summary = fmt.Sprintf("The last run changed %s twice, by %s and by %s. If the next does so too, they "+
			"undo each other.", found.Subject, a, b)
	}
}

// chainsFrom returns the chains of two resources, with one to each end.
func (r lastRun) chainsFrom(a, b string) []declared.Chain {
	chains := r.chains().From(a)
	for _, chain := range r.chains().From(b) {
		if !slices.ContainsFunc(chains, func(known declared.Chain) bool { return known.End == chain.End }) {
			chains = append(chains, chain)
		}
	}
	return chains
}
