package source

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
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

// NotChecked records what is out of reach, once for each subject.
func (r *Reader) NotChecked(subject, reason, remedy string) {
	if !slices.ContainsFunc(r.Unread, func(u finding.Unchecked) bool { return u.Subject == subject }) {
		unread := finding.Unchecked{Probe: declared.Probe, Subject: subject, Reason: reason, Remedy: remedy}
		r.Unread = append(r.Unread, unread)
	}
}

// CannotRead records a file as not checked. The remedy is for when the error suggests none.
func (r *Reader) CannotRead(kind, name string, err error, remedy string) {
	reason := fmt.Sprintf("%s's %s cannot be read: %v", r.Manager, kind, host.Cause(err))
	r.NotChecked(name, reason, cmp.Or(r.Host.Self.Remedy(err), remedy))
}

// Note records what was passed over, or what a source cannot tell. It changes no exit code.
func (r *Reader) Note(subject, detail string) {
	r.Unused = append(r.Unused, finding.Check{Probe: declared.Probe, Subject: subject, Detail: detail})
}

// NoteHost says so if output about one host, which is taken for this one, calls it something else.
func (r *Reader) NoteHost(file, name string) {
	if !slices.Contains([]string{"", "local", "localhost"}, name) && !SameHost(name, r.Host.Name) {
		r.Note(file, fmt.Sprintf("what it says of %s is taken to be about this host", name))
	}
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
