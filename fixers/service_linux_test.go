package fixers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// Version 219 has no NRestarts, and a unit in a quick loop is active at almost any look.
func TestALoopIsNoFixWhereSystemdCountsNoRestarts(t *testing.T) {
	for _, loops := range []bool{false, true} {
		h, entered := host.Scratch(t.TempDir(), 100*time.Millisecond), 1
		h.Run = func(_ context.Context, _ time.Duration, _ string, args ...string) (host.Answer, error) {
			if loops && slices.Contains(args, "show") {
				entered++
			}
			return host.Answer{Stdout: fmt.Appendf(nil, "Id=app.service\nActiveState=active\nActiveEnterTimestampMonotonic=%d\n", entered)}, nil
		}
		start, at := &unitRestart{Unit: "app.service", verb: "start"}, site{host: h}
		if err := start.prepare(t.Context(), at); err != nil {
			t.Fatal(err)
		}
		if err := start.apply(t.Context(), at); loops != (err != nil && strings.Contains(err.Error(), "did not stay up")) {
			t.Errorf("loops is %t, and the start gave %v", loops, err)
		}
	}
}

// rollBack applies e's steps, which must fail, and returns the message of the rollback.
func rollBack(t *testing.T, at site, actions ...action) string {
	t.Helper()
	at.say, at.record, at.epilogue = func(string) {}, func() error { return nil }, new(epilogue)
	e := new(entry)
	for _, a := range actions {
		if err := a.prepare(t.Context(), at); err != nil {
			t.Fatal(err)
		}
		e.Steps = append(e.Steps, &step{Action: a})
	}
	e.carryOut(t.Context(), at, finding.Request{}, finding.Result{}, nil)
	return e.conclude(at, "1").Message
}

// failStarts gives h a systemd in which app conflicts with rival, and never starts.
func failStarts(h *host.Host, rivalAfterwards string) {
	state := map[string]string{"app.service": "inactive", "rival.service": "active"}
	h.Run = func(_ context.Context, _ time.Duration, _ string, args ...string) (host.Answer, error) {
		switch unit := args[len(args)-1]; {
		case slices.Contains(args, "start"):
			state["app.service"], state["rival.service"] = "failed", rivalAfterwards
			return host.Answer{Code: 1}, nil
		case slices.Contains(args, "show"):
			shown := "Id=" + unit + "\nLoadState=loaded\nActiveState=" + state[unit] + "\n"
			if unit == "app.service" {
				shown += "Conflicts=rival.service\n"
			}
			return host.Answer{Stdout: []byte(shown)}, nil
		}
		return host.Answer{}, nil
	}
}

func TestAFailedStartSaysThatItsRivalIsStillStopped(t *testing.T) {
	for afterwards, stopped := range map[string]bool{"inactive": true, "active": false, "activating": false} {
		h := host.Scratch(t.TempDir(), time.Second)
		failStarts(h, afterwards)
		got := rollBack(t, site{host: h}, restartUnit("start", "app.service", finding.LastLife{}))
		const clause = "rival.service was stopped to make way for app.service, and is still stopped"
		if strings.Contains(got, clause) != stopped {
			t.Errorf("with the rival %s: %s", afterwards, got)
		}
	}
}

func TestAFailedStartSaysThatWhatWasInItsWayIsNotBroughtBack(t *testing.T) {
	end, at, _ := victim(t, ":")
	failStarts(at.host, "active")
	got := rollBack(t, at,
		&unitStop{Unit: "old.service"}, &processEnd{step: end}, restartUnit("start", "app.service", finding.LastLife{}))
	for _, want := range []string{"old.service" + staysStopped, "was told to end is not brought back"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in: %s", want, got)
		}
	}
}
