package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	defaultTimeout     = 10 * time.Second
	defaultOutputLimit = 64 << 10
)

// A level is how much of a command's doings the filter hands over.
type level int

const (
	unguarded level = iota
	changes         // signals and writes, which are rare and so cost little
	lookups         // also every open and stat, so that pretended changes can be seen
)

// A setup is how one attempt at a command is guarded.
type setup struct {
	level     level
	transport transport
	// noPtrace says that starting over under ptrace has been found impossible.
	noPtrace bool
}

func (s setup) traced() bool { return s.level != unguarded && s.transport == byPtrace }

// Reasons to start a command over.
var (
	errNeedsLookups = errors.New("the command must see its own changes")
	errNeedsPtrace  = errors.New("a program that is held back must seem to succeed")
)

// Run runs c and ends whatever it leaves behind. It is safe for concurrent use.
// An error means that there is no answer: the command could not be started or
// guarded, or ctx ended.
func Run(ctx context.Context, c Command) (Result, error) {
	var s setup
	if !c.Unguarded {
		var err error
		if s.transport, err = bestTransport(); err != nil {
			return Result{}, err
		}
		if s.level = changes; c.Trace || c.Offline {
			s.level = lookups
		}
	}
	launchers.enter()
	defer launchers.leave()

	deadline := time.Now().Add(cmp.Or(c.Timeout, defaultTimeout))
	for {
		result, err := attempt(ctx, c, s, deadline)
		switch {
		case err == nil:
			return result, nil
		case errors.Is(err, errNeedsLookups):
			s.level = lookups
		case !errors.Is(err, errNeedsPtrace):
			return Result{}, fmt.Errorf("run %s: %w", c.Path, err)
		case tryPtrace() == nil:
			s.transport = byPtrace
		default:
			s.noPtrace = true
		}
	}
}

func attempt(ctx context.Context, c Command, s setup, deadline time.Time) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	launcher, err := launchers.take(s)
	if err != nil {
		return Result{}, err
	}
	reusable := false
	defer func() { launchers.giveBack(launcher, reusable) }()

	output, err := newOutput(cmp.Or(max(c.OutputLimit, 0), defaultOutputLimit))
	if err != nil {
		return Result{}, err
	}
	watch := newWatch(c, s, launcher.temp.name())
	if s.level == unguarded {
		watch.family.mark = launcher.tempVariable()
	}
	// Any later, and a second attempt could be mistaken for a hang.
	watch.startOverBefore = time.Now().Add(time.Until(deadline) / 3)
	exited := launcher.start(c, watch, output.inputs())

	var result Result
	timeout := time.NewTimer(time.Until(deadline))
	defer timeout.Stop()
	grace := time.Duration(0)
	select {
	case err = <-exited:
		grace = leftoverGrace
	case err = <-watch.aborted:
	case <-timeout.C:
		result.TimedOut = true
	case <-ctx.Done():
		err = ctx.Err()
	}
	var killed bool
	result.Code, killed = watch.family.end(grace)
	result.LeftChildren = killed && !result.TimedOut
	spotless, crash := watch.finish(&result)
	output.finish(&result)

	err = cmp.Or(crash, err)
	endedByItself := err == nil && !killed && !result.TimedOut
	ordinary := s.level == changes && c.Confine == nil
	reusable = ordinary && endedByItself && spotless
	return result, err
}

// A transport is how trapped calls reach this process. The rules are the same for both.
type transport int

const (
	byNotification transport = iota // seccomp_unotify(2), from Linux 5.9: the faster
	byPtrace                        // ptrace(2) with SECCOMP_RET_TRACE, from Linux 3.8
)

// A suspended thread waits for the answer to a trapped call. These are the things
// that each transport does to it in its own way, or answers with errors.ErrUnsupported.
type suspended interface {
	// stillWaiting fails if the thread has gone, so that its ID may be a stranger's.
	stillWaiting() error
	// open gives the thread a new descriptor for a file.
	open(file string, flags int) (int, error)
	// replace makes the thread's descriptor theirs a copy of ours.
	replace(theirs, ours int) error
	// autobind gives the socket of a trapped bind(2) an abstract address. See unix(7).
	autobind()
	// exit ends the thread's process with code 0, once the call is answered with errProceed.
	exit() error
}

// Available returns nil, or why this kernel cannot give the guard. Only the first call costs anything.
func Available() error {
	_, err := bestTransport()
	return err
}

var bestTransport = sync.OnceValues(func() (transport, error) {
	if len(rules) == 0 {
		return 0, fmt.Errorf("the guard does not know the system calls of %s", runtime.GOARCH)
	}
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return 0, errors.New("the guard needs /proc, mounted for this PID namespace")
	}
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if scope := strings.TrimSpace(string(scope)); scope == "3" || scope == "2" && os.Geteuid() != 0 {
		return 0, fmt.Errorf("the guard must read a script's memory, which kernel.yama.ptrace_scope=%s forbids", scope)
	}
	if _, err := tryNotification(); err == nil {
		return byNotification, nil
	}
	if err := tryPtrace(); err != nil {
		return 0, fmt.Errorf("the guard needs seccomp filters, with user notification or ptrace, "+
			"and neither works here: %w", err)
	}
	return byPtrace, nil
})
