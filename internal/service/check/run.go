package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Status is what a command answered when asked about a service.
type Status struct {
	guard.Result
	// Err says why it was not run.
	Err error
}

// ErrNoGuard says that a command was not run because this system cannot guard it.
var ErrNoGuard = errors.New("status actions cannot be guarded here")

// errNoInterpreter is what ENOENT means for a script that is there.
var errNoInterpreter = errors.New(
	"nobody can run it: its #! line names a program that is missing, or ends in a Windows line ending")

// Answered reports whether there is an exit code to go by. A nil Status has none.
func (s *Status) Answered() bool { return s != nil && s.Failure() == nil }

// Failure says why there is no exit code; nil if there is one.
func (s *Status) Failure() error {
	if s.Err == nil && s.TimedOut {
		return host.ErrNoAnswer
	}
	return s.Err
}

// ByCode returns what the exit code says; "" if there is none.
func (s *Status) ByCode() declared.Ensure {
	if !s.Answered() {
		return ""
	}
	return declared.ByExitCode(declared.Answer{Code: s.Code})
}

// Seen words the exit code as Puppet reads it; "" if there is none.
func (s *Status) Seen() string {
	if !s.Answered() {
		return ""
	}
	return fmt.Sprintf("%s: `status` exits %d", s.ByCode(), s.Code)
}

// Script runs the `status` action of an init script.
func (c *Checker) Script(ctx context.Context, sc *script.Script) Status {
	status := c.Run(ctx, sc.Path, "status")
	if errors.Is(status.Err, fs.ErrNotExist) {
		status.Err = errNoInterpreter
	}
	return status
}

// Run runs a command as a manager runs a status check, under the guard.
func (c *Checker) Run(ctx context.Context, program string, args ...string) Status {
	return c.run(ctx, guard.Command{Path: program, Args: args})
}

// Offline runs a command under the guard with no network, and not at all where that cannot be done.
func (c *Checker) Offline(ctx context.Context, command guard.Command) Status {
	if err := c.host.Guard.Available(); err != nil {
		return Status{Err: fmt.Errorf("it cannot be guarded here: %w", err)}
	}
	command.Offline = true
	return c.run(ctx, command)
}

// slow is when a check is taken to be waiting for something.
const slow = 200 * time.Millisecond

func (c *Checker) run(ctx context.Context, command guard.Command) Status {
	if !c.host.Live() {
		return Status{Err: errors.New("an image's scripts run only in rehearsal")}
	}
	if c.host.OS != "linux" {
		return c.runPlainly(ctx, command)
	}
	if err := c.host.Guard.Available(); err != nil && !c.unguarded {
		return Status{Err: fmt.Errorf("%w: %w", ErrNoGuard, err)}
	} else if err != nil {
		command.Unguarded = true
	}
	command.Timeout = c.host.Timeout
	// As service(8) does, but with the redirect to systemctl off: that can reload
	// systemd, and systemd is asked directly.
	command.Env = append([]string{
		"PATH=" + host.SystemPath, "LANG=C", "TERM=dumb", "SYSTEMCTL_SKIP_REDIRECT=1", "_SYSTEMCTL_SKIP_REDIRECT=1",
	}, command.Env...)

	c.open <- struct{}{}
	defer func() { <-c.open }()
	c.working <- struct{}{}
	release := sync.OnceFunc(func() { <-c.working })
	defer release()
	defer time.AfterFunc(slow, release).Stop()

	result, err := c.host.Guard.Run(ctx, command)
	return Status{Result: result, Err: err}
}

// runPlainly is for the systems that have no guard.
func (c *Checker) runPlainly(ctx context.Context, command guard.Command) Status {
	if !c.unguarded {
		return Status{Err: fmt.Errorf("%w: only Linux can hold back what a status command might change", ErrNoGuard)}
	}
	answer, err := c.host.Query(ctx, command.Path, command.Args...)
	return Status{Result: guard.Result{Code: answer.Code, Stdout: answer.Stdout}, Err: err}
}

// Unfit says why a script must not be run: another user could have put anything
// in it, or in a file that it sources.
func (c *Checker) Unfit(sc *script.Script) error {
	if !c.host.Live() {
		return nil
	}
	if err := c.host.Files.Trusted(sc.Path); err != nil {
		return err
	}
	for _, file := range sc.Sourced {
		known, ok := c.trusted.Load(file)
		if !ok {
			known = c.host.Files.Trusted(file)
			c.trusted.Store(file, known)
		}
		if err, ok := known.(error); ok {
			return err
		}
	}
	return nil
}

// Trace fills in what reading a script could not tell, by watching its `status` run. It reports whether that hangs.
func (c *Checker) Trace(ctx context.Context, sc *script.Script) (hangs bool) {
	program, args := sc.TraceCommand()
	traced := c.run(ctx, guard.Command{Path: program, Args: args, OutputLimit: script.MaxSize})
	if traced.Answered() {
		sc.Refine(traced.Output)
	}
	return traced.TimedOut
}

var (
	// Besides plain words, these know how sv, svstat, s6-svstat and supervisorctl answer.
	stoppedWords = lazy.Regexp(`(?i:\b((not|isn't|no longer) (running|started)|is (stopped|down|dead)|dead but)\b)` +
		`|(?i:(^|\D\W|\[)stopped\W*$)|^(\S+: )?down\b|^\S+ +(STOPPED|FATAL|EXITED|BACKOFF)\b`)
	runningWords = lazy.Regexp(`(?i:\b(is|are) running\b|(^|[:\[] *)(running|started)\W*$)` +
		`|^run: |^(\S+: )?up \(pid|^\S+ +RUNNING\b`)
	// hopefulWords may speak of a part that is up.
	hopefulWords = lazy.Regexp(`(?i)\b(running|started|up|ok|alive|active|listening|loaded)\b`)
	pidInWords   = lazy.Regexp(`(?i)\bpid\W{1,3}(\d{1,7})\b`)
)

// ByWords returns what a person would make of an answer's words: "", unless every
// line but the headings says the same.
func (s *Status) ByWords() declared.Ensure {
	if says, chatter := s.Words(); !chatter {
		return says
	}
	return ""
}

// Words returns what the lines that tell of a state agree on, and whether there are other lines than those and
// headings.
func (s *Status) Words() (says declared.Ensure, chatter bool) {
	for line := range strings.Lines(string(s.Output)) {
		line = strings.TrimSpace(line)
		rest := stoppedWords().ReplaceAllString(line, "")
		var this declared.Ensure
		switch {
		case rest != line && !runningWords().MatchString(rest):
			this = declared.Stopped
		case rest == line && runningWords().MatchString(line):
			this = declared.Running
		case line == "", strings.HasSuffix(line, ":"), strings.HasSuffix(line, "..."):
			continue
		case !hopefulWords().MatchString(line):
			chatter = true
			continue
		}
		if this == "" || says != "" && this != says {
			return "", chatter
		}
		says = this
	}
	return says, chatter
}

// NamedPID returns the first PID that an answer's words give; 0 if they give none.
func (s *Status) NamedPID() (pid int) {
	if match := pidInWords().FindSubmatch(s.Output); match != nil {
		pid, _ = strconv.Atoi(string(match[1])) // seven digits always fit
	}
	return pid
}
