// Package scm is the init system of Windows: its service control manager.
package scm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/windows/eventlog"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/winapi"
)

// Init implements [service.Init].
type Init struct {
	survey  *service.Survey
	windows winapi.API
	// known holds all that the service manager has been asked about, by name in lower case.
	known map[string]*scm.Service
	// motionless are the pending services that showed no progress while they were watched.
	motionless []*scm.Service
	// The events since the boot are read once, when the first service in trouble asks for them.
	managerLog, crashLog func() ([]eventlog.Event, error)
}

// New returns the Init of a survey.
func New(s *service.Survey, windows winapi.API) *Init { return &Init{survey: s, windows: windows} }

// Discover implements [service.Init].
func (i *Init) Discover(ctx context.Context) error {
	s := i.survey
	all, err := host.Await(ctx, s.Host.Timeout, i.list)
	i.known = map[string]*scm.Service{}
	for n := range all {
		svc := s.Add(all[n].Name)
		if svc.Windows, i.known[strings.ToLower(svc.Name)] = &all[n], &all[n]; all[n].DisplayName != "" {
			svc.Aliases = []string{all[n].DisplayName}
		}
	}
	for n, d := range s.Declared.Services {
		if at := indexOf(all, d.Name); at >= 0 {
			s.Services[at].Declare(&s.Declared.Services[n])
		}
	}
	h, span := s.Host, i.windows.Accounts.Uptime()+clockSlack
	i.managerLog = sync.OnceValues(func() ([]eventlog.Event, error) { return eventlog.ServiceManager(ctx, h, span) })
	i.crashLog = sync.OnceValues(func() ([]eventlog.Event, error) { return eventlog.Crashes(ctx, h, span) })
	i.watchPending(ctx)
	return err
}

// list returns every service. The manager's own list leaves out drivers, so it adds
// whatever is declared, and whatever a stopped service of interest needs.
func (i *Init) list() ([]scm.Service, error) {
	all, err := i.windows.Services.List()
	if err != nil {
		return nil, err
	}
	find := func(name string) int {
		if indexOf(all, name) < 0 {
			all = append(all, i.windows.Services.Query(name))
		}
		return indexOf(all, name)
	}
	wanted := map[int]bool{}
	for _, d := range i.survey.Declared.Services {
		wanted[find(d.Name)] = true
	}
	for n := 0; n < len(all); n++ {
		if s := all[n]; s.State == scm.Stopped && (wanted[n] || s.Exit.Failed() || missedTheBoot(&s)) {
			for _, name := range s.Needs {
				wanted[find(name)] = true
			}
		}
	}
	return all, nil
}

// indexOf looks for a service by its name, or else by its display name.
func indexOf(all []scm.Service, name string) int {
	if at := slices.IndexFunc(all, func(s scm.Service) bool { return strings.EqualFold(s.Name, name) }); at >= 0 {
		return at
	}
	return slices.IndexFunc(all, func(s scm.Service) bool { return strings.EqualFold(s.DisplayName, name) })
}

// named returns what is known of a service that another one needs.
func (i *Init) named(name string) *scm.Service {
	return cmp.Or(i.known[strings.ToLower(name)], &scm.Service{Name: name})
}

// Refresh implements [service.Init].
func (i *Init) Refresh(ctx context.Context, services []*service.Service) {
	for _, svc := range services {
		if svc.Windows != nil {
			i.refresh(ctx, svc.Windows)
		}
	}
}

func (i *Init) refresh(ctx context.Context, s *scm.Service) {
	name := s.Name
	query := func() (scm.Service, error) { return i.windows.Services.Query(name), nil }
	if now, err := host.Await(ctx, i.survey.Host.Timeout, query); err == nil && now.ProgressedFrom(*s) {
		*s = now
	}
}

