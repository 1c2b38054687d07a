// Package rehearsal finds out what an init script's status would answer in
// states that the host is not in.
//
// It runs status, and no other action, on a disposable overlay of the host or an
// image, with processes, mounts and a network of its own. A stand-in takes the
// daemon's place. Where a wrong answer may be the stand-in's or the sandbox's
// fault, the state is inconclusive (judge.go).
//
// The sandbox's first process is this same program, started again: importing
// the package is all that a command or a test needs to do.
package rehearsal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

var (
	// ErrNoSandbox comes wrapped with the reason why this host cannot give one.
	ErrNoSandbox = errors.New("no sandbox can be had")
	// ErrRefused comes wrapped with the reason why a script is never run.
	ErrRefused = errors.New("it is never run")
)

// A Subject is a script to rehearse. Its paths are absolute, as seen from Root.
type Subject struct {
	// Root is where an image is mounted; empty for the running host.
	Root   string
	Script string
	// Content is rehearsed in the script's place. Nil is the file as it is.
	Content []byte
	// Daemon and Pidfile are learnt from the script where they are empty.
	// The daemon need not be installed.
	Daemon, Pidfile string
	// Timeout is the limit for one run of status. Zero is 10 s.
	Timeout time.Duration
}

// Run rehearses a script. It is safe for concurrent use.
func Run(ctx context.Context, s Subject) (Result, error) {
	s.Timeout = cmp.Or(s.Timeout, host.DefaultTimeout)
	h := host.Running(s.Timeout)
	var err error
	if s.Root != "" {
		if h, err = host.Image(s.Root, s.Timeout); err != nil {
			return Result{}, err
		}
	}
	if !path.IsAbs(s.Script) {
		return Result{}, fmt.Errorf("%s: not an absolute path", s.Script)
	}
	if s.Content == nil {
		if s.Content, err = h.Files.ReadFile(s.Script, script.MaxSize); err != nil {
			return Result{}, err
		}
	}
	p, err := study(ctx, h, s)
	if err != nil {
		return Result{}, err
	}
	seen, err := perform(ctx, p)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", s.Script, err)
	}
	return p.judge(seen), nil
}

// study plans a rehearsal from what the script manages, and refuses one that must not be run.
func study(ctx context.Context, h *host.Host, s Subject) (*plan, error) {
	// A copy such as app.new is fine here, so it is judged by the name of its original.
	name, _, _ := strings.Cut(strings.Trim(path.Base(s.Script), ".~#"), ".")
	if what, never := script.NeverRun(name, s.Content); never {
		return nil, fmt.Errorf("%s is %s, so %w", s.Script, what, ErrRefused)
	}
	switch line, _, _ := bytes.Cut(s.Content, []byte("\n")); {
	case len(bytes.TrimSpace(s.Content)) == 0:
		return nil, fmt.Errorf("%s is empty", s.Script)
	case len(daemon.ParseShebang(line)) > 0 && bytes.Contains(line, []byte("\r")):
		return nil, fmt.Errorf("%s has carriage returns in its line ends, so no host can run it; convert it with dos2unix", s.Script)
	}
	known, err := script.Analyse(h.Files, s.Script, s.Content)
	switch {
	case err != nil:
		return nil, err
	case known.IgnoresAction:
		return nil, fmt.Errorf("%s would do its work whatever the action, so %w", s.Script, ErrRefused)
	}
	p, err := newPlan(h, s, known)
	if err != nil || !known.Unresolved || s.Daemon != "" && s.Pidfile != "" {
		return p, err
	}

	// What only a run can tell is in the shell's trace.
	program, args := known.TraceCommand()
	p.Command, p.States = append([]string{program}, args...), []State{Stopped}
	seen, err := perform(ctx, p)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Script, err)
	}
	known.Refine(seen[Stopped].Output)
	return newPlan(h, s, known)
}
