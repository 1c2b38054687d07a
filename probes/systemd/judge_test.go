package systemd

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/service"
)

// running returns the facts of a healthy native unit.
func running() facts {
	f := facts{uptime: 9 * time.Hour, populated: true, dropIns: dropInFolder{path: "/etc/systemd/system/app.service.d"}, Service: &service.Service{
		Spec: daemon.Spec{Name: "app", Programs: []string{"/usr/sbin/appd"}},
		Unit: &systemd.Unit{
			ID: "app.service", LoadState: "loaded", ActiveState: "active", SubState: "running", UnitFileState: "enabled",
			Type: "simple", Result: "success", CommandLine: "/usr/sbin/appd -f",
			Began: time.Minute, Started: time.Minute, Entered: time.Minute, Changed: time.Minute,
		},
		Sighting: service.Sighting{State: service.Running, Daemons: []service.Daemon{{
			Process: host.Process{PID: 70, Start: 9, Args: []string{"/usr/sbin/appd", "-f"}}, Match: daemon.Sure, Cgroup: "/system.slice/app.service",
		}}},
	}}
	f.starts = f.Service
	return f
}

func after(changes ...change) facts {
	f := running()
	for _, change := range changes {
		change(&f)
	}
	return f
}

// verdict sums up all that is said of the unit.
func verdict(r finding.Result) string {
	var said []string
	for _, found := range r.Findings {
		said = append(said, fmt.Sprint(found.Severity, " ", found.Rule, " ", found.Fixes[0].Risk))
	}
	if len(r.Unchecked) > 0 {
		said = append(said, "unchecked")
	}
	if len(r.Skipped) > 0 {
		said = append(said, "skipped")
	}
	return strings.Join(said, ", ")
}

type change func(*facts)

func in(active, sub string) change {
	return func(f *facts) { f.Unit.ActiveState, f.Unit.SubState = active, sub }
}

func wants(d declared.Service) change { return func(f *facts) { f.Declared = &d } }

func ended(after time.Duration, exit string) change {
	return func(f *facts) {
		f.Unit.Exited, f.Unit.Left, f.Unit.Exit = f.Unit.Started+after, f.Unit.Started+after, exit
	}
}

func unit(edit func(*systemd.Unit)) change { return func(f *facts) { edit(f.Unit) } }

// stopped follows ended: systemd had begun to stop the unit by then.
func stopped(f *facts) { f.Unit.Left -= time.Millisecond }

// lingered has systemd see the unit's last process end, long after the start.
func lingered(f *facts) { f.Unit.Changed += time.Hour }

func signals(f *facts) { f.Script.StopSignals = true }
func reloads(f *facts) { f.Unit.Reloads = true }

func says(code int) change {
	return func(f *facts) { f.status = &service.Status{Result: guard.Result{Code: code}} }
}

func pidfile(condition service.Condition) change {
	return func(f *facts) {
		f.Pidfiles = []*service.Pidfile{{Path: "/run/app.pid", Condition: condition, Digest: finding.DigestOf([]byte("7"))}}
	}
}

// wrapper makes it a hand-written unit that only launches its daemon.
func wrapper(f *facts) { f.Unit.Type, f.Unit.RemainAfterExit = "oneshot", true }

func needs(other systemd.Unit) change { return func(f *facts) { f.obstacle = &other } }

func overridden(name string, keys ...string) change {
	return func(f *facts) {
		file := "/run/systemd/system/app.service.d/" + name
		f.Unit.DropInPaths, f.dropIns.keys = []string{file}, map[string][]string{file: keys}
	}
}

// inFolder has an ordinary user's daemon keep its pidfile in /run/app.
func inFolder(f *facts) {
	f.User = &host.Owner{UID: 7}
	f.folder = runFolder{name: "app", mode: 0o755, owner: *f.User}
}

func generated(f *facts) {
	f.Script = &script.Script{Path: "/etc/init.d/app", HasStatus: true}
	f.Unit.SourcePath, f.Unit.Type, f.Unit.RemainAfterExit = "/etc/init.d/app", "forking", true
}

func dead(f *facts) { f.State, f.Daemons, f.populated = service.Stopped, nil, false }

func byHand(f *facts) { f.Daemons[0].Cgroup, f.populated = "/user.slice/session-1.scope", false }

func twoDaemons(f *facts) {
	f.Programs = append(f.Programs, "/usr/sbin/helperd")
	f.status = &service.Status{Result: guard.Result{Code: 3}}
}

func forking(p service.Pidfile) change {
	return func(f *facts) { f.Unit.Type, f.Unit.PIDFile, f.Pidfiles = "forking", p.Path, []*service.Pidfile{&p} }
}

