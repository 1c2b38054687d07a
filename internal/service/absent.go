package service

import (
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
)

// scriptProviders are those that need an init script or a unit.
var scriptProviders = []string{"", "debian", "redhat", "init", "openrc", "gentoo", "systemd", "service", "sysvinit"}

// NeedsScript reports whether a manager reaches a service only through an init script or a unit.
func NeedsScript(d *declared.Service) bool { return slices.Contains(scriptProviders, d.Provider) }

// MayHaveScript reports whether a declared service, of which no script was read, may yet be
// installed: its script could not be read or is one that is never run, or its provider needs none.
func (s *Survey) MayHaveScript(d *declared.Service) bool {
	unread := func(u finding.Unchecked) bool { return u.Subject == d.Name || path.IsAbs(u.Subject) }
	neverRun := func(c finding.Check) bool {
		return c.Subject == d.Name && c.Detail != NotExecutable && c.Detail != Dangling
	}
	return !NeedsScript(d) || slices.ContainsFunc(s.UnreadScripts, unread) || slices.ContainsFunc(s.Passed, neverRun)
}
