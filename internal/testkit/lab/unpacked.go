//go:build lab && linux

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Unpacked returns a layer with the files of Debian packages, and of all that
// they need beyond the Debian root. Nothing is configured or started.
func Unpacked(t testing.TB, packages ...string) string {
	t.Helper()
	status := filepath.Join(Debian(t), "var/lib/dpkg/status")
	return Cached(t, "unpacked-"+strings.Join(packages, "+"), func(dir string) {
		debs := t.TempDir()
		must(t, os.Mkdir(filepath.Join(debs, "partial"), 0o755))
		Run(t, exec.Command("apt-get", append([]string{
			"install", "--download-only", "--no-install-recommends", "-qq", "-o", "APT::Sandbox::User=root",
			"-o", "Debug::NoLocking=true", // it writes to debs alone
			"-o", "Dir::State::status=" + status, "-o", "Dir::Cache::archives=" + debs,
			"-o", "Dir::Cache::pkgcache=", "-o", "Dir::State::extended_states=" + filepath.Join(debs, "states"),
		}, packages...)...))
		extract(t, debs, dir)
	})
}
