package host

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"time"
)

// Stream is [Command] for a program that prints until ctx ends.
func Stream(ctx context.Context, out io.Writer, program string, args ...string) error {
	var stderr capped
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"PATH=" + SystemPath, "LC_ALL=C"}
	cmd.Stdout, cmd.Stderr = out, &stderr
	cmd.WaitDelay = time.Second
	detach(cmd)
	if err := cmd.Run(); err != nil && ctx.Err() == nil {
		said, _, _ := bytes.Cut(stderr.data, []byte("\n"))
		return fmt.Errorf("%s: %w: %s", filepath.Base(program), err, said)
	}
	return nil
}
