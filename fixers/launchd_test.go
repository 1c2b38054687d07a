package fixers_test

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
)

// A macWithJob is a stand-in Mac with one running job, which is slow to unload.
type macWithJob struct {
	*launchdtest.Mac
	*fixers.Fixer
	job finding.LaunchdJob
}

func newMacWithJob(t *testing.T) macWithJob {
	m := launchdtest.Running(t)
	file := m.Daemon("app", launchdtest.KeepAlive)
	m.Load(file)
	m.Drain = 3 * time.Second
	return macWithJob{m, fixers.New(m.Host(), t.TempDir()+"/state"), finding.LaunchdJob{
		Domain: "system", Label: "app", Plist: m.Path(file), Was: finding.DigestOf([]byte(m.Read(file))),
		RunsAtLoad: true, KeptAlive: true, ExitTimeout: 5 * time.Second,
	}}
}

// do applies steps for a fault that is there at the first look, and gone at the second.
func (m macWithJob) do(steps ...finding.Step) finding.Outcome {
	_, stops := steps[0].(finding.StopJob)
	fix := finding.Fix{Risk: finding.Disruptive, Steps: steps, Undoable: stops}
	pending := []finding.Finding{{ID: "fault", Fixes: []finding.Fix{fix}}}
	return m.Apply(context.Background(), finding.Request{Finding: pending[0], Fix: fix}, func(context.Context) (r finding.Result, _ error) {
		r.Findings, pending = pending, nil
		return r, nil
	}, func(string) {})
}

func (m macWithJob) restart() finding.Outcome { return m.do(finding.RestartJob{LaunchdJob: m.job}) }

func TestRestartsNeverLeaveTheJobDown(t *testing.T) {
	m := newMacWithJob(t)
	m.Storm()
	synctest.Test(t, func(t *testing.T) {
		for i := range 200 {
			m.Drain, m.Lazy, m.OldWording = time.Duration(i%8)*time.Second, i%3 == 0, i%2 == 0
			if outcome := m.restart(); outcome.Status != finding.Fixed || m.State("system/app") != "enabled, running" {
				t.Fatalf("restart %d: %+v; the job is %s", i, outcome, m.State("system/app"))
			}
		}
	})
	if i := slices.IndexFunc(m.Calls(), func(call string) bool { return strings.Contains(call, "disable") }); i >= 0 {
		t.Error("a restart touched an override")
	}
}

func TestARestartThatFailsSaysWhereTheJobIs(t *testing.T) {
	failing := func(verb string, code, times int) func(macWithJob) {
		return func(m macWithJob) {
			m.Intercept = func(command string) (host.Answer, bool) {
				if !strings.Contains(command, verb) || times == 0 {
					return host.Answer{}, false
				}
				times--
				return launchdtest.Fails(code), true
			}
		}
	}
	for _, c := range []struct {
		name        string
		trouble     func(macWithJob)
		status      finding.Status
		state, says string
	}{
		{"busy for a while", failing("bootstrap", 5, 4), finding.Fixed, "running", ""},
		{"refused once", failing("bootstrap", 122, 1), finding.RolledBack, "running", "122"},
		{"refused for good", failing("bootstrap", 5, -1), finding.Failed, "not loaded", "left down, though not disabled"},
		{"protected", failing("bootout", 150, -1), finding.RolledBack, "running", "System Integrity Protection"},
		{"slower than its ExitTimeOut", func(m macWithJob) { m.Drain = 20 * time.Second }, finding.RolledBack, "running", "still unloading"},
		{"never gone", func(m macWithJob) { m.Drain = time.Hour }, finding.Failed, "unloading", "launchctl bootstrap system"},
		{"crashes", func(m macWithJob) { m.Lifetime = time.Second }, finding.Failed, "idle", "did not stay up"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newMacWithJob(t)
				c.trouble(m)
				got := m.restart()
				if state := m.State("system/app"); got.Status != c.status || state != "enabled, "+c.state || !strings.Contains(got.Message, c.says) {
					t.Errorf("%+v; the job is %s", got, state)
				}
			})
		})
	}
}

func TestAStoppedJobIsLoadedAgainByUndo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMacWithJob(t)
		stopped := m.do(finding.StopJob{LaunchdJob: m.job})
		if state := m.State("system/app"); stopped.Status != finding.Fixed || state != "enabled, not loaded" {
			t.Fatalf("%+v; the job is %s", stopped, state)
		}
		_, err := m.Undo(t.Context(), stopped.Run, func(string) {})
		if state := m.State("system/app"); err != nil || state != "enabled, running" {
			t.Errorf("%v; the job is %s", err, state)
		}
	})
}

func TestNoLaunchctlForADomainAlone(t *testing.T) {
	m := newMacWithJob(t)
	m.Calls()
	m.job.Label = ""
	for _, step := range []finding.Step{finding.RestartJob{LaunchdJob: m.job}, finding.StartJob{LaunchdJob: m.job}, finding.StopJob{LaunchdJob: m.job}, finding.SetOverride{Domain: "system"}} {
		if got, calls := m.do(step), m.Calls(); got.Status != finding.Refused || len(calls) > 0 {
			t.Errorf("%T: %+v after %q", step, got, calls)
		}
	}
}

func TestALiveStoreIsNeverWritten(t *testing.T) {
	m := newMacWithJob(t)
	if got := m.do(finding.EnableInStore{Path: m.Path(launchdtest.Store), Label: "app"}); got.Status != finding.Refused {
		t.Errorf("%+v", got)
	}
}

// The fixer is stopped dead before each of its commands in turn, and a later one finds its journal.
func TestALaunchdFixKilledAtAnyCommandIsRecovered(t *testing.T) {
	for name, c := range map[string]struct {
		setUp func(macWithJob) []finding.Step
		want  string
	}{
		"restart": {func(m macWithJob) []finding.Step { return []finding.Step{finding.RestartJob{LaunchdJob: m.job}} }, "enabled, running"},
		"bring back": {func(m macWithJob) []finding.Step {
			m.Launchctl("disable", "system/app")
			m.Launchctl("bootout", "system/app")
			time.Sleep(m.Drain)
			return []finding.Step{finding.SetOverride{Domain: "system", Label: "app", Was: true}, finding.StartJob{LaunchdJob: m.job}}
		}, "disabled, not loaded"},
	} {
		t.Run(name, func(t *testing.T) {
			// By then each is only watching the new process.
			for allowed := range 20 {
				synctest.Test(t, func(t *testing.T) {
					m := newMacWithJob(t)
					m.Drain, m.Lazy = 250*time.Millisecond, true
					steps := c.setUp(m)
					m.Intercept = func(string) (host.Answer, bool) {
						if allowed--; allowed == -1 {
							runtime.Goexit()
						}
						return host.Answer{}, false
					}
					killed := make(chan struct{})
					go func() { defer close(killed); m.do(steps...) }()
					<-killed

					runs, err := m.History()
					m.Must(err)
					for _, run := range runs {
						if !run.Interrupted() {
							t.Fatalf("not interrupted: %+v", run)
						}
						undone, err := m.Undo(t.Context(), run.ID, func(string) {})
						if err != nil || undone.Fixes[0].Status != finding.Undone {
							t.Errorf("%+v, %v", undone, err)
						}
					}
					time.Sleep(time.Minute)
					if got := m.State("system/app"); got != c.want {
						t.Errorf("the job is %s after %q", got, m.Calls())
					}
				})
			}
		})
	}
}
