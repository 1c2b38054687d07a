//go:build unix

package fixers

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// victim starts a shell that runs setup and then waits for its input to close.
func victim(t *testing.T, setup string) (step finding.EndProcess, at site, release func() error) {
	t.Helper()
	cmd := exec.Command("sh", "-c", setup+"; echo ready; read line")
	in, noInput := cmd.StdinPipe()
	out, noOutput := cmd.StdoutPipe()
	dir, noDir := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(noInput, noOutput, noDir, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	at = site{host: host.Scratch(dir, time.Second), record: func() error { return nil }, epilogue: new(epilogue)}
	_, silent := bufio.NewReader(out).ReadString('\n')
	p, err := at.host.Process(cmd.Process.Pid)
	step = finding.EndProcess{PID: p.PID, Start: p.Start, Lock: filepath.Join(dir, "lock"), LockWas: finding.DigestOf([]byte("mine"))}
	if err := errors.Join(silent, err, os.WriteFile(step.Lock, []byte("mine"), 0o644)); err != nil {
		t.Fatal(err)
	}
	return step, at, in.Close
}

func TestAProcessThatWillNotGoIsForcedAndItsLockRemoved(t *testing.T) {
	step, at, _ := victim(t, "trap '' TERM")
	end := &processEnd{step: step}
	if err := errors.Join(end.prepare(t.Context(), at), end.apply(t.Context(), at)); err != nil {
		t.Fatal(err)
	}
	alive, _ := end.alive(at)
	if _, err := os.Stat(step.Lock); alive || err == nil {
		t.Errorf("alive: %v; lock: %v", alive, err)
	}
	if err := end.revert(t.Context(), at); !errors.Is(err, errIrreversible) {
		t.Errorf("taking it back gave %v", err)
	}
}

func TestAShellThatIsOnlyAskedKeepsItsTimeToTidyUp(t *testing.T) {
	step, at, _ := victim(t, "trap '' TERM")
	step.NoWait = true
	end := &processEnd{step: step}
	err := errors.Join(end.prepare(t.Context(), at), end.apply(t.Context(), at))
	if alive, _ := end.alive(at); err != nil || !alive || !end.Signalled {
		t.Errorf("%v; alive: %v; signalled: %v", err, alive, end.Signalled)
	}
}

func TestAProcessThatFinishesIsNotSignalledNorTheNextLockRemoved(t *testing.T) {
	step, at, release := victim(t, ":")
	step.Patience = time.Minute
	end := &processEnd{step: step}
	err := errors.Join(end.prepare(t.Context(), at), release(), os.WriteFile(step.Lock, []byte("next"), 0o644), end.apply(t.Context(), at), end.revert(t.Context(), at))
	if _, gone := os.Stat(step.Lock); err != nil || end.Signalled || gone != nil {
		t.Errorf("%v; signalled: %v; lock: %v", err, end.Signalled, gone)
	}
}

func TestAProcessThatWasNotConfirmedIsLeftAlone(t *testing.T) {
	step, at, _ := victim(t, ":")
	reused := finding.EndProcess{PID: step.PID, Start: step.Start + 1}
	for _, wrong := range []finding.EndProcess{reused, {PID: step.PID}, {PID: 0, Start: 1}, {PID: -1, Start: 1}, {PID: os.Getpid(), Start: 1}} {
		if err := (&processEnd{step: wrong}).prepare(t.Context(), at); err == nil {
			t.Errorf("%+v was accepted", wrong)
		}
	}
	// The PID may also change hands after prepare.
	err := (&processEnd{step: reused}).apply(t.Context(), at)
	if alive, _ := (&processEnd{step: step}).alive(at); err != nil || !alive {
		t.Errorf("%v; the stranger is alive: %v", err, alive)
	}
}
