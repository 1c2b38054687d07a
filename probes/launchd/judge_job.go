package launchd

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// judgeJob gives at most one finding each on the override, the manager's check, the declaration and the process.
func (s facts) judgeJob(j *inventory.Job) (found []finding.Finding) {
	for _, judge := range []func(*inventory.Job) (finding.Finding, bool){s.judgeOverride, judgeCheck, s.judgeDeclaration, s.judgeProcess} {
		if f, ok := judge(j); ok {
			found = append(found, f)
		}
	}
	return found
}

func (s facts) judgeOverride(j *inventory.Job) (finding.Finding, bool) {
	disabled := j.Setting() == inventory.Disabled
	thirdParty := j.File != nil && !j.File.Apples
	// To leave a job stopped and enabled, Puppet disables it through launchd and then enables it on disk.
	stoppedByPuppet := j.Drifted() && j.Declared.Ensure == declared.Stopped
	switch {
	case disabled && j.Declared.Enabled() && !stoppedByPuppet:
		return s.leftDisabled(j), true
	case j.Drifted():
		return drift(j), true
	case disabled && thirdParty && j.HasRow():
		return s.leftDisabled(j), !j.Declared.Disabled()
	}
	return finding.Finding{}, false
}

func (s facts) judgeProcess(j *inventory.Job) (finding.Finding, bool) {
	switch state := j.State(); {
	case j.Misplaced:
	case j.Blocked:
		return blocked(j), true
	case j.Stale != nil && (j.HasProcess() || j.File.Fault() == ""):
		return stale(j), true
	case state == inventory.Running && j.OutdatedBy != "":
		return outdated(j), true
	case j.File.Fault() != "": // the file's own finding is the cause
	case state == inventory.SpawnFailed:
		return withCause(j, failedSpawn(j)), true
	case state == inventory.Looping:
		return withCause(j, looping(j)), true
	case state == inventory.Vanished:
		return withCause(j, vanished(j)), true
	case j.Down() && state == inventory.Ended:
		return withCause(j, ended(j)), true
	case j.Down():
		return withCause(j, s.notRunning(j)), true
	case j.File != nil && j.File.Start.AfterSpawn != nil: // likewise
	case j.LastRunFailed() && j.Declared.Ensure != declared.Stopped:
		return withCause(j, failedRun(j)), true
	}
	return finding.Finding{}, false
}

func withCause(j *inventory.Job, f finding.Finding) finding.Finding {
	cause := j.Failure
	switch {
	case cause.Over: // nothing is left to mend
		slices.SortStableFunc(f.Fixes, func(a, b finding.Fix) int { return len(b.Steps) - len(a.Steps) })
	case !cause.Known() && j.SpawnErr != nil:
		f.Evidence = append(f.Evidence, fmt.Sprintf("launchd's own log was not checked: %v.", host.Cause(j.SpawnErr)))
	}
	cause.Explain(&f)
	return f
}

// errorIf raises the severity of a fault in a job that the manager needs.
func errorIf(needed bool, otherwise finding.Severity) finding.Severity {
	if needed {
		return finding.Error
	}
	return otherwise
}

// about starts a finding with a job's three accounts, and its summary.
func about(j *inventory.Job, rule finding.Rule, severity finding.Severity, format string, args ...any) finding.Finding {
	f := rule.On(j.String(), severity)
	f.Declared, f.Seen, f.Actual, f.Wrong = j.Declared.String(), j.Seen(), j.Actual(), finding.Actual
	f.Summary, f.Service, f.Resource = fmt.Sprintf(format, args...), j.ID(), j.Declared.Resource
	if j.File != nil {
		f.Evidence = append(f.Evidence, "Its job file is "+j.File.Path+".")
	}
	return f
}

// aboutListed is about for a job that is loaded and down. It blames the check that is fooled, and ends the summary.
func aboutListed(j *inventory.Job, rule finding.Rule, severity finding.Severity, clause string) finding.Finding {
	if j.Declared.HasOwnCheck() || j.Declared.Traits().FindsJobByFile {
		return about(j, rule, severity, "%s.", clause)
	}
	f := about(j, rule, severity, "%s, yet it stays listed and so counts as running.", clause)
	f.Wrong = finding.Seen
	return f
}

