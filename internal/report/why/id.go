package why

import (
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
)

// OwnID returns the report's spelling of an ID that names its subject by another of
// its names: a script for its unit, a service for its pidfile. Any other ID is returned as it is.
func OwnID(id string, r finding.Report) string {
	rule, subject, _ := strings.Cut(id, ":")
	known := slices.Clone(r.Findings)
	for _, i := range r.Ignored {
		known = append(known, i.Finding)
	}
	var ids []string
	for _, f := range known {
		ids = append(append(ids, f.ID), f.Symptoms...)
	}
	for _, u := range r.Unchecked {
		ids = append(ids, rule+":"+u.Subject)
	}

	t := newTarget(r.Host.OS, subject)
	names := func(other string) bool {
		subject, sameRule := strings.CutPrefix(other, rule+":")
		return sameRule && t.is(subject)
	}
	if slices.Contains(ids, id) {
		return id
	}
	if i := slices.IndexFunc(ids, names); i >= 0 {
		return ids[i]
	}
	// A pidfile, or a job in one domain, is not its service's other pidfiles or jobs.
	asked := newTarget(r.Host.OS, subject)
	for _, s := range r.Services {
		if asked.is(s.Name) || asked.is(s.Resource) || slices.ContainsFunc(s.Aliases, asked.is) {
			t.add(s.Names()...)
		} else if slices.ContainsFunc(s.Pidfiles, asked.is) {
			t.add(append([]string{s.Name}, s.Aliases...)...)
		}
	}
	if i := slices.IndexFunc(ids, names); i >= 0 {
		return ids[i]
	}
	return id
}
