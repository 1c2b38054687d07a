package service

import (
	"slices"

	"github.com/hostmend/hostmend/internal/linux/systemd"
)

// Names returns all that a service is known by: its own name, its unit's, the declared one and its pidfiles.
func (s *Service) Names() []string {
	names := append([]string{s.Name, systemd.UnitName(s.Name)}, s.pidfilePaths...)
	if s.Unit != nil {
		names = append(append(names, s.Unit.ID), s.Unit.Names...)
	}
	if s.Declared != nil {
		names = append(names, s.Declared.Name, s.Declared.Title)
	}
	return names
}

// Find returns the service that is known by name; nil if there is none.
func (s *Survey) Find(name string) *Service {
	unit := systemd.UnitName(name)
	for _, svc := range s.Services {
		if names := svc.Names(); slices.Contains(names, name) || slices.Contains(names, unit) {
			return svc
		}
	}
	return nil
}

// inFocus reports whether the script, declaration or unit of this name is to be surveyed.
func (s *Survey) inFocus(name string) bool {
	return s.focus == "" || systemd.UnitName(name) == systemd.UnitName(s.focus)
}

// Parts returns a service's instances, and its socket if that has failed.
func (s *Survey) Parts(svc *Service) []*Service {
	return slices.DeleteFunc(slices.Clone(s.Services), func(part *Service) bool { return !systemd.IsPart(part.Name, svc.Name) })
}

// selfContained reports whether the service in focus stands as it would in a survey of the whole host.
func (s *Survey) selfContained() bool {
	svc := s.Find(s.focus)
	switch {
	case svc == nil, !s.inFocus(svc.Name):
		return false // it goes by another name, under which there may be a script or a declaration
	case svc.Script == nil && !svc.Unit.Found():
		return false // the nearest name may be wanted
	}
	return !svc.involvesOthers() && !slices.ContainsFunc(s.Parts(svc), (*Service).involvesOthers)
}

// involvesOthers reports whether other services may bear on how this one is judged.
func (s *Service) involvesOthers() bool {
	unexpected := func(d Daemon) bool { return !d.Tracked && d.PID != s.mainPID }
	if s.Doubt != nil || len(s.Lookalikes) > 0 || s.Untracked() || slices.ContainsFunc(s.Daemons, unexpected) {
		return true // a process may be another service's
	}
	unit := s.OwnUnit()
	if unit == nil {
		return s.Unit != nil && !s.Unit.Active() && len(s.Daemons) > 0 // another unit may run its script
	}
	// A unit that is not running may be held up by others, and a pidfile's folder may be theirs.
	didItsJob := unit.Active() && unit.Type == "oneshot" && !unit.MayWrap()
	borrowsFolder := unit.PIDFile != "" && s.User != nil && len(unit.RuntimeDirectory) == 0
	well := unit.SubState == "running" || didItsJob
	return !well || borrowsFolder
}
