package pidfile

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/scratch"
)

// TestRealProcesses shows that the kernel is read as the scenes in testdata assume.
func TestRealProcesses(t *testing.T) {
	s := scratch.New(t)
	must := func(err error) { t.Helper(); scratch.Must(t, err) }
	stories := []struct {
		name, want string
		play       func(svc scratch.Service)
	}{
		{"running", "healthy", func(svc scratch.Service) { s.Track(svc, s.Daemon(svc.Daemon)) }},
		{"dead", "warning pidfile-stale (safe)", func(svc scratch.Service) { s.Track(svc, scratch.Dead) }},
		{"zombie", "warning pidfile-stale (safe)", func(svc scratch.Service) { s.Track(svc, s.Zombie()) }},
		{"stranger", "error pidfile-reused (safe)", func(svc scratch.Service) { s.Reuse(svc) }},
		{"FIFO", "warning pidfile-invalid (manual)", func(svc scratch.Service) { must(syscall.Mkfifo(svc.Pidfile, 0o644)) }},
		{"rewritten name", "healthy", func(svc scratch.Service) {
			s.Track(svc, s.Start(svc.Daemon, "-c", "printf /usr/local/lib/x >/proc/self/comm; "+scratch.Wait))
		}},
		{"env shebang", "healthy", func(svc scratch.Service) {
			s.Track(svc, s.Start(s.Write(svc.Daemon, "#!/usr/bin/env sh\n"+scratch.Wait, 0o755)))
		}},
		{"binary replaced by an upgrade", "healthy", func(svc scratch.Service) {
			s.Track(svc, s.Daemon(svc.Daemon))
			must(os.Rename(s.Binary(svc.Daemon+".new"), svc.Daemon))
		}},
		{"empty file held by a lock", "healthy", func(svc scratch.Service) {
			file, err := os.Open(s.Write(svc.Pidfile, "", 0o644))
			must(err)
			t.Cleanup(func() { _ = file.Close() })
			must(syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
		}},
	}
	services := make([]scratch.Service, len(stories))
	for i, story := range stories {
		services[i] = s.Service(fmt.Sprint("svc", i), scratch.Trusting)
		story.play(services[i])
	}
	result := s.Scan(Probe)
	for i, story := range stories {
		if got := scratch.Verdict(result, services[i].Pidfile); got != story.want {
			t.Errorf("%s: got %q, want %q\n%+v", story.name, got, story.want, result.Unchecked)
		}
	}
}
