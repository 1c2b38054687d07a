package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
	windows "github.com/hostmend/hostmend/internal/service/scm"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

var (
	onDemand = finding.Rule{
		Code: "service-on-demand", Title: "A Windows service that a trigger starts is declared as if none did",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `Windows starts the service when something needs it, and it ends when it is idle. Declared
running, it is started on every run. Declared stopped, it comes back after every run.

Declare only its start type. To keep it from running, declare it disabled.`,
	}
	startFails = finding.Rule{
		Code: "service-failed", Title: "A Windows service that starts at boot has failed",
		Explains: finding.RunState, Depth: finding.Symptom,
		Explanation: `Nothing declares its state, but it is set to start at boot, and is stopped with an error for
its last exit code. It is a warning if it crashed, could not log on or has lost its program. Any other code is
a note: some of Windows' own services end with one when they have nothing to do.`,
	}
)

func scCommand(args ...string) string {
	return quote.Command("windows", append([]string{"sc.exe"}, args...)...) + "\n"
}

func redeclare(d declared.Service, title, detail string, change declared.Change) finding.Fix {
	snippet := managers.Of(d.Manager).ServiceSnippet(d, change)
	return finding.Advice(title, detail).WithSnippet(snippet.Language, snippet.Text)
}

func (j judge) byDisplayName() (finding.Finding, bool) {
	if !windows.NamedByDisplayName(j.Service) {
		return finding.Finding{}, false
	}
	found := j.finding(nameAlias, finding.Warning)
	found.Summary = fmt.Sprintf("%q is only the display name of %s, so the manager finds no such service.", j.Title, j.Windows.Name)
	found.Wrong, found.Explains = finding.Declared, finding.RunState|finding.BootState
	found.Fixes = []finding.Fix{redeclare(*j.Declared, "Declare it as "+j.Windows.Name, "", declared.Change{Name: j.Windows.Name})}
	return found, true
}

// onDemand finds a trigger at odds with the declared state, now or in the last run.
func (j judge) onDemand() (finding.Finding, bool) {
	d := j.Declared
	if j.Boot.Trigger == "" || j.Wants() == "" || j.Failure.Because != "" {
		return finding.Finding{}, false
	}
	corrected := slices.ContainsFunc(d.Events, func(e declared.Event) bool { return e.Property == "ensure" && !e.Failed })
	disabledSoon := d.Ensure == declared.Stopped && d.Enable == declared.Disabled
	// A run that has started it may have been its first, so only a trigger's own doing counts.
	active := j.AtOdds() || corrected && d.Ensure == declared.Stopped
	if !active || disabledSoon || j.Windows.State == scm.Paused {
		return finding.Finding{}, false
	}
	found := j.finding(onDemand, finding.Warning)
	found.Wrong, found.Evidence = finding.Declared, []string{"`" + strings.TrimSpace(scCommand("qtriggerinfo", j.Windows.Name)) + "` lists its triggers."}
	wanted := *d
	if d.Ensure == declared.Stopped {
		wanted.Enable = declared.Disabled
		found.Summary = j.Title + " is declared stopped, but a trigger starts it on demand, so it comes back after every run."
		found.Fixes = []finding.Fix{redeclare(wanted, "Declare it disabled as well", "Whatever sets off the trigger then goes without it.", declared.Change{})}
		return found, true
	}
	wanted.Ensure, wanted.Enable = "", cmp.Or(d.Enable, map[bool]declared.Enable{true: declared.Enabled, false: declared.Manual}[j.Windows.Start.AtBoot()])
	found.Summary = j.Title + " is declared running, but a trigger starts it on demand and it may end when idle, so every run starts it again."
	found.Fixes = []finding.Fix{
		redeclare(wanted, "Declare only its start type", "Windows starts it when it is needed.", declared.Change{}),
		j.control(finding.Start, ""),
	}
	return found, true
}

// startTypeDiffers stands in for the general check, which knows only enabled and disabled.
func (j judge) startTypeDiffers() (finding.Finding, bool) {
	wanted, ok := windows.DeclaredStartType(j.Service)
	if !ok || wanted == max(j.Windows.Start, scm.Automatic) {
		return finding.Finding{}, false
	}
	found := j.bootFinding(bootDiffers)
	found.Actual = "start type " + windows.StartType(j.Windows)
	found.Summary = fmt.Sprintf("%s is declared with the start type %s, and has %s.", j.Title, wanted, windows.StartType(j.Windows))
	if !wanted.AtBoot() && !j.Windows.Start.AtBoot() && !j.Windows.Triggered {
		found.Severity = finding.Note // neither starts it
	}
	fix := service.Undoable("It is neither started nor stopped now.", windows.SetStartType(j.Windows, wanted))
	fix.Title = "Set the start type of " + j.Title + " to " + wanted.String()
	if j.Declared.Enable == declared.Delayed {
		fix = finding.Advice("Let the manager set it, or set it by hand", "").WithSnippet("powershell", scCommand("config", j.Windows.Name, "start=", "delayed-auto"))
	}
	found.Fixes = []finding.Fix{fix}
	return found, true
}

func (j judge) failsUndeclared() (finding.Finding, bool) {
	if j.Wants() != "" || !j.Windows.Start.AtBoot() || j.Failure.Because == "" {
		return finding.Finding{}, false
	}
	found := j.finding(startFails, finding.Note)
	if j.Failure.Because == finding.ProgramMissing || slices.Contains([]uint32{scm.Aborted, scm.LogonFailed, scm.AccountInvalid}, j.Windows.Exit.Code) {
		found.Severity = finding.Warning
	}
	found.Summary, found.Wrong = j.Title+" is set to start at boot, and has failed.", finding.Actual
	found.Fixes = []finding.Fix{j.control(finding.Start, "The System and Application logs may say why it failed.")}
	j.Failure.Explain(&found)
	return found, true
}
