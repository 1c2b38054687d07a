//go:build realmac && darwin

package launchd

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
	"github.com/hostmend/hostmend/internal/probe"
)

// These tests use the real launchd:
//
//	go test -tags realmac -exec sudo -run RealMac ./probes/launchd
//
// They leave one "enabled" row in the override store, which no command removes.

const (
	throwaway     = "org.hostmend.throwaway"
	throwawayFile = "/Library/LaunchDaemons/" + throwaway + ".plist"
)

var throwawayTarget = launchd.Target{Domain: launchd.System, Label: throwaway}

// A realMac has one throwaway job, declared running.
type realMac struct {
	t     *testing.T
	host  *host.Host
	fixer *fixers.Fixer
}

func newRealMac(t *testing.T, script string, keys ...string) realMac {
	h := host.Running(host.DefaultTimeout)
	m := realMac{t, h, fixers.New(h, t.TempDir()+"/state")}
	keys = append(keys, alive, launchdtest.Key("Label", throwaway),
		"<key>ProgramArguments</key><array><string>/bin/sh</string><string>-c</string><string>"+script+"</string></array>")
	if err := os.WriteFile(throwawayFile, []byte(launchdtest.Plist(keys...)), 0o644); err != nil {
		t.Fatalf("these tests need root: %v", err)
	}
	t.Cleanup(func() {
		_ = exec.Command(launchd.Program, "bootout", throwawayTarget.String()).Run() // it may not be loaded
		m.await("it is unloaded", func() bool { return m.service().State == "" })
		m.launchctl("enable", throwawayTarget.String())
		_ = os.Remove(throwawayFile)
	})
	return m
}

func (m realMac) launchctl(args ...string) {
	m.t.Helper()
	if out, err := exec.Command(launchd.Program, args...).CombinedOutput(); err != nil {
		m.t.Fatalf("launchctl %q: %v: %s", args, err, out)
	}
}

func (m realMac) service() launchd.Service {
	service, err := launchd.Launchctl{Host: m.host}.Service(context.Background(), throwawayTarget)
	if err != nil && launchd.CodeOf(err) != launchd.NoSuchService {
		m.t.Fatal(err)
	}
	return service
}

func (m realMac) await(what string, done func() bool) {
	m.t.Helper()
	for end := time.Now().Add(time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(end) {
			m.t.Fatal("gave up waiting until " + what)
		}
	}
}

func (m realMac) look(ctx context.Context) (finding.Result, error) {
	told := &declared.State{Services: []declared.Service{{Name: throwaway, Ensure: declared.Running}}}
	return Probe.Run(ctx, probe.NewScan(m.host, told, probe.Options{})), nil
}

func (m realMac) find(rule finding.Rule) (finding.Finding, bool) {
	result, _ := m.look(m.t.Context())
	return result.Find(rule.Code + ":" + throwawayTarget.String())
}

func (m realMac) fix(rule finding.Rule) finding.Outcome {
	m.t.Helper()
	f, found := m.find(rule)
	if !found {
		m.t.Fatal("no " + rule.Code)
	}
	outcome := m.fixer.Apply(m.t.Context(), finding.Request{Finding: f, Fix: f.Fixes[0]}, m.look, func(line string) { m.t.Log(line) })
	if outcome.Status != finding.Fixed || m.service().PID == 0 {
		m.t.Fatalf("%+v; the job is %+v", outcome, m.service())
	}
	return outcome
}

func TestRealMacBringBackAndUndo(t *testing.T) {
	m := newRealMac(t, "exec sleep 600")
	m.launchctl("disable", throwawayTarget.String())
	run, err := m.fixer.Undo(t.Context(), m.fix(leftDisabled).Run, func(line string) { t.Log(line) })
	if _, back := m.find(leftDisabled); err != nil || !back || m.service().State != "" {
		t.Errorf("undo: %+v, %v", run, err)
	}
}

func TestRealMacRestartOfAJobThatIsSlowToStop(t *testing.T) {
	m := newRealMac(t, "trap '' TERM; sleep 600", "<key>ExitTimeOut</key><integer>3</integer>")
	m.fix(notRunning)
	old := m.service().PID
	// The file's date lies between the two starts, plus the minute of grace.
	changed := time.Now().Add(time.Minute - 2*time.Second)
	if err := os.Chtimes(throwawayFile, changed, changed); err != nil {
		t.Fatal(err)
	}
	if m.fix(outdatedProcess); m.service().PID == old {
		t.Error("it is the same process")
	}
}

func TestRealMacCrashLoop(t *testing.T) {
	m := newRealMac(t, "exit 1", "<key>ThrottleInterval</key><integer>2</integer>")
	m.launchctl("bootstrap", "system", throwawayFile)
	m.await("the loop is found", func() bool { _, found := m.find(crashLoop); return found })
}

func TestRealMacOutputIsUnderstood(t *testing.T) {
	result, _ := newRealMac(t, "true").look(t.Context())
	for _, gap := range result.Unchecked {
		if strings.Contains(gap.Reason, launchd.ErrWording.Error()) {
			t.Errorf("%s: %s", gap.Subject, gap.Reason)
		}
	}
}
