package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestASignalEndsACommandThatIsOnlyWaiting(t *testing.T) {
	for signal, args := range map[syscall.Signal][]string{
		syscall.SIGINT:  {"view", "pipe"},
		syscall.SIGTERM: {"report", "--root", "image", "--timeout", "1h", "--config", "pipe"},
		syscall.SIGHUP:  {"fix", "--root", "image", "--timeout", "1h", "--catalog", "pipe"},
	} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			pipe := filepath.Join(d.dir, "pipe")
			d.must(syscall.Mkfifo(pipe, 0o600))
			d.run(args...)
			silent, err := os.OpenFile(pipe, os.O_WRONLY, 0) // which returns once the command is reading
			d.must(err)
			defer silent.Close()
			d.must(d.cmd.Process.Signal(signal))
			d.step("", "interrupted")
			d.ends(2)
		})
	}
}
