package failure

import (
	"fmt"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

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
