package service

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
	windows "github.com/hostmend/hostmend/internal/service/scm"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

var (
	onDemand = finding.Rule{
		Code: "service-on-demand", Title: "A Windows service that a trigger starts is declared as if none did",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `Windows starts the service when something needs it, and it ends when it is idle. Declared
running, it is started by any run that finds it idle. Declared stopped, it comes back when it is needed.

Declare only its start type. To keep it from running, declare it disabled.`,
	}
	stuck = finding.Rule{
		Code: "service-stuck", Title: "A Windows service never finishes starting or stopping",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `The service is in START_PENDING or STOP_PENDING, its process is older than its wait hint and a quarter
of an hour, and it shows no progress. The service manager then ignores start and stop. Puppet counts one that
is starting as running, and one that is stopping as stopped.

The fix watches it once more, ends its process, and starts it if it should run. It is advice only if the process
runs another service too or has started others, or if ending it would have Windows reboot.`,
	}
	startFails = finding.Rule{
		Code: "service-failed", Title: "A Windows service that starts at boot has failed",
		Explains: finding.RunState, Depth: finding.Symptom,
		Explanation: `Nothing declares its state, but it is set to start at boot, and its exit code or the
event log shows a failure. It is a warning if it crashed, could not log on, has lost its program or meets some other
known obstacle. A timeout, a failed dependency or any other code is a note: Windows' own services often end so.`,
	}
)

func redeclare(d declared.Service, title, detail string, change declared.Change) finding.Fix {
	snippet := managers.Of(d.Manager).ServiceSnippet(d, change)
	return finding.Advice(title, detail).WithSnippet(snippet.Language, snippet.Text)
}

func (j judge) byDisplayName() {
	if !windows.NamedByDisplayName(j.Service) {
		return
	}
	found := j.report(nameAlias, finding.Warning)
	found.Summary = fmt.Sprintf("%q is only the display name of %s, so the manager finds no such service.",
		j.Title, j.Windows.Name)
	found.Wrong, found.Explains = finding.Declared, finding.RunState|finding.BootState
	rename := declared.Change{Name: j.Windows.Name}
	found.Fixes = []finding.Fix{redeclare(*j.Declared, "Declare it as "+rename.Name, "", rename)}
}

// onDemand finds a trigger at odds with the declared state, now or in the last run.
func (j judge) onDemand() {
	d := j.Declared
	if j.Boot.Trigger == "" || j.Wants() == "" || j.Failure.Because != "" {
		return
	}
	corrected := slices.ContainsFunc(d.Events, func(e declared.Event) bool { return e.Property == "ensure" && !e.Failed })
	disabledSoon := d.Ensure == declared.Stopped && d.Enable == declared.Disabled
	// A run that has started it may have been its first, so only a trigger's own doing counts.
	active := j.AtOdds() || corrected && d.Ensure == declared.Stopped
	if !active || disabledSoon || j.Windows.State == scm.Paused {
		return
	}
	found := j.report(onDemand, finding.Warning)
	found.Wrong = finding.Declared
	found.Evidence = []string{"`" + quote.Command("windows", "sc.exe", "qtriggerinfo", j.Windows.Name) +
		"` lists its triggers."}
	wanted := *d
	verb := "starts"
	if d.Ensure == declared.Stopped {
		verb, wanted.Enable = "stops", declared.Disabled
		found.Summary = j.Title + " is declared stopped, but a trigger starts it on demand, so it comes back."
		found.Fixes = []finding.Fix{redeclare(wanted, "Declare it disabled as well",
			"Whatever sets off the trigger then goes without it.", declared.Change{})}
	} else {
		wanted.Ensure, wanted.Enable = "", cmp.Or(d.Enable, declared.Manual)
		if d.Enable == "" && j.Windows.Start.AtBoot() {
			wanted.Enable = declared.Enabled
		}
		found.Summary = j.Title + " is declared running, but a trigger starts it on demand and it may end when idle."
		found.Fixes = []finding.Fix{
			redeclare(wanted, "Declare only its start type", "Windows starts it when it is needed.", declared.Change{}),
			j.control(finding.Start, ""),
		}
	}
	if slices.ContainsFunc(j.survey.Declared.Repeats, func(r declared.Repeat) bool { return r.Ref() == d.Resource }) {
		found.Summary += " Every run " + verb + " it again."
	}
}

