package service

import (
	"context"
	"slices"
	"sync"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/parallel"
	"github.com/hostmend/hostmend/internal/service/check"
)

// answers keeps what a service's commands have said, from one look to the next.
type answers struct {
	asking  sync.Once
	script  check.Status
	command *check.Answer
}

// AskScript runs the `status` action of a service's script, once for all who ask.
func (s *Survey) AskScript(ctx context.Context, svc *Service) *check.Status {
	a := svc.answers
	a.asking.Do(func() {
		if a.script.Err = svc.Unfit; svc.Unfit == nil {
			a.script.Err = parallel.ErrCrashed // for the next who asks, should this panic
			a.script = s.Checker.Script(ctx, svc.AnyScript())
		}
	})
	return &a.script
}

// Trace fills in what reading a service's script could not tell, by watching it run.
func (s *Survey) Trace(ctx context.Context, svc *Service) {
	if a := svc.answers; svc.Unfit == nil && s.Checker.Trace(ctx, svc.Script) {
		a.asking.Do(func() { a.script.TimedOut = true }) // once is enough to wait
	}
}

// Ask fills in the Status and the Own of a service that the scan is about. A one-shot's
// script that has no status action is left alone, unless somebody declares it.
func (s *Survey) Ask(ctx context.Context, svc *Service) {
	if !s.Concerns(svc) || s.SpareScripts && svc.Declared == nil {
		return
	}
	if sc := svc.Script; sc != nil && (sc.HasStatus || !sc.OneShot || svc.Wants() != "") {
		svc.Status = s.AskScript(ctx, svc)
	}
	if svc.Own = svc.answers.command; svc.Own != nil || svc.Declared == nil {
		return
	}
	svc.Own = s.Checker.Repeat(ctx, svc.Declared, svc.Check, s.table)
	if svc.Own != nil && svc.Own.Command != nil {
		svc.answers.command = svc.Own
	}
}

// SearchFor looks for the pattern of a service whose manager runs a status command, and so does not.
func (s *Survey) SearchFor(svc *Service) *check.Answer {
	d := *svc.Declared
	d.Status, d.NoStatus = "", true
	return s.Checker.Search(&d, managers.Of(d.Manager).Check(d, false).Search, s.table)
}

func (s *Survey) table() (*host.Processes, error) { return s.Table, s.TableErr }

// AsManager reports whether we have the rights with which a manager would check the service.
func (s *Survey) AsManager(svc *Service) bool {
	return s.Host.Self.Privileged || svc.Script != nil && s.ownsFile(s.Host.Self.UID, svc.Script.Path)
}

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
