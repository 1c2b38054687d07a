package launchd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// loopRuns is how many starts tell a loop from a mishap.
const loopRuns = 3

// judgeJob gives at most one finding on the override, one on the label, and one on the rest.
func (s *survey) judgeJob(j *job) (found []finding.Finding) {
	switch {
	case j.setting() == disabled && j.wish.enabled():
		found = append(found, s.leftDisabled(j))
	case j.drifted():
		found = append(found, s.drift(j))
	case j.setting() == disabled && j.hasRow() && !j.wish.disabled() && j.file != nil && !j.file.apples:
		found = append(found, s.leftDisabled(j))
	}
	if j.wish.listed() && j.wish.Ensure != "" && j.misread() {
		found = append(found, s.misreadLabel(j))
	}

	switch {
	case j.misplaced:
		if j.wish.wanted() {
			found = append(found, s.wrongDomain(j))
		}
	case j.file == nil:
		if j.wish.wanted() && (!j.isLoaded || j.orphaned) && !s.unread && (s.live || s.hasApples || !launchd.IsApples(j.Label)) {
			found = append(found, s.missing(j))
		}
	case j.blocked:
		found = append(found, s.blocked(j))
	case j.listed.PID > 0:
		if j.outdatedBy != "" {
			found = append(found, s.outdated(j))
		}
	case s.stopper(j.file) != "": // the file's own finding is the cause
	case j.failedToSpawn() && !j.looping():
		found = append(found, s.failedSpawn(j))
	case j.looping():
		found = append(found, s.crashLoop(j))
	case j.endedForGood():
		found = append(found, s.ended(j))
	case j.shouldRun() && (j.setting() != disabled || j.wish.disabled()):
		found = append(found, s.notRunning(j))
	}
	return found
}

func (j *job) failedToSpawn() bool { return j.isLoaded && !j.provenToStart() }

func (j *job) looping() bool {
	if j.service == nil || !j.service.Waiting() || j.service.Runs < loopRuns || j.failedToSpawn() {
		return false
	}
	// Some jobs end well and let KeepAlive serve as their timer.
	return j.listed.Status != 0 || j.wish.running() && j.file.KeptAlive && !j.file.Throttled
}

// endedForGood reports whether a declared job has failed, with nothing to start it again.
func (j *job) endedForGood() bool {
	f := j.file
	return j.wish.running() && j.listed.Status != 0 && f.RunsAtLoad && !f.KeptAlive && !f.Triggered
}

// shouldRun reports whether a job with no process falls short of what is declared.
func (j *job) shouldRun() bool {
	f := j.file
	if !j.wish.running() || !j.reachable() {
		return false
	}
	if j.isLoaded {
		return f.KeptAlive && j.service != nil && !j.service.Waiting()
	}
	return !f.Selective && (!f.agents || !j.wish.ofSystem() && (f.loadsIn("Aqua") || f.loadsIn("Background")))
}

// misread reports whether Puppet would overlook a loaded job in `launchctl list`.
func (j *job) misread() bool {
	ownCheck := j.wish.NoStatus || j.wish.Status != "" || j.wish.Opaque || j.wish.TitleOnly
	return j.isLoaded && j.Domain == launchd.System && strings.Contains(j.Label, " ") && !ownCheck
}

// about starts a finding with a job's three accounts. It is an error for a job
// that the manager wants, and otherwise as given.
func (s *survey) about(j *job, rule finding.Rule, otherwise finding.Severity) finding.Finding {
	if j.wish.wanted() {
		otherwise = finding.Error
	}
	f := rule.On(j.String(), otherwise)
	f.Declared, f.Resource, f.Seen, f.Actual, f.Wrong = j.wish.String(), j.wish.Resource, s.seen(j), s.actual(j), finding.Actual
	if j.file != nil {
		f.Evidence = append(f.Evidence, "Its job file is "+j.file.path+".")
	}
	return f
}

// seen follows Puppet's launchd provider: "running" is a label in `launchctl
// list`, and "enabled" is read from the store on disk and then from the job file.
func (s *survey) seen(j *job) string {
	if j.Domain != launchd.System || j.wish.Manager != "" && !j.wish.listed() {
		return ""
	}
	if j.file == nil || j.file.puppets == nil {
		return "no such service: Puppet finds no job file with this label"
	}
	var words []string
	switch {
	case j.misread():
		words = append(words, "stopped: Puppet reads only the label's last word in `launchctl list`")
	case j.isLoaded:
		words = append(words, "running: it is in `launchctl list`")
	case j.reachable():
		words = append(words, "stopped: it is not in `launchctl list`")
	}
	if file := j.file.puppets; j.domain.disk != nil && j.domain.disk.Disables(j.Label, file.Disabled || file.Conditional) {
		words = append(words, "disabled, by the files on disk")
	} else if j.domain.disk != nil {
		words = append(words, "enabled, by the files on disk")
	}
	return strings.Join(words, "; ")
}