func (j judge) stuck() {
	if !windows.Stuck(j.Service) {
		return
	}
	s := j.Windows
	found := j.report(stuck, finding.Error)
	found.Summary = fmt.Sprintf("%s is stuck %s, and until that ends nothing can start or stop it.", j.Title, s.State)
	found.Wrong = finding.Actual
	found.Evidence = []string{fmt.Sprintf("PID %d stayed at check point %d while it was watched. Its wait hint is %s.",
		s.PID, s.CheckPoint, s.WaitHint)}
	action := finding.Stop
	if j.Wants() == declared.Running || j.Wants() == "" && j.Due() {
		action = finding.Start
	}
	fix := j.control(action, "")
	if len(fix.Steps) > 0 {
		fix.Title = "End the process of " + j.Title
	}
	if len(fix.Steps) > 1 {
		fix.Title += ", and start it"
	}
	found.Fixes = []finding.Fix{fix}
}

func (j judge) failsUndeclared() {
	if j.Wants() != "" || !j.Windows.Start.AtBoot() || j.Failure.Because == "" {
		return
	}
	found := j.report(startFails, finding.Note)
	// Windows' own services time out at a busy boot, or end with an error when they have nothing to do.
	routine := []finding.Because{finding.UnknownCause, finding.TimedOut, finding.DependencyFailed}
	ownDenial := j.Failure.Because == finding.PermissionDenied && !j.Failure.Known()
	if j.Windows.Exit.Code == scm.Aborted || !slices.Contains(routine, j.Failure.Because) && !ownDenial {
		found.Severity = finding.Warning
	}
	found.Summary, found.Wrong = j.Title+" is set to start at boot, and has failed.", finding.Actual
	found.Fixes = []finding.Fix{j.control(finding.Start, "")}
	j.Failure.Explain(found)
}

var accountDiffers = finding.Rule{
	Code: "service-account-differs", Title: "A Windows service logs on as another account than the declared one",
	Explanation: `The service has rights, and an identity on the network, that nobody declared. Either somebody changed
its account by hand, or the manager has failed to set it.

Let the manager set it. hostmend does not, since that takes the account's password.`,
}

// startTypeDiffers stands in for the general check, which knows only enabled and disabled.
func (j judge) startTypeDiffers() {
	s := j.Windows
	wanted, ok := windows.DeclaredStart(j.Service)
	// A driver's two start types are automatic ones.
	if !ok || wanted == (windows.Start{Type: max(s.Start, scm.Automatic), Delayed: s.Delayed}) {
		return
	}
	found := j.reportBoot(bootDiffers)
	found.Actual = "start type " + s.StartWord()
	found.Summary = fmt.Sprintf("%s is declared with the start type %s, and has %s.", j.Title, wanted, s.StartWord())
	if wanted.Type.AtBoot() == s.Start.AtBoot() && (s.Start.AtBoot() || !s.Triggered) {
		found.Severity = finding.Note // both start it, or neither does
	}
	fix := service.Undoable("It is neither started nor stopped now.", windows.SetStartType(s, wanted))
	fix.Title = "Set the start type of " + j.Title + " to " + wanted.String()
	found.Fixes = []finding.Fix{fix}
}

func (j judge) accountDiffers() {
	d := j.Declared
	if d == nil || d.Account == "" || !account.Differ(d.Account, j.Windows.Account, j.survey.Host.Name) {
		return
	}
	found := j.report(accountDiffers, finding.Warning)
	found.Declared, found.Seen = fmt.Sprintf("logs on as %s (%s)", d.Account, d.Origin), ""
	found.Actual, found.Wrong = "logs on as "+j.Windows.LogsOnAs(), finding.Actual
	found.Summary = fmt.Sprintf("%s is declared to log on as %s, and %s.", j.Title, d.Account, found.Actual)
	found.Fixes = []finding.Fix{finding.Advice("Find out why it was changed, before the manager changes it back",
		`The declared account needs its present password and the right "Log on as a service", or the next start fails.`)}
}
