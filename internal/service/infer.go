package service

import (
	"context"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
)

// inferStates fills in what is declared of a service where no source tells. Its manager's
// last run changed nothing, so what that run saw is what it wants.
func (s *Survey) inferStates(ctx context.Context) {
	for _, svc := range s.Services {
		d := svc.Declared
		if d == nil || !d.Settled || d.Ensure != "" || d.NoStatus || d.Opaque {
			continue
		}
		if seen := s.seenByLastRun(svc); seen != "" {
			inferred := *d // other probes are reading the original
			inferred.Ensure, inferred.Inferred = seen, true
			svc.Declared, svc.Declarations[0] = &inferred, &inferred
			s.readOne(ctx, svc)
		}
	}
}

// seenByLastRun returns what the manager's check said then; "" if that cannot be told. A
// service that is down now may have died since, so that alone proves nothing.
func (s *Survey) seenByLastRun(svc *Service) declared.Ensure {
	run := s.Declared.RunOf(svc.Declared.Manager)
	if run == nil || s.TableErr != nil || !s.Host.Live() {
		return ""
	}
	ago := s.Host.Since(run.Time)

	status := svc.Status
	if svc.Own != nil && svc.Own.Command != nil {
		status = svc.Own.Command
	} else if unit := svc.Unit; unit.Found() {
		ran := s.Table.Uptime - ago // since the boot, as systemd counts
		leftSince := unit.Entered > 0 && unit.Entered < ran && unit.Left > ran
		if unit.Active() || leftSince {
			return declared.Running
		}
		return ""
	}
	// A check that misses the daemon now missed it then, if it was there.
	wasThere := slices.ContainsFunc(svc.Candidates, func(c Candidate) bool { return c.Age > ago && c.Tracked })
	if status.ByCode() == declared.Running || wasThere {
		return status.ByCode()
	}
	return ""
}
