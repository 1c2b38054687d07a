// Package scm is the init system of Windows: its service control manager.
package scm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/winapi"
)

// Init implements [service.Init].
type Init struct {
	survey  *service.Survey
	windows winapi.API
	// known holds all that the service manager has been asked about, by name in lower case.
	known map[string]*scm.Service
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
		if s := all[n]; s.State == scm.Stopped && (wanted[n] || s.Exit.Failed()) {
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
		if svc.Windows == nil {
			continue
		}
		query := func() (scm.Service, error) { return i.windows.Services.Query(svc.Name), nil }
		if now, err := host.Await(ctx, i.survey.Host.Timeout, query); err == nil && now.State != svc.Windows.State {
			*svc.Windows = now
		}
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
	if table := i.survey.Table; table != nil && s.PID != 0 { // without it, the state is known all the same
		if p, found := table.Get(s.PID); found {
			svc.Main = []host.Process{p}
		}
	}
	readState(svc)
	svc.Boot.Starts = s.Start.AtBoot()
	svc.Boot.By = fmt.Sprintf("the service manager (start type %s, logon account %s)", StartType(s), account(s))
	if s.Triggered && s.Start != scm.Disabled {
		svc.Boot.Trigger = "a trigger"
	}
	if svc.Declared != nil || s.Exit.Failed() {
		svc.Failure = i.failure(s)
	}
}

func readAbsent(svc *service.Service) {
	failed := func(e declared.Event) bool { return e.Failed }
	if d := svc.Declared; d != nil && d.TitleOnly && !slices.ContainsFunc(d.Events, failed) {
		svc.Actual = service.Unsure(errors.New("only a report names it, by a title that is no service's name"))
		return
	}
	svc.Seen = service.Reading{State: service.Stopped, Says: "stopped"}
	svc.Actual = service.Stopped.Because("there is no such service")
}

// stuck is how long a service may take to start or stop.
const stuck = 15 * time.Minute

func readState(svc *service.Service) {
	s := svc.Windows
	svc.Actual = service.Reading{Says: fmt.Sprintf("%s as %s", s.State, account(s))}
	switch {
	case s.State == scm.Starting && len(svc.Main) > 0 && svc.Main[0].Age > stuck:
		svc.Actual.Err = fmt.Errorf("it has been starting for %s", plain.Roughly(svc.Main[0].Age))
	case s.State.Pending():
		svc.Actual.State = service.Changing
	case s.State == scm.Running, s.State == scm.Paused && svc.Wants() == declared.Stopped:
		svc.Actual.State = service.Running
	case s.State == scm.Paused:
		svc.Actual.State = service.Stopped
	default:
		svc.Actual = service.Stopped.Because("its last exit code is %s, and it logs on as %s", s.Exit, account(s))
		if s.Start == scm.Disabled {
			svc.Actual.Says += "; it is disabled"
		} else if s.Triggered {
			svc.Actual.Says += "; it has a start trigger"
		}
	}
	if NamedByDisplayName(svc) {
		svc.Seen = service.Stopped.Because("there is no service of that name")
	} else if !s.State.Pending() {
		svc.Seen = service.Reading{State: svc.Actual.State, Says: s.State.String()}
	}
}

func account(s *scm.Service) string { return cmp.Or(s.Account, "LocalSystem") }

// StartType gives sc.exe's word for when a service starts.
func StartType(s *scm.Service) string {
	if s.Delayed {
		return "delayed-auto"
	}
	return s.Start.String()
}

// NamedByDisplayName reports whether the declaration has the display name, and its manager knows only the other.
func NamedByDisplayName(svc *service.Service) bool {
	d := svc.Declared
	if d == nil || d.TitleOnly || strings.EqualFold(d.Name, svc.Name) {
		return false
	}
	return !managers.Of(d.Manager).Traits().KnowsDisplayNames
}
