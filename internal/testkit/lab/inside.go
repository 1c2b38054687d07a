//go:build lab && linux

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// insideMark exists only on a disposable host.
const insideMark = "/io/inside"

// A Host describes a disposable Debian host.
type Host struct {
	// Systemd boots real systemd as PID 1. Without it the host has no init system.
	Systemd bool
	// Layers are folders laid over the Debian root, topmost first. Nil is none.
	// It is called outside the host, where the network and the cache are.
	Layers func(t testing.TB) []string
	// Programs are main packages, such as "./cmd/hostmend", to put on the host's PATH.
	Programs []string
}

// Enter moves a test onto a new disposable host:
//
//	if !lab.Host{}.Enter(t) {
//		return
//	}
//
// Outside, it runs the calling test again on the host, reports its result and
// returns false. On the host it returns true, and the test may do as it likes
// there. The package's testdata folder comes along.
func (h Host) Enter(t *testing.T) bool {
	t.Helper()
	if _, err := os.Stat(insideMark); err == nil {
		return true
	}
	io := h.pack(t)
	lower := Debian(t)
	if h.Layers != nil {
		lower = strings.Join(append(h.Layers(t), lower), ":")
	}
	cmd := exec.Command(Recipe("throwaway"), lower, "bash", "/io/inside")
	if h.Systemd {
		cmd = exec.Command(Recipe("boot-systemd"), lower, filepath.Join(io, "inside"))
	}
	cmd.Env = append(os.Environ(), "LAB_IO="+io)
	rerun(t, cmd)
	return false
}

// pack fills the folder that appears at /io.
func (h Host) pack(t *testing.T) string {
	t.Helper()
	io := t.TempDir()
	must(t, os.Chmod(io, 0o755))
	must(t, os.Mkdir(filepath.Join(io, "bin"), 0o755))
	for _, pkg := range h.Programs {
		Build(t, "linux", pkg, filepath.Join(io, "bin", filepath.Base(pkg)))
	}
	self, err := os.Executable()
	must(t, err)
	Run(t, exec.Command("cp", self, filepath.Join(io, "lab.test")))
	if _, err := os.Stat("testdata"); err == nil {
		Run(t, exec.Command("cp", "-a", "testdata", io))
	}

	must(t, os.WriteFile(filepath.Join(io, "pattern"), []byte(again(t)), 0o644))
	const run = `cd /io && exec ./lab.test -test.v -test.timeout=8m -test.run "$(cat pattern)"`
	must(t, os.WriteFile(filepath.Join(io, "inside"), []byte(run+"\n"), 0o644))
	return io
}
