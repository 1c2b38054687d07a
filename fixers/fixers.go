// Package fixers is the only code that changes a host. It applies a fix under a
// lock and a journal, checks the result, and takes it back on failure or request.
package fixers

import (
	"context"
	"errors"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// A Fixer repairs one host, and keeps the journal of it in a state folder.
type Fixer struct {
	host    *host.Host
	journal journal
}

// New returns a fixer for h. It touches nothing until it is used.
func New(h *host.Host, stateDir string) *Fixer {
	return &Fixer{host: h, journal: journal{stateDir: stateDir, timeout: h.Timeout}}
}

// Look runs a finding's probe afresh.
type Look func(context.Context) (finding.Result, error)

// An action carries out one step. Its JSON goes into the journal before it is
// applied, and is all that a later process has to take it back with: that makes
// its exported fields a stored format.
type action interface {
	// prepare checks the rights and the state that the step needs, and records
	// what taking it back will need. It changes nothing, and runs for every step
	// of a fix before the first is applied.
	prepare(ctx context.Context, at site) error
	// apply makes the change.
	apply(ctx context.Context, at site) error
	// canUndo says why a step that was applied some time ago must now be left
	// alone. It runs for every step of a fix before the first is reverted.
	canUndo(ctx context.Context, at site) error
	// revert takes the change back, whether apply did all of it, some or none.
	revert(ctx context.Context, at site) error
}

// errIrreversible is revert's answer for a change that was made and cannot be taken back.
var errIrreversible = errors.New("that cannot be taken back")

// A site is where an action works. The context that an action is given is never
// cancelled: a step that has begun is finished or taken back.
type site struct {
	host *host.Host
	// stateDir is closed to other users.
	stateDir string
	// say tells the user what is happening, in a line.
	say func(string)
	// record writes the action's fields to the journal again, durably. It is for
	// apply and revert, when they learn something that a later process will need.
	record func() error
	// quit is closed when the user wants to stop. A long step that can be cut
	// short with no harm watches it, and fails.
	quit <-chan struct{}
}

func (at site) toldToStop() bool {
	select {
	case <-at.quit:
		return true
	default:
		return false
	}
}

func (f *Fixer) site(ctx context.Context, h *host.Host, r *run, say func(string)) site {
	return site{
		host: h, stateDir: f.journal.stateDir, say: say, quit: ctx.Done(),
		record: func() error { return f.journal.write(r) },
	}
}
