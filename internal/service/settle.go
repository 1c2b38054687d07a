package service

import (
	"context"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
)

const (
	// grace is how long a daemon is given to write its pidfile.
	grace = 5 * time.Second
	// throttled is how long cpulimit or a tracer may keep a process suspended.
	throttled = 2 * time.Second
)

// settle looks again until each fault has been seen twice in a row, since it may be a daemon
// caught in the act of starting or stopping. A service that never holds still is Changing.
func (s *Survey) settle(ctx context.Context) {
	h := s.Host
	began := h.Clock.Now()
	patience, looked := min(grace, h.Timeout/2), began
	faults := s.faults()
	earlier := faults

	moving := func(svc *Service) bool {
		justStarted := slices.ContainsFunc(svc.Candidates, func(c Candidate) bool { return c.Age < patience })
		yetToWrite := justStarted && svc.Untracked() && svc.OwnUnit() == nil
		justEmptied := slices.ContainsFunc(svc.Pidfiles, func(p *Pidfile) bool {
			return p.Empty() && p.Info.ModTime().After(looked.Add(-time.Second)) && h.Since(p.Info.ModTime()) >= 0
		})
		now, faulty := faults[svc]
		return yetToWrite || justEmptied || faulty && !now.standsAs(earlier[svc])
	}
	stillSuspended := lists.Where(s.Services, func(svc *Service) bool { return svc.Suspended })

	if len(stillSuspended) > 0 || len(faults) > 0 && !s.Confirming {
		h.LookAgain(ctx, max(patience, throttled), func() bool {
			looked = h.Clock.Now()
			s.lookAgain(ctx, faults)
			earlier, faults = faults, s.faults()
			stillSuspended = slices.DeleteFunc(stillSuspended, func(svc *Service) bool {
				return !svc.Suspended || !slices.EqualFunc(faults[svc].Main, earlier[svc].Main, stoodStill)
			})
			waited := looked.Sub(began)
			watching := len(stillSuspended) > 0 && waited < throttled
			return !watching && (waited >= patience || !slices.ContainsFunc(s.Services, moving))
		})
	}
	for _, svc := range s.Services {
		if svc.Suspended && !slices.Contains(stillSuspended, svc) {
			svc.Suspended, svc.Actual = false, RunningAs(svc.Main)
		} else if moving(svc) || svc.Launching && svc.Disputed() {
			svc.Actual, svc.Leftover, svc.DownParts = InMotion, nil, nil
		}
	}
}

// lookAgain repeats wrong answers with nothing else running, since a script may have taken one of
// its neighbours for its daemon. Each answer so lies between two readings of the process table.
func (s *Survey) lookAgain(ctx context.Context, faults map[*Service]fault) {
	var suspects []*Service
	for _, svc := range s.Services {
		if _, suspect := faults[svc]; !suspect {
			continue
		}
		if suspects = slices.Concat(suspects, []*Service{svc}, svc.DownParts); svc.Disputed() {
			svc.answers = new(answers)
			s.Ask(ctx, svc)
		}
	}
	s.Table, s.TableErr = s.Host.Processes()
	s.init.Refresh(ctx, suspects)
	s.observe()
	s.read(ctx)
}

// A fault is how one look found a service that seems to have one.
type fault struct {
	Standing
	pidfiles []*Pidfile
}

func (f fault) standsAs(earlier fault) bool {
	sameProcess := func(a, b host.Process) bool { return a.PID == b.PID && a.Name == b.Name }
	return f.Actual.State == earlier.Actual.State && f.Seen.State == earlier.Seen.State &&
		slices.EqualFunc(f.Main, earlier.Main, sameProcess) &&
		slices.Equal(f.DownParts, earlier.DownParts) &&
		slices.EqualFunc(f.pidfiles, earlier.pidfiles, (*Pidfile).standsAs)
}

func stoodStill(now, before host.Process) bool { return now.PID == before.PID && now.CPU == before.CPU }

// faults returns the services of interest whose accounts disagree, but for those that are being started or stopped.
func (s *Survey) faults() map[*Service]fault {
	faults := map[*Service]fault{}
	for _, svc := range s.Services {
		if svc.Actual.State != Changing && svc.suspect() && s.Concerns(svc) {
			faults[svc] = fault{svc.Standing, svc.Pidfiles}
		}
	}
	return faults
}

// suspect reports whether something seems wrong that could be an accident of timing. A failure on record is none.
func (s *Service) suspect() bool {
	switch {
	case s.Untracked(), slices.ContainsFunc(s.Pidfiles, (*Pidfile).Faulty):
		return true
	case s.Suspended, s.Outside, len(s.Leftover)+len(s.DownParts) > 0, s.Disputed(), s.Unit != nil && s.LostOne():
		return true
	}
	return s.Failure.Because == "" && (s.AtOdds() || s.Misread() && s.Status == nil || s.Actual.Proof != "")
}

// Disputed reports whether the answer of its script, or of its manager's own check, is at odds with the
// process table. A script that has no status action, or that leaves at once on purpose, has not answered.
func (s *Service) Disputed() bool {
	if s.Own != nil && s.Proven().Contradicts(StateOf(s.Own.Says)) {
		return true
	}
	if s.Status == nil || !s.Script.HasStatus {
		return false
	}
	leavesAtOnce := s.Shows != Running && (s.Removed || s.Script.LeavesEarly)
	return !leavesAtOnce && s.Proven().Contradicts(StateOf(s.Status.ByCode()))
}
