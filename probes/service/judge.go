package service

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// A judge looks at one service.
type judge struct {
	*service.Service
	survey *service.Survey
}

// all gives the service's row, and whatever is wrong with it. The runner adds the verdict.
func (j judge) all() (result finding.Result) {
	result.Services = append(result.Services, j.row())
	checks := []func() (finding.Finding, bool){
		j.byUnitAlias, j.declaredTwice, j.leftover, j.down, j.died, j.standsStill, j.unwanted,
		j.bootDiffers, j.outdated,
	}
	if j.Windows != nil && j.Windows.Err == nil {
		checks = append(checks, j.byDisplayName, j.onDemand, j.stuck, j.startTypeDiffers, j.accountDiffers,
			j.failsUndeclared)
	}
	for _, check := range checks {
		if found, ok := check(); ok {
			result.Found(found)
		}
	}
	// Of a service that nobody wants in any state, not knowing the state is no gap.
	if doubt := j.Actual.Err; doubt != nil && (j.Wants() != "" || host.Obstructed(doubt)) {
		result.Blocked(j.Title, "whether it runs is unknown: "+doubt.Error(), doubt)
	}
	return result
}

// finding begins a finding about the service, with its three accounts.
func (j judge) finding(rule finding.Rule, severity finding.Severity) finding.Finding {
	found := j.Finding(rule, j.Title, severity)
	found.Seen = j.Seen.Says
	return found
}

func (j judge) control(action finding.Action, detail string) finding.Fix {
	return j.survey.Control(j.Service, action, detail)
}

func (j judge) down() (finding.Finding, bool) {
	if j.Wants() != declared.Running || !j.AtOdds() {
		return finding.Finding{}, false
	}
	found := j.finding(down, finding.Error)
	found.Summary, found.Wrong = j.Title+" is declared running, and is not.", finding.Actual
	found.Fixes = []finding.Fix{j.control(finding.Start, "")}
	if j.Failure.Because != "" && j.Unit == nil && j.Job == nil { // their own probes know more
		found.Summary = j.Title + " is declared running, and its last start failed."
		// The stale pidfile that a failed start leaves is not its cause.
		if j.Failure.Explain(&found); j.Failure.Known() &&
			!slices.ContainsFunc(j.Pidfiles, (*service.Pidfile).Misdirects) {
			found.Depth = finding.InInitSystem
		}
	}
	return found, true
}

func (j judge) died() (finding.Finding, bool) {
	onlyEnabled := j.Boot.Starts && j.Wants() == ""
	if len(j.Loose) == 0 || j.Actual.State != service.Stopped || !onlyEnabled {
		return finding.Finding{}, false
	}
	found := j.finding(down, finding.Warning)
	found.Summary = fmt.Sprintf("%s starts at boot, and seems to have died: it is stopped, and has left %s behind.",
		j.Title, j.Loose[0].Path)
	found.Fixes = []finding.Fix{j.control(finding.Start, "If it was stopped on purpose, remove the pidfile instead.")}
	return found, true
}

func (j judge) standsStill() (finding.Finding, bool) {
	if !j.Suspended || j.Wants() == declared.Stopped {
		return finding.Finding{}, false
	}
	found := j.finding(suspended, finding.Error)
	found.Summary = fmt.Sprintf("%s counts as running, but PID %d is suspended, and does no work.",
		j.Title, j.Main[0].PID)
	found.Wrong = finding.Seen
	resume := []string{"kill", "-CONT"}
	for _, p := range j.Main {
		resume = append(resume, strconv.Itoa(p.PID))
	}
	found.Fixes = []finding.Fix{finding.Advice("Let it go on, unless somebody is holding it on purpose", "If a debugger has it, quit that instead.").WithSnippet("sh", strings.Join(resume, " "))}
	return found, true
}

func (j judge) unwanted() (finding.Finding, bool) {
	if j.Wants() != declared.Stopped || !j.AtOdds() {
		return finding.Finding{}, false
	}
	found := j.finding(unwanted, finding.Warning)
	found.Summary, found.Wrong = j.Title+" is declared stopped, and is running.", finding.Actual
	found.Fixes = []finding.Fix{j.control(finding.Stop,
		"Whatever uses it loses it. If it should run, change the declaration instead.")}
	if j.Boot.Trigger != "" {
		found.Evidence = []string{j.Boot.Trigger + " starts it on demand."}
	}
	return found, true
}

func (j judge) bootDiffers() (finding.Finding, bool) {
	if !j.BootDiffers() {
		return finding.Finding{}, false
	}
	found := j.bootFinding(bootDiffers)
	switch j.Declared.Enable {
	case declared.Enabled:
		found.Summary = j.Title + " is declared to start at boot, and will not."
		found.Fixes = []finding.Fix{j.control(finding.Enable, "It is not started now.")}
	case declared.Masked:
		found.Summary = j.Title + " is declared masked, and is not."
		found.Fixes = []finding.Fix{finding.Advice("Let the manager mask it", "Until then anything may start it.")}
	default:
		found.Summary = j.Title + " is declared not to start at boot, and will."
		found.Fixes = []finding.Fix{j.control(finding.Disable, "It is not stopped now.")}
	}
	return found, true
}

