//go:build lab && linux

package script_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

func TestLabDebianDaemonsAndPidfilesAreFound(t *testing.T) {
	if !(lab.Host{Layers: lab.DebianPackages}).Enter(t) {
		return
	}
	files := host.Running(time.Minute).Files
	var daemons, daemonsFound, pidfiles, pidfilesFound int
	for _, want := range lab.DebianServices() {
		content, err := files.ReadFile(want.Path(), script.MaxSize)
		if err != nil {
			t.Fatal(err)
		}
		if _, never := script.NeverRun(want.Name, content); never != strings.Contains(want.Notes, "never run") {
			t.Errorf("%s: NeverRun is %v", want.Name, never)
		} else if never {
			continue
		}
		got, err := script.Analyse(files, want.Path(), content)
		if err != nil {
			t.Fatal(err)
		}
		if got.Unresolved {
			program, args := got.TraceCommand()
			trace, _ := exec.Command(program, args...).CombinedOutput() // the service is stopped, so status fails
			got.Refine(trace)
		}
		daemons++
		switch {
		case got.Daemon == want.Daemon:
			daemonsFound++
		case got.Daemon == "" || got.Launcher:
			t.Logf("%s: daemon not found", want.Name)
		default:
			t.Errorf("%s: daemon %s, want %s", want.Name, got.Daemon, want.Daemon)
		}
		switch {
		case got.Pidfile != "" && got.Pidfile != want.Pidfile:
			t.Errorf("%s: pidfile %s, want %q", want.Name, got.Pidfile, want.Pidfile)
		case got.Pidfile != "":
			pidfiles, pidfilesFound = pidfiles+1, pidfilesFound+1
		case want.Pidfile != "":
			pidfiles++
			t.Logf("%s: pidfile not found", want.Name)
		}
		if got.HasStatus == strings.Contains(want.Notes, "no-status-action") || got.OneShot || got.PidfileDoubtful || got.IgnoresAction || got.DaemonPidfile != "" ||
			len(want.Codes) > 0 && (got.LeavesEarly || got.Disabled || got.Launcher) {
			t.Errorf("%s: %+v", want.Name, got)
		}
	}
	t.Logf("daemons: %d of %d; pidfiles: %d of %d", daemonsFound, daemons, pidfilesFound, pidfiles)
	if daemonsFound*100 < daemons*95 || pidfilesFound*100 < pidfiles*90 {
		t.Error("want 95% of daemons and 90% of pidfiles")
	}
}
