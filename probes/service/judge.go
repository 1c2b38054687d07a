package service

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// judge gives a service's row, and whatever is wrong with it. The runner adds the verdict.
func judge(r record, lastRun *declared.Run) (result finding.Result) {
	result.Services = append(result.Services, r.row(lastRun))
	result.Found(r.findings...)
	for _, check := range []func() (finding.Finding, bool){r.declaredTwice, r.leftover, r.down, r.died, r.standsStill, r.unwanted, r.bootDiffers, r.outdated} {
		if found, ok := check(); ok {
			result.Found(found)
		}
	}
	// Of a service that nobody wants in any state, not knowing the state is no gap.
	inDoubt := r.state == unknown && r.doubt != nil
	if isGap := r.wants() != "" || host.Obstructed(r.doubt); inDoubt && isGap {
		result.Blocked(r.name, "whether it runs is unknown: "+r.doubt.Error(), r.doubt)
	}
	return result
}

// finding begins a finding about the service, with its three accounts.
func (r record) finding(rule finding.Rule, severity finding.Severity) finding.Finding {
	found := rule.On(r.name, severity)
	found.Seen, found.Actual, found.Cause, found.Service = r.seen, r.actual, r.cause, r.name
	if d := r.declared(); d != nil {
		found.Declared, found.Resource = d.Says(), d.Resource
	}
	return found
}

// titled completes one of a record's fixes.
func titled(fix finding.Fix, title, detail string) finding.Fix {
	if fix.Risk == finding.Manual {
		return fix
	}
	fix.Title, fix.Detail, fix.Risk = title, strings.TrimSpace(fix.Detail+" "+detail), cmp.Or(fix.Risk, finding.Manual)
	return fix
}

func (r record) down() (finding.Finding, bool) {
	if r.wants() != declared.Running || !r.atOdds() {
		return finding.Finding{}, false
	}
	found := r.finding(down, finding.Error)
	found.Summary, found.Wrong = r.name+" is declared running, and is not.", finding.Actual
	found.Fixes = []finding.Fix{titled(r.start, "Start "+r.name, "")}
	if r.failure.Because != "" {
		found.Summary = r.name + " is declared running, and its last start failed."
		r.failure.Explain(&found)
	}
	return found, true
}

func (r record) died() (finding.Finding, bool) {
	onlyEnabled := r.startsAtBoot && r.wants() == ""
	if r.abandoned == "" || r.state != stopped || !onlyEnabled {
		return finding.Finding{}, false
	}
	found := r.finding(down, finding.Warning)
	found.Summary = fmt.Sprintf("%s starts at boot, and seems to have died: it is stopped, and has left %s behind.", r.name, r.abandoned)
	found.Fixes = []finding.Fix{titled(r.start, "Start "+r.name, "If it was stopped on purpose, remove the pidfile instead.")}
	return found, true
}

func (r record) standsStill() (finding.Finding, bool) {
	if !r.suspended || r.wants() == declared.Stopped {
		return finding.Finding{}, false
	}
	found := r.finding(suspended, finding.Error)
	found.Summary = fmt.Sprintf("%s counts as running, but PID %d is suspended, and does no work.", r.name, r.processes[0].PID)
	found.Wrong, found.Cause = finding.Seen, ""
	resume := []string{"kill", "-CONT"}
	for _, p := range r.processes {
		resume = append(resume, strconv.Itoa(p.PID))
	}
	found.Fixes = []finding.Fix{finding.Advice("Let it go on, unless somebody is holding it on purpose", "If a debugger has it, quit that instead.").WithSnippet("sh", strings.Join(resume, " "))}
	return found, true
}

func (r record) unwanted() (finding.Finding, bool) {
	if r.wants() != declared.Stopped || !r.atOdds() {
		return finding.Finding{}, false
	}
	found := r.finding(unwanted, finding.Warning)
	found.Summary, found.Wrong = r.name+" is declared stopped, and is running.", finding.Actual
	found.Fixes = []finding.Fix{titled(r.stop, "Stop "+r.name, "Whatever uses it loses it. If it should run, change the declaration instead.")}
	if r.trigger != "" {
		found.Evidence = []string{r.trigger + " starts it on demand."}
	}
	return found, true
}

func (r record) bootDiffers() (finding.Finding, bool) {
	d := r.declared()
	if d == nil || d.Enable == declared.Manual || d.Enable == declared.Delayed {
		return finding.Finding{}, false // those are Windows', which has its own check
	}
	if d.Enable == "" || r.enabled == "" || d.Enable == r.enabled {
		return finding.Finding{}, false
	}
	found := r.bootFinding(bootDiffers)
	switch {
	case d.Enable == declared.Enabled:
		found.Summary = r.name + " is declared to start at boot, and will not."
		found.Fixes = []finding.Fix{titled(r.enable, "Enable "+r.name, "It is not started now.")}
	case r.enabled == declared.Masked:
		return finding.Finding{}, false // that is disabled, and more
	case d.Enable == declared.Masked:
		found.Summary = r.name + " is declared masked, and is not."
		found.Fixes = []finding.Fix{finding.Advice("Let the manager mask it", "Until then anything may start it.")}
	default:
		found.Summary = r.name + " is declared not to start at boot, and will."
		found.Fixes = []finding.Fix{titled(r.disable, "Disable "+r.name, "It is not stopped now.")}
	}
	return found, true
}

// bootFinding begins a finding about `enable`.
func (r record) bootFinding(rule finding.Rule) finding.Finding {
	found := r.finding(rule, finding.Warning)
	found.Declared = r.declared().SaysEnable()
	found.Seen, found.Wrong, found.Cause = "", finding.Actual, finding.BootCause(r.cause)
	found.Actual = map[declared.Enable]string{declared.Enabled: "enabled", declared.Disabled: "disabled", declared.Masked: "masked"}[r.enabled]
	return found
}

