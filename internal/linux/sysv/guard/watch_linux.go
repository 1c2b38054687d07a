package guard

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/parallel"
)

// maxEffects bounds what a command in a loop can make us remember.
const maxEffects = 100

var (
	errForeignABI = errors.New("it runs a 32-bit program, which the guard cannot follow")
	errCrashed    = errors.New("the guard crashed")
	// errAborted leaves a call unanswered: its caller is about to be killed.
	errAborted = errors.New("the attempt is over")
)

// A watch is what the guard knows about one attempt at a command.
type watch struct {
	family *family
	setup  setup
	// startOverBefore is until when the attempt may be aborted for one with a better setup.
	startOverBefore time.Time
	aborted         chan error

	// turn is held while a call is answered, and guards the fields below it. It
	// is no mutex because finish must not wait for an answer from a hung mount.
	turn     chan struct{}
	finished bool
	temp     string
	usedTemp bool
	heldBack bool
	offline  bool
	overlay  overlay
	tracing  bool
	trace    Trace
	// mayHaveOwnRoot says that "/" need not mean to every process what it does to us.
	mayHaveOwnRoot bool
	// folders holds the working folders of processes that moved into a pretended one.
	folders map[int]pretendedFolder
	// unseenPrograms are the processes whose last execve could not be read.
	unseenPrograms map[int]bool
	// hostIPC has, for each kind of System V object that the command has made, the IDs from before that.
	hostIPC map[ipcKind][]int
	inexact string

	mu      sync.Mutex
	effects []Effect
	crash   error
}

func newWatch(c Command, s setup, temp string) *watch {
	return &watch{
		family: &family{groups: map[int]killSwitch{}}, setup: s, temp: temp,
		aborted: make(chan error, 1), turn: make(chan struct{}, 1),
		offline: c.Offline, tracing: c.Trace, mayHaveOwnRoot: c.Confine != nil,
		folders: map[int]pretendedFolder{}, unseenPrograms: map[int]bool{}, hostIPC: map[ipcKind][]int{},
	}
}

func (w *watch) mayStartOver() bool { return time.Now().Before(w.startOverBefore) }

func (w *watch) abort(why error) error {
	select {
	case w.aborted <- why:
	default:
	}
	return errAborted
}

// catch calls f, and ends the attempt if that panics. The guard's goroutines outlive
// an attempt, so no check waits for them, to be told as package parallel would tell it.
func (w *watch) catch(f func()) {
	if crash := parallel.Catch(f); crash != nil {
		w.crashed(crash)
	}
}

func (w *watch) crashed(crash error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.crash = fmt.Errorf("%w: %w", errCrashed, crash)
	_ = w.abort(w.crash)
}

func (w *watch) record(e Effect) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.effects) < maxEffects && !slices.Contains(w.effects, e) {
		w.effects = append(w.effects, e)
	}
}

// finish adds what was seen to r, and reports whether the launcher is as good as new.
// After a crash r means nothing, even if the command went on to exit.
func (w *watch) finish(r *Result) (spotless bool, crash error) {
	select {
	case w.turn <- struct{}{}:
		w.finished = true
		for _, e := range w.overlay.effects() {
			w.record(e)
		}
		w.overlay.folder.remove()
		r.Trace, r.Inexact, spotless = w.trace, w.inexact, !w.usedTemp
		r.HeldBack = w.heldBack || w.inexact != ""
		<-w.turn
	case <-time.After(killPatience):
		parallel.Go(func() {
			w.turn <- struct{}{}
			w.finished = true
			w.overlay.folder.remove()
			<-w.turn
		})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	r.Effects, r.HeldBack = slices.Clone(w.effects), r.HeldBack || len(w.effects) > 0
	return spotless, w.crash
}

// answer decides a call: nil for a pretended success, an error number, or errProceed.
func (c *call) answer() error {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	rule, known := rules[c.number]
	switch {
	case c.finished:
		return unix.ENOSYS
	case c.foreign || !known:
		return c.abort(errForeignABI)
	}
	err := errAborted // stands if the rule panics
	c.catch(func() { err = rule.answer(c) })
	c.heldBack = c.heldBack || !c.overlay.empty() || errors.Is(err, errUnreadable)
	switch {
	case errors.Is(err, errAborted):
	case errors.Is(err, errUnreadable):
		return nil
	case c.overlay.broken != nil:
		return c.abort(fmt.Errorf("it changes files, and there is no room to pretend that it did: %w", c.overlay.broken))
	case c.overlay.empty() || c.setup.level == lookups:
	case c.mayStartOver():
		return c.abort(errNeedsLookups)
	default:
		c.inexact = "it changed a file too late to be shown its own changes"
	}
	return err
}
