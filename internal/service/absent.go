package service

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/text/nearest"
)

// scriptProviders are those that need an init script or a unit.
var scriptProviders = []string{"", "debian", "redhat", "init", "openrc", "gentoo", "systemd", "service", "sysvinit"}

// NeedsScript reports whether a manager reaches a service only through an init script or a unit.
func NeedsScript(d *declared.Service) bool {
	ownCheck := d.Status != "" || d.NoStatus || d.Opaque
	selfContained := d.OwnStart && ownCheck && d.Provider != "systemd"
	return slices.Contains(scriptProviders, d.Provider) && !selfContained
}

// passUpstartJobs notes the declared services that upstart has a job for, in place of a script.
func (s *Survey) passUpstartJobs() {
	for _, svc := range s.Services {
		if svc.Script != nil || svc.Declared == nil || s.Systemd {
			continue
		}
		if _, err := s.host.Files.Stat(s.host.System("/etc/init/" + svc.Name + ".conf")); err == nil {
			s.Passed = append(s.Passed, finding.Check{Subject: svc.Name, Detail: "an upstart job, which needs no init script"})
		}
	}
}

// MayHaveScript reports whether a declared service, of which no script was read, may yet be
// installed: its script could not be read or is one that is never run, or its provider needs none.
func (s *Survey) MayHaveScript(d *declared.Service) bool {
	unread := func(u finding.Unchecked) bool { return u.Subject == d.Name || path.IsAbs(u.Subject) }
	neverRun := func(c finding.Check) bool {
		return c.Subject == d.Name && c.Detail != NotExecutable && c.Detail != Dangling
	}
	return !NeedsScript(d) || slices.ContainsFunc(s.UnreadScripts, unread) || slices.ContainsFunc(s.Passed, neverRun)
}

// A NearName is an installed service that a missing one may have been meant to be.
type NearName struct {
	// Name is what to declare; empty if nothing comes near.
	Name string
	// Why says how the two are related, as a sentence.
	Why string
}

// NearName looks for the service that was meant by a name which this host lacks.
func (s *Survey) NearName(missing string) NearName {
	missing = strings.TrimSuffix(missing, ".service")
	var installed []string
	if s.Systemd {
		if unit := s.unitFiles.AliasedBy(s.host, systemd.UnitName(missing)); unit != "" {
			return NearName{strings.TrimSuffix(unit, ".service"), "It is an Alias= of " + unit + ", and exists only while that is enabled."}
		}
		for file := range s.unitFiles {
			if name, ok := strings.CutSuffix(file, ".service"); ok && !strings.HasSuffix(name, "@") {
				installed = append(installed, name)
			}
		}
	}
	for _, svc := range s.Services {
		if sc := cmp.Or(svc.Script, svc.UnusedScript); sc != nil && slices.Contains(sc.Provides, missing) {
			return NearName{svc.Name, "The header of " + sc.Path + " provides that name, but managers go by the file's."}
		} else if sc != nil {
			installed = append(installed, svc.Name)
		}
	}
	slices.Sort(installed)
	// Distributions differ in what they add to a name: redis and redis-server, mysql and mysqld.
	longer := slices.IndexFunc(installed, func(name string) bool { return strings.HasPrefix(name, missing+"-") })
	name := nearest.Likely(missing, installed)
	if name == "" && longer >= 0 {
		name = installed[longer]
	}
	return NearName{name, "Did you mean " + name + "?"}
}
