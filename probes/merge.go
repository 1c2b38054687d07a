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
	winners := map[string]int{}
	seen := map[string]bool{}
	for _, f := range findings {
		if seen[f.ID] {
			continue // an ID names one finding, even for a file that two services share
		}
		seen[f.ID] = true
		i, lost := winners[f.Cause]
		if f.Depth <= finding.Symptom {
			i = slices.IndexFunc(merged, func(other finding.Finding) bool { return explains(other, f) })
			lost = i >= 0
		}
		if !lost {
			if f.Cause != "" {
				winners[f.Cause] = len(merged)
			}
			merged = append(merged, f)
			continue
		}
		winner := &merged[i]
		if winner.Cause == f.Cause { // one that only explains a symptom knows better how bad it is
			winner.Severity = max(winner.Severity, f.Severity)
		}
		winner.Declared = cmp.Or(winner.Declared, f.Declared)
		winner.Seen = cmp.Or(winner.Seen, f.Seen)
		winner.Log = append(slices.Clip(winner.Log), f.Log...)
		if winner.Because == "" {
			winner.Because, winner.File, winner.Line = f.Because, f.File, f.Line
		}
		winner.Changes = cmp.Or(winner.Changes, f.Changes)
		winner.Resource = cmp.Or(winner.Resource, f.Resource)
		if f.Depth <= finding.Symptom {
			winner.Symptoms = append(slices.Clip(winner.Symptoms), f.ID)
		}
		winner.Evidence = append(slices.Clip(winner.Evidence), f.ID+": "+f.Summary)
	}
	return merged
}

// explains reports whether f gives the cause of a bare symptom. A note is harmless, and so gives none.
func explains(f, symptom finding.Finding) bool {
	related := symptom.Cause != "" && (f.Cause == symptom.Cause || slices.Contains(f.Explains, symptom.Cause))
	// Whatever another probe finds wrong with a resource says more than that a run failed on it.
	sameResource := symptom.Depth == finding.Reported && f.Probe != symptom.Probe && f.Resource == symptom.Subject
	return (related || sameResource) && f.Severity >= min(symptom.Severity, finding.Warning)
}
