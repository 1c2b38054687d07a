package service

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// describeUnit takes systemd's word for a service's state. Where that
// is not the daemon's, the systemd probe says so.
func (l *linuxHost) describeUnit(ctx context.Context, r *record, svc *service.Service) {
	unit := svc.Unit
	r.startedBy, r.trigger = unit.ID, strings.Join(unit.TriggeredBy, ", ")
	r.enabled = enableOf(unit)
	r.startsAtBoot = unit.StartsAtBoot(l.wanted)
	if unit.Generated() && svc.Script != nil {
		l.readBoot(r, svc.Name) // systemd goes by the script's links
	}
	runsOneShot := svc.Script != nil && svc.Script.OneShot
	keepsNoDaemon := unit.Type == "oneshot" || runsOneShot
	if !l.askedAfter(r) && (keepsNoDaemon || unit.ConditionFailed) {
		r.state = finished
		return
	}

	r.state, r.seen, r.actual = stopped, svc.UnitSeen(), "stopped: the unit is "+unit.State()
	switch exited := unit.Active() && unit.SubState == "exited"; {
	case unit.Changing() && !unit.AwaitsRestart(), unit.Queued:
		r.state, r.actual = changing, "starting or stopping just now"
	case keepsNoDaemon && unit.Inactive() && r.declared() != nil && r.declared().Restarted:
		r.state, r.actual = finished, "a one-shot that has done its work"
	case exited && svc.State == service.Stopped && !keepsNoDaemon:
		r.state, r.actual = running, svc.Actual()
	case exited:
		r.state, r.actual = running, "the unit is "+unit.State()+", and keeps no process"
	case unit.Active():
		r.state, r.actual = running, "running: the unit is "+unit.State()
	}
	for _, d := range svc.Daemons {
		if inUnit := unit.Active() && unit.Holds(d.Cgroup); inUnit || d.Tracked {
			r.processes, r.actual = append(r.processes, d.Process), svc.Actual()
		}
	}
	if r.ports = portsOf(l.sockets().byUnit[unit.ID]); r.state == stopped {
		l.findUnitLeftovers(ctx, r, svc)
	}

	tool := systemd.Tool(l.Host, "systemctl")
	r.start = change(finding.StartUnit{Unit: unit.ID, LastLife: unit.RestingLife()})
	r.stop = guardStop(svc, change(finding.StopUnit{Unit: unit.ID}))
	r.enable, r.disable = setBoot(tool, unit.ID, true), setBoot(tool, unit.ID, false)
	if unit.RefusesStart {
		r.start = finding.Advice("Start the unit that wants it", "It has RefuseManualStart=yes.")
	} else if unit.LoadState != "loaded" {
		r.start = finding.Advice("See to its unit", "That is "+unit.LoadState+".")
		r.enable = r.start
	}
	r.judgeAlias(unit)
}

// enableOf reads UnitFileState as `systemctl is-enabled` gives it. A static
// or indirect unit is neither enabled nor disabled.
func enableOf(unit *systemd.Unit) declared.Enable {
	switch unit.UnitFileState {
	case "enabled":
		return declared.Enabled
	case "disabled", "linked":
		return declared.Disabled
	case "masked":
		return declared.Masked
	}
	return ""
}

func setBoot(tool, name string, enable bool) finding.Fix {
	fix := change(finding.SetBoot{Tool: tool, Name: name, Enable: enable})
	fix.Undoable = true
	return fix
}

// findUnitLeftovers looks for listeners that a unit which is down has left in its control
// group. What its users started lies there too, so one must also run the unit's
// program, or hold the very port that its last start asked for.
func (l *linuxHost) findUnitLeftovers(ctx context.Context, r *record, svc *service.Service) {
	unit, listeners := svc.Unit, l.sockets().byUnit[svc.Unit.ID]
	failing := unit.Failed() || unit.AwaitsRestart()
	if missed := failing && r.startsAtBoot; r.wants() == "" && !missed {
		return
	}
	orphans := orphansOf(svc)
	for _, p := range orphans {
		listeners = append(slices.Clip(listeners), l.sockets().byTree[p.PID]...)
	}
	if len(listeners) == 0 {
		return
	}
	var asked uint16
	if failing {
		asked = failure.Diagnose(l.Host, l.Listeners, systemd.ReadJournal(ctx, l.Host, unit).LastAttempt(unit)).Port
	}
	index := daemon.NewIndex(l.Host, l.survey.Table)
	r.leftovers, r.ports = l.sockets().leftovers(listeners, func(p host.Process, listener host.Listener) bool {
		if !unit.Holds(l.Host.Kernel.Cgroup(p.PID)) {
			return among(orphans, p)
		}
		runsProgram := func(name string) bool { return !daemon.IsUtility(name) && index.Match(name, p) == daemon.Sure }
		return listener.Address.Port() == asked || slices.ContainsFunc(svc.Programs, runsProgram)
	})
}

// judgeAlias adds the finding for an `enable` that is asked of an alias.
func (r *record) judgeAlias(unit *systemd.Unit) {
	d := r.declared()
	byAlias := len(r.declarations) == 1 && systemd.UnitName(d.Name) != unit.ID
	if !byAlias || unit.Generated() {
		return
	}
	neverEnabled := d.Enable == declared.Enabled && r.enabled == declared.Disabled
	if !neverEnabled && d.Enable != declared.Disabled {
		return
	}
	found := r.bootFinding(nameAlias)
	found.Seen, found.Wrong = "enabled: `systemctl is-enabled` says alias", finding.Seen
	found.Summary = fmt.Sprintf("%s is an alias of %s, and an alias counts as enabled, so disabling it never settles.", d.Name, unit.ID)
	if neverEnabled {
		found.Summary = fmt.Sprintf("%s is an alias of %s, and an alias counts as enabled, so the manager never enables the unit.", d.Name, unit.ID)
	}
	found.Fixes = []finding.Fix{finding.Advice("Declare it as "+strings.TrimSuffix(unit.ID, path.Ext(unit.ID)), "")}
	r.findings = append(r.findings, found)
}
