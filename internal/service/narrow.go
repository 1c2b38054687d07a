package service

import (
	"context"
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/linux/systemd"
)

// This file lets a question about one Linux service spare itself the others.

// Narrow reports whether only the Subject is surveyed.
func (s *Survey) Narrow() bool { return s.narrow }

// Whole returns a survey of every service: s itself, unless it is narrow.
func (s *Survey) Whole(ctx context.Context) *Survey {
	if !s.narrow {
		return s
	}
	s.widening.Do(func() {
		options := s.Options
		options.Subject, options.SpareScripts, options.Confirming = "", true, true
		s.whole = Take(ctx, s.Host, s.Declared, options)
	})
	return s.whole
}

// Covers reports whether the script, declaration or unit of this name is to be surveyed.
func (s *Survey) Covers(name string) bool {
	return !s.narrow || systemd.UnitName(name) == systemd.UnitName(s.Subject)
}

// selfContained reports whether the Subject stands as it would in a survey of the whole host.
func (s *Survey) selfContained() bool {
	svc := s.subject
	switch {
	case svc == nil, !s.Covers(svc.Name):
		return false // it goes by another name, under which there may be a script or a declaration
	case !svc.Installed():
		return false // the nearest name may be wanted
	case path.Ext(svc.Name) == ".timer", path.Ext(svc.Name) == ".path":
		return false // its job may have failed
	}
	return !svc.involvesOthers() && !slices.ContainsFunc(s.Parts(svc), (*Service).involvesOthers)
}

// involvesOthers reports whether other services may bear on how this one is judged.
func (s *Service) involvesOthers() bool {
	unexpected := func(c Candidate) bool { return !c.Tracked && c.PID != s.MainPID }
	if s.Doubt != nil || len(s.Lookalikes)+len(s.Orphans) > 0 || slices.ContainsFunc(s.Candidates, unexpected) {
		return true // a process may be another service's
	}
	unit := s.OwnUnit()
	if unit == nil {
		return s.Unit != nil && !s.Unit.Active() && len(s.Candidates) > 0 // another unit may run its script
	}
	// A unit that is not running may be held up by others, and a pidfile's folder may be theirs.
	didItsJob := unit.Active() && unit.Type == "oneshot" && !unit.MayWrap()
	borrowsFolder := unit.PIDFile != "" && s.User != nil && len(unit.RuntimeDirectory) == 0
	pidfileAstray := s.Pidfile() != nil && s.Pidfile().Condition != Alive
	well := unit.SubState == "running" || didItsJob
	return !well || borrowsFolder || pidfileAstray
}
