package run

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// A conflict is one resource's changes to files that do not last, and that have the same rival or none.
type conflict []touch

// subject is the file, or for the files of a folder the deepest folder that holds them all.
func (c conflict) subject() string {
	common := c[0].path
	for _, t := range c {
		for !host.Within(t.path, common) && common != path.Dir(common) {
			common = path.Dir(common)
		}
	}
	return common
}

func (c conflict) properties() (names []string) {
	for _, t := range c {
		if t.vague() {
			t.Property = "content"
		}
		if !slices.Contains(names, t.Property) {
			names = append(names, t.Property)
		}
	}
	return names
}

// what words the properties: "the mode and owner of".
func (c conflict) what() string {
	return "the " + strings.ReplaceAll(plain.List(c.properties(), maxNamed), "ensure", "presence") + " of " + c.subject()
}

// describe fills in what the run saw and what is true. A checksum would help to guess a secret, and is left out.
func (c conflict) describe(found *finding.Finding) {
	t := c[0]
	found.Seen, found.Actual = "not as declared when the last run began", "its content has been changed again"
	if t.Property != "content" && !t.vague() {
		found.Seen = fmt.Sprintf("%s was %s, and the last run made it %s", t.Property, t.From, t.To)
		found.Actual = fmt.Sprintf("%s is %s now", t.Property, t.now)
	}
	if !t.undone {
		found.Actual = "as declared, for now"
	}
}

// letGo is the advice that the first resource stop managing what is fought over.
func (c conflict) letGo(detail string) finding.Fix {
	t := c[0]
	if t.Kind == declared.EditKind {
		return finding.Advice("Take "+t.Ref()+" out", detail)
	}
	if t.Within && slices.Contains(c.properties(), "ensure") {
		return amend(t.Resource, declared.Amendment{Ignore: path.Base(t.Name)},
			"Have "+t.Ref()+" ignore "+path.Base(t.Name), detail)
	}
	return amend(t.Resource, declared.Amendment{Unmanage: c.properties()}, "Stop "+t.Ref()+" from managing "+c.what(),
		detail)
}

func (r lastRun) fight(c conflict) finding.Finding {
	t := c[0]
	chains := r.chainsFrom(t.Ref(), t.rival.Ref())
	root := fmt.Sprintf("%s and %s set %s differently", t.Clause(), t.rival.Clause(), c.what())
	found := repeating(resourcesFight, c.subject(), root, t.Resource, chains)
	found.Declared, found.Covers = found.Declared+", and "+t.rival.String(), []string{t.rival.Ref()}
	found.Chain = append(found.Chain, t.rival.Ref())
	c.describe(&found)
	for _, name := range slices.Compact([]string{t.Name, t.rival.Name}) {
		if name != "" && !host.Within(name, t.path) && !host.Within(t.path, name) {
			found.Evidence = append(found.Evidence, name+" leads to "+t.path+" through a link.")
		}
	}
	if t.vague() && !t.undone {
		r.allowForFirstRun(&found, t.Ref(), t.rival.Ref())
	}
	switch {
	case t.Kind == declared.EditKind && t.rival.Kind == declared.EditKind:
		found.Fixes = []finding.Fix{finding.Advice("Keep one of the two edits", "Each replaces what the other wrote.")}
	case t.rival.Kind == declared.EditKind:
		found.Fixes = []finding.Fix{c.letGo("It then only provides the file's first content. " +
			"Better still, put the edit in that content, and take " + t.rival.Ref() + " out.")}
	default:
		found.Fixes = []finding.Fix{c.letGo("Or, if that is the one that is right, take " + t.rival.Ref() + " out.")}
	}
	return found
}

func (r lastRun) rewrite(c conflict) finding.Finding {
	t := c[0]
	chains := r.chains().From(t.Ref())
	starting := ""
	if t.busy != nil && t.busy.Kind == declared.ServiceKind {
		starting = t.busy.Ref()
	}
	root := fmt.Sprintf("%s undoes %s after %s has set it", cmp.Or(t.writer, starting, "Something"), c.what(), t.Clause())
	found := repeating(fileRewritten, c.subject(), root, t.Resource, chains)
	found.Wrong = finding.Actual
	c.describe(&found)
	if !t.undone {
		found.Severity = r.severity(found.Severity)
	}
	if runs := r.sameChanges(t.Ref()); runs > 0 {
		found.Evidence = append(found.Evidence, fmt.Sprintf("Each of the last %d runs had to change it.", runs))
		found.Evidence = append(found.Evidence, r.Doubts()...)
	}
	switch {
	case t.writer != "":
		found.Evidence = append(found.Evidence, t.writer+" has it open for writing.")
	case starting != "":
		found.Evidence = append(found.Evidence, "It was changed again while the run was starting "+starting+".")
	case len(chains) > 0 && t.duringRun:
		found.Evidence = append(found.Evidence, "It was written again before the run had ended, so most likely by "+chains[0].End+" as it started.")
	case len(chains) > 0:
		found.Evidence = append(found.Evidence, "Suspect "+chains[0].End+" first, as the run restarts it; then a cron job or a package's script.")
	}
	found.Fixes = []finding.Fix{c.letGo("Or declare it just as the other program leaves it, or tell that program to leave it alone.")}
	return found
}

// judgeTargets finds what one run changed twice over, other than files: one package, say, or one user.
func (r lastRun) judgeTargets(result *finding.Result) {
	type target struct {
		kind         declared.Kind
		family, name string
	}
	first := map[target]declared.Outcome{}
	for _, o := range r.Outcomes {
		if o.Name == "" || len(o.Changes()) == 0 || o.Kind != declared.PackageKind && o.Kind != declared.OtherKind {
			continue
		}
		key := target{kind: o.Kind, name: o.Name}
		if o.Kind == declared.OtherKind {
			key.family = o.Family()
		}
		removals := lists.Count(o.Changes(), func(e declared.Event) bool { return e.To == "absent" })
		if earlier, known := first[key]; known {
			result.Found(r.targetFight(earlier, o))
		} else if first[key] = o; removals > 0 && removals < len(o.Changes()) {
			result.Found(r.targetFight(o, o)) // Ansible's tasks on one package share a reference
		}
	}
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
