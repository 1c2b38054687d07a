package service

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// A judge looks at one service.
type judge struct {
	*service.Service
	survey *service.Survey
	result *finding.Result
}

// all gives the service's row, and whatever is wrong with it. The runner adds the verdict.
func (j judge) all() {
	j.result.Services = append(j.result.Services, j.row())
	checks := []func(){
		j.byUnitAlias, j.declaredTwice, j.leftover, j.down, j.died, j.suspended, j.unwanted, j.bootDiffers, j.outdated,
	}
	if j.Windows != nil && j.Windows.Err == nil {
		checks = append(checks, j.byDisplayName, j.onDemand, j.stuck, j.startTypeDiffers, j.accountDiffers,
			j.failsUndeclared)
	}
	for _, check := range checks {
		check()
	}
	// Of a service that nobody wants in any state, not knowing the state is no gap.
	if doubt := j.Actual.Err; doubt != nil && (j.Wants() != "" || host.Obstructed(doubt)) {
		j.result.Blocked(j.Title, "whether it runs is unknown: "+doubt.Error(), doubt)
	}
}

// report records a finding about the service, with its three accounts, for the caller to complete.
func (j judge) report(rule finding.Rule, severity finding.Severity) *finding.Finding {
	found := lists.Add(&j.result.Findings, j.Finding(rule, j.Title, severity))
	found.Seen = j.Seen.Says
	return found
}

func (j judge) control(action finding.Action, detail string) finding.Fix {
	return j.survey.Control(j.Service, action, detail)
}

func (j judge) down() {
	if j.Wants() != declared.Running || !j.AtOdds() {
		return
	}
	found := j.report(down, finding.Error)
	found.Summary, found.Wrong = j.Title+" is declared running, and is not.", finding.Actual
	found.Fixes = []finding.Fix{j.control(finding.Start, "")}
	if j.Failure.Because != "" && j.Unit == nil && j.Job == nil { // their own probes know more
		found.Summary = j.Title + " is declared running, and its last start failed."
		// The stale pidfile that a failed start leaves is not its cause.
		if j.Failure.Explain(found); j.Failure.Known() &&
			!slices.ContainsFunc(j.Pidfiles, (*service.Pidfile).Misdirects) {
			found.Depth = finding.InInitSystem
		}
	}
}

func (j judge) died() {
	onlyEnabled := j.Boot.Starts && j.Wants() == ""
	if len(j.Loose) == 0 || j.Actual.State != service.Stopped || !onlyEnabled {
		return
	}
	found := j.report(down, finding.Warning)
	found.Summary = fmt.Sprintf("%s starts at boot, and seems to have died: it is stopped, and has left %s behind.",
		j.Title, j.Loose[0].Path)
	found.Fixes = []finding.Fix{j.control(finding.Start, "If it was stopped on purpose, remove the pidfile instead.")}
}

func (j judge) suspended() {
	if !j.Suspended || j.Wants() == declared.Stopped {
		return
	}
	found := j.report(suspended, finding.Error)
	found.Summary = fmt.Sprintf("%s counts as running, but PID %d is suspended, and does no work.",
		j.Title, j.Main[0].PID)
	found.Wrong = finding.Seen
	pids := lists.Map(j.Main, func(p host.Process) string { return strconv.Itoa(p.PID) })
	found.Fixes = []finding.Fix{finding.Advice("Resume it, unless somebody suspended it on purpose",
		"If a debugger has it, quit that instead.").WithSnippet("sh", "kill -CONT "+strings.Join(pids, " "))}
}

func (j judge) unwanted() {
	if j.Wants() != declared.Stopped || !j.AtOdds() {
		return
	}
	found := j.report(unwanted, finding.Warning)
	found.Summary, found.Wrong = j.Title+" is declared stopped, and is running.", finding.Actual
	found.Fixes = []finding.Fix{j.control(finding.Stop,
		"Whatever uses it loses it. If it should run, change the declaration instead.")}
	if j.Boot.Trigger != "" {
		found.Evidence = []string{j.Boot.Trigger + " starts it on demand."}
	}
}

