package launchd

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/nearest"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// judgeDeclaration finds a declaration that names no job, or looks for it in the wrong place.
func (s facts) judgeDeclaration(j *inventory.Job) (finding.Finding, bool) {
	d := j.Declared
	onMissingVolume := !s.Live && !s.HasApples && launchd.IsApples(j.Label)
	mayBeRegistered := !s.Live && j.Bundled != "" // an image does not show what its apps have registered
	switch {
	case !d.Wanted():
	case j.Misplaced:
		return inWrongDomain(j), true
	case j.File != nil || s.Incomplete || onMissingVolume:
	case j.Orphaned:
		return orphaned(j), true
	case !j.Loaded && !d.HasOwnCheck() && !mayBeRegistered:
		return s.missing(j), true
	case d.Enable == declared.Enabled && d.Traits().ListsLaunchd:
		return enabledOnEveryRun(j), true
	case d.Running() && j.State() == inventory.NotLoaded && j.OwnCheck.Says == declared.Stopped:
		return stoppedByOwnCheck(j), true
	}
	return finding.Finding{}, false
}

var installIt = finding.Advice("Install the job, or correct its name",
	"A service's name must be the Label in its job file.")

// changed is advice to edit a declaration, with the text to paste if its manager has a language.
func changed(j *inventory.Job, change declared.Change, title, detail string) finding.Fix {
	snippet := j.Declared.Snippet(change)
	return finding.Advice(title, detail).WithSnippet(snippet.Language, snippet.Text)
}

func (s facts) missing(j *inventory.Job) finding.Finding {
	f := about(j, jobMissing, finding.Error, "No job file has the label %s.", j.Label)
	f.Actual, f.Wrong = "not installed", finding.Declared
	fix := installIt
	if j.Bundled != "" {
		f.Evidence, fix = append(f.Evidence, j.Bundled+" has it, but its app has not registered it."), registerAgain(j)
	} else if like := s.nearestFile(j.Label); like != nil {
		f.Summary += fmt.Sprintf(" Did you mean %s?", like.Label)
		f.Evidence = append(f.Evidence,
			fmt.Sprintf("%s has a similar name, but its Label is %s.", like.Path, like.Label))
		detail := "Leave the Label as it is: other software knows the job by it."
		if j.Declared.Traits().FindsJobByFile && like.Stem() != like.Label {
			detail += " " + nameTheFile(like)
		}
		fix = changed(j, declared.Change{Name: like.Label}, "Declare it as "+like.Label, detail)
	}
	for _, stray := range s.Strays {
		if stray.Label == j.Label {
			f.Evidence = append(f.Evidence, stray.Path+" has it, but launchd loads only files that end in .plist.")
			f.Summary, f.Seen = fmt.Sprintf("No job file that launchd loads has the label %s.", j.Label), ""
		}
	}
	f.Fixes = append(f.Fixes, fix)
	return f
}

// nearestFile returns the job that a name was probably meant for: by its file's name, by a
// slip, by the short name that it has on other systems, as "redis" for homebrew.mxcl.redis, or by
// its words, as "app-agent" for com.vendor.app.agent.
func (s facts) nearestFile(name string) *inventory.File {
	name = strings.ToLower(strings.TrimSuffix(name, ".plist"))
	byName := map[string]*inventory.File{}
	var names []string
	for _, nameOf := range []func(*inventory.File) string{
		func(f *inventory.File) string { return f.Label },
		(*inventory.File).Stem,
		func(f *inventory.File) string { return lastPart(f.Label) },
		func(f *inventory.File) string { short, _, _ := strings.Cut(lastPart(f.Label), "@"); return short },
	} {
		for _, f := range s.Files {
			if key := strings.ToLower(nameOf(f)); key != "" && byName[key] == nil {
				byName[key], names = f, append(names, key)
			}
		}
	}
	if f := byName[nearest.Likely(name, names)]; f != nil {
		return f
	}
	var best *inventory.File
	for _, f := range s.Files {
		if holdsWords(f.Label, name) && (best == nil || len(f.Label) < len(best.Label)) {
			best = f
		}
	}
	return best
}

var word = lazy.Regexp(`[\pL\pN]+`)

// holdsWords reports whether a label has every word of a name, in any order.
func holdsWords(label, name string) bool {
	has, wanted := word().FindAllString(strings.ToLower(label), -1), word().FindAllString(name, -1)
	return len(wanted) > 0 && !slices.ContainsFunc(wanted, func(w string) bool { return !slices.Contains(has, w) })
}

// lastPart leaves out a label's reversed domain, but keeps a version: "php@8.3".
func lastPart(label string) string {
	name, _, _ := strings.Cut(label, "@")
	return label[strings.LastIndex(name, ".")+1:]
}

