// Package systemd is the init system that starts services by their units, and
// makes units of the init scripts that have none.
package systemd

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/parallel"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/sysv"
)

// Init implements [service.Init].
type Init struct {
	survey  *service.Survey
	host    *host.Host
	scripts *sysv.Init
	files   systemd.Files
	// cycles has the ordering cycle of each unit that is in one.
	cycles map[string][]string
	// failures has the cause for each unit as it was shown, so that its journal is read once.
	failures sync.Map // *systemd.Unit → failure.Cause

	// These cost more, and are not always needed.
	links     func() systemd.Links
	populated func() map[string][]host.Process
}

// Boots reports whether systemd is h's init system.
func Boots(h *host.Host) bool { return systemd.Boots(h) }

// New returns the Init of a survey.
func New(s *service.Survey) *Init {
	return &Init{survey: s, host: s.Host, scripts: sysv.New(s), files: s.UnitFiles(), links: s.UnitLinks}
}

// Discover implements [service.Init].
func (i *Init) Discover(ctx context.Context) (err error) {
	s, scripts := i.survey, i.scripts.ListScripts()
	var units []*systemd.Unit
	asking := parallel.Go(func() { units, err = i.ask(ctx, scripts) })
	i.scripts.AddScripts(ctx, scripts, func(name string) bool { return !i.files.Has(systemd.UnitName(name)) })
	byUnit := i.scripts.AddDeclared()
	if i.host.Live() {
		i.cycles = i.files.Cycles(ctx, i.host, i.links())
	}
	asking.Wait()

	for _, unit := range units {
		i.addUnit(unit, byUnit)
	}
	s.Services = slices.DeleteFunc(s.Services, func(svc *service.Service) bool {
		return svc.Unit == nil && !s.Covers(svc.Name)
	})
	for _, svc := range s.Services {
		if svc.Defined = svc.ShipsUnit || svc.Unit.Found(); svc.OwnUnit() != nil {
			i.unwrap(svc)
		}
		if svc.Declared != nil {
			svc.Check = managers.Of(svc.Declared.Manager).Check(*svc.Declared, true)
		}
		if svc.Declared != nil && !svc.Installed() {
			svc.Near = i.nearName(svc.Name)
		}
	}
	i.addTemplate()
	i.findMains()
	return err
}

// addTemplate makes a template that was asked after the service of its instances, unless a unit of that name is.
func (i *Init) addTemplate() {
	s := i.survey
	stem := stemOf(s.Subject)
	template := stem + "@.service"
	if !i.files.Has(template) {
		return
	}
	svc := s.Find(stem)
	if svc == nil {
		svc = s.Add(stem)
		svc.Title, svc.ShipsUnit, svc.Defined = stem+"@", true, true
	}
	svc.Aliases = append(svc.Aliases, stem+"@", template)
}

// stemOf returns "getty" for getty.service, and for the template getty@.service.
func stemOf(name string) string { return strings.TrimSuffix(strings.TrimSuffix(name, ".service"), "@") }

// ask returns the units that bear on the scan. An image's systemd cannot be asked.
func (i *Init) ask(ctx context.Context, scripts []string) ([]*systemd.Unit, error) {
	s := i.survey
	if !i.host.Live() {
		return nil, nil
	}
	if s.Narrow() {
		return systemd.ShowWithParts(ctx, i.host, i.files, systemd.UnitName(s.Subject))
	}
	var names []string
	for _, file := range scripts {
		if _, never := script.NeverRun(path.Base(file), nil); !never {
			names = append(names, systemd.UnitName(path.Base(file)))
		}
	}
	for _, d := range s.Declared.Services {
		names = append(names, systemd.UnitName(d.Name))
	}
	if s.Subject != "" { // systemd may not have loaded it, and lists no instance that is at rest
		// The next query tells of a failure.
		parts, _ := systemd.ShowWithParts(ctx, i.host, i.files, systemd.UnitName(stemOf(s.Subject)))
		for _, unit := range parts {
			names = append(names, unit.ID)
		}
	}
	running := map[string]bool{} // the names of what runs, less those that have many uses
	for p := range s.Others() {
		for _, word := range p.Args[:min(2, len(p.Args))] {
			running[path.Base(word)] = !daemon.IsUtility(word)
		}
	}
	return systemd.Survey(ctx, i.host, i.files, i.links, names, running)
}

