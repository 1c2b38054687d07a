package declared

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
)

// Add takes in all that one manager says. Declarations are never merged: see [State.Services].
func (s *State) Add(more *State) {
	more.weighServices()
	s.Services, s.Packages = append(s.Services, more.Services...), append(s.Packages, more.Packages...)
	s.Resources, s.Refreshes = append(s.Resources, more.Resources...), append(s.Refreshes, more.Refreshes...)
	s.Memberships = append(s.Memberships, more.Memberships...)
	s.Sources, s.Unread, s.Unused = append(s.Sources, more.Sources...), append(s.Unread, more.Unread...), append(s.Unused, more.Unused...)
	s.Agent, s.AgentErr = cmp.Or(s.Agent, more.Agent), cmp.Or(s.AgentErr, more.AgentErr)
	if s.Files == nil {
		s.Files = more.Files
	} else {
		maps.Copy(s.Files, more.Files)
	}
	for _, run := range more.Runs {
		run.reconcile()
		s.addRepeats(run)
		if s.Runs = append(s.Runs, run); s.LastRun == nil || run.Time.After(s.LastRun.Time) {
			s.LastRun = run
		}
	}
}

// weighServices notes what one manager's last run shows of each of its services.
func (s *State) weighServices() {
	ran, eventful := false, map[string]bool{}
	for _, run := range s.Runs {
		ran = run.Fault <= UsedCache
		for _, o := range run.Outcomes {
			eventful[o.Ref()] = len(o.Events) > 0 || o.Skipped
		}
	}
	for i := range s.Services {
		service := &s.Services[i]
		service.Quiet = ran && !service.Unreported && !eventful[service.Resource]
		if slices.ContainsFunc(service.Events, func(e Event) bool { return e.Noop }) {
			service.Trust = max(service.Trust, MayBeDryRun)
		}
	}
}

// Used records a file that something was read from.
func (s *State) Used(manager Manager, file string, at time.Time) {
	s.Sources = append(s.Sources, finding.Source{Manager: string(manager), File: file, Time: at.UTC().Truncate(time.Second)})
}

// Manager returns the one that last worked on the host; "" if none is known to have.
func (s *State) Manager() (latest Manager) {
	var at time.Time
	for _, source := range s.Sources {
		if source.Manager != "" && !source.Time.Before(at) {
			latest, at = Manager(source.Manager), source.Time
		}
	}
	return latest
}

// Override lays the user's own declarations over every other of the same name.
func (s *State) Override(services []Service, packages []Package) {
	s.Services = Merge(s.Services, services, Service.Key, Service.overriddenBy)
	s.Packages = Merge(s.Packages, packages, Package.Key, Package.overriddenBy)
}

// Merge amends each of all by those in more that have its key, and appends the rest of more.
func Merge[T any](all, more []T, key func(T) string, amend func(T, T) T) []T {
	index := make(map[string][]int, len(all))
	for i, d := range all {
		index[key(d)] = append(index[key(d)], i)
	}
	for _, d := range more {
		for _, i := range index[key(d)] {
			all[i] = amend(all[i], d)
		}
		if index[key(d)] == nil {
			index[key(d)], all = []int{len(all)}, append(all, d)
		}
	}
	return all
}

// Key is the same for the two spellings of a name, "nginx" and "nginx.service".
func (s Service) Key() string { return strings.TrimSuffix(s.Name, ".service") }

// Key is the name.
func (p Package) Key() string { return p.Name }

// Contradicts reports whether no service could be as both s and other declare it.
func (s Service) Contradicts(other Service) bool {
	return differ(s.Ensure, other.Ensure) || differ(s.Enable, other.Enable)
}

func differ[T ~string](a, b T) bool { return a != "" && b != "" && a != b }

func (s Service) overriddenBy(o Service) Service {
	ensure, enable := cmp.Or(o.Ensure, s.Ensure), cmp.Or(o.Enable, s.Enable)
	s.Origin = s.amendedBy(o.Origin, ensure != s.Ensure || enable != s.Enable)
	s.TitleOnly, s.Optional, s.Settled = false, false, s.Settled && o.Ensure == ""
	s.Ensure, s.Enable, s.Provider = ensure, enable, cmp.Or(o.Provider, s.Provider)
	if s.Ensure == o.Ensure && s.Enable == o.Enable { // none of it rests on the manager's word any more
		s.Trust = Firm
	}
	s.CheckUnknown = s.CheckUnknown && !o.NoStatus && o.Status == ""
	s.Quiet = s.Quiet && o.Ensure == "" && o.Enable == ""
	s.OwnStart = s.OwnStart || o.OwnStart
	s.Ports, s.URL = slices.Concat(s.Ports, o.Ports), cmp.Or(o.URL, s.URL)
	s.NoStatus, s.Pattern = s.NoStatus || o.NoStatus, cmp.Or(o.Pattern, s.Pattern)
	if o.Status != "" {
		s.Status, s.StatusFrom, s.Opaque = o.Status, o.StatusFrom, false
	}
	return s
}

func (p Package) overriddenBy(o Package) Package {
	p.Origin = p.amendedBy(o.Origin, o.Ensure != p.Ensure || o.Source != "" && o.Source != p.Source)
	p.TitleOnly, p.Optional = false, false
	p.Ensure, p.Provider, p.Source = o.Ensure, cmp.Or(o.Provider, p.Provider), cmp.Or(o.Source, p.Source)
	if o.Options != nil {
		p.Options = o.Options
	}
	return p
}

// amendedBy credits other with a declaration if it changes what is wanted.
func (o Origin) amendedBy(other Origin, changes bool) Origin {
	o.Manager = cmp.Or(other.Manager, o.Manager)
	if changes {
		o.File, o.Line = other.File, other.Line
	}
	return o
}

// Writer returns the resource that writes or edits a file, which may be known by several paths.
func (s *State) Writer(paths ...string) (Origin, bool) {
	for _, path := range paths {
		if origin, ok := s.Files[path]; ok {
			return *origin, true
		}
	}
	for _, r := range s.Resources {
		if (r.Kind == FileKind || r.Kind == EditKind) && slices.Contains(paths, r.Name) {
			return r.Origin, true
		}
	}
	return Origin{}, false
}