func timedOut(f *facts) { f.Unit.Result, f.Unit.Exit = "timeout", "exit status 0" }

func TestJudge(t *testing.T) {
	var (
		exited, inactive, failed = in("active", "exited"), in("inactive", "dead"), in("failed", "failed")
		waiting                  = in("activating", "auto-restart")
		shared                   = func(f *facts) { f.folder.others = []string{"other.service"} }
		wantsRunning             = wants(declared.Service{Ensure: declared.Running})
		missing                  = forking(service.Pidfile{Path: "/run/app/app.pid", Condition: service.Missing})
		state                    = func(s string) change { return func(f *facts) { f.Unit.UnitFileState = s } }
	)
	for _, tt := range []struct {
		name, want string
		changes    []change
	}{
		{"running", "", []change{wantsRunning}},
		{"stopped", "", []change{dead, inactive}},

		{"B05 a generated unit outlives its daemon", "error systemd-active-no-daemon disruptive", []change{generated, dead, exited, lingered}},
		{"it has left its pidfile", "error systemd-active-no-daemon disruptive", []change{generated, dead, exited, pidfile(service.Stale)}},
		{"it died at once, before it wrote the pidfile that it was given", "error systemd-active-no-daemon disruptive",
			[]change{generated, dead, exited, says(3), pidfile(service.Missing), func(f *facts) { f.Script.Pidfile, f.Script.Args = "/run/app.pid", []string{"--pid=/run/app.pid"} }}},
		{"its script signals it, and says 0 whatever is true", "error systemd-active-no-daemon disruptive", []change{generated, signals, dead, exited, says(0), lingered, reloads}},
		{"it was reloaded before it died", "error systemd-active-no-daemon disruptive",
			[]change{generated, signals, dead, exited, says(3), lingered, unit(func(u *systemd.Unit) { u.Reloaded = true })}},
		{"a job that nothing stops", "", []change{generated, dead, exited, lingered, says(0), func(f *facts) { f.Script.StopIdle = true }}},
		{"a firewall", "", []change{generated, dead, exited, wantsRunning}},
		{"a firewall that says so", "", []change{generated, dead, exited, says(0), pidfile(service.Missing)}},
		{"a firewall that was reloaded", "", []change{generated, dead, exited, lingered, unit(func(u *systemd.Unit) { u.Reloads, u.Reloaded = true, true })}},
		{"a firewall that may have been reloaded", "unchecked", []change{generated, dead, exited, lingered, unit(func(u *systemd.Unit) { u.Reloads = true })}},
		{"a firewall copied from a daemon's script", "unchecked", []change{generated, dead, exited, says(3), pidfile(service.Missing)}},
		{"a firewall that writes its own PID", "unchecked", []change{generated, dead, exited, says(0), pidfile(service.Stale)}},
		{"a wrapper whose daemon is dead", "error systemd-active-no-daemon disruptive", []change{wrapper, dead, exited, pidfile(service.Stale)}},
		{"a wrapper whose daemon may be", "unchecked", []change{wrapper, dead, exited, func(f *facts) { f.launchesDaemon = true }}},
		{"a wrapper whose daemon runs", "", []change{wrapper, exited, pidfile(service.Alive)}},
		{"a hand-written one-shot", "", []change{wrapper, dead, exited, wantsRunning}},
		{"a one-shot script", "", []change{generated, dead, exited, func(f *facts) { f.Script.OneShot = true }}},
		{"a script that is switched off", "", []change{generated, dead, exited, func(f *facts) { f.Script.Disabled = true }}},
		{"a one-shot of the default type", "", []change{dead, exited, ended(0, "exit status 0"), func(f *facts) { f.Unit.RemainAfterExit = true }}},
		{"a dead daemon that is declared stopped is not restarted", "warning systemd-active-no-daemon manual",
			[]change{generated, dead, exited, lingered, wants(declared.Service{Ensure: declared.Stopped})}},
		{"no restart while a database's lock names a stranger", "error systemd-active-no-daemon manual",
			[]change{generated, dead, exited, forking(service.Pidfile{Path: "/d/postmaster.pid", Condition: service.Reused, Database: true})}},
		{"B07 one of two daemons is dead", "warning systemd-partly-up disruptive", []change{generated, twoDaemons}},
		{"one of two daemons is off by design", "", []change{generated, twoDaemons, func(f *facts) { f.status.Code = 0 }}},
		{"a group whose instance has failed", "warning systemd-partly-up manual", []change{dead, exited, wantsRunning, func(f *facts) {
			f.Unit.Type, f.Unit.RemainAfterExit, f.failedInstances = "oneshot", true, []string{"app@main.service"}
		}}},

		{"started by hand", "warning systemd-outside-unit disruptive", []change{byHand, inactive}},
		{"started by hand after a crash", "warning systemd-outside-unit disruptive", []change{byHand, failed, ended(time.Hour, "signal 11")}},
		{"started by hand, since the unit fails to", "warning systemd-outside-unit manual", []change{byHand, failed, ended(time.Second, "exit status 1")}},
		{"started by hand, past a condition", "warning systemd-outside-unit manual", []change{byHand, inactive, unit(func(u *systemd.Unit) { u.ConditionFailed = true })}},
		{"started by hand, with conditions untested", "warning systemd-outside-unit manual", []change{byHand, inactive, func(f *facts) { f.conditional = true }}},
		{"started by hand, with conditions met", "warning systemd-outside-unit disruptive",
			[]change{byHand, inactive, func(f *facts) { f.conditional, f.Unit.ConditionsMet = true, true }}},
		{"started by hand, without what it needs", "warning systemd-outside-unit manual", []change{byHand, inactive, needs(systemd.Unit{LoadState: "masked"})}},
		{"started by another unit that runs its script", "", []change{generated, byHand, inactive, func(f *facts) { f.wrappers = []*systemd.Unit{{ID: "session-1.scope"}} }}},
		{"the same program, used for something else", "", []change{byHand, inactive, func(f *facts) { f.Daemons[0].Args[1] = "--check" }}},

		{"PIDFile= is elsewhere", "error systemd-pidfile-wrong disruptive", []change{missing, dead, failed, timedOut, func(f *facts) { f.realPidfile = "/run/a.pid" }}},
		{"the same, after systemd has been reloaded", "error systemd-pidfile-wrong disruptive",
			[]change{missing, dead, failed, timedOut, func(f *facts) { f.realPidfile, f.Unit.Exit = "/run/a.pid", "" }}},
		{"a start that has only just begun", "", []change{missing, dead, in("activating", "start"), func(f *facts) { f.Unit.Began = f.uptime }}},
		{"C12 PIDFile= behind a user's link", "error systemd-pidfile-refused manual",
			[]change{forking(service.Pidfile{Path: "/srv/a.pid", Err: host.ErrUntrusted}), dead, failed, timedOut}},
		{"C13 folder gone at the next boot", "warning systemd-pidfile-folder disruptive",
			[]change{missing, inFolder}},
		{"folder gone for a unit that nothing starts", "note systemd-pidfile-folder disruptive",
			[]change{missing, dead, inactive, state("disabled"), inFolder}},
		{"a folder that another unit makes", "", []change{missing, inFolder, shared}},
		{"a shared folder that is gone", "error systemd-pidfile-folder manual", []change{missing, dead, failed, inFolder, shared, func(f *facts) { f.folder.missing = true }}},
		{"a folder of a group that gains nothing by it", "warning systemd-pidfile-folder disruptive", []change{missing, inFolder, func(f *facts) { f.folder.owner.GID = 9 }}},
		{"a folder that another group may write", "warning systemd-pidfile-folder manual", []change{missing, inFolder, func(f *facts) { f.folder.owner.GID, f.folder.mode = 9, 0o775 }}},
		{"a folder of another owner", "warning systemd-pidfile-folder manual", []change{missing, inFolder, func(f *facts) { f.folder.owner.UID = 0 }}},
		{"PIDFile= is wrong in an override", "error systemd-pidfile-wrong manual",
			[]change{missing, dead, failed, timedOut, overridden("override.conf", "PIDFile"), func(f *facts) { f.realPidfile = "/run/a.pid" }}},
		{"root's daemon makes its own folder", "", []change{missing, func(f *facts) { f.folder.name = "app" }}},

		{"B14 dies at once", "error systemd-start-fails manual", []change{dead, failed, wantsRunning, ended(time.Second, "exit status 1")}},
		{"B13 puts itself in the background", "error systemd-start-fails manual", []change{dead, inactive, wantsRunning, ended(time.Millisecond, "exit status 0")}},
		{"puts itself in the background slowly", "warning systemd-start-fails manual", []change{dead, inactive, wantsRunning, ended(time.Minute, "exit status 0")}},
		{"crashed once, after a long life", "warning systemd-start-fails disruptive", []change{dead, failed, wantsRunning, ended(time.Hour, "signal 11")}},
		{"killed", "warning systemd-start-fails disruptive", []change{dead, failed, wantsRunning, ended(time.Second, "signal 9")}},
		{"a slow loop of restarts", "warning systemd-start-fails manual", []change{dead, waiting, wantsRunning, ended(time.Minute, "exit status 1")}},
		{"a loop, caught while it is up", "error systemd-start-fails manual", []change{wantsRunning, func(f *facts) { f.Unit.Restarts, f.Unit.Entered = 9, f.uptime-3*time.Second }}},
		{"restarted often, but long ago", "", []change{wantsRunning, unit(func(u *systemd.Unit) { u.Restarts = 9 })}},
		{"a bad setting", "error systemd-start-fails manual", []change{dead, inactive, wantsRunning, unit(func(u *systemd.Unit) { u.LoadState = "bad-setting" })}},
		{"a failed dependency", "error systemd-start-fails manual", []change{dead, inactive, wantsRunning, needs(systemd.Unit{ActiveState: "failed"})}},
		{"dependencies that cannot be asked after", "unchecked", []change{dead, inactive, wantsRunning, func(f *facts) { f.needsErr = host.ErrNoAnswer }}},
		{"restarted by hand past its limit", "error systemd-start-fails disruptive",
			[]change{dead, failed, wantsRunning, ended(time.Second, "signal 15"), stopped, unit(func(u *systemd.Unit) { u.Result = "start-limit-hit" })}},
		{"Java, stopped", "skipped", []change{dead, failed, wantsRunning, ended(time.Second, "exit status 143"), stopped}},
		{"stopped at once, and cleanly", "skipped", []change{dead, inactive, wantsRunning, ended(time.Second/2, "exit status 0"), stopped}},
		{"idle behind its socket", "skipped", []change{dead, inactive, wantsRunning, ended(time.Minute, "exit status 0"), unit(func(u *systemd.Unit) { u.TriggeredBy = []string{"app.socket"} })}},
		{"not started yet", "skipped", []change{dead, inactive, wantsRunning}},
		{"failed, and nobody wants it", "skipped", []change{dead, failed, ended(time.Second, "exit status 1")}},

		{"masked and wanted", "warning systemd-masked manual", []change{dead, inactive, wantsRunning, func(f *facts) { f.Unit.LoadState = "masked" }}},
		{"masked on purpose", "", []change{dead, inactive, func(f *facts) { f.Unit.LoadState = "masked" }}},
		{"B11 indirect", "warning systemd-enable-unreachable manual", []change{state("indirect"), wants(declared.Service{Enable: declared.Enabled})}},
		{"static counts as enabled", "note systemd-enable-unreachable manual", []change{state("static"), wants(declared.Service{Enable: declared.Enabled})}},
		{"B12 a mask over the only copy", "warning systemd-enable-unreachable manual",
			[]change{wants(declared.Service{Enable: declared.Masked}), func(f *facts) { f.Unit.FragmentPath = "/etc/systemd/system/app.service" }}},
		{"a mask over a packaged unit", "", []change{wants(declared.Service{Enable: declared.Masked}), func(f *facts) { f.Unit.FragmentPath = "/lib/systemd/system/app.service" }}},
		{"a one-shot that is declared running", "warning systemd-never-active manual", []change{dead, inactive, wantsRunning, func(f *facts) { f.Unit.Type = "oneshot" }}},
		{"a pattern", "note systemd-setting-ignored manual", []change{wants(declared.Service{Pattern: "appd"})}},
		{"B15 no generator", "error systemd-no-unit manual", []change{generated, dead, inactive, wantsRunning, func(f *facts) { f.Unit.LoadState = "not-found" }}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := verdict(judge(after(tt.changes...))); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestTheStepsThatReviveADaemon(t *testing.T) {
	for _, tt := range []struct {
		name, want string
		change     change
	}{
		{"a stranger's pidfile goes before anything can run stop", "remove-file add-drop-in restart-unit", pidfile(service.Reused)},
		{"an override has the last word", "restart-unit", overridden("override.conf", "RemainAfterExit")},
		{"an override of something else", "add-drop-in restart-unit", overridden("override.conf", "Nice")},
		{"an earlier drop-in", "add-drop-in restart-unit", overridden("10-site.conf", "RemainAfterExit")},
		{"our own drop-in is there already", "restart-unit", overridden("hostmend-watch.conf")},
		{"a one-shot would end with its launcher", "remove-file restart-unit", func(f *facts) { wrapper(f); pidfile(service.Stale)(f) }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var kinds []string
			for _, step := range judge(after(generated, dead, in("active", "exited"), lingered, tt.change)).Findings[0].Fixes[0].Steps.Previews() {
				kinds = append(kinds, step.Kind)
			}
			if got := strings.Join(kinds, " "); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}
