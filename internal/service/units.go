package service

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

// systemdInit starts services by their units.
type systemdInit struct {
	host  *host.Host
	files systemd.Files
	asked bool
	units []*systemd.Unit
}

func (i *systemdInit) runsScript(name string) bool { return !i.files.Has(systemd.UnitName(name)) }

func (i *systemdInit) answered() bool { return i.asked }

func (i *systemdInit) ask(ctx context.Context, s *Survey, names []string) {
	if !i.host.Live() {
		return
	}
	if s.focus != "" {
		i.units, s.UnitsErr = systemd.ShowWithParts(ctx, i.host, i.files, systemd.UnitName(s.focus))
	} else {
		var units []string
		for _, name := range names {
			units = append(units, systemd.UnitName(name))
		}
		i.units, s.UnitsErr = systemd.Survey(ctx, i.host, i.files, units, s.runningPrograms())
	}
	i.asked = s.UnitsErr == nil
}

func (i *systemdInit) addServices(s *Survey) { s.addUnits(i.units) }

func (i *systemdInit) refresh(ctx context.Context, services []*Service) {
	var names []string
	for _, svc := range services {
		if i.asked && svc.Unit != nil && !svc.Unit.Brief {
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
}

// mainProcesses takes the oldest of systemd's own children in a unit that was not asked after.
func (i *systemdInit) mainProcesses(services []*Service, table *host.Processes) map[int]*Service {
	eldest := sync.OnceValue(func() map[string]host.Process { return i.eldestByUnit(table) })
	mains := map[int]*Service{}
	for _, svc := range services {
		if unit := svc.Unit; unit != nil {
			if svc.mainPID = unit.MainPID; unit.Brief && unit.SubState == "running" {
				svc.mainPID = eldest()[unit.ID].PID
			}
			mains[svc.mainPID] = svc
		}
	}
	return mains
}

func (i *systemdInit) eldestByUnit(table *host.Processes) map[string]host.Process {
	eldest := map[string]host.Process{}
	for _, p := range table.All() {
		if p.Parent == 1 {
			unit := path.Base(i.host.Cgroups(table)[p.PID])
			if known, ok := eldest[unit]; !ok || p.Start < known.Start {
				eldest[unit] = p
			}
		}
	}
	return eldest
}

// addUnits gives each unit to the service of its name, or of one of its aliases.
func (s *Survey) addUnits(units []*systemd.Unit) {
	byUnit := s.byUnitName()
	for _, unit := range units {
		var owner *Service
		for _, name := range append([]string{unit.ID}, unit.Names...) {
			alias := byUnit[name]
			delete(byUnit, name)
			switch {
			case owner == nil:
				owner = alias
			case alias != nil && alias.Script == nil && alias.UnusedScript == nil:
				owner.Declared = cmp.Or(owner.Declared, alias.Declared)
				s.Services = slices.DeleteFunc(s.Services, func(svc *Service) bool { return svc == alias })
			}
		}
		if owner == nil && !unit.Found() {
			continue // only named by another unit's dependencies
		} else if owner == nil {
			owner = s.add(strings.TrimSuffix(unit.ID, ".service"))
		}
		owner.Unit = unit
		owner.useScript(!unit.Found() || unit.Generated())
	}
	for _, svc := range s.Services {
		if unit := svc.OwnUnit(); unit != nil && unit.RemainAfterExit && unit.MayWrap() {
			s.unwrap(svc)
		}
	}
}

// unwrap looks behind a hand-written unit that only launches its daemon, and does not watch it.
func (s *Survey) unwrap(svc *Service) {
	switch unit := svc.Unit; {
	case s.Wrapped(unit) == svc:
		svc.useScript(true) // systemd does run its script, as it would for a generated unit
	case !unit.Active() || unit.PIDFile != "":
	case unit.NamedPidfile() != "":
		svc.claim(s.canonical(unit.NamedPidfile()))
	default:
		if sc := s.Launcher(unit); sc != nil && !sc.PidfileDoubtful && !sc.Unresolved {
			for _, file := range sc.Pidfiles {
				svc.claim(s.canonical(file))
			}
		}
	}
}

// Launcher reads the script with which a hand-written unit launches a daemon. It returns
// nil if there is none, or if the script has handed the daemon to a unit of its own.
func (s *Survey) Launcher(unit *systemd.Unit) *script.Script {
	if svc := s.Wrapped(unit); svc != nil {
		if svc.Unit != nil && svc.Unit != unit && svc.Unit.Active() {
			return nil
		}
		return cmp.Or(svc.Script, svc.UnusedScript)
	}
	if !unit.MayWrap() {
		return nil
	}
	content, err := s.host.Files.ReadFile(unit.Script(), script.MaxSize)
	if err != nil {
		return nil
	}
	read, _ := script.Analyse(s.host.Files, unit.Script(), content) // it need not be shell
	return read
}

// Wrapped returns the service whose init script a unit runs; nil if it runs none.
func (s *Survey) Wrapped(unit *systemd.Unit) *Service {
	dir, name := path.Split(unit.Script())
	if path.Base(dir) != "init.d" {
		return nil
	}
	for _, svc := range s.Services {
		if svc.Name == name && cmp.Or(svc.Script, svc.UnusedScript) != nil {
			return svc
		}
	}
	return nil
}

// runningPrograms returns the names of what other processes run, less those that have many uses.
func (s *Survey) runningPrograms() map[string]bool {
	running := map[string]bool{}
	for p := range s.Others() {
		for _, word := range p.Args[:min(2, len(p.Args))] {
			running[path.Base(word)] = !daemon.IsUtility(word)
		}
	}
	return running
}

// addUnitFiles lets a unit's file claim a leftover pidfile, where no systemd can be asked.
func (s *Survey) addUnitFiles(claimed map[string]bool) {
	if s.host.Live() && !slices.ContainsFunc(s.found, func(file string) bool { return !claimed[file] }) {
		return
	}
	for _, unit := range s.unitFiles.Services(s.host) {
		if unit.PIDFile == "" {
			continue
		}
		file := s.canonical(unit.PIDFile)
		if _, err := s.host.Files.Lstat(file); err == nil && !claimed[file] {
			svc := s.add(unit.ID)
			svc.Unit, claimed[file] = unit, true
			s.learnDaemon(svc)
		}
	}
}
