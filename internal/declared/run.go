package declared

import "time"

// A Resource is a declaration of any type.
type Resource struct {
	Origin
	Kind Kind
	// Type is the manager's own word for it: "File_line".
	Type string
	// Name is what the system calls the thing that it manages: a service's or
	// package's name, or the path of a file that it writes or edits. Empty is unknown.
	Name string
	// Unguarded marks a Command that nothing keeps from running in every run.
	Unguarded bool
}

// A Kind is what a resource manages, whatever its manager calls the type.
type Kind int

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

// A Run is one run of a manager.
type Run struct {
	Manager Manager
	Time    time.Time
	Noop    bool
	// Errors holds the run's errors and warnings. They may quote commands and
	// their secrets, so they are treated as log lines.
	Errors []string
	// Outcomes has each resource that the run changed, refreshed, failed on or skipped, in order.
	Outcomes []Outcome
	// Earlier are the runs before it that are known, newest first.
	Earlier []*Run
}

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
	// Refreshed says that it was restarted or rerun because another resource changed.
	Refreshed bool
	// Skipped says that it was left out because another failed, and SkippedFor
	// names those, by [Origin.Resource], where that is known.
	Skipped    bool
	SkippedFor []string
}

// An Event is one property that a run changed, would have changed, or failed on.
type Event struct {
	// Property is "ensure", "enable", "content" and so on; empty when the whole resource failed or
	// could not be refreshed.
	Property string
	From, To string
	Failed   bool
	Noop     bool
	// Message may quote commands and their secrets: match it, never show it.
	Message string
}

// A Repeat is a service or package that run after run changes in the same way.
type Repeat struct {
	Origin
	// Changes are the last run's, with no Message.
	Changes []Event
	// Runs is how many in a row are known to have done so, the last one included.
	Runs int
}
