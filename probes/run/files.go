package run

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
)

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
		if !fought[t.path] && r.rewritten(t) {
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
func (r lastRun) recurs(t touch) bool { return t.Corrective || r.sameChanges(t.Ref()) > 0 }

// seenBefore reports whether the run's change has been undone before: earlier runs show it, or the file is as the run found it.
func (r lastRun) seenBefore(t touch) bool { return r.recurs(t) || t.putBack() }

// rivalResource returns another resource that set the same thing differently in the same run.
// A first run may well make a file and then edit it, so one of the two must be seen not to last.
func (r lastRun) rivalResource(t touch, sameFile []touch) *declared.Resource {
	for _, other := range sameFile {
		if other.Ref() == t.Ref() || !t.clashes(other) {
			continue
		}
		opposites := t.Text != "" && t.Text == other.Text && t.Removes != other.Removes
		bothRecur := r.sameChanges(t.Ref()) > 0 && r.sameChanges(other.Ref()) > 0
		// Of a vague change nothing more can be seen. Two edits of one file are usual in a first run.
		unprovable := t.vague() && t.Kind == declared.FileKind && t.now == ""
		if t.undoneBy(other) || other.undoneBy(t) || opposites || bothRecur || unprovable {
			return &other.Resource
		}
	}
	return nil
}

// clashes reports whether two changes to one file may be at odds. Of a file and an edit, the file is asked.
func (t touch) clashes(other touch) bool {
	if t.Property == declared.AnyProperty || other.Property == declared.AnyProperty {
		return t.Kind == declared.FileKind || other.Kind == declared.EditKind
	}
	if other.Kind == declared.EditKind {
		return t.Property == "content" || t.To == "absent"
	}
	return t.Kind == declared.FileKind && t.Property == other.Property && t.To != other.To
}

// vague reports whether the run does not say what it made of the file.
func (t touch) vague() bool { return t.Property == declared.AnyProperty }

// undoneBy reports whether a later change has taken t's place. Two edits that are both gone were undone by a third party.
func (t touch) undoneBy(later touch) bool {
	thirdParty := t.Kind != declared.FileKind && later.undone
	return t.undone && later.order > t.order && !thirdParty
}

// A command is one that the run ran, and its place in the run.
type command struct {
	*declared.Outcome
	order int
}

func (r lastRun) commandsByPath() map[string][]command {
	commands := map[string][]command{}
	for i, o := range r.Outcomes {
		for _, name := range o.Command().Paths {
			if len(o.Changes()) > 0 || o.Refreshed {
				commands[name] = append(commands[name], command{&r.Outcomes[i], i})
			}
		}
	}
	return commands
}

// rivalCommand returns a command of the same run that undoes t. It names the file or a
// folder above it, or else it was running as the file changed.
func (r lastRun) rivalCommand(t touch, commands map[string][]command) *declared.Resource {
	for _, file := range []string{t.Name, t.path} {
		for name := file; name != path.Dir(name); name = path.Dir(name) {
			for _, c := range commands[name] {
				if r.undoes(c, t, name == file) {
					return &c.Resource
				}
			}
		}
	}
	c := t.busy
	if c == nil || c.Kind != declared.CommandKind || t.now == "absent" { // a folder's time may be of any of its files
		return nil
	}
	if again := t.reruns(c) || r.seenBefore(t); again && !r.restartedBefore(t, c.Began) {
		return &c.Resource
	}
	return nil
}

// reruns reports whether a run that makes t's change again will run a command again.
func (t touch) reruns(c *declared.Outcome) bool {
	return c.Unguarded || c.Refreshed || slices.Contains(c.Command().Tests, t.Name)
}

// restartedBefore reports whether t had restarted a service by then. Its daemon may have written in the background.
func (r lastRun) restartedBefore(t touch, at time.Time) bool {
	return slices.ContainsFunc(r.chains().From(t.Ref()), func(chain declared.Chain) bool {
		began, ok := r.refreshed[chain.End]
		return ok && began.Before(at)
	})
}

// undoes reports whether a command takes t back in every run. Named says that it names the very file.
func (r lastRun) undoes(c command, t touch, named bool) bool {
	sets := slices.Contains(c.Command().Sets, t.Property)
	if c.order < t.order { // the file's resource came last, so the file is in order now
		blamed := sets || named && c.Unguarded
		certain := sets && named && c.Unguarded
		return certain || blamed && r.recurs(t)
	}
	seenBefore := r.seenBefore(t)
	suspect := named && (seenBefore || t.duringRun)
	blamed := sets || suspect
	recurs := t.reruns(c.Outcome) || seenBefore
	return t.undone && blamed && recurs
}

// putBack reports whether the file is again just as the run found it. That proves nothing
// of one that the run made, which a first run's installer may have cleared away.
func (t touch) putBack() bool {
	same := t.now == t.From || t.Property == "mode" && t.now == fourDigits(t.From)
	return t.undone && same && t.now != "" && t.now != "absent"
}

// rewritten reports whether something is proven to undo t again and again. One edit by hand is no proof.
func (r lastRun) rewritten(t touch) bool {
	if r.sameChanges(t.Ref()) > 0 && t.Kind == declared.FileKind && !t.Within && !t.vague() {
		return true
	}
	if !t.undone {
		return false
	}
	byDaemon := t.writer != "" && t.Property == "content"
	byRestart := t.duringRun && !t.byScript() && len(r.chains().From(t.Ref())) > 0
	return r.seenBefore(t) || byDaemon || byRestart
}

// byScript reports whether t was undone by a package or a guarded command, which may act just this once.
func (t touch) byScript() bool {
	if t.busy == nil {
		return false
	}
	guarded := t.busy.Kind == declared.CommandKind && !t.reruns(t.busy)
	return guarded || t.busy.Kind == declared.PackageKind
}
