package service

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

var (
	onDemand = finding.Rule{
		Code: "service-on-demand", Title: "A Windows service that a trigger starts is declared as if none did",
		Depth: finding.InInitSystem,
		Explanation: `Windows starts the service when something needs it, and it ends when it is idle. Declared
running, it is started on every run. Declared stopped, it comes back after every run.

Declare only its start type. To keep it from running, declare it disabled.`,
	}
	startFails = finding.Rule{
		Code: "service-failed", Title: "A Windows service that starts at boot has failed",
		Depth: finding.Symptom,
		Explanation: `Nothing declares its state, but it is set to start at boot, and is stopped with an error for
its last exit code. It is a warning if it crashed, could not log on or has lost its program. Any other code is
a note: some of Windows' own services end with one when they have nothing to do.`,
	}
)

// startTypes has the start type that each value of `enable` asks for.
var startTypes = map[declared.Enable]scm.StartType{
	declared.Enabled: scm.Automatic, declared.Delayed: scm.Automatic, declared.Manual: scm.Manual, declared.Disabled: scm.Disabled,
}

func undoable(detail string, steps ...finding.Step) finding.Fix {
	fix := change(steps...)
	fix.Undoable, fix.Detail = true, detail
	return fix
}

func scCommand(args ...string) string {
	return quote.Command("windows", append([]string{"sc.exe"}, args...)...) + "\n"
}

// declaredStartType returns false if `enable` is not declared.
func declaredStartType(r record) (scm.StartType, bool) {
	if r.declared() == nil {
		return 0, false
	}
	start, ok := startTypes[r.declared().Enable]
	return start, ok
}

func (s *windowsService) setStartType(to scm.StartType) finding.Step {
	return finding.SetStartType{Name: s.Name, From: s.Start.String(), To: to.String()}
}

// start never enables a service that no declaration wants enabled.
func (s *windowsService) start(r record) finding.Fix {
	start := finding.StartWindowsService{Name: s.Name, LastLife: finding.LastLife{Died: s.Exit.Failed()}}
	wanted, isDeclared := declaredStartType(r)
	switch {
	case s.Start != scm.Disabled || s.State == scm.Paused:
		return undoable("Undo stops it again.", start)
	case isDeclared && wanted != scm.Disabled:
		return undoable("It is disabled, and is declared not to be. Undo stops and disables it again.", s.setStartType(wanted), start)
	}
	return finding.Advice("Declare "+r.name+" enabled, or stopped", "It is disabled, which somebody may have done on purpose, and Windows starts no disabled service.")
}

func (s *windowsService) stop() finding.Fix {
	switch {
	case len(s.neededBy) > 0:
		return finding.Advice("Stop the services that need it first", "Windows does not stop it while these run: "+strings.Join(s.neededBy, ", ")+".")
	case !s.Stoppable:
		return finding.Advice("Disable it, and reboot when that suits you", "It does not accept an order to stop.")
	}
	return undoable("Undo starts it again.", finding.StopWindowsService{Name: s.Name})
}

// failure gives what keeps a stopped service from starting now, or else what its last exit code says.
func (s *windowsService) failure() failure.Cause {
	because := func(word finding.Because, clause, advice, detail string) failure.Cause {
		return failure.Cause{Because: word, Clause: clause, Advice: finding.Advice(advice, detail)}
	}
	unusable := slices.IndexFunc(s.needs, func(n scm.Service) bool {
		return errors.Is(n.Err, scm.ErrNoSuchService) || n.Start == scm.Disabled && n.State == scm.Stopped
	})
	switch {
	case s.State != scm.Stopped:
	case s.programGone:
		return because(finding.ProgramMissing, s.Program+" does not exist", "Install or repair the package that brings "+s.Program, "")
	case unusable >= 0:
		return because(finding.DependencyFailed, "it needs "+s.needs[unusable].Name+", which is disabled or does not exist", "See to what it needs first", "")
	case s.Exit.Code == scm.LogonFailed, s.Exit.Code == scm.AccountInvalid:
		word := map[uint32]finding.Because{scm.LogonFailed: finding.PermissionDenied, scm.AccountInvalid: finding.UserMissing}[s.Exit.Code]
		return because(word, "its account, "+s.account()+", could not log on", "Mend its logon, and then start it",
			`The account must exist, have the right "Log on as a service", and still have the password that the service was given. Each failed start counts towards a lockout.`)
	case s.Exit.Code == scm.DependencyFailed:
		return failure.Cause{Because: finding.DependencyFailed}
	case s.Exit.Code == scm.AccessDenied:
		return failure.Cause{Because: finding.PermissionDenied}
	case s.Exit.Failed():
		return failure.Cause{Because: finding.UnknownCause}
	}
	return failure.Cause{}
}

