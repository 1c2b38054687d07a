package why

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/hostmend/hostmend/internal/finding"
)

// Names returns those that a report has a page on, with repeats.
func Names(r finding.Report) []string {
	var names []string
	for _, s := range r.Services {
		names = append(append(names, s.Name), s.Aliases...)
	}
	for _, f := range r.Findings {
		names = append(names, f.Subject)
	}
	for _, c := range r.Checked {
		names = append(names, c.Subject)
	}
	if r.Host.OS == "darwin" {
		for i, name := range names {
			names[i] = label(name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// longestName bounds the work of comparing: no system allows a longer one.
const longestName = 256

// Nearest returns the name that was most likely meant by typed: a slip of the
// keys away, or else one that holds it. It is empty only if there are no names.
func Nearest(typed string, names []string) string {
	plain := func(name string) string {
		return strings.TrimSuffix(strings.ToLower(name[:min(len(name), longestName)]), ".service")
	}
	typed = plain(typed)
	var nearest string
	var least float64
	for _, name := range slices.Sorted(slices.Values(names)) {
		other := plain(name)
		// The share of letters that differ. "redis" is near "redis-server", though most do.
		distance := float64(levenshtein.ComputeDistance(typed, other)) / float64(max(len(typed), len(other), 1))
		if min(len(typed), len(other)) > 2 && (strings.Contains(other, typed) || strings.Contains(typed, other)) {
			distance /= 3
		}
		if nearest == "" || distance < least {
			nearest, least = name, distance
		}
	}
	return nearest
}
