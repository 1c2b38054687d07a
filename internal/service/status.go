package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/parallel"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

// A Status is what a command answered when asked about a service.
type Status struct {
	guard.Result
	// Err says why there is no answer.
	Err error
}

// ErrNoGuard says that a script was not run because the kernel cannot guard it.
var ErrNoGuard = errors.New("status actions cannot be guarded here")

// errNoInterpreter is what ENOENT means for a script that is there.
var errNoInterpreter = errors.New("nobody can run it: its #! line names a program that is missing, or ends in a Windows line ending")

// Answered reports whether there is an exit code to go by.
func (s Status) Answered() bool { return s.Err == nil && !s.TimedOut }

// Seen words an exit code as Puppet reads it; "" if there is none.
func (s Status) Seen() string {
	switch {
	case !s.Answered():
		return ""
	case s.Code == 0:
		return "running: `status` exits 0"
	}
	return fmt.Sprintf("stopped: `status` exits %d", s.Code)
}

// UnitSeen words what the service's manager makes of the state of its unit.
func (s *Service) UnitSeen() string {
	starting := s.Unit.ActiveState == "activating" && s.Declared != nil && managers.Of(s.Declared.Manager).Traits().TakesActivating
	if s.Unit.Active() || starting {
		return "running: systemd says " + s.Unit.State()
	}
	return "stopped: systemd says " + s.Unit.State()
}

// SeenBy is Seen for the manager that declared d, which may be nil.
func (s Status) SeenBy(d *declared.Service) string {
	if d == nil || !s.Answered() {
		return s.Seen()
	}
	check, answer := managers.Of(d.Manager).Check(*d, false), declared.Answer{Code: s.Code, Stdout: s.Stdout}
	if seen := check.Read(answer); seen != "" && seen != declared.ByExitCode(answer) {
		return fmt.Sprintf("%s: %s goes by the words of `status`, which exits %d", seen, check.By, s.Code)
	}
	return s.Seen()
}

type statusOnce struct {
	sync.Once
	Status
}

// Status runs the `status` action of a service's script, once for all who ask.
func (s *Survey) Status(ctx context.Context, svc *Service) Status {
	svc.status.Do(func() {
		if svc.status.Err = svc.Unfit; svc.Unfit == nil {
			svc.status.Err = parallel.ErrCrashed // for the next who asks, should this panic
			svc.status.Status = s.Ask(ctx, svc.Script.Path, "status")
		}
		if errors.Is(svc.status.Err, fs.ErrNotExist) && svc.Unfit == nil {
			svc.status.Err = errNoInterpreter
		}
	})
	return svc.status.Status
}

// Ask runs a command as a manager runs a status check, under the guard.
func (s *Survey) Ask(ctx context.Context, program string, args ...string) Status {
	return s.runner.run(ctx, guard.Command{Path: program, Args: args})
}

// A runner runs status checks side by side.
type runner struct {
	host      *host.Host
	unguarded bool
	// A check holds one of working while it is likely to use the processor, and one
	// of open until it ends. So a few that hang hold nobody up.
	working, open chan struct{}
	trusted       sync.Map // path → error
}

const (
	// slow is when a check is taken to be waiting for something.
	slow = 200 * time.Millisecond
	// MaxOpen is how many checks may be under way at once.
	MaxOpen = 64
)

func newRunner(h *host.Host, unguarded bool) *runner {
	return &runner{
		host: h, unguarded: unguarded,
		working: make(chan struct{}, runtime.NumCPU()+1), open: make(chan struct{}, MaxOpen),
	}
}

func (r *runner) run(ctx context.Context, c guard.Command) Status {
	if !r.host.Live() {
		return Status{Err: errors.New("an image's scripts run only in rehearsal")}
	}
	if err := r.host.Guard.Available(); err != nil && !r.unguarded {
		return Status{Err: fmt.Errorf("%w: %w", ErrNoGuard, err)}
	} else if err != nil {
		c.Unguarded = true
	}
	c.Timeout = r.host.Timeout
	// As service(8) does, but with the redirect to systemctl off: that can reload
	// systemd, and systemd is asked directly.
	c.Env = []string{"PATH=" + host.SystemPath, "LANG=C", "TERM=dumb", "SYSTEMCTL_SKIP_REDIRECT=1", "_SYSTEMCTL_SKIP_REDIRECT=1"}

	r.open <- struct{}{}
	defer func() { <-r.open }()
	r.working <- struct{}{}
	release := sync.OnceFunc(func() { <-r.working })
	defer release()
	defer time.AfterFunc(slow, release).Stop()

	result, err := r.host.Guard.Run(ctx, c)
	return Status{Result: result, Err: err}
}

// unfit says why a script must not be run: another user could have put anything
// in it, or in a file that it sources.
func (r *runner) unfit(sc *script.Script) error {
	if !r.host.Live() {
		return nil
	}
	if err := r.host.Files.Trusted(sc.Path); err != nil {
		return err
	}
	for _, file := range sc.Sourced {
		known, ok := r.trusted.Load(file)
		if !ok {
			known = r.host.Files.Trusted(file)
			r.trusted.Store(file, known)
		}
		if err, ok := known.(error); ok {
			return err
		}
	}
	return nil
}

// trace fills in what reading a script could not tell, by watching it run.
func (r *runner) trace(ctx context.Context, svc *Service) {
	if svc.Unfit != nil {
		return
	}
	program, args := svc.Script.TraceCommand()
	traced := r.run(ctx, guard.Command{Path: program, Args: args, OutputLimit: script.MaxSize})
	if traced.TimedOut {
		svc.status.Do(func() { svc.status.TimedOut = true }) // once is enough to wait
	} else if traced.Err == nil {
		svc.Script.Refine(traced.Output)
	}
}
