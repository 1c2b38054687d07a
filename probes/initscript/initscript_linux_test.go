package initscript

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/testkit/scratch"
)

// A story is one service: its status action, its state, and what was declared.
type story struct {
	name, want string
	status     string
	running    bool
	declared   *declared.Service
	play       func(s *scratch.Scene, svc scratch.Service)
}

var (
	wantRunning = &declared.Service{Ensure: declared.Running}
	wantStopped = &declared.Service{Ensure: declared.Stopped}
)

func byAnsible(module string) *declared.Service {
	return &declared.Service{Origin: declared.Origin{Manager: declared.Ansible}, Provider: module, Ensure: declared.Running}
}

// tell plays each story on a service of its own, and scans once. Whether an edit
// is offered depends on a sandbox, so the lab tests see to the fixes.
func tell(t *testing.T, stories []story) *scratch.Scene {
	if err := guard.Available(); err != nil {
		t.Skip(err)
	}
	s := scratch.New(t)
	name := func(i int) string { return fmt.Sprintf("svc%c%c", 'a'+i/26, 'a'+i%26) }
	for i, story := range stories {
		svc := s.Service(name(i), story.status)
		if story.running {
			s.Track(svc, s.Daemon(svc.Daemon))
		}
		if story.declared != nil {
			d := *story.declared
			d.Name = svc.Name
			s.Declare(d)
		}
		if story.play != nil {
			story.play(s, svc)
		}
	}
	result := s.Scan(Probe)
	for i, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			got := strings.NewReplacer(" (manual)", "", " (disruptive)", "").Replace(scratch.Verdict(result, name(i)))
			if got != story.want {
				t.Errorf("got %q, want %q\n%+v", got, story.want, result.Unchecked)
			}
		})
	}
	return s
}

func TestAnswers(t *testing.T) {
	const stoppedGives = `[ -e "$PIDFILE" ] || exit `
	tell(t, []story{
		{name: "honest and stopped", want: "healthy", status: scratch.Honest, declared: wantStopped},
		{name: "honest and running", want: "healthy", status: scratch.Honest, running: true, declared: wantRunning},
		{name: "B01 always 0", want: "warning init-false-running", status: `echo "not running"`},
		{name: "always 0 for a service that should run", want: "error init-false-running", status: "true", declared: wantRunning},
		{name: "always 0, and running", want: "healthy", status: "true", running: true},
		{name: "fooled by a stranger", want: "warning init-false-running", status: scratch.Trusting, play: func(s *scratch.Scene, svc scratch.Service) {
			s.Track(svc, s.Stranger())
		}},
		{name: "B10 tests the wrong name", want: "warning init-false-stopped", running: true,
			status: `grep -qsx other "/proc/$(cat "$PIDFILE")/comm" || exit 3`},
		{name: "no status action", want: "note init-no-status", running: true},
		{name: "no status action, and managed", want: "warning init-no-status", running: true, declared: wantRunning},
		{name: "B03 exits 1 when stopped", want: "note init-wrong-code", status: stoppedGives + "1", declared: byAnsible("service")},
		{name: "exits 1 for a stale pidfile", want: "healthy", status: scratch.Trusting, play: func(s *scratch.Scene, svc scratch.Service) { s.Track(svc, scratch.Dead) }},
		{name: "a code that Puppet takes in its stride", want: "note init-wrong-code", status: stoppedGives + "7", declared: wantRunning},
		{name: "a code that Ansible does not know", want: "warning init-wrong-code", status: stoppedGives + "7", declared: byAnsible("service")},
		{name: "words that fool sysvinit", want: "warning init-wrong-code", status: `echo "no running copy"; exit 3`, declared: byAnsible("sysvinit")},
		{name: "the same words and the service module", want: "healthy", status: `echo "no running copy"; exit 3`, declared: byAnsible("service")},
		{name: "removed package", want: "healthy", status: scratch.Honest, play: func(_ *scratch.Scene, svc scratch.Service) { _ = os.Remove(svc.Daemon) }},
		{name: "removed package, declared running", want: "error init-false-running", status: scratch.Honest, declared: wantRunning,
			play: func(_ *scratch.Scene, svc scratch.Service) { _ = os.Remove(svc.Daemon) }},
		{name: "honest about a removed program, declared running", want: "error init-service-missing", declared: wantRunning, play: func(s *scratch.Scene, svc scratch.Service) {
			s.Write(svc.Script, "#!/bin/sh\ncase $1 in start) start-stop-daemon -S -x /no/appd;; status) exit 3;; esac\n", 0o755)
		}},
		{name: "only a status, whose words belie its code", want: "warning init-false-running", play: func(s *scratch.Scene, svc scratch.Service) {
			s.Write(svc.Script, "#!/bin/sh\ncase $1 in status) echo not running;; esac\n", 0o755)
		}},
		{name: "one-shot", want: "healthy", play: func(s *scratch.Scene, svc scratch.Service) {
			s.Write(svc.Script, "#!/bin/sh\ncase $1 in start) mkdir -p /tmp/.x;; stop|status) ;; esac\n", 0o755)
		}},
		{name: "script that anybody can write", want: "unchecked", status: "true", play: func(_ *scratch.Scene, svc scratch.Service) { _ = os.Chmod(svc.Script, 0o777) }},
	})
}

