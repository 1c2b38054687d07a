package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/text/plain"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// A windowsService is what is known of one of the service manager's, or of a name that it lacks.
type windowsService struct {
	scm.Service
	declarations []*declared.Service
	process      host.Process
	// programGone says that its program is known not to be on the disk.
	programGone bool
	// needs are the services that it cannot start without, and neededBy names those that run and need it.
	needs    []scm.Service
	neededBy []string
}

// windowsRecords describes the service manager's services.
func windowsRecords(ctx context.Context, scan *probe.Scan) ([]record, error) {
	services, err := host.Await(ctx, scan.Host.Timeout, func() ([]*windowsService, error) { return collectWindows(scan) })
	records := make([]record, len(services))
	for i, s := range services {
		records[i] = s.record()
	}
	if slices.ContainsFunc(records, record.atOdds) {
		// A restart may have been caught between its stop and its start.
		scan.Host.LookAgain(ctx, 0, func() bool {
			for i, s := range services {
				if !records[i].atOdds() {
					continue
				}
				now, err := host.Await(ctx, scan.Host.Timeout, func() (scm.Service, error) { return scan.Windows.Services.Query(s.Name), nil })
				if err == nil && now.State != s.State {
					s.Service = now
					records[i] = s.record()
					records[i].state = changing
				}
			}
			return true
		})
	}
	return records, err
}

func collectWindows(scan *probe.Scan) ([]*windowsService, error) {
	listed, err := scan.Windows.Services.List()
	if err != nil {
		return nil, err
	}
	var all []*windowsService
	byName := map[string]*windowsService{} // in lower case
	add := func(s scm.Service) *windowsService {
		all = append(all, &windowsService{Service: s})
		byName[strings.ToLower(s.Name)] = all[len(all)-1]
		return all[len(all)-1]
	}
	for _, s := range listed {
		add(s)
	}
	find := func(name string) *windowsService {
		if s := byName[strings.ToLower(name)]; s != nil {
			return s
		}
		if i := slices.IndexFunc(all, func(s *windowsService) bool { return strings.EqualFold(s.DisplayName, name) }); i >= 0 {
			return all[i]
		}
		return add(scan.Windows.Services.Query(name)) // the list leaves out drivers
	}
	for i, d := range scan.Declared.Services {
		s := find(d.Name)
		s.declarations = append(s.declarations, &scan.Declared.Services[i])
	}

	table, _ := scan.Processes() // without it, a service's state is known all the same
	for _, s := range slices.Clone(all) {
		if s.State == scm.Stopped && (s.declarations != nil || s.Exit.Failed()) {
			s.programGone = onSystemDisks(scan, s.Program) && missing(scan.Host, s.Program)
			for _, name := range s.Needs {
				s.needs = append(s.needs, find(name).Service)
			}
		} else if s.State != scm.Stopped {
			for _, name := range s.Needs {
				if needed := byName[strings.ToLower(name)]; needed != nil {
					needed.neededBy = append(needed.neededBy, s.Name)
				}
			}
		}
		if table != nil && s.PID != 0 {
			s.process, _ = table.Get(s.PID)
		}
	}
	return all, nil
}

// onSystemDisks reports whether a path can be looked at without asking another host.
func onSystemDisks(scan *probe.Scan, path string) bool {
	parsed, _ := unc.Parse(path) // what is no Windows path has no drive
	return parsed.Drive != "" && scan.Windows.Shares.Drive(parsed.Drive).Kind == unc.Disk
}

// missing allows for Windows' adding ".exe" to a program's name.
func missing(h *host.Host, program string) bool {
	return !slices.ContainsFunc([]string{program, program + ".exe"}, func(path string) bool {
		_, err := h.Files.Stat(path)
		return !unc.NotThere(err)
	})
}

// stuck is how long a service may take to start or stop.
const stuck = 15 * time.Minute

func (s *windowsService) record() record {
	r := record{name: s.Name, aliases: []string{s.Name}, declarations: s.declarations, cause: "service:" + s.Name}
	if s.DisplayName != "" {
		r.aliases = append(r.aliases, s.DisplayName)
	}
	if d := r.declared(); d != nil {
		r.name = d.Name
	}
	switch {
	case errors.Is(s.Err, scm.ErrNoSuchService):
		return s.absent(r)
	case s.Err != nil:
		r.doubt = s.Err
		return r
	}

	s.describeState(&r)
	r.startsAtBoot = s.Start.AtBoot()
	r.startedBy = fmt.Sprintf("the service manager (start type %s, logon account %s)", s.startType(), s.account())
	if s.Triggered && s.Start != scm.Disabled {
		r.trigger = "a trigger"
	}
	if s.process.PID != 0 {
		r.processes = []host.Process{s.process}
	}
	r.start, r.stop, r.failure = s.start(r), s.stop(), s.failure()
	for _, check := range []func(record) (finding.Finding, bool){s.byDisplayName, s.onDemand, s.startTypeDiffers, s.failsUndeclared} {
		if found, ok := check(r); ok {
			r.findings = append(r.findings, found)
		}
	}
	return r
}

func (s *windowsService) absent(r record) record {
	r.state, r.seen, r.actual = stopped, "stopped", "stopped: there is no such service"
	r.start = finding.Advice("Install it, or declare it by its service name", "That is the name which `sc.exe query state= all` shows.")
	if d := r.declared(); d != nil && d.TitleOnly && !slices.ContainsFunc(d.Events, func(e declared.Event) bool { return e.Failed }) {
		r.state, r.seen, r.actual = unknown, "", ""
		r.doubt = errors.New("only a report names it, by a title that is no service's name")
	}
	return r
}

func (s *windowsService) describeState(r *record) {
	r.actual = fmt.Sprintf("%s as %s", s.State, s.account())
	switch {
	case s.State == scm.Starting && s.process.Age > stuck:
		r.doubt = fmt.Errorf("it has been starting for %s", plain.Roughly(s.process.Age))
	case s.State.Pending():
		r.state = changing
	case s.State == scm.Running:
		r.state, r.seen = running, "running"
	case s.State == scm.Paused && r.wants() == declared.Stopped:
		r.state, r.seen = running, "paused"
	case s.State == scm.Paused:
		r.state, r.seen = stopped, "paused"
	default:
		r.state, r.seen = stopped, "stopped"
		r.actual = fmt.Sprintf("stopped: its last exit code is %s, and it logs on as %s", s.Exit, s.account())
		if s.Start == scm.Disabled {
			r.actual += "; it is disabled"
		} else if s.Triggered {
			r.actual += "; it has a start trigger"
		}
	}
	if s.namedByDisplayName(*r) {
		r.seen = "stopped: there is no service of that name"
	}
}

func (s *windowsService) account() string { return cmp.Or(s.Account, "LocalSystem") }

func (s *windowsService) startType() string {
	if s.Delayed {
		return "delayed-auto"
	}
	return s.Start.String()
}

// namedByDisplayName reports whether the declaration has the display name, and its manager knows only the other.
func (s *windowsService) namedByDisplayName(r record) bool {
	d := r.declared()
	if d == nil || d.TitleOnly || strings.EqualFold(d.Name, s.Name) {
		return false
	}
	return !managers.Of(d.Manager).Traits().KnowsDisplayNames
}
