package service

import (
	"context"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
)

// grace is how long a daemon is given to write its pidfile.
const grace = 5 * time.Second

// A Survey is every service of a host, and every pidfile.
type Survey struct {
	Services []*Service
	// Pidfiles are those that exist or are claimed, by path.
	Pidfiles []*Pidfile
	// Passed lists the files in the init folder that are no service scripts.
	Passed []finding.Check
	// UnreadScripts and UnreadFolders list what could not be inspected, in the
	// init folder and where pidfiles are looked for.
	UnreadScripts, UnreadFolders []finding.Unchecked

	// Systemd says that it is the init system, and UnitsErr why it did not answer.
	Systemd  bool
	UnitsErr error
	// Table is nil if TableErr is not.
	Table    *host.Processes
	TableErr error

	host      *host.Host
	declared  *declared.State
	runner    *runner
	init      initSystem
	unitFiles systemd.Files // whether or not systemd runs here
	found     []string      // the *.pid files under /run
	focus     string
	began     time.Time
}

// Options say how a survey is taken.
type Options struct {
	// Unguarded lets `status` run where the kernel cannot guard it.
	Unguarded bool
	// Focus, if not empty, names the only service that is of interest. Others are
	// left out, unless it cannot be judged without them.
	Focus string
	// Confirming says that a scan has already seen how the Focus stands, so that one more look is enough.
	Confirming bool
}

// Take surveys h. Table is the scan's process table, which it reads before it runs any script.
func Take(ctx context.Context, h *host.Host, d *declared.State, table func() (*host.Processes, error), options Options) *Survey {
	s := &Survey{host: h, declared: d, runner: newRunner(h, options.Unguarded), began: h.Clock.Now(), focus: options.Focus}
	s.Table, s.TableErr = table()
	s.findInitSystem()
	s.discover(ctx)
	s.observe()
	if s.focus != "" && !s.selfContained() {
		return Take(ctx, h, d, table, Options{Unguarded: options.Unguarded})
	}

	s.settle(ctx, options.Confirming)
	s.inferStates(ctx)
	return s
}

// settle looks again until each fault has been seen twice in a row: it may be a daemon
// caught in the act of starting or stopping. A service that never holds still is Changing.
func (s *Survey) settle(ctx context.Context, confirming bool) {
	h := s.host
	patience, looked := min(grace, h.Timeout/2), s.began
	faults := s.faults()
	earlier := faults
	moving := func(svc *Service) bool {
		justStarted := slices.ContainsFunc(svc.Daemons, func(d Daemon) bool { return d.Age < patience })
		justEmptied := slices.ContainsFunc(svc.Pidfiles, func(p *Pidfile) bool { return p.Empty() && p.writtenBetween(looked.Add(-time.Second), h.Clock.Now()) })
		yetToWrite := justStarted && svc.Untracked() && svc.OwnUnit() == nil
		seenOnce := faults[svc] != nil && !slices.EqualFunc(faults[svc], earlier[svc], (*Pidfile).standsAs)
		return yetToWrite || justEmptied || seenOnce
	}
	if !confirming && slices.ContainsFunc(s.Services, (*Service).suspect) {
		h.LookAgain(ctx, patience, func() bool {
			looked = h.Clock.Now()
			s.Table, s.TableErr = h.Processes()
			s.observe()
			earlier, faults = faults, s.faults()
			return !slices.ContainsFunc(s.Services, moving)
		})
	}
	for _, svc := range s.Services {
		if moving(svc) {
			svc.State = Changing
		}
	}
}

// faults returns the pidfiles of each suspect service that is not being started or stopped.
func (s *Survey) faults() map[*Service][]*Pidfile {
	faults := map[*Service][]*Pidfile{}
	for _, svc := range s.Services {
		if svc.suspect() && svc.State != Changing {
			faults[svc] = svc.Pidfiles
		}
	}
	return faults
}

// suspect reports whether a service's pidfile and the process table disagree.
func (s *Service) suspect() bool {
	return s.Untracked() || slices.ContainsFunc(s.Pidfiles, (*Pidfile).Faulty)
}

// StandsAs reports whether a later look found the service in the same state, with the same processes.
func (s *Service) StandsAs(later *Service) bool {
	return s.State == later.State && slices.EqualFunc(s.Daemons, later.Daemons, func(a, b Daemon) bool { return a.PID == b.PID && a.Name == b.Name })
}

// Again looks at the same services' units, processes and pidfiles once more, and
// forgets what their scripts said.
func (s *Survey) Again(ctx context.Context) *Survey {
	again := *s
	again.Services = make([]*Service, len(s.Services))
	for i, svc := range s.Services {
		fresh := *svc
		fresh.status, fresh.command = new(statusOnce), new(statusOnce)
		again.Services[i] = &fresh
	}
	s.init.refresh(ctx, again.Services)
	again.Table, again.TableErr = s.host.Processes()
	again.observe()
	return &again
}
