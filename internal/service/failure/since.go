package failure

import (
	"fmt"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// This file tests a cause again: what has changed since the start failed may have mended it.

// Revealed is what a start by a fix has shown, for an init system that keeps no record of its own.
// It is stored in the journal, and holds no line of a log.
type Revealed struct {
	Time    time.Time       `json:"time"`
	Because finding.Because `json:"because"`
	Clause  string          `json:"clause,omitempty"`
	Advice  string          `json:"advice,omitempty"`
	Detail  string          `json:"detail,omitempty"`
	File    string          `json:"file,omitempty"`
	Line    int             `json:"line,omitempty"`
	Path    string          `json:"path,omitempty"`
	Port    uint16          `json:"port,omitempty"`
	// Stood says that the host confirmed it then.
	Stood bool `json:"stood,omitempty"`
}

// Revealed returns c as it is stored.
func (c Cause) Revealed(now time.Time) *Revealed {
	return &Revealed{
		Time: now, Because: c.Because, Clause: c.Clause, Advice: c.Advice.Title, Detail: c.Advice.Detail,
		File: c.File, Line: c.Line, Path: c.Path, Port: c.Port, Stood: c.Stands(),
	}
}

// Recall tests again what a start revealed. Of the attempt it needs only how the service is started.
func (r Revealed) Recall(h *host.Host, listeners func() ([]host.Listener, error), a Attempt) Cause {
	a.Ended = r.Time.Add(-time.Second) // this time is exact, so any later change counts
	q := newInquiry(h, listeners, a)
	cause := because(r.Because, r.Clause, r.Advice, r.Detail)
	cause.File, cause.Line, cause.Path, cause.Untested = r.File, r.Line, r.Path, !r.Stood || r.File == ""
	switch {
	case r.Port != 0:
		cause = q.portHeld([]uint16{r.Port}, "")
	case r.Path != "" && !q.absent(r.Path):
		cause = cause.over(fmt.Sprintf("it needed %s, which is there now", r.Path))
	}
	cause = q.mayBeMended(cause)
	cause.Changes = q.setup.Changes(a.RanWell, a.Booted)
	return cause
}

// mayBeMended marks a cause as over if the blamed file, or one of the service's own, has been changed since.
func (q inquiry) mayBeMended(cause Cause) Cause {
	if !cause.Known() || cause.Over {
		return cause
	}
	files := slices.Concat(q.setup.Settings, q.Definition, []string{q.Program}, q.setup.Folders)
	// That others write into a folder which is closed to the service mends nothing.
	info, err := q.host.Files.Stat(cause.File)
	if err == nil && (!info.IsDir() || host.ChangeTime(info).After(info.ModTime())) {
		files = slices.Insert(files, 0, cause.File)
	}
	if i := slices.IndexFunc(files, q.changed); i >= 0 {
		cause.Clause, cause.Over = cause.Clause+"; but "+files[i]+" has been changed since", true
	}
	return cause
}

// changed reports whether a file was changed after the attempt. The inode's time also
// tells of a new owner or mode, and of an old copy that was moved back.
func (q inquiry) changed(file string) bool {
	info, err := q.host.Files.Stat(file)
	// A log's times are whole seconds.
	return err == nil && !q.Ended.IsZero() && host.ChangeTime(info).Sub(q.Ended) > time.Second
}
