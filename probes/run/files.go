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

// judgeFiles finds the changes to files that every run has to make again. One resource, or
// one pair, gives one finding, however many files of a folder it is about.
func (r lastRun) judgeFiles(result *finding.Result) {
	byPath := map[string][]touch{}
	for _, t := range r.touches {
		byPath[t.path] = append(byPath[t.path], t)
	}
	commands := r.commandsByPath()

	var conflicts []*conflict
	byPair := map[[2]string]*conflict{}
	fought := map[string]bool{}
	add := func(t touch, rival *declared.Resource) {
		pair := [2]string{t.Ref()}
		if rival != nil {
			pair, fought[t.path] = [2]string{min(t.Ref(), rival.Ref()), max(t.Ref(), rival.Ref())}, true
		}
		if byPair[pair] == nil {
			byPair[pair] = &conflict{rival: rival}
			conflicts = append(conflicts, byPair[pair])
		}
		if c := byPair[pair]; len(c.touches) == 0 || c.touches[0].Ref() == t.Ref() {
			c.touches = append(c.touches, t)
		}
	}
	for _, t := range r.touches {
		if rival := cmp.Or(r.rivalResource(t, byPath[t.path]), r.rivalCommand(t, commands)); rival != nil {
			add(t, rival)
		}
	}
	for _, t := range r.touches {
		if !fought[t.path] && t.Kind == declared.FileKind && r.rewritten(t) {
			add(t, nil)
		}
	}
	for _, c := range conflicts {
		if c.rival != nil {
			result.Found(r.fight(c))
		} else {
			result.Found(r.rewrite(c))
		}
	}
}

// recurs reports whether earlier runs show that t is not made for the first time.
func (r lastRun) recurs(t touch) bool { return t.Corrective || r.streaks[t.Ref()] > 0 }

// rivalResource returns another resource that set the same thing differently in the same run.
// A first run may well make a file and then edit it, so one of the two must be seen not to last.
func (r lastRun) rivalResource(t touch, sameFile []touch) *declared.Resource {
	for _, other := range sameFile {
		edits := other.Kind == declared.EditKind
		clash := other.Property == t.Property && (edits || other.To != t.To) || edits && t.To == "absent"
		if other.Ref() == t.Ref() || !clash || t.Kind == declared.EditKind && !edits {
			continue // of a file and an edit, the file is asked
		}
		undoneByOther := t.undone && other.order > t.order
		undoesOther := other.undone && t.order > other.order
		bothRecur := r.streaks[t.Ref()] > 0 && r.streaks[other.Ref()] > 0
		if undoneByOther || undoesOther || bothRecur {
			return &other.Resource
		}
	}
	return nil
}

// A command is one that the run ran, and its place in the run.
type command struct {
	*declared.Resource
	order int
	// again says that the next run will run it too, if it changes what this one did.
	again bool
}

func (r lastRun) commandsByPath() map[string][]command {
	commands := map[string][]command{}
	for i, o := range r.Outcomes {
		for _, name := range o.Paths {
			if len(o.Changes()) > 0 || o.Refreshed {
				commands[name] = append(commands[name], command{&r.Outcomes[i].Resource, i, o.Unguarded || o.Refreshed})
			}
		}
	}
	return commands
}

// rivalCommand returns a command of the same run that names the file, or a folder above it, and undoes t.
func (r lastRun) rivalCommand(t touch, commands map[string][]command) *declared.Resource {
	if t.Kind != declared.FileKind {
		return nil
	}
	for _, file := range []string{t.Name, t.path} {
		for name := file; name != path.Dir(name); name = path.Dir(name) {
			for _, c := range commands[name] {
				if r.undoes(c, t, name == file) {
					return c.Resource
				}
			}
		}
	}
	return nil
}

// undoes reports whether a command takes t back in every run. Named says that it names the very file.
func (r lastRun) undoes(c command, t touch, named bool) bool {
	sets := slices.Contains(c.Sets, t.Property)
	if c.order < t.order { // the file's resource came last, so the file is in order now
		blamed := sets || named && c.Unguarded
		certain := sets && named && c.Unguarded
		return certain || blamed && r.recurs(t)
	}
	seenBefore := t.putBack() || r.recurs(t)
	blamed := sets || named && (seenBefore || t.duringRun)
	return t.undone && blamed && (c.again || seenBefore)
}