func (s *survey) actual(j *job) string {
	var state string
	switch {
	case j.file == nil && !j.isLoaded:
		state = "with no job file in sight"
	case !s.live:
		state = "on an image that is not running"
	case j.domain.silent[j.Domain] != nil:
		state = "launchd did not say whether it is loaded"
	case !j.reachable():
		state = "its user is not logged in"
	case !j.isLoaded:
		state = "not loaded"
	case j.listed.PID > 0:
		state = fmt.Sprintf("running as PID %d", j.listed.PID)
	case j.listed.Status != 0:
		state = fmt.Sprintf("loaded with no process, last status %d", j.listed.Status)
	default:
		state = "loaded and idle"
	}
	return cmp.Or(string(j.setting()), "override unknown") + ", " + state
}

func (s *survey) leftDisabled(j *job) finding.Finding {
	f := s.about(j, leftDisabled, finding.Note)
	switch {
	case !j.hasRow():
		f.Summary = fmt.Sprintf("The job file of %s says Disabled, and no override enables it.", j.Label)
	case !j.wish.enabled():
		f.Summary = fmt.Sprintf("An override disables %s, which is installed; somebody may have meant it.", j.Label)
		f.Wrong = ""
		if j.wish.raced {
			f.Evidence = append(f.Evidence, "The last Puppet run met the race for the override store, but does not show that this job should run.")
		}
	case j.wish.raced:
		f.Summary = fmt.Sprintf("Puppet's restart race left %s stopped and disabled.", j.Label)
	default:
		f.Summary = fmt.Sprintf("An override disables %s, so launchd will not load it.", j.Label)
	}
	if j.domain.disk[j.Label] {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s marks it disabled.", j.domain.store.Path))
	}
	if j.domain.memory[j.Label] {
		f.Evidence = append(f.Evidence, fmt.Sprintf("`launchctl print-disabled %s` lists it as disabled.", j.Domain))
	}
	if j.drifted() {
		f.Wrong = finding.Seen
		f.Evidence = append(f.Evidence, "The store on disk says enabled, so Puppet sees nothing to change; launchd goes by its memory.")
	}
	f.Fixes = append(f.Fixes, s.bringBack(j))
	if j.wish.raced && j.wish.enabled() && j.hasRow() {
		f.Evidence = append(f.Evidence, "The last Puppet run holds the race's errors: after `launchctl unload -w` it read the store "+
			"while launchd was saving it, and gave up before starting the job again.")
		f.Fixes = append(f.Fixes, lastingCure(j))
	}
	return f
}

func (s *survey) drift(j *job) finding.Finding {
	f := s.about(j, overrideDrift, finding.Warning)
	f.Severity, f.Wrong = finding.Warning, finding.Seen
	f.Summary = fmt.Sprintf("%s is %s on disk but %s in launchd's memory, so it will flip at the next boot or save.", j.Label, j.onDisk, j.inMemory)
	f.Evidence = append(f.Evidence,
		fmt.Sprintf("%s makes it %s.", j.domain.store.Path, j.onDisk),
		fmt.Sprintf("`launchctl print-disabled %s` makes it %s.", j.Domain, j.inMemory))
	if !j.wish.enabled() {
		f.Fixes = append(f.Fixes, override(j, true))
	}
	if !j.wish.disabled() {
		f.Fixes = append(f.Fixes, override(j, false))
	}
	return f
}

func (s *survey) notRunning(j *job) finding.Finding {
	f := s.about(j, notRunning, finding.Error)
	f.Summary = fmt.Sprintf("%s is declared running, but is not loaded.", j.Label)
	if j.isLoaded {
		f.Summary, f.Wrong = fmt.Sprintf("%s is loaded and meant to be kept alive, but has no process.", j.Label), finding.Seen
	}
	if j.setting() == disabled {
		f.Fixes = append(f.Fixes, finding.Advice("Let Puppet start it, or drop `enable => false`",
			"It is declared both running and disabled, and launchd loads no disabled job."))
	} else {
		f.Fixes = append(f.Fixes, s.bringBack(j))
	}
	return f
}

func (s *survey) ended(j *job) finding.Finding {
	f := s.about(j, notRunning, finding.Error)
	f.Summary = fmt.Sprintf("%s ended with status %d and nothing starts it again, yet it stays listed and so counts as running.", j.Label, j.listed.Status)
	f.Wrong = finding.Seen
	f.Fixes = append(f.Fixes, s.restart(j), readLogs(j, "If it is meant to stay up, give its job file KeepAlive."))
	return f
}

func (s *survey) crashLoop(j *job) finding.Finding {
	f := s.about(j, crashLoop, finding.Warning)
	f.Summary, f.Wrong = fmt.Sprintf("%s ends soon after each start, yet stays listed and so counts as running.", j.Label), finding.Seen
	f.Actual = "no process: launchd is waiting to start it again"
	f.Evidence = append(f.Evidence, fmt.Sprintf("launchd has started it %d times; the last exit was %s.", j.service.Runs, cmp.Or(j.service.LastExit, "not recorded")))
	detail := "The cause lies in " + j.file.shownProgram() + " or its settings."
	if j.listed.Status == 0 {
		detail = "It exits 0, so it probably puts itself in the background. Give it its option to stay in the foreground."
	}
	f.Fixes = append(f.Fixes, readLogs(j, detail))
	if restart := s.restart(j); restart.Risk != finding.Manual {
		f.Fixes = append(f.Fixes, restart)
	}
	return f
}