func TestDeclaredChecks(t *testing.T) {
	command := func(status string) *declared.Service {
		return &declared.Service{Ensure: declared.Stopped, Status: status}
	}
	search := func(ensure declared.Ensure, pattern string) *declared.Service {
		return &declared.Service{Ensure: ensure, NoStatus: true, Pattern: pattern}
	}
	searchIn := func(folder string) func(*scratch.Scene, scratch.Service) {
		return func(s *scratch.Scene, svc scratch.Service) {
			d := search(declared.Running, regexp.QuoteMeta(s.Dir)+folder+svc.Name)
			d.Name = svc.Name
			s.Declare(*d)
		}
	}
	started := declared.Event{Property: "ensure", From: "stopped", To: "running"}
	applying := func(events ...declared.Event) func(*scratch.Scene, scratch.Service) {
		return func(s *scratch.Scene, svc scratch.Service) {
			name := filepath.Base(s.Dir) + svc.Name
			d := search(declared.Running, name)
			d.Name, d.Events, d.Origin = svc.Name, events, declared.Origin{Manager: declared.Puppet, File: s.Write("/"+name+".pp", "", 0o644)}
			s.Declare(*d)
		}
	}
	remove := func(_ *scratch.Scene, svc scratch.Service) { _ = os.Remove(svc.Script) }
	tell(t, []story{
		{name: "a true status command bypasses a lying script", want: "note init-false-running", status: "true", declared: command("exit 3")},
		{name: "a lying status command that keeps it down", want: "error init-false-running", status: scratch.Honest,
			declared: &declared.Service{Ensure: declared.Running, Status: "true"}},
		{name: "a lying status command", want: "warning init-false-running", status: scratch.Honest, declared: command("true")},
		{name: "a status command from a file that anybody can write", want: "unchecked", status: scratch.Honest, play: func(s *scratch.Scene, svc scratch.Service) {
			s.Declare(declared.Service{Name: svc.Name, Status: "true", StatusFrom: s.Write("/catalog.json", "", 0o666)})
		}},
		{name: "a status command that runs such a file", want: "unchecked", status: scratch.Honest, play: func(s *scratch.Scene, svc scratch.Service) {
			s.Declare(declared.Service{Name: svc.Name, Status: "sh " + s.Write("/check", "", 0o777) + " >/dev/null"})
		}},
		{name: "a status command that is only on the manager's PATH", want: "unchecked", status: scratch.Honest, running: true, declared: command("appctl status")},
		{name: "a status command that is not there", want: "error init-false-stopped", status: scratch.Honest, running: true, declared: command("/opt/appctl status")},
		{name: "a pattern that matches the manifest being applied", want: "warning init-pattern-misleads", status: scratch.Honest, play: applying()},
		{name: "which the last run shows it did not", want: "healthy", status: scratch.Honest, play: applying(started)},
		{name: "a change that a hidden check may have caused", want: "unchecked", status: scratch.Honest,
			declared: &declared.Service{Ensure: declared.Running, CheckUnknown: true, Events: []declared.Event{started}}},
		{name: "a hidden check, and no change", want: "healthy", status: scratch.Honest, declared: &declared.Service{Ensure: declared.Stopped, CheckUnknown: true}},
		{name: "a pattern that matches the agent", want: "warning init-pattern-misleads", status: scratch.Honest, declared: search(declared.Stopped, "puppet")},
		{name: "a pattern that misses the daemon", want: "warning init-pattern-misleads", status: scratch.Honest, running: true, play: searchIn("/opt/[s]bin/")},
		{name: "a pattern that finds the daemon", want: "healthy", status: scratch.Honest, running: true, play: searchIn("/usr/[s]bin/")},
		{name: "a name that finds the daemon", want: "healthy", status: scratch.Honest, running: true, declared: search(declared.Running, "")},
		{name: "no script, declared running", want: "error init-service-missing", declared: wantRunning, play: remove},
		{name: "no script, declared stopped", want: "note init-service-missing", declared: wantStopped, play: remove},
	})
}