// Read implements [service.Init].
func (i *Init) Read(_ context.Context, svc *service.Service) {
	s := svc.Windows
	switch {
	case s == nil:
		return // only the config file knows it, by its pidfile
	case errors.Is(s.Err, scm.ErrNoSuchService):
		readAbsent(svc)
		return
	case s.Err != nil:
		svc.Actual = service.Unsure(s.Err)
		return
	}
	if p := i.process(s); p.PID != 0 {
		svc.Main = []host.Process{p}
	}
	i.readState(svc)
	svc.Boot.Starts, svc.Boot.Dormant = s.Start.AtBoot(), s.Template
	svc.Boot.By = fmt.Sprintf("the service manager (start type %s, logon account %s)", s.StartWord(), s.LogsOnAs())
	if s.Triggered && s.Start != scm.Disabled {
		svc.Boot.Trigger = "a trigger"
	}
	if svc.Actual.State != service.Stopped || s.State != scm.Stopped && !throttled(s) {
		return
	}
	dueLater := s.Delayed && !s.Exit.Failed() && i.windows.Accounts.Uptime() < delayedStarts
	switch {
	case svc.Wants() == declared.Stopped:
	case dueLater && !i.inTheWay(s).Known():
		svc.Actual = service.Changing.Because("its start is delayed, and is not due yet")
	case i.survey.Lists(svc) &&
		(svc.Wants() == declared.Running || s.Exit.Failed() || missedTheBoot(s) || throttled(s)):
		var unread error
		if svc.Failure, unread = i.failure(s); unread != nil {
			svc.Actual.Says += "; " + unread.Error()
		}
	}
}

// delayedStarts is how long after a boot one may still come. They begin two
// minutes after the other services have started, and then come one by one.
const delayedStarts = 10 * time.Minute

// missedTheBoot reports whether the boot should have started a service, and has not.
func missedTheBoot(s *scm.Service) bool {
	return s.Start == scm.Automatic && s.Exit.Code == scm.NeverStarted && !s.Template && !s.Triggered
}

// runFailedOn reports whether the manager's last run failed on a service.
func runFailedOn(svc *service.Service) bool {
	failed := func(e declared.Event) bool { return e.Failed }
	return svc.Declared != nil && slices.ContainsFunc(svc.Declared.Events, failed)
}

func readAbsent(svc *service.Service) {
	if svc.Declared != nil && svc.Declared.TitleOnly && !runFailedOn(svc) {
		svc.Actual = service.Unsure(errors.New("only a report names it, by a title that is no service's name"))
		return
	}
	svc.Seen = service.Reading{State: service.Stopped, Says: "stopped"}
	svc.Actual = service.Stopped.Because("there is no such service")
}

func (i *Init) readState(svc *service.Service) {
	s := svc.Windows
	svc.Actual = service.Reading{Says: fmt.Sprintf("%s as %s", s.State, s.LogsOnAs())}
	switch {
	case s.State.Pending():
		svc.Actual = i.readPending(svc)
	case s.State == scm.Running, s.State == scm.Paused && svc.Wants() == declared.Stopped:
		svc.Actual.State = service.Running
	case s.State == scm.Paused:
		svc.Actual.State = service.Stopped
	default:
		svc.Actual = service.Stopped.Because("its last exit code is %s, and it logs on as %s", s.Exit, s.LogsOnAs())
		if s.Start == scm.Disabled {
			svc.Actual.Says += "; it is disabled"
		} else if s.Triggered {
			svc.Actual.Says += "; it has a start trigger"
		}
	}
	switch {
	case NamedByDisplayName(svc):
		svc.Seen = service.Stopped.Because("there is no service of that name")
	case !s.State.Pending():
		svc.Seen = service.Reading{State: svc.Actual.State, Says: s.State.String()}
	case !Stuck(svc):
	case s.State == scm.Starting && svc.Declared != nil && svc.Declared.Manager == declared.Puppet:
		svc.Seen = service.Running.Because("Puppet counts a service that is starting")
	default:
		svc.Seen = service.Reading{State: service.Stopped, Says: s.State.String()}
	}
}

// NamedByDisplayName reports whether the declaration has the display name, and its manager knows only the other.
func NamedByDisplayName(svc *service.Service) bool {
	d := svc.Declared
	if d == nil || d.TitleOnly || strings.EqualFold(d.Name, svc.Name) {
		return false
	}
	return !managers.Of(d.Manager).Traits().KnowsDisplayNames
}

// Describe implements [service.Init].
func (i *Init) Describe(_ context.Context, svc *service.Service) (d service.Description) {
	s := svc.Windows
	if s == nil {
		return d
	}
	d.Needs, d.NeededBy = s.Needs, i.neededBy(s.Name)
	for _, file := range i.wrapped(s).Logs {
		if i.windows.Shares.OnDisk(file) {
			d.Logs = append(d.Logs, finding.Log{File: file})
		}
	}
	// A service's own settings are in the registry. WinSW and .NET keep theirs beside the program.
	for _, file := range []string{s.WinSWSettings(), s.Program + ".config"} {
		if _, err := i.stat(file); err == nil {
			d.Definition = append(d.Definition, file)
		}
	}
	return d
}
