package declared

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Resource is a declaration of any type.
type Resource struct {
	Origin
	// Type is the manager's own word for it: "File_line".
	Type string
	// Name is what the system calls the thing that it manages: a service's or
	// package's name, or the path of a file that it writes or edits. Empty is unknown.
	Name string
	// Text is the line that an edit puts in its file, or with Removes takes out; empty if
	// unknown. It may be secret: it is looked for, and never shown.
	Text string
	// Details is what is known of a command; nil if nothing is. See [Resource.Command].
	Details *Command

	// The small fields come last and together, since a catalog may have a great many resources.
	Kind    Kind
	Removes bool
	// Within says that it was not declared itself: it is a file below a folder that is
	// managed with all that it holds, and Origin is that folder's.
	Within bool
	// TitleIsCommand says that it is known to run its own title.
	TitleIsCommand bool
	// Unguarded marks one that nothing keeps from acting in every run.
	Unguarded bool
}

// A Command is what a resource's command line and guards show.
type Command struct {
	// Creates is the file whose absence is all that lets it run; empty if there is none.
	Creates string
	// Paths are those that it names, and Sets the properties that it is known to give them.
	Paths, Sets []string
	// Tests are the paths that its guards name.
	Tests []string
}

// Command returns what is known of the command that it runs, which may be nothing.
func (r Resource) Command() Command {
	if r.Details == nil {
		return Command{}
	}
	return *r.Details
}

// Family returns its type without any function: "user" for Salt's user.present.
func (r Resource) Family() string {
	family, _, _ := strings.Cut(r.Type, ".")
	return family
}

// A Kind is what a resource manages, whatever its manager calls the type.
type Kind uint8

// The kinds of resource.
const (
	OtherKind Kind = iota
	ServiceKind
	PackageKind
	FileKind    // a whole file, folder or link
	EditKind    // a part of a file, such as one line
	CommandKind // something to run
	GroupKind   // it only holds others, as a class does
)

// A Refresh says that a change to From restarts or reruns To. Both are an [Origin.Resource].
type Refresh struct{ From, To string }

// A Membership puts a resource in a group. Its changes are the group's, and the group's refreshes its own.
type Membership struct{ Group, Member string }

// A Run is one run of a manager.
type Run struct {
	Manager Manager
	// Time is when it began, and Ended when its report was written; zero if unknown.
	Time, Ended time.Time
	Noop        bool
	// Elsewhere says that it was another host's, so this host's files say nothing of it.
	Elsewhere bool
	// Fault is what went wrong with the run as a whole.
	Fault RunFault
	// Totals are the manager's own, as far as it gives any, and Read is what was understood. See [Run.Shortfall].
	Totals, Read Tally
	// Unfinished says that its record ends before the manager said how it went.
	Unfinished bool
	// Supplemented says that the host itself tells what was declared, so its record may omit what was in order.
	Supplemented bool
	// Errors holds the run's errors and warnings. They may quote commands and
	// their secrets, so they are treated as log lines.
	Errors []string
	// Outcomes has each resource that the run changed, refreshed, failed on or skipped, in order.
	Outcomes []Outcome
	// Earlier are the runs before it that are known, newest first. Noop and unfinished ones are left out.
	Earlier []*Run
	// HistoryFrom names the log that Earlier was read from, if any user can write to that.
	HistoryFrom string
}

// Refreshed reports whether the run passed another resource's change on to this one.
func (r *Run) Refreshed(ref string) bool {
	return !r.Noop && slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.Refreshed && o.Ref() == ref })
}

// A RunFault is a fault of a run that is no one resource's.
type RunFault int

// The faults of a run.
const (
	NoFault    RunFault = iota
	UsedCache           // it got no new catalog, and applied its cached one
	NoCatalog           // it got none, and applied nothing
	Aborted             // it gave up on its catalog
	Terminated          // a signal ended it
)

// RunOf returns a manager's last run, or nil if none is known.
func (s *State) RunOf(manager Manager) *Run {
	for _, run := range s.Runs {
		if run.Manager == manager {
			return run
		}
	}
	return nil
}

// An Outcome is what one run did to one resource.
type Outcome struct {
	Resource
	Events []Event
	// Began and Ended are when the run worked on it; zero if unknown.
	Began, Ended time.Time
	// Refreshed says that it was restarted or rerun because another resource changed.
	Refreshed bool
	// Notified says that it restarts a service, and may have done so for another resource that its record does not
	// name.
	Notified bool
	// LacksServer says that it failed only because the manager's own server was out of reach.
	LacksServer bool
	// Skipped says that it was left out because another failed, and SkippedFor
	// names those, by [Origin.Resource], where that is known.
	Skipped    bool
	SkippedFor []string
}

// Ref returns the manager's reference to the resource: "Service[puppet]".
func (o Origin) Ref() string { return o.Resource }

// Failed reports whether the run failed on it.
func (o Outcome) Failed() bool {
	return slices.ContainsFunc(o.Events, func(e Event) bool { return e.Failed })
}

// Changes returns the events that did change it.
func (o Outcome) Changes() []Event {
	return slices.DeleteFunc(slices.Clone(o.Events), func(e Event) bool { return e.Failed || e.Noop })
}

// AnyProperty stands for the one that changed, where a run does not say which.
const AnyProperty = "state"

// An Event is one property that a run changed, would have changed, or failed on.
type Event struct {
	// Property is "ensure", "enable", "content" and so on; empty when the whole resource
	// failed or could not be refreshed.
	Property string
	// From and To are for a file's content its checksums, as "{sha256}9f86…". Only those of
	// a service, package or file may be shown: other types' values may be secret.
	From, To string
	Failed   bool
	Noop     bool
	// Corrective says that an earlier run had already left the property as To.
	Corrective bool
	// Message may quote commands and their secrets: it is treated as a log line.
	Message string
}

// FailedOn reports whether the run, which may be nil, failed on the resource with this reference.
func (r *Run) FailedOn(ref string) bool {
	return r != nil && slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.Ref() == ref && o.Failed() })
}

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