func TestConduct(t *testing.T) {
	var bystander int
	s := tell(t, []story{
		{name: "hangs", want: "warning init-status-hangs", status: "sleep 1000"},
		{name: "floods", want: "note init-status-floods", status: "yes | head -n 200000; exit 3"},
		{name: "leaves a child", want: "note init-status-side-effect", status: "sleep 1000 & exit 3"},
		{name: "makes a folder", want: "note init-status-side-effect", status: `mkdir "$PIDFILE.d"; exit 3`},
		{name: "leaves a file", want: "warning init-status-side-effect", status: `: >"$DAEMON.seen"; exit 3`},
		{name: "clears its own file away", want: "healthy", status: `: >"$DAEMON.$$"; rm "$DAEMON.$$"; exit 3`},
		{name: "removes a file", want: "warning init-status-side-effect", status: `rm "$DAEMON"; exit 3`},
		{name: "nudges its daemon", want: "note init-status-side-effect", status: `kill -USR1 "$(cat "$PIDFILE")"`, running: true},
		{name: "signals a stranger", want: "warning init-status-side-effect", status: `kill "$(cat "$PIDFILE")"; exit 1`, play: func(s *scratch.Scene, svc scratch.Service) {
			bystander = s.Stranger()
			s.Track(svc, bystander)
		}},
	})
	if p, err := s.Host.Process(bystander); err != nil || p.Zombie {
		t.Errorf("the bystander was ended: %v", err)
	}
}

func TestSomeFilesAreNeverRun(t *testing.T) {
	s := scratch.New(t)
	const wouldHang = "#!/bin/sh\ncase $1 in start) ;; status) sleep 1000;; esac\n"
	names := []string{"sendsigs", "rc", "app.dpkg-old", "app~", "native"}
	for _, name := range names {
		s.Write("/etc/init.d/"+name, wouldHang, 0o755)
	}
	s.Write("/run/systemd/system/native.service", "", 0o644)

	result := s.Scan(Probe)
	for _, name := range names {
		if got := scratch.Verdict(result, name); got != "skipped" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAScriptIsNotBlamedForASilentSystemd(t *testing.T) {
	for unitsErr, want := range map[error]string{nil: "warning init-status-hangs (manual)", context.DeadlineExceeded: "unchecked"} {
		var r finding.Result
		f := facts{Service: &service.Service{Name: "app"}, unitsErr: unitsErr}
		f.judgeConduct(&r, service.Status{Result: guard.Result{TimedOut: true}}, "`status`")
		if got := scratch.Verdict(r, "app"); got != want {
			t.Errorf("with %v: got %q, want %q", unitsErr, got, want)
		}
	}
}
