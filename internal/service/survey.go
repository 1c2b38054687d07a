package service

import (
	"context"
	"iter"
	"path"
	"slices"
	"sync"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/parallel"
	"github.com/hostmend/hostmend/internal/service/check"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// A Survey is every service of a host, and every pidfile.
type Survey struct {
	Options
	Host     *host.Host
	Declared *declared.State
	Checker  *check.Checker

	Services []*Service
	// Pidfiles are those that exist or are claimed, by path.
	Pidfiles []*Pidfile
	// Passed lists the files in the init folder that are no service scripts.
	Passed []finding.Check
	// UnreadScripts and UnreadFolders list what could not be inspected, in the
	// init folder and where pidfiles are looked for.
	UnreadScripts, UnreadFolders []finding.Unchecked

	// UnitFiles and UnitLinks return what systemd's folders hold, which is read once.
	UnitFiles func() systemd.Files
	UnitLinks func() systemd.Links

	// InitErr says why the init system did not answer.
	InitErr error
	// Table is nil if TableErr is not.
	Table    *host.Processes
	TableErr error
	// Work is the package upgrades and managers' runs that are under way.
	Work []Work
	// Maintenance says that the agent is disabled, and why, as a sentence; empty if it is not.
	Maintenance string

	init Init
	// narrow says that only the Subject is surveyed.
	narrow bool
	// whole is then taken only when it is needed.
	whole    *Survey
	widening sync.Once
	// subject is the service that the Subject names; nil if there is none.
	subject *Service
	byID    map[finding.ServiceID]*Service
	found   []string // the *.pid files under /run
	sockets func() sockets
}

// Options say how a survey is taken.
type Options struct {
	// NewInit makes the host's init system.
	NewInit func(*Survey) Init
	// Processes and Listeners return the tables that the whole scan shares.
	Processes func() (*host.Processes, error)
	Listeners func() ([]host.Listener, error)
	// Unguarded lets `status` run where the kernel cannot guard it.
	Unguarded bool
	// SpareScripts leaves the scripts of undeclared services unasked.
	SpareScripts bool
	// Subject, if not empty, names the only service that is of interest. Others are
	// left out, unless it cannot be judged without them.
	Subject string
	// Confirming says that a scan has already seen how the Subject stands, so that one more look is enough.
	Confirming bool
	// Revealed, if not nil, returns why the last start of an init script by a fix failed; nil if it did not.
	Revealed func(script string) *failure.Revealed
}

// Take surveys h.
func Take(ctx context.Context, h *host.Host, d *declared.State, options Options) *Survey {
	s := begin(ctx, h, d, options, options.Subject != "" && !path.IsAbs(options.Subject) && h.OS == "linux")
	if s.narrow && !s.selfContained() {
		s = begin(ctx, h, d, options, false)
	}
	s.read(ctx)
	s.inferStates(ctx)
	s.settle(ctx)
	s.allowForWork()
	return s
}

// begin finds the services, and holds them up against the process table. It reads that before it runs any script.
func begin(ctx context.Context, h *host.Host, d *declared.State, options Options, narrow bool) *Survey {
	s := &Survey{Options: options, Host: h, Declared: d, Checker: check.New(h, d, options.Unguarded), narrow: narrow}
	s.UnitFiles = sync.OnceValue(func() systemd.Files { return systemd.Installed(h) })
	s.UnitLinks = sync.OnceValue(func() systemd.Links { return systemd.ReadLinks(h) })
	s.Table, s.TableErr = s.Processes()
	if !s.SpareScripts && h.OS == "linux" { // the rows will need them, and the init system is mostly waited for
		defer parallel.Go(func() { _, _ = s.Listeners() }).Wait()
	}
	s.init = s.NewInit(s)
	s.discover(ctx)
	s.byID = make(map[finding.ServiceID]*Service, len(s.Services))
	for _, svc := range s.Services {
		s.byID[svc.ID] = svc
	}
	s.subject = s.Find(s.Subject)
	s.observe()
	return s
}

// read decides how each service stands.
func (s *Survey) read(ctx context.Context) {
	s.sockets = sync.OnceValue(s.indexSockets)
	host.Each(s.Services, check.MaxOpen, func(svc *Service) { s.readOne(ctx, svc) })
}

func (s *Survey) readOne(ctx context.Context, svc *Service) {
	svc.Standing = Standing{Actual: svc.Sighted(), Main: Processes(svc.Candidates), Leftover: svc.Orphans}
	if !s.Host.Live() {
		return
	}
	s.init.Read(ctx, svc)
	if own := svc.Own; own != nil && own.Err != nil {
		svc.Seen = Reading{Err: own.Err}
	} else if own != nil {
		svc.Seen = StateOf(own.Says).Because("%s", own.How)
	}
	works := func(p host.Process) bool { return !p.Suspended }
	svc.Suspended = svc.Actual.State == Running && len(svc.Main) > 0 && !slices.ContainsFunc(svc.Main, works)
	if svc.Suspended {
		svc.Actual.Says = "suspended: a signal or a debugger has stopped " + daemon.Describe(svc.Main[0])
	}
}

// Attempt adds to a failed start what the survey knows of the host: the managers' runs, and the last boot.
func (s *Survey) Attempt(a failure.Attempt) failure.Attempt {
	if a.Declared = s.Declared; s.Table != nil && s.Table.Uptime > 0 {
		a.Booted = s.Host.Clock.Now().Add(-s.Table.Uptime)
	}
	return a
}

// Add adds a service by the init system's name for it.
func (s *Survey) Add(name string) *Service {
	svc := &Service{ID: finding.ServiceID(name), Spec: daemon.Spec{Name: name}, Title: name}
	svc.answers, svc.foresight = new(answers), new(foresight)
	s.Services = append(s.Services, svc)
	return svc
}

// Find returns the service that is known by name; nil if there is none.
func (s *Survey) Find(name string) *Service {
	if i := slices.IndexFunc(s.Services, func(svc *Service) bool { return name != "" && svc.Is(name) }); i >= 0 {
		return s.Services[i]
	}
	return nil
}

// ByID returns the service that a finding is about; nil if there is none.
func (s *Survey) ByID(id finding.ServiceID) *Service { return s.byID[id] }

// Parts returns a service's instances, and its socket if that has failed.
func (s *Survey) Parts(svc *Service) (parts []*Service) {
	for _, other := range s.Services {
		if systemd.IsPart(other.Name, svc.Name) {
			parts = append(parts, other)
		}
	}
	return parts
}

// Concerns reports whether the scan is about svc: it is about the whole host, svc, or what svc is a part or a job of.
func (s *Survey) Concerns(svc *Service) bool {
	partOfIt := s.subject != nil && systemd.IsPart(svc.Name, s.subject.Name)
	failed := svc.Unit.Found() && svc.Unit.Failed()
	itsJob := s.subject != nil && failed && slices.Contains(svc.Unit.TriggeredBy, s.subject.Name)
	return s.Subject == "" || svc.Is(s.Subject) || partOfIt || itsJob || systemd.IsPart(svc.Name, s.Subject)
}

// Lists reports whether svc has a row in the report: it was asked after, or is a part of what was, is declared,
// or should be running.
func (s *Survey) Lists(svc *Service) bool {
	return s.Concerns(svc) && (s.Subject != "" || svc.Declared != nil || svc.Due() || svc.Boot.Lapse != systemd.Lapse{})
}

// Others yields every process but those of this scan.
func (s *Survey) Others() iter.Seq[host.Process] { return s.Checker.Others(s.Table) }

// Narrow reports whether only the Subject is surveyed: a question about one Linux service spares itself the others.
func (s *Survey) Narrow() bool { return s.narrow }

// Whole returns a survey of every service: s itself, unless it is narrow.
func (s *Survey) Whole(ctx context.Context) *Survey {
	if !s.narrow {
		return s
	}
	s.widening.Do(func() {
		options := s.Options
		options.Subject, options.SpareScripts, options.Confirming = "", true, true
		s.whole = Take(ctx, s.Host, s.Declared, options)
	})
	return s.whole
}

// Covers reports whether the script, declaration or unit of this name is to be surveyed.
func (s *Survey) Covers(name string) bool {
	return !s.narrow || systemd.UnitName(name) == systemd.UnitName(s.Subject)
}

// selfContained reports whether the Subject stands as it would in a survey of the whole host.
func (s *Survey) selfContained() bool {
	svc := s.subject
	switch {
	case svc == nil, !s.Covers(svc.Name):
		return false // it goes by another name, under which there may be a script or a declaration
	case !svc.Installed():
		return false // the nearest name may be wanted
	case path.Ext(svc.Name) == ".timer", path.Ext(svc.Name) == ".path":
		return false // its job may have failed
	}
	return !svc.involvesOthers() && !slices.ContainsFunc(s.Parts(svc), (*Service).involvesOthers)
}

// involvesOthers reports whether other services may bear on how this one is judged.
func (s *Service) involvesOthers() bool {
	unexpected := func(c Candidate) bool { return !c.Tracked && c.PID != s.MainPID }
	if s.Doubt != nil || len(s.Lookalikes)+len(s.Orphans) > 0 || slices.ContainsFunc(s.Candidates, unexpected) {
		return true // a process may be another service's
	}
	unit := s.OwnUnit()
	if unit == nil {
		return s.Unit != nil && !s.Unit.Active() && len(s.Candidates) > 0 // another unit may run its script
	}
	// A unit that is not running may be held up by others, and a pidfile's folder may be theirs.
	didItsJob := unit.Active() && unit.Type == "oneshot" && !unit.MayWrap()
	borrowsFolder := unit.PIDFile != "" && s.User != nil && len(unit.RuntimeDirectory) == 0
	pidfileAstray := s.Pidfile() != nil && s.Pidfile().Condition != Alive
	well := unit.SubState == "running" || didItsJob
	return !well || borrowsFolder || pidfileAstray
}
