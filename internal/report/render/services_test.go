package render

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/why"
)

func TestEveryFormatGivesTheCauseAndTheVerdicts(t *testing.T) {
	text, json := summaries(t, troubledHost(), healthyHost())
	outputs := map[string]string{"fleet text": text, "fleet JSON": json}
	for ending, write := range formats {
		outputs[ending] = written(t, write, troubledHost())
	}
	for name, out := range outputs {
		if !strings.Contains(out, "port-taken") || !strings.Contains(out, "fault") {
			t.Errorf("%s lacks the cause or the verdict:\n%s", name, out)
		}
	}
}

func TestNagiosIsNotOKWithoutAVerdictOnEveryService(t *testing.T) {
	r := healthyHost()
	r.Services = append(r.Services, finding.Service{Name: "vault", Verdict: finding.NotChecked})
	if state := (Nagios{FailOn: finding.Warning}).State(r); state != NagiosUnknown {
		t.Error(state)
	}
}

func TestAnOKServiceThatIsStoppedIsSaidToBe(t *testing.T) {
	r := healthyHost()
	r.Services = []finding.Service{{Name: "cron", Verdict: finding.OK}, {Name: "web", Verdict: finding.OK, Down: true}}
	out := written(t, Text{All: true}.Report, r)
	if !strings.Contains(out, "2 ok (1 of them stopped)") || !strings.Contains(out, "web: stopped") || strings.Contains(out, "cron: stopped") {
		t.Error(out)
	}
}

func TestSourcesTellNothingDeclaredFromNothingKnown(t *testing.T) {
	now := healthyHost().Time
	unread := finding.Result{Unchecked: []finding.Unchecked{{Probe: finding.Declarations}}}
	for want, r := range map[string]finding.Report{
		"":                             {},
		"Nothing is declared":          {Sources: []finding.Source{}},
		"Nothing: what is declared":    {Sources: []finding.Source{}, Result: unread},
		"site.yaml, 40 days old":       {Time: now, Sources: []finding.Source{{File: "site.yaml", Time: now.AddDate(0, 0, -40)}}},
		"Salt: a, dated in the future": {Time: now, Sources: []finding.Source{{Manager: "Salt", File: "a", Time: now.Add(time.Hour)}}},
	} {
		if got := strings.Join(Sources(r), "\n"); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhyText(t *testing.T) {
	var out strings.Builder
	for _, name := range []string{"web", "cron"} {
		page, _ := why.About(name, troubledHost(), nil)
		if err := (Text{OS: "linux"}).Why(&out, page); err != nil {
			t.Fatal(err)
		}
	}
	golden(t, "why.txt", out.String())
}

func TestAServiceThatLacksAPortShowsThoseThatItHas(t *testing.T) {
	r, ports := healthyHost(), []string{"tcp 0.0.0.0:9090"}
	r.Services = []finding.Service{
		{Name: "db", Actual: "running", Verdict: finding.Fault, Ports: ports, Findings: []string{"service-frozen:db"}},
		{Name: "w", Actual: "running", Verdict: finding.Fault, Ports: ports,
			Findings: []string{"service-port-missing:w"}},
	}
	for _, write := range []func(io.Writer, finding.Report) error{Text{All: true}.Report, Markdown{}.Report} {
		out := written(t, write, r)
		if !strings.Contains(out, "w: running, and listens on tcp 0.0.0.0:9090") || strings.Count(out, ports[0]) != 1 {
			t.Error(out)
		}
	}
}
