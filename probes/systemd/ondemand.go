package systemd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service"
)

// This file judges services that a socket, a path or a timer starts when they are needed.

// armedTriggers returns those of a service's triggers that are active, and that no manager is about to stop.
func (c *collector) armedTriggers(ctx context.Context, svc *service.Service) (armed []string) {
	triggers, _ := systemd.Show(ctx, c.host, svc.Unit.TriggeredBy...) // without them, the service probe still tells the symptom
	for _, trigger := range triggers {
		stopped := slices.ContainsFunc(c.declared.Services, func(d declared.Service) bool { return d.Name == trigger.ID && d.Ensure == declared.Stopped })
		if trigger.Active() && !stopped {
			armed = append(armed, trigger.ID)
		}
	}
	return armed
}

func (f facts) onDemand() (finding.Finding, bool) {
	unit := f.Unit
	triggers := strings.Join(f.triggers, " and ")
	found := f.start(onDemand, finding.Warning)
	found.Wrong = finding.Declared
	switch {
	case f.Wants() == declared.Stopped && triggers != "" && unit.LoadState != "masked":
		found.Summary = fmt.Sprintf("%s is declared stopped, but %s starts it again on demand.", unit.ID, triggers)
		stop := finding.Fix{Title: "Stop " + triggers + " too, for now", Risk: finding.Disruptive, Detail: "If it is enabled, it is back after a reboot."}
		for _, name := range append(slices.Clone(f.triggers), unit.ID) {
			stop.Steps = append(stop.Steps, finding.StopUnit{Unit: name})
		}
		found.Fixes = []finding.Fix{finding.Advice("Declare "+triggers+" stopped and disabled too", "A manager stops only the units that it was told of."), stop}
	case f.wentIdle() && triggers == "":
		found.Summary = fmt.Sprintf("%s ends when it is idle, and D-Bus starts it on demand, so the manager starts it on every run.", unit.ID)
		found.Fixes = []finding.Fix{finding.Advice("Take "+f.Declared.Word("ensure")+" out of the declaration", "")}
	case f.wentIdle():
		found.Summary = fmt.Sprintf("%s ends when it is idle, and %s starts it on demand, so the manager starts it on every run.", unit.ID, triggers)
		found.Fixes = []finding.Fix{finding.Advice("Declare "+triggers+" running in its place", "That is what keeps the service available.")}
	default:
		return finding.Finding{}, false
	}
	found.Actual = cmp.Or(triggers, "D-Bus") + " is waiting to start it; the unit is " + unit.State()
	return found, true
}

// wentIdle reports whether the unit has ended by itself, and something will start it when it is needed.
func (f facts) wentIdle() bool {
	available := len(f.triggers) > 0 || f.Unit.Type == "dbus"
	ended := f.Unit.Inactive() && f.Unit.EndedByItself()
	return ended && available && f.reliedOn()
}
