//go:build unix

package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// image makes one of entries such as "etc/name" (a file that holds its own name) and "link -> target".
func image(t *testing.T, entries ...string) *Host {
	t.Helper()
	dir := t.TempDir()
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(name), 0o644))
		}
	}
	h, err := Image(dir, time.Minute)
	must(t, err)
	return h
}

func TestLinksResolveInsideAnImage(t *testing.T) {
	h := image(t, "etc/passwd", "run/app.pid", "var/run -> /run", "up -> ../../../../../../etc/passwd",
		"absolute -> /etc/passwd", "loop -> loop", "outside -> /bin/sh")
	for path, want := range map[string]string{
		"/var/run/app.pid": "run/app.pid", "/up": "etc/passwd", "/absolute": "etc/passwd",
		"/../../etc/passwd": "etc/passwd", "/var/run/../etc/passwd": "etc/passwd",
	} {
		if got, err := h.Files.ReadFile(path, 100); string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", path, got, err, want)
		}
	}
	for path, want := range map[string]error{"/loop": syscall.ELOOP, "/outside": fs.ErrNotExist, "/etc": ErrNotRegular} {
		if _, err := h.Files.ReadFile(path, 100); !errors.Is(err, want) || strings.Contains(err.Error(), h.Root()) {
			t.Errorf("%s: got %v, want %v, by the image's own path", path, err, want)
		}
	}
	if got, err := h.Files.Resolve("/var/run/absent/x.pid"); got != "/run/absent/x.pid" {
		t.Errorf("a path that does not exist resolves to %q, %v", got, err)
	}
}

func TestTheRunningSystemIsNoImage(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink("/", link))
	for _, dir := range []string{"/", link, "/etc/passwd", "/no/such/folder"} {
		if _, err := Image(dir, time.Minute); err == nil {
			t.Errorf("%s was taken for an image", dir)
		}
	}
}

func TestTrust(t *testing.T) {
	h := image(t, "closed/file", "closed/link -> file", "closed/open", "open/file", "open/link -> /closed/file",
		"sticky/file", "closed/to-open -> /open/file")
	must(t, os.Chmod(h.Root()+"/open", 0o777), os.Chmod(h.Root()+"/sticky", fs.ModeSticky|0o777), os.Chmod(h.Root()+"/closed/open", 0o666))
	for path, want := range map[string]struct{ run, follow bool }{
		"/closed/file": {true, true}, "/closed/link": {true, true}, "/sticky/file": {true, true},
		"/closed/open": {false, true}, "/open/file": {false, true}, "/closed/to-open": {false, true},
		"/open/link": {false, false},
	} {
		_, unfollowed := h.Files.ResolveTrusted(path)
		if unrun := h.Files.Trusted(path); errors.Is(unrun, ErrUntrusted) == want.run || errors.Is(unfollowed, ErrUntrusted) == want.follow {
			t.Errorf("%s: to run: %v; to follow: %v; want %+v", path, unrun, unfollowed, want)
		}
	}
}

func TestLimits(t *testing.T) {
	h := image(t, "four", "huge")
	must(t, os.Truncate(h.Root()+"/huge", 1<<36), syscall.Mkfifo(h.Root()+"/fifo", 0o644))
	if got, err := h.Files.ReadFile("/four", 4); string(got) != "four" {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	for path, want := range map[string]error{"/four": ErrTooLarge, "/huge": ErrTooLarge, "/fifo": ErrNotRegular} {
		if _, err := h.Files.ReadFile(path, 3); !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}

	endless, err := os.Open("/dev/zero")
	must(t, err)
	defer endless.Close()
	if _, err := ReadAll(endless, endless.Name(), 1<<10); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "1 KiB") {
		t.Errorf("a file that is longer than it says: %v", err)
	}
}

func TestAHangIsWaitedForOnceAndForgottenWhenItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, revived := newFiles("", time.Second), make(chan struct{})
		ask := func(path string, op func()) (time.Duration, error) {
			began := time.Now()
			_, err := bounded(files, path, func() (int, error) { op(); return 0, nil })
			return time.Since(began), err
		}
		hang := func() { <-revived }
		if took, err := ask("/dead", hang); took != time.Second || !errors.Is(err, ErrNoAnswer) {
			t.Errorf("the first call: %v after %v", err, took)
		}
		if took, err := ask("/dead/below", hang); took != 0 || !errors.Is(err, ErrNoAnswer) {
			t.Errorf("the second call: %v after %v", err, took)
		}
		if _, err := ask("/deadline", func() {}); err != nil {
			t.Errorf("a neighbour: %v", err)
		}
		close(revived)
		synctest.Wait()
		if _, err := ask("/dead/below", hang); err != nil {
			t.Errorf("once it answers again: %v", err)
		}
	})
}

func TestCommand(t *testing.T) {
	t.Setenv("SECRET", "inherited")
	answer, err := Command(t.Context(), time.Minute, "/bin/sh", "-c", `printf %s "$1$SECRET"; exit 3`, "sh", "$(id); *")
	if string(answer.Stdout) != "$(id); *" || answer.Code != 3 || err != nil {
		t.Errorf("got %+v, %v", answer, err)
	}
	if _, err := Command(t.Context(), time.Millisecond, "sleep", "600"); !errors.Is(err, ErrNoAnswer) {
		t.Errorf("one that hangs: %v", err)
	}
}

func TestProcesses(t *testing.T) {
	h := Running(time.Minute)
	if me, err := h.Process(os.Getpid()); err != nil || me.Parent != os.Getppid() || me.Start == 0 || !slices.Equal(me.Args, os.Args) {
		t.Errorf("this process: %+v, %v", me, err)
	}
	for _, pid := range []int{0, -1, 1<<22 + 7} {
		if _, err := h.Process(pid); !errors.Is(err, ErrGone) {
			t.Errorf("PID %d: %v", pid, err)
		}
	}
	loop := NewProcesses(Process{PID: 2, Parent: 3}, Process{PID: 3, Parent: 2})
	if n := len(slices.Collect(loop.Ancestors(loop.All()[0]))); n > 2 {
		t.Errorf("a loop of two has %d ancestors", n)
	}
}