func (j judge) bootDiffers() {
	if !j.BootDiffers() {
		return
	}
	found := j.reportBoot(bootDiffers)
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
}

// reportBoot is report for a finding about `enable`.
func (j judge) reportBoot(rule finding.Rule) *finding.Finding {
	found := j.report(rule, finding.Warning)
	found.Declared = j.Declared.SaysEnable()
	found.Seen, found.Wrong = "", finding.Actual
	found.Actual = map[declared.Enable]string{declared.Enabled: "enabled", declared.Disabled: "disabled",
		declared.Masked: "masked"}[j.Boot.Enabled]
	return found
}

func (j judge) leftover() {
	inTheWay := j.survey.InTheWay(j.Service)
	if j.Actual.State != service.Stopped || len(inTheWay) == 0 {
		return
	}
	found := j.report(leftover, finding.Error)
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
}

// few is how many ports or processes are named.
const few = 10

func (j judge) outdated() {
	if len(j.Main) == 0 || j.Actual.State != service.Running {
		return
	}
	p := j.Main[max(slices.IndexFunc(j.Main, func(p host.Process) bool { return p.ExeReplaced }), 0)]
	old := p.Exe
	if !p.ExeReplaced {
		old = j.survey.Host.OldLibrary(p.PID)
	}
	if old == "" {
		return
	}
	found := j.report(outdated, finding.Note)
	found.Summary = fmt.Sprintf("%s still runs the old %s: that has been replaced since PID %d started.",
		j.Title, old, p.PID)
	restart := finding.Advice("Restart "+j.Title+" when that suits you",
		"Have the package notify the service, and the manager does so after each upgrade.")
	restart.Advises = finding.Restart
	found.Fixes = []finding.Fix{restart}
}

func (j judge) declaredTwice() {
	for i, a := range j.Declarations {
		for _, b := range j.Declarations[i+1:] {
			if a.Contradicts(*b) {
				j.contradiction(a, b)
				return
			}
		}
	}
}

func differ[T ~string](a, b T) bool { return a != "" && b != "" && a != b }

func (j judge) contradiction(a, b *declared.Service) {
	found := j.report(declaredTwice, finding.Warning)
	found.Summary = fmt.Sprintf("%s and %s are one service, %s, and their declarations disagree, so every run "+
		"undoes its own work.", a.Name, b.Name, j.Boot.By)
	if differ(a.Manager, b.Manager) {
		found.Summary = fmt.Sprintf("%s and %s disagree on %s, so each undoes the other's work.", a.Manager,
			b.Manager, j.Title)
	}
	found.Declared, found.Wrong = a.Says()+", and "+b.Says(), finding.Declared
	if !differ(a.Ensure, b.Ensure) {
		found.Declared, found.Explains = a.SaysEnable()+", and "+b.SaysEnable(), finding.BootState
	} else if !differ(a.Enable, b.Enable) {
		found.Explains = finding.RunState
	}
	found.Fixes = []finding.Fix{finding.Advice("Keep one of the two declarations", "Runs do not report the clash.")}
}

// byUnitAlias finds an `enable` that is asked of a unit's alias.
func (j judge) byUnitAlias() {
	d, unit := j.Declared, j.Unit
	if !unit.Found() || unit.Generated() || len(j.Declarations) != 1 || systemd.UnitName(d.Name) == unit.ID {
		return
	}
	outcome := "disabling it never settles"
	if d.Enable == declared.Enabled && j.Boot.Enabled == declared.Disabled {
		outcome = "the manager never enables the unit"
	} else if d.Enable != declared.Disabled {
		return
	}
	found := j.reportBoot(nameAlias)
	found.Seen, found.Wrong = "enabled: `systemctl is-enabled` says alias", finding.Seen
	found.Summary = fmt.Sprintf("%s is an alias of %s, and an alias counts as enabled, so %s.",
		d.Name, unit.ID, outcome)
	found.Fixes = []finding.Fix{finding.Advice("Declare it as "+strings.TrimSuffix(unit.ID, path.Ext(unit.ID)), "")}
	if d.Enable == declared.Disabled {
		*found = d.UnlessQuiet(*found)
	}
}
