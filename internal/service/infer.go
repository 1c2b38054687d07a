package service

import (
	"context"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
)

// inferStates fills in what is declared of a service where no source tells. Its manager's
// last run changed nothing, so what that run saw is what it wants.
func (s *Survey) inferStates(ctx context.Context) {
	settled := slices.DeleteFunc(slices.Clone(s.Services), func(svc *Service) bool {
		d := svc.Declared
		if d == nil || !s.host.Live() {
			return true
		}
		checkRepeatable := !d.NoStatus && !d.Opaque
		return !d.Settled || d.Ensure != "" || !checkRepeatable
	})
	host.Each(settled, MaxOpen, func(svc *Service) {
		if seen := s.seenByLastRun(ctx, svc); seen != "" {
			inferred := *svc.Declared // other probes are reading the original
			inferred.Ensure, inferred.Inferred = seen, true
			svc.Declared = &inferred
		}
	})
}

// seenByLastRun returns what the manager's check said then; "" if that cannot be told. A
// service that is down now may have died since, so that alone proves nothing.
func (s *Survey) seenByLastRun(ctx context.Context, svc *Service) declared.Ensure {
	run := s.declared.RunOf(svc.Declared.Manager)
	if run == nil || s.TableErr != nil {
		return ""
	}
	ago := s.host.Since(run.Time)

	var status Status
	switch unit := svc.Unit; {
	case svc.Declared.Status != "":
		status = s.DeclaredStatus(ctx, svc)
	case s.Systemd && unit.Found():
		ran := s.Table.Uptime - ago // since the boot, as systemd counts
		leftSince := unit.Entered > 0 && unit.Entered < ran && unit.Left > ran
		if unit.Active() || leftSince {
			return declared.Running
		}
		return ""
	case svc.Script != nil:
		status = s.Status(ctx, svc)
	default:
		return ""
	}
	switch {
	case !status.Answered():
	case status.Code == 0:
		return declared.Running
	case slices.ContainsFunc(svc.Daemons, func(d Daemon) bool { return d.Age > ago && d.Tracked }):
		return declared.Stopped // the check misses a daemon that was there then too
	}
	return ""
}
