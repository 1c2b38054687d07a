package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"time"
)

// SystemPath is the PATH that managers give to scripts, and hostmend to its queries.
const SystemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// queryLimit bounds each stream of a command's output.
const queryLimit = 64 << 20

// An Answer is what a command said. A Code other than 0 is an answer too.
type Answer struct {
	Code           int
	Stdout, Stderr []byte
}

// Query asks one of the system's own programs, within the host's time limit.
func (h *Host) Query(ctx context.Context, program string, args ...string) (Answer, error) {
	return h.Run(ctx, h.Timeout, program, args...)
}

// Command runs a program, given by its full path or found on PATH, with no
// input and a fixed environment. Probes use [Host.Query]; only a fixer runs a
// command that changes something.
func Command(ctx context.Context, limit time.Duration, program string, args ...string) (Answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, ErrNoAnswer)
	defer cancel()
	var stdout, stderr capped
	cmd := command(ctx, &stdout, &stderr, program, args)
	err := cmd.Run()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if _, exited := errors.AsType[*exec.ExitError](err); exited || errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if stdout.full || stderr.full {
		err = fmt.Errorf("its output is %w: the limit is %s", ErrTooLarge, size(queryLimit))
	}
	if err != nil {
		return Answer{}, fmt.Errorf("%s: %w", filepath.Base(program), err)
	}
	return Answer{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.data, Stderr: stderr.data}, nil
}

// Stream is [Command] for a program that prints until ctx ends.
func Stream(ctx context.Context, out io.Writer, program string, args ...string) error {
	var stderr capped
	if err := command(ctx, out, &stderr, program, args).Run(); err != nil && ctx.Err() == nil {
		said, _, _ := bytes.Cut(stderr.data, []byte("\n"))
		return fmt.Errorf("%s: %w: %s", filepath.Base(program), err, said)
	}
	return nil
}

func command(ctx context.Context, stdout, stderr io.Writer, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"PATH=" + SystemPath, "LC_ALL=C"}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.WaitDelay = time.Second // a child that it left may hold the pipes
	detach(cmd)
	return cmd
}

type capped struct {
	data []byte
	full bool
}

func (c *capped) Write(p []byte) (int, error) {
	if c.full = len(c.data)+len(p) > queryLimit; c.full {
		return 0, ErrTooLarge
	}
	c.data = append(c.data, p...)
	return len(p), nil
}