// addUnit gives a unit to the service of its name. Those of its other names are the same service.
func (i *Init) addUnit(unit *systemd.Unit, byUnit map[string]*service.Service) {
	s := i.survey
	names := append([]string{unit.ID}, unit.Names...)
	var owner *service.Service
	for _, name := range names {
		alias := byUnit[name]
		delete(byUnit, name)
		if owner = cmp.Or(owner, alias); alias == nil || alias == owner {
			continue
		}
		for _, d := range alias.Declarations {
			owner.Declare(d)
		}
		s.Services = slices.DeleteFunc(s.Services, func(svc *service.Service) bool { return svc == alias })
	}
	if owner == nil && !unit.Found() {
		return // only named by another unit's dependencies
	} else if owner == nil {
		owner = s.Add(strings.TrimSuffix(unit.ID, ".service"))
	}
	owner.Unit, owner.ShipsUnit = unit, i.files.Provides(unit.ID)
	useScript(owner, !unit.Found() || unit.Generated())
	if !unit.Found() && owner.Script == nil {
		return
	}
	for _, name := range names {
		owner.Aliases = append(owner.Aliases, name, strings.TrimSuffix(name, ".service"))
	}
}

// useScript settles whether a service is started by its init script, if it has one.
func useScript(svc *service.Service, used bool) {
	sc := svc.AnyScript()
	if svc.Script, svc.UnusedScript = nil, sc; used {
		svc.Script, svc.UnusedScript = sc, nil
	}
}

func (i *Init) nearName(missing string) service.NearName {
	if unit := i.files.AliasedBy(i.host, systemd.UnitName(missing)); unit != "" {
		return service.NearName{
			Name: strings.TrimSuffix(unit, ".service"),
			Why:  "It is an Alias= of " + unit + ", and exists only while that is enabled.",
		}
	}
	var installed []string
	for file := range i.files {
		if name, ok := strings.CutSuffix(file, ".service"); ok && !strings.HasSuffix(name, "@") {
			installed = append(installed, name)
		}
	}
	return i.scripts.NearName(missing, installed)
}

// Refresh implements [service.Init].
func (i *Init) Refresh(ctx context.Context, services []*service.Service) {
	var names []string
	for _, svc := range services {
		if svc.Unit != nil {
			names = append(names, svc.Unit.ID)
		}
	}
	fresh, _ := systemd.Show(ctx, i.host, names...) // without an answer, the first one stands
	units := map[string]*systemd.Unit{}
	for _, unit := range fresh {
		units[unit.ID] = unit
	}
	for _, svc := range services {
		if svc.Unit != nil {
			svc.Unit = cmp.Or(units[svc.Unit.ID], svc.Unit)
		}
	}
	i.findMains()
}

// findMains sets each service's MainPID. For a unit that was not shown, that is the oldest of systemd's children in it.
func (i *Init) findMains() {
	i.populated = sync.OnceValue(i.processesByUnit)
	for _, svc := range i.survey.Services {
		unit := svc.Unit
		if unit == nil {
			continue
		}
		if svc.MainPID = unit.MainPID; !unit.Brief || unit.SubState != "running" {
			continue
		}
		children := slices.DeleteFunc(slices.Clone(i.populated()[unit.ID]), func(p host.Process) bool {
			return p.Parent != 1
		})
		if len(children) > 0 {
			svc.MainPID = slices.MinFunc(children, func(a, b host.Process) int {
				return cmp.Compare(a.Start, b.Start)
			}).PID
		}
	}
}

func (i *Init) processesByUnit() map[string][]host.Process {
	byUnit := map[string][]host.Process{}
	if table := i.survey.Table; table != nil {
		groups := i.host.Cgroups(table)
		for _, p := range table.All() {
			unit := host.UnitOf(groups[p.PID])
			byUnit[unit] = append(byUnit[unit], p)
		}
	}
	return byUnit
}
