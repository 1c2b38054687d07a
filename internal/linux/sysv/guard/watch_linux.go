package guard

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// maxEffects bounds what a command in a loop can make us remember.
const maxEffects = 100

var (
	errForeignABI = errors.New("it runs a 32-bit program, which the guard cannot follow")
	// errAborted leaves a call unanswered: its caller is about to be killed.
	errAborted = errors.New("the attempt is over")
)

// A watch is what the supervisor knows about one attempt at a command.
type watch struct {
	family *family
	// startOverBefore is until when a pretended change aborts the attempt with errStartOver.
	startOverBefore time.Time
	aborted         chan error

	// turn is held while a call is answered, and guards the fields below it. It
	// is no mutex because finish must not wait for an answer from a hung mount.
	turn     chan struct{}
	finished bool
	temp     string
	usedTemp bool
	overlay  overlay
	tracing  bool
	trace    Trace
	// mayHaveOwnRoot says that "/" need not mean to every process what it does to us.
	mayHaveOwnRoot bool
	// folders holds the working folders of processes that moved into a pretended one.
	folders map[int]pretendedFolder

	mu      sync.Mutex
	effects []Effect
}

func newWatch(f *family, temp string) *watch {
	return &watch{family: f, temp: temp, aborted: make(chan error, 1), turn: make(chan struct{}, 1)}
}

func (w *watch) abort(why error) error {
	select {
	case w.aborted <- why:
	default:
	}
	return errAborted
}

func (w *watch) record(e Effect) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.effects) < maxEffects && !slices.Contains(w.effects, e) {
		w.effects = append(w.effects, e)
	}
}

// finish adds what was seen to r, and reports whether the station is as good as new.
func (w *watch) finish(r *Result) (spotless bool) {
	select {
	case w.turn <- struct{}{}:
		w.finished = true
		for _, e := range w.overlay.effects() {
			w.record(e)
		}
		removeTemp(w.overlay.dir)
		r.Trace, spotless = w.trace, !w.usedTemp
		<-w.turn
	case <-time.After(killPatience):
		go func() {
			w.turn <- struct{}{}
			w.finished = true
			removeTemp(w.overlay.dir)
			<-w.turn
		}()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	r.Effects = slices.Clone(w.effects)
	return spotless
}

// answer decides a call: nil for a pretended success, an error number, or errProceed.
func (c *call) answer() error {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	rule, known := rules[uintptr(c.number)]
	switch {
	case c.finished:
		return unix.ENOSYS
	case c.arch != auditArch || !known:
		return c.abort(errForeignABI)
	}
	err := rule.answer(c)
	switch {
	case errors.Is(err, errUnreadable):
		return nil
	case c.overlay.broken != nil:
		return c.abort(fmt.Errorf("it changes files, and there is no room to pretend that it did: %w", c.overlay.broken))
	case !c.overlay.empty() && time.Now().Before(c.startOverBefore):
		return c.abort(errStartOver)
	}
	return err
}
