package scm

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// pendingLimit is how long a service may take to start or stop, on top of what it has asked for.
const pendingLimit = 15 * time.Minute

// Stuck reports whether a service was found never to finish starting or stopping.
func Stuck(svc *service.Service) bool {
	return svc.Windows != nil && svc.Windows.State.Pending() && svc.Actual.State == service.Stopped
}

// watchPending finds the services that may have been starting or stopping for too long, and that make no
// progress within the time limit. Windows does not say since when, but it is no longer than their process has run.
func (i *Init) watchPending(ctx context.Context) {
	h := i.survey.Host
	for _, svc := range i.survey.Services {
		s := svc.Windows
		p := i.process(s)
		old := p.Age > pendingLimit+s.WaitHint || p.ExeDenied
		if old && (s.State == scm.Starting || s.State == scm.Stopping) && i.survey.Concerns(svc) {
			i.motionless = append(i.motionless, s)
		}
	}
	if len(i.motionless) == 0 {
		return
	}
	h.LookAgain(ctx, h.Timeout, func() bool {
		i.motionless = slices.DeleteFunc(i.motionless, func(s *scm.Service) bool {
			earlier := *s
			i.refresh(ctx, s)
			return s.ProgressedFrom(earlier)
		})
		return len(i.motionless) == 0
	})
}

// readPending decides on a service that is on its way from one state to another.
func (i *Init) readPending(svc *service.Service) service.Reading {
	s, p := svc.Windows, i.process(svc.Windows)
	// Had it kept each promise, it would have passed one check point in each wait hint.
	overdue := s.State == scm.Starting && p.Age > pendingLimit+time.Duration(s.CheckPoint+1)*s.WaitHint
	switch {
	case !slices.Contains(i.motionless, s):
		return service.Reading{State: service.Changing, Says: fmt.Sprintf("%s as %s", s.State, s.LogsOnAs())}
	case p.ExeDenied:
		return service.Unsure(fmt.Errorf("it is %s, and the age of its process is hidden: %w", s.State,
			fs.ErrPermission))
	case s.WaitHint > i.survey.Host.Timeout && !overdue && !runFailedOn(svc):
		return service.Unsure(fmt.Errorf("it is %s, and may take %s to show progress; a --timeout that long would tell",
			s.State, s.WaitHint))
	}
	return service.Stopped.Because("it is stuck %s, in a process that is %s old", s.State, plain.Roughly(p.Age))
}

// unstick ends a stuck service's process, where that harms nothing else.
func (i *Init) unstick(s *scm.Service) finding.Fix {
	p := i.process(s)
	var all []scm.Service
	for _, name := range slices.Sorted(maps.Keys(i.known)) {
		all = append(all, *i.known[name])
	}
	isChild := func(other host.Process) bool {
		return other.Parent == p.PID && other.Age <= p.Age && !strings.EqualFold(other.Name, "conhost.exe")
	}
	switch others := scm.SharingWith(all, s.Name, s.PID); {
	case len(others) > 0:
		return finding.Advice("Reboot when that suits you", fmt.Sprintf("Ending its process would also end %s. "+
			"`sc.exe config %s type= own` gives it one of its own from then on.", plain.List(others, 10), s.Name))
	case s.RebootsOnFailure:
		return finding.Advice("Reboot when that suits you",
			"Its recovery actions have Windows reboot if its process is ended.")
	case !strings.EqualFold(p.Exe, s.Program):
		return finding.Advice(fmt.Sprintf("Check what PID %d is before you end it", p.PID),
			"Windows names it as the service's process, but it does not run "+s.Program+".")
	case slices.ContainsFunc(i.survey.Table.All(), isChild):
		return finding.Advice("End its process together with those that it has started, and then start it",
			"They may still be at work, and lose what they have not saved.").
			WithSnippet("powershell", fmt.Sprintf("taskkill /f /t /pid %d\n", p.PID))
	}
	fix := service.Change(finding.EndStuckService{Name: s.Name, PID: p.PID, Start: p.Start})
	fix.Detail = "Its process runs no other service. It is ended by force, and loses what it has not saved."
	return fix
}

// process returns a service's; zero if it has none, or the table could not be read.
func (i *Init) process(s *scm.Service) (p host.Process) {
	if table := i.survey.Table; table != nil && s.PID != 0 {
		p, _ = table.Get(s.PID)
	}
	return p
}
