package guard

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/parallel"
)

func TestACrashOfTheLauncherFailsOnlyItsRun(t *testing.T) {
	c := Command{Path: "/bin/true", Unguarded: true, Confine: func() error { panic("a bug") }}
	if _, err := Run(t.Context(), c); !errors.Is(err, errCrashed) {
		t.Errorf("starting a command: %v", err)
	}
	if err := onDisposableThread(c.Confine, nil); !errors.Is(err, errCrashed) {
		t.Errorf("setting up: %v", err)
	}
	c.Confine = nil
	if _, err := Run(t.Context(), c); err != nil {
		t.Errorf("the next run: %v", err)
	}
}

func TestACrashOfTheListenerEndsTheAttempt(t *testing.T) {
	if _, err := tryNotification(); err != nil || len(rules) == 0 {
		t.Skip("this kernel has no listeners")
	}
	s := setup{level: changes, transport: byNotification}
	l, err := newLauncher(s)
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()
	out, err := newOutput(1)
	if err != nil {
		t.Fatal(err)
	}
	defer out.finish(new(Result))
	w := newWatch(Command{}, s, "")
	defer w.family.end(0)
	close(w.turn) // so taking a turn panics
	l.start(Command{Path: "/bin/sh", Args: []string{"-c", ": >/dev/null"}}, w, out.inputs())
	select {
	case err := <-w.aborted:
		if !errors.Is(err, errCrashed) {
			t.Error(err)
		}
	case <-time.After(time.Minute):
		t.Error("the attempt goes on")
	}
}

func TestACrashOfTheOutputReaderReachesTheCaller(t *testing.T) {
	c, err := newCapture(-1) // no slice has that length
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(c.ends[1])
	if _, err := unix.Write(c.ends[1], []byte("running")); err != nil {
		t.Fatal(err)
	}
	<-c.reading.Done()
	if parallel.Catch(c.finish) == nil {
		t.Error("the crash was lost")
	}
}