func (r record) leftover() (finding.Finding, bool) {
	if len(r.leftovers) == 0 {
		return finding.Finding{}, false
	}
	found := r.finding(leftover, finding.Error)
	ports := strings.Join(r.ports, ", ")
	found.Summary = fmt.Sprintf("%s is down, and what is left of its last run holds %s, so it cannot start.", r.name, ports)
	found.Actual, found.Because = "stopped: only leftovers of it run", finding.PortTaken
	fix := finding.Fix{Title: "End the leftovers", Risk: finding.Disruptive, Detail: "Connections that they serve are cut. Users' sessions are left alone."}
	for _, p := range r.leftovers {
		found.Evidence = append(found.Evidence, fmt.Sprintf("PID %d, %s, is still listening.", p.PID, daemon.Describe(p)))
		fix.Steps = append(fix.Steps, finding.EndProcess{PID: p.PID, Start: p.Start, Name: p.Name})
	}
	switch {
	case r.wants() == declared.Stopped:
		found.Summary, found.Because = fmt.Sprintf("%s is declared stopped, but what is left of its last run still listens on %s.", r.name, ports), ""
	case len(r.start.Steps) == 0:
		fix = finding.Advice("See that "+r.name+" can start; only then end the leftovers", "They may still be serving. "+r.start.Detail)
	default:
		fix.Title += ", and start " + r.name
		fix.Steps = append(fix.Steps, r.start.Steps...)
	}
	found.Fixes = []finding.Fix{fix}
	return found, true
}

func (r record) outdated() (finding.Finding, bool) {
	i := slices.IndexFunc(r.processes, func(p host.Process) bool { return p.ExeReplaced })
	if i < 0 || r.state != running {
		return finding.Finding{}, false
	}
	p := r.processes[i]
	found := r.finding(outdated, finding.Note)
	found.Summary, found.Cause = fmt.Sprintf("%s still runs the old %s: that has been replaced since PID %d started.", r.name, p.Exe, p.PID), ""
	found.Fixes = []finding.Fix{finding.Advice("Restart "+r.name+" when that suits you", "Have the package notify the service, and the manager does so after each upgrade.")}
	return found, true
}

func (r record) declaredTwice() (finding.Finding, bool) {
	for i, a := range r.declarations {
		for _, b := range r.declarations[i+1:] {
			if a.Contradicts(*b) {
				return r.contradiction(a, b), true
			}
		}
	}
	return finding.Finding{}, false
}

func differ[T ~string](a, b T) bool { return a != "" && b != "" && a != b }

func (r record) contradiction(a, b *declared.Service) finding.Finding {
	found := r.finding(declaredTwice, finding.Warning)
	found.Summary = fmt.Sprintf("%s and %s are one service, %s, and their declarations disagree, so every run undoes its own work.", a.Name, b.Name, r.startedBy)
	if a.Manager != b.Manager && a.Manager != "" && b.Manager != "" {
		found.Summary = fmt.Sprintf("%s and %s disagree on %s, so each undoes the other's work.", a.Manager, b.Manager, r.name)
	}
	found.Declared, found.Wrong, found.Cause = a.Says()+", and "+b.Says(), finding.Declared, ""
	if differ(a.Ensure, b.Ensure) {
		found.Explains = append(found.Explains, r.cause)
	} else {
		found.Declared = a.SaysEnable() + ", and " + b.SaysEnable()
	}
	if differ(a.Enable, b.Enable) {
		found.Explains = append(found.Explains, finding.BootCause(r.cause))
	}
	found.Fixes = []finding.Fix{finding.Advice("Keep one of the two declarations", "Neither knows of the other.")}
	return found
}

func (r record) row(lastRun *declared.Run) finding.Service {
	row := finding.Service{
		Name: r.name, Seen: r.seen, Actual: r.actual, Cause: r.cause, Down: r.state == stopped, Ports: r.ports, Pidfiles: r.pidfiles,
		Aliases: slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(r.aliases))), func(name string) bool { return name == r.name }),
	}
	if d := r.declared(); d != nil {
		row.Declared, row.Resource, row.LastRun = d.Says(), d.Resource, whatRunDid(d, lastRun)
	}
	for _, p := range r.processes {
		row.Processes = append(row.Processes, finding.Process{PID: p.PID, Program: daemon.Describe(p)})
	}
	if row.StartedBy = r.startedBy; r.startedBy != "" && r.startsAtBoot {
		row.StartedBy += ", at boot"
	} else if r.startedBy != "" && r.enabled != "" {
		row.StartedBy += ", not at boot"
	}
	if r.trigger != "" {
		row.StartedBy += ", on demand through " + r.trigger
	}
	return row
}

// whatRunDid words a run's events without their messages, which may hold secrets.
func whatRunDid(d *declared.Service, run *declared.Run) string {
	var did []string
	for _, e := range d.Events {
		verb := "changed"
		if e.Failed {
			verb = "failed to change"
		} else if e.Noop {
			verb = "would have changed"
		}
		switch {
		case e.Property == "":
			did = append(did, "failed on it")
		case e.To == "":
			did = append(did, verb+" "+e.Property)
		case e.From == "":
			did = append(did, fmt.Sprintf("%s %s to %s", verb, e.Property, e.To))
		default:
			did = append(did, fmt.Sprintf("%s %s from %s to %s", verb, e.Property, e.From, e.To))
		}
	}
	if run != nil && run.Refreshed(d.Resource) {
		did = append(did, "refreshed it, which restarts a service that runs")
	}
	if len(did) == 0 && run != nil && d.Resource != "" && !d.Unreported {
		return "changed nothing"
	}
	return strings.Join(did, "; ")
}