// bootFinding begins a finding about `enable`.
func (j judge) bootFinding(rule finding.Rule) finding.Finding {
	found := j.finding(rule, finding.Warning)
	found.Declared = j.Declared.SaysEnable()
	found.Seen, found.Wrong = "", finding.Actual
	found.Actual = map[declared.Enable]string{declared.Enabled: "enabled", declared.Disabled: "disabled",
		declared.Masked: "masked"}[j.Boot.Enabled]
	return found
}

func (j judge) leftover() (finding.Finding, bool) {
	if j.Actual.State != service.Stopped {
		return finding.Finding{}, false
	}
	inTheWay := j.survey.InTheWay(j.Service)
	if len(inTheWay) == 0 {
		return finding.Finding{}, false
	}
	found := j.finding(leftover, finding.Error)
	ports := plain.List(service.Ports(j.survey.HeldBy(inTheWay...)), few)
	found.Summary = fmt.Sprintf("%s is down, and what is left of its last run holds %s, so it cannot start.",
		j.Title, ports)
	found.Actual, found.Because = "stopped: only leftovers of it run", finding.PortTaken
	fix := finding.Fix{
		Title: "End the leftovers", Risk: finding.Disruptive,
		Detail: "Connections that they serve are cut. Users' sessions are left alone.",
	}
	for i, p := range inTheWay {
		if fix.Steps = append(fix.Steps, finding.EndProcess{PID: p.PID, Start: p.Start, Name: p.Name}); i < few {
			found.Evidence = append(found.Evidence, fmt.Sprintf("PID %d, %s, is still listening.", p.PID, daemon.Describe(p)))
		}
	}
	switch start := j.control(finding.Start, ""); {
	case j.Wants() == declared.Stopped:
		found.Summary = fmt.Sprintf("%s is declared stopped, but what is left of its last run still listens on %s.",
			j.Title, ports)
		found.Because = ""
	case j.Failure.Known() && !j.Failure.Over && !j.FailedOverItself():
		// They are not why it failed, and may be all that still serves.
		found.Summary = fmt.Sprintf("%s is down, but what is left of its last run still listens on %s, and "+
			"may be serving.", j.Title, ports)
		found.Depth = finding.Symptom
		fallthrough
	case len(start.Steps) == 0:
		fix = finding.Advice("See that "+j.Title+" can start; only then end the leftovers",
			strings.TrimSpace("They may still be serving. "+start.Detail))
	default:
		fix.Title += ", and start " + j.Title
		fix.Steps = append(fix.Steps, start.Steps...)
	}
	found.Fixes = []finding.Fix{fix}
	return found, true
}

// few is how many ports or processes are named.
const few = 10

func (j judge) outdated() (finding.Finding, bool) {
	if len(j.Main) == 0 || j.Actual.State != service.Running {
		return finding.Finding{}, false
	}
	p := j.Main[max(slices.IndexFunc(j.Main, func(p host.Process) bool { return p.ExeReplaced }), 0)]
	old := p.Exe
	if !p.ExeReplaced {
		old = j.survey.Host.OldLibrary(p.PID)
	}
	if old == "" {
		return finding.Finding{}, false
	}
	found := j.finding(outdated, finding.Note)
	found.Summary = fmt.Sprintf("%s still runs the old %s: that has been replaced since PID %d started.",
		j.Title, old, p.PID)
	restart := finding.Advice("Restart "+j.Title+" when that suits you",
		"Have the package notify the service, and the manager does so after each upgrade.")
	restart.Advises = finding.Restart
	found.Fixes = []finding.Fix{restart}
	return found, true
}

func (j judge) declaredTwice() (finding.Finding, bool) {
	for i, a := range j.Declarations {
		for _, b := range j.Declarations[i+1:] {
			if a.Contradicts(*b) {
				return j.contradiction(a, b), true
			}
		}
	}
	return finding.Finding{}, false
}

func differ[T ~string](a, b T) bool { return a != "" && b != "" && a != b }

func (j judge) contradiction(a, b *declared.Service) finding.Finding {
	found := j.finding(declaredTwice, finding.Warning)
	found.Summary = fmt.Sprintf("%s and %s are one service, %s, and their declarations disagree, so every run "+
		"undoes its own work.", a.Name, b.Name, j.Boot.By)
	if a.Manager != b.Manager && a.Manager != "" && b.Manager != "" {
		found.Summary = fmt.Sprintf("%s and %s disagree on %s, so each undoes the other's work.", a.Manager,
			b.Manager, j.Title)
	}
	found.Declared, found.Wrong = a.Says()+", and "+b.Says(), finding.Declared
	if !differ(a.Ensure, b.Ensure) {
		found.Declared, found.Explains = a.SaysEnable()+", and "+b.SaysEnable(), finding.BootState
	} else if !differ(a.Enable, b.Enable) {
		found.Explains = finding.RunState
	}
	found.Fixes = []finding.Fix{finding.Advice("Keep one of the two declarations", "Neither knows of the other.")}
	return found
}