// putBack reports whether the file is again just as the run found it.
func (t touch) putBack() bool {
	return t.undone && (t.now == t.From || t.Property == "mode" && t.now == fourDigits(t.From))
}

// rewritten reports whether something is proven to undo t again and again. One edit by hand is no proof.
func (r lastRun) rewritten(t touch) bool {
	if r.streaks[t.Ref()] > 0 && !t.Within {
		return true
	}
	if !t.undone {
		return false
	}
	// A file that a first run made, and somebody has removed, is also as the run found it.
	secondTime := r.recurs(t) || t.putBack() && t.From != "absent"
	byDaemon := t.writer != "" && t.Property == "content"
	byRestart := t.duringRun && t.order > r.lastScript && len(r.chains().From(t.Ref())) > 0
	return secondTime || byDaemon || byRestart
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
	t := c.touches[0]
	found.Seen, found.Actual = "other content, at the start of the last run", "as declared, for now"
	if t.undone {
		found.Actual = "its content has been changed again"
	}
	if t.Property != "content" {
		found.Seen = fmt.Sprintf("%s was %s, and the last run made it %s", t.Property, t.From, t.To)
		if t.undone {
			found.Actual = fmt.Sprintf("%s is %s now", t.Property, t.now)
		}
	}
}

// letGo is the advice that the first resource stop managing what is fought over.
func (c conflict) letGo(detail string) finding.Fix {
	t := c.touches[0]
	if t.Within && slices.Contains(c.properties(), "ensure") {
		return amend(t.Origin, declared.Amendment{Ignore: path.Base(t.Name)}, "Have "+t.Ref()+" ignore "+path.Base(t.Name), detail)
	}
	return amend(t.Origin, declared.Amendment{Unmanage: c.properties()}, "Stop "+t.Ref()+" from managing "+c.what(), detail)
}

func (r lastRun) fight(c *conflict) finding.Finding {
	t := c.touches[0]
	chains := r.chains().From(t.Ref())
	for _, chain := range r.chains().From(c.rival.Ref()) {
		if !slices.ContainsFunc(chains, func(known declared.Chain) bool { return known.End == chain.End }) {
			chains = append(chains, chain)
		}
	}
	root := fmt.Sprintf("%s and %s set %s differently", t.Clause(), c.rival.Clause(), c.what())
	found := repeating(resourcesFight, c.subject(), root, t.Resource, chains)
	found.Declared, found.Explains = found.Declared+", and "+c.rival.String(), []string{c.rival.Ref()}
	c.describe(&found)
	for _, name := range slices.Compact([]string{t.Name, c.rival.Name}) {
		if name != "" && !host.Within(name, t.path) && !host.Within(t.path, name) {
			found.Evidence = append(found.Evidence, name+" leads to "+t.path+" through a link.")
		}
	}
	switch {
	case t.Kind == declared.EditKind:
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
	root := fmt.Sprintf("%s undoes %s after %s has set it", cmp.Or(t.writer, "Something"), c.what(), t.Clause())
	found := repeating(fileRewritten, c.subject(), root, t.Resource, chains)
	found.Wrong = finding.Actual
	c.describe(&found)
	if !t.undone {
		found.Severity = r.severity(found.Severity)
	}
	if runs := r.streaks[t.Ref()]; runs > 0 {
		found.Evidence = append(found.Evidence, fmt.Sprintf("Each of the last %d runs had to change it.", runs))
	}
	switch {
	case t.writer != "":
		found.Evidence = append(found.Evidence, t.writer+" has it open for writing.")
	case len(chains) > 0 && t.duringRun:
		found.Evidence = append(found.Evidence, "It was written again before the run had ended, so most likely by "+chains[0].End+" as it started.")
	case len(chains) > 0:
		found.Evidence = append(found.Evidence, "Suspect "+chains[0].End+" first, as the run restarts it; then a cron job or a package's script.")
	}
	found.Fixes = []finding.Fix{c.letGo("Or declare it just as the other program leaves it, or tell that program to leave it alone.")}
	return found
}
