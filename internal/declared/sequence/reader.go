package sequence

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// MaxRuns is how many runs, the last one included, are looked at for a change that never ends.
const MaxRuns = 5

// A Reader gathers what one manager's files say.
type Reader struct {
	declared.State
	Host    *host.Host
	Manager declared.Manager
}

// CannotRead records a file as not checked. The remedy is for when the error suggests none.
func (r *Reader) CannotRead(kind, name string, err error, remedy string) {
	r.Unread = append(r.Unread, finding.Unchecked{
		Probe: declared.Probe, Subject: name, Remedy: cmp.Or(r.Host.Self.Remedy(err), remedy),
		Reason: fmt.Sprintf("%s's %s cannot be read: %v", r.Manager, kind, host.Cause(err)),
	})
}

// Note records what was passed over, or what a source cannot tell. It changes no exit code.
func (r *Reader) Note(subject, detail string) {
	r.Unused = append(r.Unused, finding.Check{Probe: declared.Probe, Subject: subject, Detail: detail})
}

// NoteHost says so if output about one host, which is taken for this one, calls it something else.
func (r *Reader) NoteHost(file, name string) {
	if !slices.Contains([]string{"", "local", "localhost"}, name) && !source.SameHost(name, r.Host.Name) {
		r.Note(file, fmt.Sprintf("what it says of %s is taken to be about this host", name))
	}
}

// Run returns the run in which these steps were taken.
func (r *Reader) Run(at time.Time, steps []Step) *declared.Run {
	noop := slices.ContainsFunc(steps, func(s Step) bool { return s.Result == WouldChange })
	return &declared.Run{Manager: r.Manager, Time: at, Noop: noop, Outcomes: Outcomes(steps)}
}

// Ran records the manager's runs, given newest first.
func (r *Reader) Ran(runs ...*declared.Run) {
	last := runs[0]
	for _, run := range runs[1:] {
		if !run.Noop && len(last.Earlier) < MaxRuns-1 {
			last.Earlier = append(last.Earlier, run)
		}
	}
	r.Runs = []*declared.Run{last}
}
