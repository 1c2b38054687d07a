package finding

import (
	"cmp"
	"slices"
	"time"
)

// A Request asks for one fix of one finding, as it was previewed.
type Request struct {
	Finding Finding
	Fix     Fix
	// Run is the Outcome.Run of an earlier fix that undo should take back
	// together with this one. Empty starts a new run.
	Run string
	// Asked is the action of an [Offer] that the user has taken up; empty for the fix of a fault.
	Asked Action
}

// Status is how a fix ended, or where it stands in the history.
type Status string

// The statuses.
const (
	Fixed       Status = "fixed"       // applied, and the check afterwards agrees
	Started     Status = "started"     // as Fixed, but the daemon has yet to outlast its last run, which died
	Done        Status = "done"        // as Fixed, for an action or an edit that no fault called for
	Waiting     Status = "waiting"     // applied, waiting for the manifest
	Gone        Status = "gone"        // the fault was no longer there; nothing changed
	Refused     Status = "refused"     // nothing changed
	RolledBack  Status = "rolled-back" // it failed or did not hold, and was taken back
	Failed      Status = "failed"      // it failed and could not be wholly taken back, or what it started does not work
	Interrupted Status = "interrupted" // hostmend was killed half way
	Undone      Status = "undone"      // applied, and taken back on request
	Planned     Status = "planned"     // a dry run would apply it
	Advised     Status = "advice"      // its fix belongs somewhere else
	Skipped     Status = "skipped"     // the user passed it by
)

// Held reports whether a fix in this status was applied, and its fault is gone for now.
func (s Status) Held() bool { return s == Fixed || s == Started || s == Done }

// Changed reports whether the host is, or may be, different for a fix in this status.
func (s Status) Changed() bool {
	return s.Held() || s == Waiting || s == Failed || s == Interrupted
}

// An Outcome is what came of one fix.
type Outcome struct {
	// ID is the finding's, Title the fix's.
	ID     string `json:"id"`
	Title  string `json:"title"`
	Status Status `json:"status"`
	// Message says it in a sentence, with the reason for a refusal or failure.
	Message string `json:"message"`
	// Run is the journal's run that holds this fix, or the request's if none does.
	Run      string `json:"run,omitempty"`
	Undoable bool   `json:"undoable"`
	// Next is the finding to go on to, when the fix has left its service with a fault.
	Next *Finding `json:"next,omitempty"`
	// Because is the cause, if the fix tried a start that failed, and Log what the
	// service said then. That may hold secrets, as a [Finding]'s may.
	Because Because  `json:"because,omitempty"`
	Log     []string `json:"-"`
}

// A Run is the fixes that one undo takes back.
type Run struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time,omitzero"`
	// Root is the image that was repaired; empty for the running host.
	Root  string        `json:"root,omitempty"`
	Fixes List[Outcome] `json:"fixes"`
	// Damage says why the run's journal cannot be read; empty if it can.
	Damage string `json:"damage,omitempty"`
}

// Interrupted reports whether hostmend was killed in the middle of r.
func (r Run) Interrupted() bool {
	return slices.ContainsFunc(r.Fixes, func(o Outcome) bool { return o.Status == Interrupted })
}

// Changed reports whether the host is, or may be, still different for r.
func (r Run) Changed() bool {
	return slices.ContainsFunc(r.Fixes, func(o Outcome) bool { return o.Status.Changed() })
}

// Undoable reports whether r has anything left to take back.
func (r Run) Undoable() bool {
	return slices.ContainsFunc(r.Fixes, func(o Outcome) bool {
		return o.Status == Interrupted || o.Status.Changed() && o.Undoable
	})
}

// A Stage is when a probe's findings are repaired: what others rest on comes first.
type Stage int

// The stages.
const (
	MendSources  Stage = iota // a share, before the install that reads from it
	MendPackages              // a package, before its service
	MendPidfiles              // a pidfile, before the restart that trusts it
	MendScripts
	MendUnits
	MendServices // a start, once nothing stands in its way
	MendManager  // last, so that its next run meets a mended host
)

// OfServices reports whether the probes of this stage judge services.
func (s Stage) OfServices() bool { return s >= MendPidfiles && s <= MendServices }

// InRepairOrder returns findings in the order to repair them.
func InRepairOrder(findings []Finding) []Finding {
	return slices.SortedStableFunc(slices.Values(findings), func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(min(b.Severity, Warning), min(a.Severity, Warning)), // notes last
			cmp.Compare(a.Stage, b.Stage),
			cmp.Compare(b.Severity, a.Severity),
		)
	})
}
