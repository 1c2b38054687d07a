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
	"github.com/hostmend/hostmend/internal/text/plain"
)

// A conflict is a resource's changes to files that do not last, and who undoes them.
type conflict struct {
	touches []touch
	// rival is the resource that undoes them; nil if it is something outside the run.
	rival *declared.Resource
}

// subject is the file, or for the files of a folder the deepest folder that holds them all.
func (c conflict) subject() string {
	common := c.touches[0].path
	for _, t := range c.touches {
		for !host.Within(t.path, common) && common != path.Dir(common) {
			common = path.Dir(common)
		}
	}
	return common
}

func (c conflict) properties() (names []string) {
	for _, t := range c.touches {
		name := t.Property
		if name == declared.AnyProperty {
			name = "content"
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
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
	t := c.touches[0]
	found.Seen, found.Actual = "other content, at the start of the last run", "as declared, for now"
	if t.undone {
		found.Actual = "its content has been changed again"
	}
	if t.Property != "content" && t.Property != declared.AnyProperty {
		found.Seen = fmt.Sprintf("%s was %s, and the last run made it %s", t.Property, t.From, t.To)
		if t.undone {
			found.Actual = fmt.Sprintf("%s is %s now", t.Property, t.now)
		}
	}
}

// letGo is the advice that the first resource stop managing what is fought over.
func (c conflict) letGo(detail string) finding.Fix {
	t := c.touches[0]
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

func (r lastRun) fight(c *conflict) finding.Finding {
	t := c.touches[0]
	chains := r.chainsFrom(t.Ref(), c.rival.Ref())
	root := fmt.Sprintf("%s and %s set %s differently", t.Clause(), c.rival.Clause(), c.what())
	found := repeating(resourcesFight, c.subject(), root, t.Resource, chains)
	found.Declared, found.Covers = found.Declared+", and "+c.rival.String(), []string{c.rival.Ref()}
	found.Chain = append(found.Chain, c.rival.Ref())
	c.describe(&found)
	for _, name := range slices.Compact([]string{t.Name, c.rival.Name}) {
		if name != "" && !host.Within(name, t.path) && !host.Within(t.path, name) {
			found.Evidence = append(found.Evidence, name+" leads to "+t.path+" through a link.")
		}
	}
	if t.vague() && !t.undone {
		r.allowForFirstRun(&found, t.Ref(), c.rival.Ref())
	}
	switch {
	case t.Kind == declared.EditKind && c.rival.Kind == declared.EditKind:
		found.Fixes = []finding.Fix{finding.Advice("Keep one of the two edits", "Each replaces what the other wrote.")}
	case c.rival.Kind == declared.EditKind:
		found.Fixes = []finding.Fix{c.letGo("It then only provides the file's first content. Better still, put the edit in that content, and take " + c.rival.Ref() + " out.")}
	default:
		found.Fixes = []finding.Fix{c.letGo("Or, if that is the one that is right, take " + c.rival.Ref() + " out.")}
	}
	return found
}

func (r lastRun) rewrite(c *conflict) finding.Finding {
	t := c.touches[0]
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
