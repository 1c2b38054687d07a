package probes

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
)

// merge gives each cause one finding: the one nearest to it, with the highest
// severity of them all, and the others as its evidence.
func merge(findings []finding.Finding) []finding.Finding {
	slices.SortStableFunc(findings, func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(b.Depth, a.Depth), cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.ID, b.ID))
	})
	var merged []finding.Finding
	seen := map[string]bool{}
	for _, f := range findings {
		if seen[f.ID] {
			continue // an ID names one finding, even for a file that two services share
		}
		seen[f.ID] = true
		i := -1
		if f.Depth < finding.Beside || f.Depth > finding.Beside && f.Service != "" {
			i = slices.IndexFunc(merged, func(deeper finding.Finding) bool { return outranks(&deeper, &f) })
		}
		if i < 0 {
			merged = append(merged, f)
			continue
		}
		winner := &merged[i]
		if winner.Depth != finding.Beside { // one that only explains a symptom knows better how bad it is
			winner.Severity = max(winner.Severity, f.Severity)
		}
		winner.Declared = cmp.Or(winner.Declared, f.Declared)
		winner.Seen = cmp.Or(winner.Seen, f.Seen)
		winner.Log = append(slices.Clip(winner.Log), f.Log...)
		if winner.Because == "" {
			winner.Because, winner.File, winner.Line, winner.Said = f.Because, f.File, f.Line, f.Said
		}
		winner.Changes = cmp.Or(winner.Changes, f.Changes)
		winner.Resource = cmp.Or(winner.Resource, f.Resource)
		if f.Depth < finding.Beside {
			winner.Symptoms = append(slices.Clip(winner.Symptoms), f.ID)
		}
		winner.Evidence = append(slices.Clip(winner.Evidence), f.ID+": "+f.Summary)
	}
	return merged
}

// outranks reports whether deeper gives the cause of f. A note is harmless, and so is the cause of no bare symptom.
func outranks(deeper, f *finding.Finding) bool {
	sameFault := f.Service != "" && deeper.Service == f.Service && deeper.Explains&f.Explains != 0
	covered := slices.Contains(deeper.Covers, f.ID) ||
		f.Explains == finding.RunState && slices.Contains(deeper.Covers, string(f.Service))
	if f.Depth > finding.Beside {
		return (sameFault || covered && f.Depth < deeper.Depth) && deeper.Depth > finding.Beside
	}
	// Whatever another probe finds wrong with a resource says more than that a run failed on it.
	sameResource := f.Depth == finding.Reported && deeper.Probe != f.Probe && deeper.Resource == f.Subject
	return (sameFault || covered || sameResource) && deeper.Severity >= min(f.Severity, finding.Warning)
}