func orphaned(j *inventory.Job) finding.Finding {
	f := about(j, jobMissing, finding.Warning,
		"%s was loaded from %s, which is gone, so it will not come back at the next boot.", j.Label, j.Service.Path)
	f.Wrong, f.Fixes = finding.Declared, append(f.Fixes, installIt)
	return f
}

func enabledOnEveryRun(j *inventory.Job) finding.Finding {
	f := about(j, jobMissing, finding.Warning, "%s is declared enabled and has no job file in launchd's folders, "+
		"so %s reads it as disabled and changes it on every run.", j.Label, j.Declared.Manager)
	f.Wrong, f.Explains = finding.Seen, finding.BootState
	f.Fixes = append(f.Fixes, finding.Advice("Take "+j.Declared.Word("enable")+" out of its declaration",
		"Whatever registered or started it decides whether it starts at boot."))
	return j.Declared.UnlessQuiet(f)
}

func stoppedByOwnCheck(j *inventory.Job) finding.Finding {
	f := about(j, notRunning, finding.Error,
		"%s is declared running, and its own check says that it is not: %s.", j.Label, j.OwnCheck.How)
	f.Fixes = append(f.Fixes, finding.Advice("Run the manager, or correct the check",
		"It has no job file, so only its declaration knows how to start it."))
	return f
}

func inWrongDomain(j *inventory.Job) finding.Finding {
	f := about(j, wrongDomain, finding.Warning,
		"%s is a launch agent for users' sessions, but is managed in the system domain.", j.Label)
	f.Wrong, f.Actual = finding.Declared, "an agent, which launchd loads for a user at login"
	commands := launchd.Program + ` bootstrap "gui/$(stat -f %u /dev/console)" ` + quote.Shell(j.File.Path)
	if j.Loaded {
		f.Actual = "an agent that is loaded in the system domain, with root's rights"
		commands += " &&\n  " + quote.Shell(launchd.Program, "bootout", j.String()) // once the other copy is loaded
	}
	f.Fixes = append(f.Fixes, finding.Advice("Manage its file, and drop the service",
		"launchd loads it at each login. To start it sooner, bootstrap it in the session of whoever is at the desktop. "+
			"Moving it to LaunchDaemons would run it as root.").WithSnippet("sh", commands))
	return f
}

// judgeCheck finds a manager whose check does not see the job as launchd does.
func judgeCheck(j *inventory.Job) (finding.Finding, bool) {
	d := j.Declared
	misled := func(rule finding.Rule, summary string, fix finding.Fix) (finding.Finding, bool) {
		f := about(j, rule, finding.Warning, "%s", summary)
		f.Wrong, f.Fixes = finding.Seen, []finding.Fix{fix}
		if d.Running() {
			f.Explains = 0 // a job that is down stays so once the check is mended
		}
		return f, true
	}
	askLaunchd := finding.Advice("Let the manager ask launchd",
		"Take `hasstatus`, `pattern` and `status` out of its declaration.")
	state := j.State()
	up := state == inventory.Running || state == inventory.Idle && d.Running()
	switch {
	case j.FileMisnamed():
		return misled(labelMisread, fmt.Sprintf("%s finds a job by its file's name, and there is no %s.plist, so it fails on this one.", d.Manager, j.Label),
			finding.Advice("Name the job's file in its declaration", nameTheFile(j.File)))
	case d.Ensure != "" && d.Traits().ListsLaunchd && j.LabelHasSpace():
		return misled(labelMisread,
			fmt.Sprintf("%s is loaded, but its label has a space, so %s always takes it for stopped.",
				j.Label, d.Manager),
			changed(j, declared.Change{Status: inventory.ListCommand(j.Label)}, "Give the service a status command", "It asks launchd for the whole label."))
	case j.OwnCheck == nil, j.OwnCheck.Err != nil:
	case j.OwnCheck.Says == declared.Stopped && up:
		effect := "it is never stopped"
		if d.Running() {
			effect = "every run starts it again"
		}
		return misled(checkMisleads, fmt.Sprintf("%s is loaded and healthy, but %s, so %s.",
			j.Label, j.OwnCheck.How, effect), askLaunchd)
	case j.OwnCheck.Says == declared.Running && state == inventory.NotLoaded:
		effect := "every run stops it again"
		if d.Running() {
			effect = "it is never started"
		}
		return misled(checkMisleads, fmt.Sprintf("%s is not loaded, but %s, so %s.",
			j.Label, j.OwnCheck.How, effect), askLaunchd)
	}
	return finding.Finding{}, false
}

func nameTheFile(f *inventory.File) string {
	return fmt.Sprintf("Give the task `plist: %s`, or rename that file to %s.plist.", path.Base(f.Path), f.Label)
}
