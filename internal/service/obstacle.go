package service

import (
	"context"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// Obstacle says why a service's next start cannot be counted on, once what
// runs of it now has ended, as a clause; "" if nothing speaks against it.
func (s *Survey) Obstacle(ctx context.Context, svc *Service) string {
	if cause := svc.Failure; cause.Known() && !cause.Over && !svc.FailedOverItself() {
		return "its last start failed: " + cause.Clause
	}
	switch outlook := s.Outlook(ctx, svc); {
	case outlook.Cause.Known():
		return outlook.Cause.Clause
	case outlook.Test.Passed:
	case svc.ReloadFailed():
		return "its last reload failed"
	case s.refreshFailed(svc):
		return "the last run failed to reload or restart it"
	}
	return s.init.Obstacle(ctx, svc)
}

// FailedOverItself reports whether its last start failed only because its own processes held its port or its lock.
func (s *Service) FailedOverItself() bool {
	if s.Failure.Because != finding.PortTaken && s.Failure.Because != finding.LockHeld {
		return false
	}
	return !slices.ContainsFunc(s.Failure.Holders, func(p host.Process) bool { return !s.Has(p.PID) })
}

// Has reports whether a process is among the service's main ones or its leftovers.
func (s *Service) Has(pid int) bool {
	return slices.ContainsFunc(slices.Concat(s.Main, s.Leftover), func(p host.Process) bool { return p.PID == pid })
}

// refreshFailed reports whether the manager's last run could not have the daemon that runs now take its new settings.
func (s *Survey) refreshFailed(svc *Service) bool {
	d := svc.Declared
	if d == nil || len(svc.Main) == 0 {
		return false
	}
	run := s.Declared.RunOf(d.Manager)
	failed := slices.ContainsFunc(d.Events, func(e declared.Event) bool { return e.Failed && e.Property == "" })
	return failed && run != nil && svc.Main[0].Age > s.Host.Since(run.Time)
}
