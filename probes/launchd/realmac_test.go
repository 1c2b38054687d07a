//go:build realmac && darwin

package launchd

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"os/user"
	"path"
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
	m.write(throwawayFile, script, keys...)
	t.Cleanup(func() {
		_ = exec.Command(launchd.Program, "bootout", throwawayTarget.String()).Run() // it may not be loaded
		m.await("it is unloaded", func() bool { return m.service().State == "" })
		m.launchctl("enable", throwawayTarget.String())
		_ = os.Remove(throwawayFile)
	})
	return m
}

func (m realMac) write(file, script string, keys ...string) {
	m.t.Helper()
	keys = append(keys, launchdtest.Key("Label", throwaway),
		"<key>ProgramArguments</key><array><string>/bin/sh</string><string>-c</string><string>"+
			html.EscapeString(script)+"</string></array>")
	if err := os.WriteFile(file, []byte(launchdtest.Plist(keys...)), 0o644); err != nil {
		m.t.Fatalf("these tests need root: %v", err)
	}
}

// loadUntil loads the job, and waits for a finding.
func (m realMac) loadUntil(rule finding.Rule) {
	m.t.Helper()
	m.launchctl("bootstrap", "system", throwawayFile)
	m.await(rule.Code+" is found", func() bool { _, found := m.find(rule); return found })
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
	m := newRealMac(t, "exec sleep 600", alive)
	m.launchctl("disable", throwawayTarget.String())
	run, err := m.fixer.Undo(t.Context(), m.fix(leftDisabled).Run, func(line string) { t.Log(line) })
	if _, back := m.find(leftDisabled); err != nil || !back || m.service().State != "" {
		t.Errorf("undo: %+v, %v", run, err)
	}
}

func TestRealMacRestartOfAJobThatIsSlowToStop(t *testing.T) {
	m := newRealMac(t, "trap '' TERM; sleep 600", alive, "<key>ExitTimeOut</key><integer>3</integer>")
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
	m := newRealMac(t, "exit 1", alive, "<key>ThrottleInterval</key><integer>2</integer>")
	m.loadUntil(crashLoop)
}

const timer = "<key>StartInterval</key><integer>600</integer>"

func TestRealMacTimedJobThatFails(t *testing.T) {
	newRealMac(t, "exit 3", atLoad, timer).loadUntil(lastRunFailed)
}

func TestRealMacDaemonThatGoesIntoTheBackground(t *testing.T) {
	m := newRealMac(t, "sleep 600 &", atLoad)
	m.launchctl("bootstrap", "system", throwawayFile)
	m.await("it is no longer called healthy", func() bool {
		result, _ := m.look(t.Context()) // beside other processes that no job accounts for, it is "not checked"
		said := fmt.Sprint(result.Findings, result.Unchecked)
		return strings.Contains(said, "the background")
	})
}

func TestRealMacFileChangedAfterLoad(t *testing.T) {
	m := newRealMac(t, "exec sleep 600", alive, timer)
	m.fix(notRunning)
	if f, found := m.find(staleDefinition); found {
		t.Fatal("an unchanged file: " + f.Summary)
	}
	m.write(throwawayFile, "exec sleep 601", alive, timer)
	m.fix(staleDefinition)
	m.write(throwawayFile, "exec sleep 601", alive)
	m.fix(staleDefinition)
}

func TestRealMacDaemonAndAgent(t *testing.T) {
	account, err := user.Lookup(os.Getenv("SUDO_USER"))
	if err != nil {
		t.Fatalf("this test needs sudo: %v", err)
	}
	m, agent := newRealMac(t, "exec sleep 600", alive), account.HomeDir+"/Library/LaunchAgents/"+throwaway+".plist"
	if err := os.MkdirAll(path.Dir(agent), 0o755); err != nil {
		t.Fatal(err)
	}
	m.write(agent, "exec sleep 600", alive)
	defer os.Remove(agent)
	m.loadUntil(labelInTwoDomains)
}

func TestRealMacFailedSpawnIsReadFromLaunchdsLog(t *testing.T) {
	program := t.TempDir() + "/no-program"
	if err := os.WriteFile(program, []byte("\x00\x01"), 0o755); err != nil {
		t.Fatal(err)
	}
	m := newRealMac(t, "", alive, launchdtest.Key("Program", program))
	m.loadUntil(cannotSpawn)
	m.await("the log is quoted",
		func() bool { f, _ := m.find(cannotSpawn); return strings.Contains(f.Summary, "launchd's log says") })
}

func TestRealMacPrivacyProtection(t *testing.T) {
	account, err := user.Lookup(os.Getenv("SUDO_USER"))
	if err != nil {
		t.Fatalf("this test needs sudo: %v", err)
	}
	m := newRealMac(t, "ls "+account.HomeDir+"/Documents", atLoad, timer,
		launchdtest.Key("StandardErrorPath", t.TempDir()+"/log"))
	m.launchctl("bootstrap", "system", throwawayFile)
	m.await("it has run", func() bool { return m.service().LastExit != "" })
	if !m.service().Failed() {
		t.Skip("this Mac lets the shell read Documents")
	}
	if f, _ := m.find(lastRunFailed); !strings.Contains(f.Summary, "Full Disk Access") {
		t.Errorf("got %+v", f)
	}
}

func TestRealMacOutputIsUnderstood(t *testing.T) {
	result, _ := newRealMac(t, "true", alive).look(t.Context())
	for _, gap := range result.Unchecked {
		if strings.Contains(gap.Reason, launchd.ErrWording.Error()) {
			t.Errorf("%s: %s", gap.Subject, gap.Reason)
		}
	}
}
