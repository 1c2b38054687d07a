package run

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
)

// judgeFiles finds the changes to files that every run has to make again. One resource, or
// one pair, gives one finding, however many files of a folder it is about.
func (r lastRun) judgeFiles(result *finding.Result) {
	byPath := map[string][]touch{}
	for _, t := range r.touches {
		byPath[t.path] = append(byPath[t.path], t)
	}
	commands := r.commandsByPath()

	var lost []touch
	fought := map[string]bool{}
	for _, t := range r.touches {
		if t.rival = cmp.Or(r.rivalResource(t, byPath[t.path]), r.rivalCommand(t, commands)); t.rival != nil {
			lost, fought[t.path] = append(lost, t), true
		}
	}
	lost = append(lost, lists.Where(r.touches, func(t touch) bool { return !fought[t.path] && r.rewritten(t) })...)
	pair := func(t touch) [2]string {
		rival := cmp.Or(t.rival, new(declared.Resource)).Ref()
		return [2]string{min(t.Ref(), rival), max(t.Ref(), rival)}
	}
	for _, group := range lists.GroupBy(lost, pair) {
		if c := lists.Where(group, func(t touch) bool { return t.Ref() == group[0].Ref() }); c[0].rival != nil {
			result.Found(r.fight(c))
		} else {
			result.Found(r.rewrite(c))
		}
	}
}

// judgeStamps finds the files whose declared content holds the time, and so is new in every run.
func (r lastRun) judgeStamps(result *finding.Result) {
	stamped := lists.Where(r.touches, func(t touch) bool { return t.stampLine > 0 && !t.Within })
	if stamped == nil {
		return
	}
	unbroken := map[string]bool{}
	for _, streak := range r.Streaks() {
		unbroken[streak.Ref()] = streak.Runs > min(len(r.Earlier), 1) // with the time in it, twice is enough
	}
	for _, t := range lists.Where(stamped, func(t touch) bool { return unbroken[t.Ref()] }) {
		root, chains := t.Clause()+" puts the time in its file", r.chains().From(t.Ref())
		found := lists.Add(&result.Findings, repeating(contentStamped, t.path, root, t.Resource, chains))
		found.Severity, found.File, found.Line = r.severity(found.Severity), t.path, t.stampLine
		found.Seen = "not as declared when the last run began"
		found.Actual = "line " + strconv.Itoa(t.stampLine) + " gives the time at which the last run wrote it"
		found.Fixes = []finding.Fix{finding.Advice("Take the time out of its template",
			"A header such as \"generated at\" is the usual cause. If you wrote that time yourself just now, the "+
				"next run clears this.")}
	}
}

// recurs reports whether earlier runs show that t is not made for the first time.
func (r lastRun) recurs(t touch) bool { return t.Corrective || r.sameChanges(t.Ref()) > 0 }

// seenBefore reports whether the run's change has been undone before: earlier runs show it, or the file is as the run found it.
func (r lastRun) seenBefore(t touch) bool { return r.recurs(t) || t.isAsFound() }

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
	if t.vague() || other.vague() {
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

// isAsFound reports whether the file is again just as the run found it. That proves nothing
// of one that the run made, which a first run's installer may have cleared away.
func (t touch) isAsFound() bool {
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
	// A package or a guarded command may act just this once.
	busy := cmp.Or(t.busy, &declared.Outcome{})
	byScript := busy.Kind == declared.PackageKind || busy.Kind == declared.CommandKind && !t.reruns(busy)
	byRestart := t.duringRun && !byScript && len(r.chains().From(t.Ref())) > 0
	return r.seenBefore(t) || byDaemon || byRestart
}
