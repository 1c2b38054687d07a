// Package fixers is the only code that changes a host. It applies a fix under a
// lock and a journal, checks the result, and takes it back on failure or request.
package fixers

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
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
	*epilogue
}

// An epilogue is what the steps of one fix add to its message.
type epilogue struct{ remains, reminders []string }

// leave says, as a clause, what a revert leaves as it is on purpose.
func (e *epilogue) leave(clause string) { e.remains = append(e.remains, clause) }

// withRemains ends a message with those clauses.
func (e *epilogue) withRemains(message string) string {
	return strings.Join(slices.Compact(append([]string{message}, e.remains...)), "; ")
}

// remind says, as a sentence, what the administrator has yet to see to.
func (e *epilogue) remind(sentence string) { e.reminders = append(e.reminders, sentence) }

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
		host: h, stateDir: f.journal.stateDir, say: say, quit: ctx.Done(), epilogue: new(epilogue),
		record: func() error { return f.journal.write(r) },
	}
}

var errStopped = errors.New("hostmend was interrupted")

// poll calls done until it reports true or the time is up. It fails only if quit is closed first.
func poll(quit <-chan struct{}, limit, pause time.Duration, done func() bool) error {
	for end := time.After(limit); !done(); {
		select {
		case <-quit:
			return errStopped
		case <-end:
			return nil
		case <-time.After(pause):
		}
	}
	return nil
}

// quickPoll is the pause between two looks that cost next to nothing.
const quickPoll = 50 * time.Millisecond

// LacksRights reports whether Apply would refuse fix because this user is not
// root. It changes nothing and runs nothing, so it can be asked of every fix.
func (f *Fixer) LacksRights(ctx context.Context, fix finding.Fix) bool {
	at := site{host: f.host, stateDir: f.journal.stateDir, say: func(string) {}}
	return !host.Privileged() && slices.ContainsFunc(fix.Steps, func(step finding.Step) bool {
		return errors.Is(rightsFor(ctx, at, step), fs.ErrPermission)
	})
}

// rightsFor prepares a step, or where that is slow or asks the system, checks its rights alone.
func rightsFor(ctx context.Context, at site, step finding.Step) error {
	_, a, err := plan(step)
	switch a := a.(type) {
	case nil:
		return err
	case *machineInstall:
		return fs.ErrPermission
	case *unitRestart:
		return mayCommandInit(at)
	case interface{ target() launchd.Target }:
		return mayControl(at, a.target())
	case *pidfileChange:
		return a.fileChange.prepare(ctx, at)
	}
	return a.prepare(ctx, at)
}
