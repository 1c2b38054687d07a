// Package check asks after a service as its manager does: by its script's `status`, by a declared
// command, or by a search through ps. What comes of that is what the manager sees, and no more.
package check

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
)

// A Checker makes the checks of one scan, side by side.
type Checker struct {
	host      *host.Host
	declared  *declared.State
	unguarded bool
	began     time.Time
	// A check holds one of working while it is likely to use the processor, and one
	// of open until it ends. So a few that hang hold nobody up.
	working, open chan struct{}
	trusted       sync.Map // path → error
}

// MaxOpen is how many checks may be under way at once.
const MaxOpen = 64

// New returns a Checker. Unguarded lets a command run where the kernel cannot guard it.
func New(h *host.Host, d *declared.State, unguarded bool) *Checker {
	return &Checker{
		host: h, declared: d, unguarded: unguarded, began: h.Clock.Now(),
		working: make(chan struct{}, runtime.NumCPU()+1), open: make(chan struct{}, MaxOpen),
	}
}

// An Answer is what comes of the check that a manager was given in place of its usual one.
type Answer struct {
	// Says is empty if Err is why the check could not be repeated.
	Says declared.Ensure
	Err  error
	// How is "its status command exits 3", or the like.
	How string

	// Command is nil unless the check is one.
	Command *Status
	// Matches are the processes that a search has found, and OwnRun says that it finds the manager's own run too.
	Matches []host.Process
	OwnRun  bool
	// Daemons are the Matches that pass for the service's. Doubt says that another of them may be.
	Daemons []host.Process
	Doubt   error
}

// ErrWithheld says that a declaration hides its check.
var ErrWithheld = errors.New(
	"its status command or pattern is Sensitive, Deferred or a variable, so the manager's check cannot be repeated")

// Repeat makes the check that d gives its manager, which goes about it as how says. It returns
// nil if d gives none. Table is called only for a search.
func (c *Checker) Repeat(
	ctx context.Context, d *declared.Service, how declared.Check, table func() (*host.Processes, error),
) *Answer {
	switch {
	case d.Opaque:
		return &Answer{Err: ErrWithheld}
	case d.Status != "":
		return AnswerOf(c.runDeclared(ctx, d))
	case how.Search != nil:
		return c.Search(d, how.Search, table)
	}
	return nil
}

// AnswerOf reads s by its exit code, as every manager reads a status command.
func AnswerOf(s Status) *Answer {
	answer := &Answer{Command: &s, Err: s.Failure()}
	if answer.Err == nil {
		answer.Says, answer.How = s.ByCode(), fmt.Sprintf("its status command exits %d", s.Code)
	}
	return answer
}
