package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// Serves reports whether any of its jobs has a process.
func (f *File) Serves() bool { return slices.ContainsFunc(f.Jobs, (*Job).HasProcess) }

// Fault says, as a clause, what about the file itself keeps its jobs from starting; "" if nothing does, or f is nil.
func (f *File) Fault() string {
	switch {
	case f == nil:
		return ""
	case !f.Acceptable() || f.Shunned:
		return "launchd refuses its job file"
	case len(f.Start.Obstacles) > 0:
		return f.Start.Obstacles[0].What
	case !f.Serves() && slices.ContainsFunc(f.Twins, (*File).Serves):
		return "another copy of it runs, from " + f.Twins[0].Path
	}
	return ""
}

// Hindrance says, as a clause, why the job's next start is known to fail; "" if it is not.
func (j *Job) Hindrance() string {
	switch f := j.File; {
	case f.Fault() != "":
		return f.Fault()
	case f != nil && f.Start.AfterSpawn != nil:
		return f.Start.AfterSpawn.What
	case j.Stale != nil, j.BadSignature(): // loading it again is the cure
		return ""
	case j.Failure.Stands():
		return j.Failure.Clause
	}
	return ""
}

// Restart is the fix that restarts a job which has a File, or the advice that takes its place.
func (j *Job) Restart() finding.Fix {
	switch f := j.File; {
	case j.Hindrance() != "":
		return finding.Advice("Leave it as it is for now", "It would not come back from a restart: "+j.Hindrance()+".")
	case j.State() == Outside:
		return finding.Advice("Restart it with its own command",
			"launchd does not watch its process, and would start a second one beside it.")
	case j.PID > 0 && f.Timed && !f.KeepAlive.WatchesExit():
		return finding.Advice("Scan again when its run has ended",
			"It is a timed job in the middle of a run, which a restart would cut short.")
	case f.Once:
		return finding.Advice("Restart the Mac when that suits",
			"The job has LaunchOnlyOnce, and may be unsafe to run twice between boots.")
	case j.Setting() != Enabled && j.Stale != nil:
		return finding.Advice("Enable it, and scan again",
			"Once unloaded, a job that is disabled could not be loaded again.")
	case j.Setting() != Enabled, f.Apples, j.Foreign:
		kickstart := finding.Advice("Restart it without unloading it",
			"Once unloaded it could not be loaded again as it is. This does not read its job file anew.")
		kickstart.Advises = finding.Restart
		return kickstart.WithSnippet("sh", quote.Shell(launchd.Program, "kickstart", "-k", j.String()))
	}
	return finding.Fix{
		Title: "Restart " + j.String(), Risk: finding.Disruptive, Steps: finding.Steps{finding.RestartJob(j.Start())},
		Detail: j.File.WhatRuns() +
			" No override is touched, so the job cannot be left disabled. A restart cannot be undone.",
	}
}

// WhatRuns is a sentence on its program and user. It only counts the arguments, which may hold secrets.
func (f *File) WhatRuns() string {
	user := cmp.Or(f.User, "root")
	if f.Agent && f.Home == nil && f.LoadsIn(LoginWindow) {
		user = "root, at the login window"
	} else if f.Agent {
		user = "the user who logs in"
	}
	arguments := cmp.Or(map[int]string{0: "no arguments", 1: "1 argument"}[f.Arguments], fmt.Sprint(f.Arguments, " arguments"))
	return fmt.Sprintf("It runs %s, with %s, as %s.",
		cmp.Or(f.ShownProgram, "an unknown program"), arguments, user)
}

// ToLoad describes a job that has a File for a fix.
func (j *Job) ToLoad() finding.LaunchdJob {
	f := j.File
	return finding.LaunchdJob{
		Domain: string(j.Domain), Label: j.Label, Plist: f.Path, Was: f.Digest, ExitTimeout: f.ExitTimeout,
		RunsAtLoad: f.RunsAtLoad || j.keptAlive || j.State() == Ended, KeptAlive: j.keptAlive,
		MayFail: f.Triggered && !f.KeepAlive.RestartsAfter(1),
	}
}

// RowStays is said of every change to an override.
const RowStays = "Undo sets the override back, but its row stays in the store: no command removes one."

// Override is the fix that has a running launchd enable or disable the job.
func (j *Job) Override(to Setting) finding.Fix {
	step := finding.SetOverride{Domain: string(j.Domain), Label: j.Label, Disabled: to == Disabled, Was: j.Setting() == Disabled}
	if len(j.In.Loaded) == 0 {
		return finding.Advice(step.Preview().Text+" once its domain exists", "A user's domains exist only while they are logged in.").
			WithSnippet("sh", quote.Shell(step.Preview().Command...))
	}
	if !j.Reachable() {
		step.Domain = string(j.In.Name())
	}
	detail := RowStays
	if step.Disabled == step.Was {
		detail = "launchd has this setting already, and only writes it to the store. That cannot be undone."
	}
	return finding.Fix{
		Title: step.Preview().Text, Risk: finding.Disruptive, Undoable: step.Disabled != step.Was, Steps: finding.Steps{step},
		Detail: "This starts and stops nothing. " + detail,
	}
}

// Start returns the step that starts the job.
func (j *Job) Start() finding.StartJob {
	died := j.Service != nil && j.Service.Failed() && j.PID == 0 && j.State() != SpawnFailed
	return finding.StartJob{LaunchdJob: j.ToLoad(), LastLife: finding.LastLife{Died: died}}
}
