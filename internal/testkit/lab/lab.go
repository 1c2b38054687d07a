//go:build lab && linux

// Package lab runs tests on disposable hosts: a real Debian root, real systemd,
// Wine and a Samba domain, each with its own processes and a loopback-only
// network. The recipes are the scripts in lab/bin.
//
// A lab test never skips: what it lacks is a failure.
package lab

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gofrs/flock"
)

// Checkout returns a path inside the source tree.
func Checkout(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", "..", ".."}, elem...)...)
}

// Recipe returns the path of a script in lab/bin.
func Recipe(name string) string { return Checkout("lab", "bin", name) }

// Cached returns a folder that outlives the test run, and has fill make it the
// first time. Test binaries that run side by side wait for each other.
func Cached(t testing.TB, name string, fill func(dir string)) string {
	t.Helper()
	dir, release := reserve(t, name)
	defer release()

	complete := filepath.Join(dir, ".complete")
	if _, err := os.Stat(complete); err != nil {
		must(t, os.RemoveAll(dir))
		fill(dir)
		must(t, os.WriteFile(complete, nil, 0o644))
	}
	return dir
}

// reserve returns a path in the cache, which is the caller's alone until release.
func reserve(t testing.TB, name string) (path string, release func()) {
	t.Helper()
	cache := cmp.Or(os.Getenv("HOSTMEND_LAB_CACHE"), "/var/tmp/hostmend-lab")
	must(t, os.MkdirAll(cache, 0o755))
	path = filepath.Join(cache, name)
	lock := flock.New(path + ".lock")
	must(t, lock.Lock())
	return path, func() { must(t, lock.Unlock()) }
}

// Debian returns a small Debian root with Puppet and systemd. It is shared:
// use it only as the lower layer of a disposable host.
func Debian(t testing.TB) string {
	t.Helper()
	return Cached(t, "root", func(dir string) { Run(t, exec.Command(Recipe("make-root"), dir)) })
}

// Build compiles a main package of this module, such as "./cmd/hostmend", for goos.
func Build(t testing.TB, goos, pkg, output string) {
	t.Helper()
	// Go does not link again a binary that is up to date, so one is kept.
	kept, release := reserve(t, fmt.Sprintf("built-%.6x", sha256.Sum256([]byte(Checkout(pkg, goos)))))
	defer release()
	build := exec.Command("go", "build", "-tags=lab", "-o", kept, pkg)
	build.Dir = Checkout()
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos)
	Run(t, build)
	Run(t, exec.Command("install", "-D", kept, output))
}

// Run returns what cmd printed, and fails the test unless it exits 0.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", filepath.Base(cmd.Path), err, out)
	}
	return string(out)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
