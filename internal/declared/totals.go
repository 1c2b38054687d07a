package declared

import (
	"fmt"
	"slices"
)

// A Tally counts what a run did, in the units of its manager's own summary.
type Tally struct{ All, Changed, Failed int }

// reconcile makes a fault of a failure that the manager counts, and that no resource shows.
func (r *Run) reconcile() {
	if r.Totals.Failed > 0 && r.Fault <= UsedCache && !slices.ContainsFunc(r.Outcomes, Outcome.Failed) {
		r.Fault = Aborted
	}
}

// Shortfall says how what was read of the run falls short of its manager's own account; "" if it does not.
// Only a run with no shortfall can be called healthy.
func (r *Run) Shortfall() string {
	counts := func(total, read int, what string) string {
		return fmt.Sprintf("%s counts %d %s in its last run, and only %d could be read", r.Manager, total, what, read)
	}
	switch total, read := r.Totals, r.Read; {
	case r.Fault > UsedCache:
		return ""
	case r.Unfinished:
		return fmt.Sprintf("the record of %s's last run does not say how it ended", r.Manager)
	case read.Failed < total.Failed:
		return counts(total.Failed, read.Failed, "as failed")
	case read.Changed < total.Changed:
		return counts(total.Changed, read.Changed, "as changed")
	case read.All < total.All && !r.Supplemented:
		return counts(total.All, read.All, "in all")
	}
	return ""
}
