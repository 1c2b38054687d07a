package fixers

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

func TestFixedNeedsAWatchLongerThanTheLastLife(t *testing.T) {
	const never = 1000 * time.Hour
	for _, c := range []struct {
		last  finding.LastLife
		lives time.Duration
		want  string
	}{
		{finding.LastLife{}, never, "Fixed: a fresh check no longer finds the fault. It stayed up for the 5 seconds"},
		{finding.LastLife{Died: true, Lasted: 12 * time.Second}, 12 * time.Second, "app.service did not stay up"},
		{finding.LastLife{Died: true, Lasted: 12 * time.Second}, never,
			"Fixed: a fresh check no longer finds the fault. It stayed up for the 17 seconds"},
		{finding.LastLife{Died: true, Lasted: time.Hour}, never,
			"Started: it stayed up for the 5 seconds that it was watched. Last time it died after 1 hour"},
		{finding.LastLife{Died: true}, never, "Started: it stayed up for the 5 seconds"},
	} {
		synctest.Test(t, func(t *testing.T) {
			h, began := host.Scratch(t.TempDir(), host.DefaultTimeout), time.Now()
			h.Run = func(context.Context, time.Duration, string, ...string) (host.Answer, error) {
				if time.Since(began) >= c.lives {
					return host.Answer{Stdout: []byte("Id=app.service\nActiveState=failed\n")}, nil
				}
				return host.Answer{Stdout: []byte("Id=app.service\nActiveState=active\n")}, nil
			}
			start := restartUnit("start", "app.service", c.last)
			err := start.apply(t.Context(), site{host: h, say: func(string) {}})
			_, got := start.verdict(finding.Request{})
			if err != nil {
				got = err.Error()
			}
			if !strings.HasPrefix(got, c.want) {
				t.Errorf("after %+v: got %q, want %q", c.last, got, c.want)
			}
		})
	}
}

func TestARollbackSaysThatAStopStands(t *testing.T) {
	for _, stop := range []action{&scriptRun{Path: "/etc/init.d/web", Action: "stop"}, &unitStop{Unit: "web"}} {
		e := entry{Status: finding.Interrupted, Steps: []*step{{Begun: true, Action: stop}}}
		got := e.undo(t.Context(), site{say: func(string) {}, record: func() error { return nil }}, "1").Message
		if want := "Rolled back, except that web was told to stop, and is not started again."; got != want {
			t.Errorf("got %q", got)
		}
	}
}

func TestOnlyTheVeryFixThatWasPreviewedIsApplied(t *testing.T) {
	previewed := finding.Fix{Risk: finding.Disruptive, Steps: finding.Steps{finding.StartUnit{Unit: "a"}}}
	wider, advised := previewed, previewed
	wider.Detail = "It also stops b."
	advised.Risk, advised.Detail = finding.Manual, "Its start would fail."
	for _, fresh := range []finding.Fix{wider, advised} {
		err := stillOffered(previewed, finding.Finding{Fixes: []finding.Fix{fresh}})
		if err == nil || !strings.Contains(err.Error(), fresh.Detail) {
			t.Errorf("%s: got %v", fresh.Detail, err)
		}
	}
	if err := stillOffered(previewed, finding.Finding{Fixes: []finding.Fix{advised, previewed}}); err != nil {
		t.Error(err)
	}
}