func redeclare(d declared.Service, title, detail string, change declared.Change) finding.Fix {
	snippet := managers.Of(d.Manager).ServiceSnippet(d, change)
	return finding.Advice(title, detail).WithSnippet(snippet.Language, snippet.Text)
}

func (s *windowsService) byDisplayName(r record) (finding.Finding, bool) {
	if !s.namedByDisplayName(r) {
		return finding.Finding{}, false
	}
	found := r.finding(nameAlias, finding.Warning)
	found.Summary = fmt.Sprintf("%q is only the display name of %s, so the manager finds no such service.", r.name, s.Name)
	found.Wrong, found.Explains = finding.Declared, []string{finding.BootCause(r.cause)}
	found.Fixes = []finding.Fix{redeclare(*r.declared(), "Declare it as "+s.Name, "", declared.Change{Name: s.Name})}
	return found, true
}

// onDemand finds a trigger at odds with the declared state, now or in the last run.
func (s *windowsService) onDemand(r record) (finding.Finding, bool) {
	d := r.declared()
	if r.trigger == "" || r.wants() == "" || r.failure.Because != "" {
		return finding.Finding{}, false
	}
	corrected := slices.ContainsFunc(d.Events, func(e declared.Event) bool { return e.Property == "ensure" && !e.Failed })
	disabledSoon := d.Ensure == declared.Stopped && d.Enable == declared.Disabled
	// A run that has started it may have been its first, so only a trigger's own doing counts.
	active := r.atOdds() || corrected && d.Ensure == declared.Stopped
	if !active || disabledSoon || s.State == scm.Paused {
		return finding.Finding{}, false
	}
	found := r.finding(onDemand, finding.Warning)
	found.Wrong, found.Evidence = finding.Declared, []string{"`" + strings.TrimSpace(scCommand("qtriggerinfo", s.Name)) + "` lists its triggers."}
	wanted := *d
	if d.Ensure == declared.Stopped {
		wanted.Enable = declared.Disabled
		found.Summary = r.name + " is declared stopped, but a trigger starts it on demand, so it comes back after every run."
		found.Fixes = []finding.Fix{redeclare(wanted, "Declare it disabled as well", "Whatever sets off the trigger then goes without it.", declared.Change{})}
		return found, true
	}
	wanted.Ensure, wanted.Enable = "", cmp.Or(d.Enable, map[bool]declared.Enable{true: declared.Enabled, false: declared.Manual}[s.Start.AtBoot()])
	found.Summary = r.name + " is declared running, but a trigger starts it on demand and it may end when idle, so every run starts it again."
	found.Fixes = []finding.Fix{
		redeclare(wanted, "Declare only its start type", "Windows starts it when it is needed.", declared.Change{}),
		titled(r.start, "Start "+r.name, ""),
	}
	return found, true
}

// startTypeDiffers stands in for the general check, which knows only enabled and disabled.
func (s *windowsService) startTypeDiffers(r record) (finding.Finding, bool) {
	wanted, ok := declaredStartType(r)
	if !ok || wanted == max(s.Start, scm.Automatic) {
		return finding.Finding{}, false
	}
	found := r.bootFinding(bootDiffers)
	found.Actual = "start type " + s.startType()
	found.Summary = fmt.Sprintf("%s is declared with the start type %s, and has %s.", r.name, wanted, s.startType())
	if !wanted.AtBoot() && !s.Start.AtBoot() && !s.Triggered {
		found.Severity = finding.Note // neither starts it
	}
	fix := titled(undoable("", s.setStartType(wanted)), "Set the start type of "+r.name+" to "+wanted.String(), "It is neither started nor stopped now.")
	if r.declared().Enable == declared.Delayed {
		fix = finding.Advice("Let the manager set it, or set it by hand", "").WithSnippet("powershell", scCommand("config", s.Name, "start=", "delayed-auto"))
	}
	found.Fixes = []finding.Fix{fix}
	return found, true
}

func (s *windowsService) failsUndeclared(r record) (finding.Finding, bool) {
	if r.wants() != "" || !s.Start.AtBoot() || r.failure.Because == "" {
		return finding.Finding{}, false
	}
	found := r.finding(startFails, finding.Note)
	if s.programGone || slices.Contains([]uint32{scm.Aborted, scm.LogonFailed, scm.AccountInvalid}, s.Exit.Code) {
		found.Severity = finding.Warning
	}
	found.Summary, found.Wrong = r.name+" is set to start at boot, and has failed.", finding.Actual
	found.Fixes = []finding.Fix{titled(r.start, "Start "+r.name, "The System and Application logs may say why it failed.")}
	r.failure.Explain(&found)
	return found, true
}