func (s facts) leftDisabled(j *inventory.Job) finding.Finding {
	f := about(j, leftDisabled, errorIf(j.Declared.Wanted(), finding.Note),
		"An override disables %s, so launchd will not load it.", j.Label)
	switch {
	case !j.HasRow():
		f.Summary = fmt.Sprintf("The job file of %s says Disabled, and no override enables it.", j.Label)
	case !j.Declared.Enabled():
		f.Summary = fmt.Sprintf("An override disables %s, which is installed; somebody may have meant it.", j.Label)
		f.Wrong = ""
		if j.Declared.Raced {
			f.Evidence = append(f.Evidence,
				"The last Puppet run met the race for the override store, but does not show that this job should run.")
		}
	case j.Declared.Raced:
		f.Summary = fmt.Sprintf("Puppet's restart race left %s stopped and disabled.", j.Label)
	}
	if j.In.Disk[j.Label] {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s marks it disabled.", j.In.Store.Path))
	}
	if j.In.Memory[j.Label] {
		f.Evidence = append(f.Evidence, fmt.Sprintf("`launchctl print-disabled %s` lists it as disabled.", j.Domain))
	}
	if j.Drifted() {
		f.Wrong = finding.Seen
		f.Evidence = append(f.Evidence,
			"The store on disk says enabled, so a manager that reads it sees nothing to change; launchd goes "+
				"by its memory.")
	}
	f.Fixes = append(f.Fixes, s.bringBack(j))
	if j.Declared.Raced && j.Declared.Enabled() && j.HasRow() {
		f.Evidence = append(f.Evidence,
			"The last Puppet run holds the race's errors: after `launchctl unload -w` it read the store "+
				"while launchd was saving it, and gave up before starting the job again.")
		f.Fixes = append(f.Fixes, lastingCure(j))
	}
	return f
}

func drift(j *inventory.Job) finding.Finding {
	f := about(j, overrideDrift, finding.Warning,
		"%s is %s on disk but %s in launchd's memory, so it will flip at the next boot or save.",
		j.Label, j.OnDisk, j.InMemory)
	f.Wrong = finding.Seen
	f.Evidence = append(f.Evidence,
		fmt.Sprintf("%s makes it %s.", j.In.Store.Path, j.OnDisk),
		fmt.Sprintf("`launchctl print-disabled %s` makes it %s.", j.Domain, j.InMemory))
	if !j.Declared.Enabled() {
		f.Fixes = append(f.Fixes, j.Override(inventory.Disabled))
	}
	if !j.Declared.Disabled() {
		f.Fixes = append(f.Fixes, j.Override(inventory.Enabled))
	}
	return f
}

func (s facts) notRunning(j *inventory.Job) finding.Finding {
	f := about(j, notRunning, finding.Error, "%s is declared running, but is not loaded.", j.Label)
	if j.Loaded {
		f = aboutListed(j, notRunning, finding.Error, j.Label+" should have a process and has none")
	}
	switch {
	case j.File == nil:
		f.Fixes = append(f.Fixes, registerAgain(j))
	case j.Setting() == inventory.Disabled:
		f.Fixes = append(f.Fixes, finding.Advice("Let the manager start it, or declare it enabled",
			"It is declared both running and disabled, and launchd loads no disabled job."))
	case j.File.Once:
		f.Evidence = append(f.Evidence,
			"It has LaunchOnlyOnce, so launchd unloads it when its process ends, and a manager then loads it again.")
		f.Fixes = append(f.Fixes, finding.Advice("Declare it only enabled, or take LaunchOnlyOnce out",
			"hostmend does not start a job that may be unsafe to run twice between boots. To run it all the same:").
			WithSnippet("sh", quote.Shell(launchd.Program, "bootstrap", string(j.Domain), j.File.Path)))
	case j.Hindrance() == "":
		f.Fixes = append(f.Fixes, s.bringBack(j))
	}
	return f
}

func ended(j *inventory.Job) finding.Finding {
	severity, detail := finding.Note, "If it is meant to stay up, give its job file KeepAlive."
	if j.File.KeepAlive.WatchesExit() {
		severity, detail = finding.Warning, "No condition of its KeepAlive covers this way of ending. To have it restarted always, make that key <true/>."
	}
	f := aboutListed(j, notRunning, errorIf(j.Declared.Running(), severity),
		fmt.Sprintf("%s ended with status %d and nothing starts it again", j.Label, j.Status))
	f.Fixes = append(restart(j), readLogs(j, detail))
	return f
}

func looping(j *inventory.Job) finding.Finding {
	f := aboutListed(j, crashLoop, errorIf(j.Declared.Wanted(), finding.Warning), j.Label+" ends soon after each start")
	f.Evidence = append(f.Evidence, fmt.Sprintf("launchd has started it %d times; the last exit was %s.",
		j.Service.Runs, cmp.Or(j.Service.LastExit, "not recorded")))
	detail := "The cause lies in its program or that program's settings."
	if j.Status == 0 {
		detail = "It exits 0, so it probably puts itself in the background. Give it its option to stay in the foreground."
	}
	f.Fixes = append(f.Fixes, readLogs(j, detail))
	if j.Status != 0 && j.File != nil {
		f.Fixes = append(f.Fixes, restart(j)...)
	}
	return f
}

