//go:build lab && linux

package lab

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs"
)

// Unchanged notes every file and process of the disposable host. The function
// that it returns fails the test if any has since come, gone or changed.
func Unchanged(t testing.TB) (check func(culprit string)) {
	t.Helper()
	must(t, os.Chmod("/tmp", fs.ModeSticky|0o777)) // the overlay's first change to it moves the times of /
	before := snapshot(t)
	return func(culprit string) {
		t.Helper()
		if diff := cmp.Diff(before, snapshot(t)); diff != "" {
			t.Errorf("%s changed the host (-before +after):\n%s", culprit, diff)
		}
	}
}

func snapshot(t testing.TB) map[string]string {
	t.Helper()
	things := map[string]string{}
	must(t, filepath.WalkDir("/", func(path string, entry fs.DirEntry, err error) error {
		if slices.Contains([]string{"/proc", "/sys", "/dev"}, path) {
			return filepath.SkipDir
		}
		if err != nil || path == "/tmp" { // its times move with a temporary folder
			return err
		}
		info, err := entry.Info()
		if err == nil {
			stat := info.Sys().(*syscall.Stat_t)
			things[path] = fmt.Sprint(info.Mode(), stat.Uid, stat.Gid, stat.Size, stat.Mtim, stat.Ctim)
		}
		return err
	}))
	processes, err := procfs.AllProcs()
	must(t, err)
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil {
			things[fmt.Sprint("process ", stat.PID)] = fmt.Sprint(stat.Comm, " dead=", stat.State == "Z", " stopped=", stat.State == "T")
		}
	}
	return things
}
