package service

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

// addUnits gives each unit to the service of its name, or of one of its aliases. Names
// are asked for besides those that systemd has loaded.
func (s *Survey) addUnits(ctx context.Context, installed systemd.Files) {
	names := s.idleUnits(installed)
	byUnit := s.byUnitName()
	for name := range byUnit {
		names = append(names, name)
	}
	var units []*systemd.Unit
	units, s.UnitsErr = systemd.Survey(ctx, s.host, installed, names)
	for _, unit := range units {
		var owner *Service
		for _, name := range append([]string{unit.ID}, unit.Names...) {
			alias := byUnit[name]
			delete(byUnit, name)
			switch {
			case owner == nil:
				owner = alias
			case alias != nil && alias.Script == nil:
				owner.Declared = cmp.Or(owner.Declared, alias.Declared)
				s.Services = slices.DeleteFunc(s.Services, func(svc *Service) bool { return svc == alias })
			}
		}
		if owner == nil && !unit.Found() {
			continue // only named by another unit's dependencies
		} else if owner == nil {
			owner = s.add(strings.TrimSuffix(unit.ID, ".service"))
		}
		owner.Unit, owner.Native = unit, unit.Found() && !unit.Generated()
	}
	for _, svc := range s.Services {
		if svc.Native && svc.Unit != nil && svc.Unit.RemainAfterExit && svc.Unit.MayWrap() {
			s.unwrap(svc)
		}
	}
}

// unwrap looks behind a hand-written unit that only launches its daemon, and does not watch it.
func (s *Survey) unwrap(svc *Service) {
	switch unit := svc.Unit; {
	case s.Wrapped(unit) == svc:
		svc.Native = false // systemd does run its script, as it would for a generated unit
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
		return svc.Script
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
		if svc.Script != nil && svc.Name == name {
			return svc
		}
	}
	return nil
}

// idleUnits names the stopped units that may have left a pidfile, or whose daemon
// may have been started by hand. systemd forgets a stopped unit that nothing wants.
func (s *Survey) idleUnits(installed systemd.Files) (names []string) {
	running := map[string]bool{}
	for p := range s.Others() {
		for _, word := range p.Args[:min(2, len(p.Args))] {
			running[path.Base(word)] = true
		}
	}
	for _, unit := range installed.Stopped(s.host) {
		if unit.PIDFile != "" || unit.Local() && running[path.Base(unit.Program)] && !daemon.IsUtility(unit.Program) {
			names = append(names, unit.ID)
		}
	}
	return names
}

// addUnitFiles lets a unit's file claim a leftover pidfile, where no systemd can be asked.
func (s *Survey) addUnitFiles(installed systemd.Files, claimed map[string]bool) {
	if s.host.Live() && !slices.ContainsFunc(s.found, func(file string) bool { return !claimed[file] }) {
		return
	}
	for _, unit := range installed.Services(s.host) {
		if unit.PIDFile == "" {
			continue
		}
		file := s.canonical(unit.PIDFile)
		if _, err := s.host.Files.Lstat(file); err == nil && !claimed[file] {
			svc := s.add(unit.ID)
			svc.Unit, svc.Native, claimed[file] = unit, true, true
			s.learnDaemon(svc)
		}
	}
}