func vanished(j *inventory.Job) finding.Finding {
	f := aboutListed(j, notRunning, finding.Error, j.Label+" went into the background and has no process left")
	f.Evidence = append(f.Evidence, "Its command is one that starts a daemon, and it exited 0.")
	if !j.File.Abandons {
		f.Evidence = append(f.Evidence, "When a job's first process exits, launchd ends the rest of its process group.")
	}
	f.Fixes = append(f.Fixes,
		j.File.Edit("Give the program its option to stay in the foreground, and the job KeepAlive. "+
			"If it has no such option, set AbandonProcessGroup. If it is a task that ends by itself, declare it "+
			"only enabled."))
	return f
}

func failedRun(j *inventory.Job) finding.Finding {
	f := aboutListed(j, lastRunFailed, finding.Note,
		fmt.Sprintf("The last run of %s ended with status %d", j.Label, j.Status))
	if j.Declared.Wanted() {
		f.Severity = finding.Warning
	}
	f.Fixes = append(f.Fixes, readLogs(j, "This finding ends with its next good run."))
	return f
}

func stale(j *inventory.Job) finding.Finding {
	f := about(j, staleDefinition, errorIf(j.Declared.Wanted() && j.State().Failed(), finding.Warning),
		"The job file of %s changed after it was loaded: %s.", j.Label, j.Stale[0])
	for _, change := range j.Stale[1:] {
		f.Evidence = append(f.Evidence, "Also, "+change+".")
	}
	f.Fixes = append(f.Fixes, j.Restart())
	return f
}

// failedSpawn is for a cause that the files do not show, or that has been mended since.
func failedSpawn(j *inventory.Job) finding.Finding {
	severity, certain := finding.Note, j.Service != nil && (j.Service.SpawnFailed || j.Spawn.Refusal != "")
	if certain && j.Domain == launchd.System {
		severity = finding.Warning
	}
	clause := j.Label + " last ended with 78, the status of a job that launchd could not start"
	evidence := "A program can also exit 78 itself, when its own settings are wrong."
	if certain {
		clause = "launchd fails to start the program of " + j.Label
		evidence = fmt.Sprintf("launchd has tried %d times, and says that the last spawn failed.", j.Service.Runs)
	}
	f := aboutListed(j, cannotSpawn, errorIf(j.Declared.Wanted(), severity), clause)
	f.Evidence = append(f.Evidence, evidence)
	switch {
	case j.File == nil:
		f.Fixes = append(f.Fixes, registerAgain(j))
	case j.File.Start.Guarded != "":
		f.Evidence = append(f.Evidence,
			j.File.Start.Guarded+" lies where macOS needs a user's consent, which a job cannot ask for as it starts.")
		f.Fixes = append(restart(j), j.File.Edit("Keep its program, working folder and logs off other volumes, "+
			"and out of Desktop, Documents and Downloads."))
	default:
		f.Evidence = append(f.Evidence, "The owners and modes of its program and folders show no fault now.")
		f.Fixes = restart(j)
	}
	f.Fixes = append(f.Fixes, readLogs(j, "launchd names what it could not open in "+launchd.LogFile+"."))
	return f
}

func registerAgain(j *inventory.Job) finding.Fix {
	return finding.Advice("Have its app register it again",
		"It has no job file in launchd's folders. launchd refuses an app's daemon once the app was moved, removed, or replaced by one "+
			"with another signature. Put the app back or install it again, open it, and allow it under Login Items.").
		WithSnippet("sh", quote.Shell(launchd.Program, "print", j.String()))
}

func outdated(j *inventory.Job) finding.Finding {
	f := about(j, outdatedProcess, finding.Note,
		"%s started before %s last changed, so it may be running the old version.", j.Label, j.OutdatedBy)
	f.Wrong = ""
	if j.File.Stem() != j.Label {
		f.Evidence = append(f.Evidence,
			"Its label differs from the file's name, which an upgrade script may have used to restart it.")
	}
	f.Fixes = append(f.Fixes, j.Restart())
	return f
}

func blocked(j *inventory.Job) finding.Finding {
	f := about(j, loginItemBlocked, errorIf(j.Declared.Wanted(), finding.Note),
		"%s is switched off under Login Items, which launchctl does not show.", j.Label)
	f.Evidence = append(f.Evidence,
		"`sfltool dumpbtm` marks it disallowed. It may be listed under its maker's name, or as "+
			j.File.ShownProgram+".")
	f.Fixes = append(f.Fixes, finding.Advice("Allow it in System Settings, General, Login Items",
		"No command does this. For a fleet, send a managed login items profile. Do not reset the database: that wipes every user's choices."))
	return f
}
