package explain

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
)

// Probes returns those of all that could find a cause of the log's lines. Where
// the log names a service, that includes every probe that judges one.
func (l Log) Probes(all []probe.Probe) []probe.Probe {
	return slices.DeleteFunc(slices.Clone(all), func(p probe.Probe) bool { return len(l.askedOf(p)) == 0 })
}

func (l Log) askedOf(p probe.Probe) []*Sighting {
	return slices.DeleteFunc(slices.Clone(l.Sightings), func(s *Sighting) bool {
		return !slices.ContainsFunc(p.Rules, func(r finding.Rule) bool { return s.mayComeOf(r.Code) })
	})
}

// Relate has each package that the log names stand for its declared name and source too.
func (l Log) Relate(packages []declared.Package) {
	for _, s := range l.Sightings {
		for _, p := range packages {
			if s.named["Package["+p.Title+"]"] || s.named["Package["+p.Name+"]"] {
				s.related = append(s.related, p.Name, cmp.Or(p.Source, p.Name))
			}
		}
	}
}

// Narrow leaves in these probes' report only what bears on the log.
func (l Log) Narrow(r *finding.Report, probes []probe.Probe) {
	r.Services = slices.DeleteFunc(r.Services, func(service finding.Service) bool { return !l.claim(service) })
	unrelated := func(f finding.Finding) bool {
		return !slices.ContainsFunc(l.Sightings, func(s *Sighting) bool { return s.explainedBy(f) })
	}
	r.Findings = slices.DeleteFunc(r.Findings, unrelated)
	r.Ignored = slices.DeleteFunc(r.Ignored, func(i finding.Ignored) bool { return unrelated(i.Finding) })

	// A probe may name a subject otherwise than the log does, so all that it could
	// not check counts, unless what the log names is known to have been looked at.
	// A package's own check says nothing of the share that it comes from.
	explained, lookedAt := map[*Sighting]bool{}, map[*Sighting]bool{}
	for _, s := range l.Sightings {
		explained[s] = slices.ContainsFunc(r.Findings, s.explainedBy)
		lookedAt[s] = slices.ContainsFunc(r.Checked, func(c finding.Check) bool { return s.names(c.Subject) })
	}
	r.Unchecked = slices.DeleteFunc(r.Unchecked, func(u finding.Unchecked) bool {
		i := slices.IndexFunc(probes, func(p probe.Probe) bool { return p.Name == u.Probe })
		return i >= 0 && !slices.ContainsFunc(l.askedOf(probes[i]), func(s *Sighting) bool {
			cleared := lookedAt[s] && u.Probe != "share"
			open := !explained[s] && !cleared
			return open || s.names(u.Subject)
		})
	})
}

// claim has the lines that name a service stand for its other names and its
// findings too, and reports whether any does.
func (l Log) claim(service finding.Service) (named bool) {
	names := append(service.Names(), service.Resource)
	for _, s := range l.Sightings {
		if len(s.Subjects) > 0 && slices.ContainsFunc(names, s.names) {
			named, s.related, s.findings = true, append(s.related, service.Names()...), append(s.findings, service.Findings...)
		}
	}
	return named
}

// mayComeOf reports whether a rule is among the causes of the lines. Whatever
// they say of a service, any fault of that service bears on them.
func (s *Sighting) mayComeOf(rule string) bool {
	startsRule := func(cause string) bool { return strings.HasPrefix(rule, cause) }
	return slices.ContainsFunc(s.Causes, startsRule) || slices.ContainsFunc(serviceFault, startsRule) && slices.ContainsFunc(s.Subjects, isService)
}

func isService(subject string) bool {
	_, isResource := serviceTitle(subject)
	return isResource || strings.HasSuffix(subject, ".service")
}

// serviceTitle returns that of Puppet's "Service[app]" or Chef's "service[app]".
func serviceTitle(subject string) (title string, ok bool) {
	kind, title, _ := strings.Cut(subject, "[")
	return strings.TrimSuffix(title, "]"), strings.EqualFold(kind, "service") && title != ""
}

// explainedBy reports whether f is one of the message's causes, and about what the log names.
func (s *Sighting) explainedBy(f finding.Finding) bool {
	switch {
	case slices.Contains(s.findings, f.ID):
		return true
	case !s.mayComeOf(f.Rule):
		return false
	case len(s.Subjects) == 0 && s.Because != "": // a daemon's own line, which names no unit
		return f.Because == s.Because
	}
	// A repeat is blamed on its root, and may lead to what the line names.
	inChain := slices.ContainsFunc(f.Chain, func(resource string) bool { return s.named[resource] })
	return slices.Contains(hostWide, f.Rule) || s.named[f.Resource] || s.names(f.Subject) || inChain
}

// hostWide are the rules whose subject is what every job or package depends on.
var hostWide = []string{"launchd-store-unreadable", "msi-busy", "msi-reboot-pending"}

// names reports whether a probe's subject is one that the log names, or it names none.
func (s *Sighting) names(subject string) bool {
	return len(s.Subjects) == 0 || slices.Contains(s.related, subject) || slices.ContainsFunc(s.Subjects, func(named string) bool { return bare(named) == bare(subject) })
}

// bare gives one name to a service's resource, unit, job and pidfile.
func bare(subject string) string {
	if _, title, ok := strings.Cut(subject, "["); ok {
		subject = strings.TrimSuffix(title, "]")
	}
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(subject), ".service"), ".pid")
}

// Services returns the names in the log that may be those of services or units.
func (l Log) Services() []string {
	var names []string
	for _, s := range l.Sightings {
		for _, subject := range s.Subjects {
			if title, ok := serviceTitle(subject); ok {
				names = append(names, title)
			} else if !strings.ContainsAny(subject, "[/") {
				names = append(names, subject)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Wanted returns the services whose declared state the log proves, by title. One
// that it shows declared both ways is left out.
func (l Log) Wanted() map[string]declared.Ensure {
	wanted, torn := map[string]declared.Ensure{}, []string{}
	for _, s := range l.Sightings {
		for _, subject := range s.Subjects {
			ensure := s.Wanted
			if s.restarted[subject] {
				ensure = declared.Running // Puppet restarts only what it found running
			}
			title, ok := serviceTitle(subject)
			if !strings.Contains(subject, "[") { // Salt names a service bare
				title, ok = subject, s.Wanted != ""
			}
			if ok && ensure != "" {
				if wanted[title] != "" && wanted[title] != ensure {
					torn = append(torn, title)
				}
				wanted[title] = ensure
			}
		}
	}
	for _, title := range torn {
		delete(wanted, title)
	}
	return wanted
}
