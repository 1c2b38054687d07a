package probes

import (
	"context"
	"slices"
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
)

func finds(code string, severity finding.Severity, cause string) probe.Probe {
	return probe.Probe{Name: code, Run: func(context.Context, *probe.Scan) (r finding.Result) {
		rule, _, _ := Rule(code)
		f := rule.On("app", severity)
		f.Cause, f.Summary = cause, "why"
		r.Found(f)
		return r
	}}
}

func TestOneCauseGivesOneFinding(t *testing.T) {
	got := Run(t.Context(), &probe.Scan{Host: &host.Host{}, Declared: &declared.State{}}, []probe.Probe{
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
	crashes := probe.Probe{Name: "bad", Run: func(context.Context, *probe.Scan) finding.Result { panic("oops") }}
	got := Run(t.Context(), &probe.Scan{Host: &host.Host{}, Declared: &declared.State{}}, []probe.Probe{crashes, finds("pidfile-stale", finding.Note, "")}, nil)
	if len(got.Unchecked) != 1 || got.Unchecked[0].Probe != "bad" || len(got.Findings) != 1 {
		t.Errorf("got %+v", got)
	}
}
