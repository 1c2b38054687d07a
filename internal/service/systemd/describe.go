package systemd

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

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
	dependents := []string{"RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf"}
	more, _ := systemd.Settings(ctx, i.host, unit.ID, append(dependents, "MemoryCurrent", "NRestarts")...)
	if n, err := strconv.Atoi(more["NRestarts"]); err == nil {
		d.Restarts = &n
	}
	// Without accounting it is "[not set]", or the largest number that there is.
	if bytes, err := strconv.ParseUint(more["MemoryCurrent"], 10, 63); err == nil {
		d.Memory = bytes
	}
	for _, property := range dependents {
		d.NeededBy = append(d.NeededBy, strings.Fields(more[property])...)
	}
	d.Needs, d.NeededBy = worthNaming(slices.Concat(unit.Requires, unit.Requisite)), worthNaming(d.NeededBy)
	return d
}

// worthNaming sorts units, and drops those that every service has by default.
func worthNaming(units []string) []string {
	slices.Sort(units)
	return slices.DeleteFunc(slices.Compact(units), func(unit string) bool {
		return path.Ext(unit) == ".slice" || unit == "sysinit.target" || unit == "-.mount"
	})
}
