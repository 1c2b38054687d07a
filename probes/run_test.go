package probes

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/testkit/scene"
)

func finds(code string, severity finding.Severity, service finding.ServiceID) probe.Probe {
	return probe.Probe{Name: code, Run: func(context.Context, *probe.Scan) (r finding.Result) {
		rule, _, _ := Rule(code)
		f := rule.On("app", severity)
		f.Service, f.Summary = service, "why"
		r.Found(f)
		return r
	}}
}

// emptyScan is of a host that has one stopped service, and declares nothing.
func emptyScan(t *testing.T) *probe.Scan {
	s, err := scene.Read(testdata+"/hosts/sysv.txtar", "")
	if err != nil {
		t.Fatal(err)
	}
	scan, err := s.Scan()
	if err != nil {
		t.Fatal(err)
	}
	return scan
}

func TestOneCauseGivesOneFinding(t *testing.T) {
	got := Run(t.Context(), emptyScan(t), []probe.Probe{
		finds("init-false-running", finding.Error, "app"),
		finds("pidfile-stale", finding.Warning, "app"),
		finds("pidfile-untracked", finding.Note, "app"),
		finds("init-status-hangs", finding.Warning, ""),
	}, nil).Findings

	if len(got) != 2 || got[0].ID != "pidfile-untracked:app" || got[0].Severity != finding.Error || got[1].ID != "init-status-hangs:app" {
		t.Fatalf("got %+v", got)
	}
	if want := []string{"pidfile-stale:app: why", "init-false-running:app: why"}; !slices.Equal(got[0].Evidence, want) {
		t.Errorf("evidence %q, want %q", got[0].Evidence, want)
	}
}

func TestAProbeThatCrashesIsNotChecked(t *testing.T) {
	for where, crash := range map[string]func(context.Context){
		"itself":  func(context.Context) { panic("oops") },
		"a group": func(context.Context) { host.Each([]int{1, 2, 3}, 1, func(int) { panic("oops") }) },
		"a task within a group": func(ctx context.Context) {
			host.Each([]int{1}, 1, func(int) {
				_, _ = host.Await(ctx, time.Hour, func() (int, error) { panic("oops") })
			})
		},
	} {
		bad := probe.Probe{
			Name: "bad", Run: func(ctx context.Context, _ *probe.Scan) (r finding.Result) { crash(ctx); return r },
		}
		scan := emptyScan(t)
		got := Run(t.Context(), scan, []probe.Probe{bad, finds("pidfile-stale", finding.Note, "")}, nil)
		if len(got.Unchecked) != 1 || got.Unchecked[0].Reason != "the check crashed: oops" || len(got.Findings) != 1 {
			t.Errorf("in %s: got %+v", where, got)
		}
	}
}
