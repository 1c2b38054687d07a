package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Launch runs a program that may leave a daemon behind, as service(8) does, and returns
// the end of all that it printed as Stdout. Only a fixer calls it. The daemon's output is a file
// with no name: a pipe would kill it with SIGPIPE once hostmend has gone.
//
// The program is given linger after it ends, in which a daemon may say why it gives up.
func Launch(
	ctx context.Context, limit, linger time.Duration, program string, args ...string,
) (answer Answer, err error) {
	log, err := os.CreateTemp("", "hostmend-output-")
	if err != nil { // a full disk must not keep a service from being stopped
		if log, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
			return answer, err
		}
	} else {
		_ = os.Remove(log.Name()) // it is closed to others, should it stay
	}
	defer log.Close()

	ctx, cancel := context.WithTimeoutCause(ctx, limit, ErrNoAnswer)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	cmd.Env = []string{"PATH=" + SystemPath, "TERM=dumb"}
	if lang := os.Getenv("LANG"); lang != "" {
		cmd.Env = append(cmd.Env, "LANG="+lang)
	}
	detach(cmd)
	err = cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); ctx.Err() != nil {
		err = fmt.Errorf("%s: %w", filepath.Base(program), context.Cause(ctx))
	} else if exited || err == nil {
		answer.Code, err = cmd.ProcessState.ExitCode(), nil
		time.Sleep(linger)
	}

	const kept = 64 << 10
	if info, unread := log.Stat(); unread == nil {
		answer.Stdout, _ = io.ReadAll(io.NewSectionReader(log, max(info.Size()-kept, 0), kept))
	}
	return answer, err
}
