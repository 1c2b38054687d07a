package systemd

import (
	"context"
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/setup"
)

// Describe implements [service.Init].
func (i *Init) Describe(ctx context.Context, svc *service.Service) service.Description {
	d := i.scripts.Describe(ctx, svc)
	if !svc.Unit.Found() {
		return d
	}
	d.Logs = []finding.Log{{Unit: svc.Unit.ID}}
	unit := svc.Unit
	if unit.Brief {
		shown, _ := systemd.Show(ctx, i.host, unit.ID) // the survey tells if systemd does not answer
		unit = append(shown, unit)[0]
	}
	if svc.Script == nil {
		d.Launch = setup.Launch{
			Name: svc.Name, Program: unit.Program, CommandLine: unit.CommandLine, Definition: unit.Definition(),
		}
	}
	if !unit.Before235 {
		d.Restarts = &unit.Restarts
	}
	d.Memory = unit.Memory
	d.Needs = worthNaming(slices.Concat(unit.Requires, unit.Requisite))
	d.NeededBy = worthNaming(slices.Clone(unit.NeededBy))
	return d
}

// worthNaming sorts units, and drops those that every service has by default.
func worthNaming(units []string) []string {
	slices.Sort(units)
	return slices.DeleteFunc(slices.Compact(units), func(unit string) bool {
		return path.Ext(unit) == ".slice" || unit == "sysinit.target" || unit == "-.mount"
	})
}
