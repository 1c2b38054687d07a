package probes

import (
	"context"
	"slices"
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
)

func TestAVerdictSumsUpEveryProbe(t *testing.T) {
	listsApp := probe.Probe{Name: "service", Run: func(context.Context, *probe.Scan) finding.Result {
		return finding.Result{
			Services: []finding.Service{{
				Name: "app", Aliases: []string{"app.service"}, Pidfiles: []string{"/run/app.pid"}, ID: "app",
			}},
		}
	}}
	cannotCheck := func(subject string) probe.Probe {
		return probe.Probe{Name: "other", Run: func(context.Context, *probe.Scan) (r finding.Result) {
			r.CannotCheck(subject, "denied", "")
			return r
		}}
	}
	crashes := func(stage finding.Stage) probe.Probe {
		return probe.Probe{Name: "other", Stage: stage, Run: func(context.Context, *probe.Scan) finding.Result { panic("oops") }}
	}
	down := finds("service-down", finding.Error, "app")
	for _, tt := range []struct {
		name     string
		others   []probe.Probe
		want     finding.Verdict
		findings []string
	}{
		{"a note", []probe.Probe{finds("init-no-status", finding.Note, "")}, finding.OK, []string{"init-no-status:app"}},
		{"its pidfile is unchecked", []probe.Probe{cannotCheck("/run/app.pid")}, finding.NotChecked, nil},
		{"its unit is unchecked", []probe.Probe{cannotCheck("app.service")}, finding.NotChecked, nil},
		{"something else is unchecked", []probe.Probe{cannotCheck("web")}, finding.OK, nil},
		{"a probe of units crashes", []probe.Probe{crashes(finding.MendUnits)}, finding.NotChecked, nil},
		{"a probe of packages crashes", []probe.Probe{crashes(finding.MendPackages)}, finding.OK, nil},
		{"a fault outranks a doubt", []probe.Probe{down, cannotCheck("app")}, finding.Fault, []string{"service-down:app"}},
		{"a cause hides its symptom", []probe.Probe{down, finds("pidfile-stale", finding.Warning, "app")},
			finding.Fault, []string{"pidfile-stale:app"}},
		{"a note hides no symptom", []probe.Probe{down, finds("pidfile-stale", finding.Note, "app")},
			finding.Fault, []string{"service-down:app", "pidfile-stale:app"}},
	} {
		got := Run(t.Context(), emptyScan(t), append(tt.others, listsApp), nil).Services[0]
		if got.Verdict != tt.want || !slices.Equal(got.Findings, tt.findings) || (got.Reason != "") != (tt.want == finding.NotChecked) {
			t.Errorf("%s: got %+v", tt.name, got)
		}
	}
}