// failedSpawn is for a cause that the files do not show, or that has been mended since.
func (s *survey) failedSpawn(j *job) finding.Finding {
	f := s.about(j, cannotSpawn, finding.Note)
	f.Summary, f.Wrong = fmt.Sprintf("%s last ended with 78, the status of a job that launchd could not start.", j.Label), finding.Seen
	f.Evidence = append(f.Evidence, "Its program, user and folders look usable now. A program can also exit 78 itself, over its own settings.")
	f.Fixes = append(f.Fixes, s.restart(j), readLogs(j, "launchd names what it could not open in /var/log/com.apple.xpc.launchd/launchd.log."))
	return f
}

func (s *survey) outdated(j *job) finding.Finding {
	f := s.about(j, outdatedProcess, finding.Note)
	f.Severity, f.Wrong = finding.Note, ""
	f.Summary = fmt.Sprintf("%s started before %s last changed, so it may be running the old version.", j.Label, j.outdatedBy)
	if j.file.stem() != j.Label {
		f.Evidence = append(f.Evidence, "Its label differs from the file's name, which an upgrade script may have used to restart it.")
	}
	f.Fixes = append(f.Fixes, s.restart(j))
	return f
}

func (s *survey) missing(j *job) finding.Finding {
	f := s.about(j, jobMissing, finding.Warning)
	f.Summary, f.Actual, f.Wrong = fmt.Sprintf("No job file has the label %s.", j.Label), "not installed", finding.Declared
	if j.orphaned {
		f.Severity, f.Actual = finding.Warning, s.actual(j)
		f.Summary = fmt.Sprintf("%s was loaded from %s, which is gone, so it will not come back at the next boot.", j.Label, j.service.Path)
	}
	fix := finding.Advice("Install the job, or correct its name", "A service's name must be the Label in its job file.")
	if i := slices.IndexFunc(s.files, func(other *jobFile) bool {
		return strings.EqualFold(other.stem(), j.Label) || strings.EqualFold(other.Label, j.Label)
	}); i >= 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s has a like name, but its Label is %s.", s.files[i].path, s.files[i].Label))
		fix = finding.Advice("Declare it as "+s.files[i].Label, "Leave the Label as it is: other software knows the job by it.")
	}
	for _, stray := range s.strays {
		if stray.Label == j.Label {
			f.Evidence = append(f.Evidence, stray.path+" has it, but launchd loads only files that end in .plist.")
			f.Summary, f.Seen = fmt.Sprintf("No job file that launchd loads has the label %s.", j.Label), ""
		}
	}
	f.Fixes = append(f.Fixes, fix)
	return f
}

func (s *survey) wrongDomain(j *job) finding.Finding {
	f := s.about(j, wrongDomain, finding.Warning)
	f.Severity, f.Wrong = finding.Warning, finding.Declared
	f.Summary = fmt.Sprintf("%s is a launch agent for users' sessions, but is managed in the system domain.", j.Label)
	if f.Actual = "an agent, which launchd loads for a user at login"; j.isLoaded {
		f.Actual = "an agent that is loaded in the system domain, with root's rights"
	}
	f.Fixes = append(f.Fixes, finding.Advice("Manage its file, and drop the service",
		"launchd loads it at each login. To start it sooner, bootstrap it in the session of whoever is at the desktop. "+
			"Moving it to LaunchDaemons would run it as root.").
		WithSnippet("sh", launchd.Program+` bootstrap "gui/$(stat -f %u /dev/console)" `+quote.Shell(j.file.path)))
	return f
}

func (s *survey) misreadLabel(j *job) finding.Finding {
	f := s.about(j, labelMisread, finding.Warning)
	f.Severity, f.Wrong = finding.Warning, finding.Seen
	f.Summary = fmt.Sprintf("%s is loaded, but its label has a space, so Puppet always takes it for stopped.", j.Label)
	f.Fixes = append(f.Fixes, finding.Advice("Give the service a status command", "It asks launchd for the whole label.").
		WithSnippet("puppet", "status => "+quote.Puppet(quote.Shell(launchd.Program, "list", j.Label))+","))
	return f
}

func (s *survey) blocked(j *job) finding.Finding {
	f := s.about(j, loginItemBlocked, finding.Note)
	f.Summary = fmt.Sprintf("%s is switched off under Login Items, which launchctl does not show.", j.Label)
	f.Evidence = append(f.Evidence, "`sfltool dumpbtm` marks it disallowed. It may be listed under its maker's name, or as "+j.file.shownProgram()+".")
	f.Fixes = append(f.Fixes, finding.Advice("Allow it in System Settings, General, Login Items",
		"No command does this. For a fleet, send a managed login items profile. Do not reset the database: that wipes every user's choices."))
	return f
}
