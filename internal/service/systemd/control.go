package systemd

import (
	"context"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/sysv"
)

// Control implements [service.Init].
func (i *Init) Control(svc *service.Service, action finding.Action) finding.Fix {
	unit := svc.Unit
	switch {
	case !unit.Found() && svc.Script == nil:
		return finding.Fix{}
	case !unit.Found():
		return finding.Advice("Give it a unit first", "Started by its script, it would run outside systemd.")
	case action == finding.Stop:
		return sysv.GuardStop(svc, finding.StopUnit{Unit: unit.ID})
	case action != finding.Disable && unit.LoadState != "loaded":
		return finding.Advice("See to its unit", "That is "+unit.LoadState+".")
	case action == finding.Enable, action == finding.Disable:
		tool := systemd.Tool(i.host, "systemctl")
		return service.Undoable("", finding.SetBoot{Tool: tool, Name: unit.ID, Enable: action == finding.Enable})
	case action == finding.Reload && (unit.Reloads || unit.Type == "notify-reload"):
		return service.Change(finding.ReloadUnit{Unit: unit.ID})
	case unit.RefusesStart:
		return finding.Advice("Start the unit that wants it", "It has RefuseManualStart=yes.")
	case action == finding.Start && !unit.Active():
		return service.Change(finding.StartUnit{Unit: unit.ID, LastLife: unit.RestingLife()})
	case action == finding.Start, action == finding.Restart: // a start does nothing to a unit that has stayed active
		return sysv.GuardStop(svc, finding.RestartUnit{Unit: unit.ID, LastLife: unit.RestingLife()})
	}
	return finding.Fix{}
}

// Obstacle implements [service.Init].
func (i *Init) Obstacle(ctx context.Context, svc *service.Service) string {
	if !svc.Unit.Found() {
		return "it has no unit"
	}
	// It may be known only from its file, and is judged as it will be once it is stopped.
	shown, err := systemd.Show(ctx, i.host, svc.Unit.ID)
	if err != nil || len(shown) == 0 {
		return "systemd does not say how it stands"
	}
	unit, stopped := shown[0], *shown[0]
	stopped.ActiveState = "inactive"
	needs, needsErr := systemd.ShowNeeds(ctx, i.host, []*systemd.Unit{&stopped})

	switch needed := needs.Obstacle(unit); {
	case unit.LoadState != "loaded":
		return "it is " + unit.LoadState
	case unit.RefusesStart:
		return "it has RefuseManualStart=yes"
	case unit.ConditionFailed || unit.AssertFailed:
		return "one of its conditions is not met"
	case !unit.Active() && !unit.ConditionsMet && unit.Conditional(i.host):
		return "it has conditions, and systemd has no record that they are met"
	case needed != nil:
		return "it " + needed.Lack()
	case needsErr != nil:
		return "the units that it needs are unknown"
	case unit.StartFailed() && !svc.Failure.Known():
		return "its last start failed: " + unit.Ending()
	}
	return i.scripts.Obstacle(ctx, svc)
}

// Reach implements [service.Init].
func (i *Init) Reach(ctx context.Context, name string, action finding.Action) (effects []service.Effect, _ error) {
	add := func(action finding.Action, units []string) {
		for _, unit := range units {
			effects = append(effects, service.Effect{Name: unit, Action: action})
		}
	}
	name = systemd.UnitName(name)
	starting := []string{name}
	switch action {
	case finding.Enable, finding.Disable:
		add(action, i.files.Also(i.host, name))
		return effects, nil
	case finding.Stop:
		stops, err := systemd.ReachOfStop(ctx, i.host, name)
		add(action, stops)
		return effects, err
	case finding.Restart:
		restarts, err := systemd.ReachOfRestart(ctx, i.host, name)
		if err != nil {
			return nil, err
		}
		add(action, restarts)
		starting = append(starting, restarts...)
	case finding.Reload:
		return nil, nil
	}
	starts, stops, err := systemd.ReachOfStart(ctx, i.host, starting...)
	add(finding.Stop, stops)
	add(finding.Start, starts)
	return effects, err
}
