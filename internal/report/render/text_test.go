package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/finding"
)

func TestHealthyText(t *testing.T) {
	golden(t, "healthy.txt", written(t, Text{All: true}.Report, healthyHost()))
}

func TestColorChangesNoWords(t *testing.T) {
	plain, colored := written(t, Text{All: true}.Report, troubledHost()),
		written(t, Text{All: true, Color: true}.Report, troubledHost())
	if colored == plain || ansi.Strip(colored) != plain {
		t.Errorf("got:\n%s\nwant a colored form of:\n%s", colored, plain)
	}
}

func TestScreenOnlyLinesNeedAScreen(t *testing.T) {
	for screen, want := range map[bool]int{true: 2, false: 0} {
		if got := strings.Count(written(t, Text{Screen: screen, All: true}.Report, troubledHost()),
			"hunter2"); got != want {
			t.Errorf("with Screen %v, %d secret lines are shown, want %d", screen, got, want)
		}
	}
}

func TestNarrowTextKeepsWhatIsPastedWhole(t *testing.T) {
	out := written(t, Text{All: true, Width: 30, OS: "linux"}.Report, troubledHost())
	for _, whole := range []string{"pidfile-reused:/run/app.pid", "`service app status`", "service queue 'restart now'", "\nEOF\n"} {
		if !strings.Contains(out, whole) {
			t.Errorf("%q is broken in:\n%s", whole, out)
		}
	}
}

func TestABigHostStaysShort(t *testing.T) {
	r := healthyHost()
	for i := range 1000 {
		name := fmt.Sprint("svc", i)
		r.Checked = append(r.Checked, finding.Check{Probe: "initscript", Subject: name, Detail: "running"})
		r.Unchecked = append(r.Unchecked, finding.Unchecked{Probe: "systemd", Subject: name, Reason: "denied"})
		r.Found(on("init-no-status", name, finding.Note, "It has no status action."))
	}
	if out := written(t, Text{All: true}.Report, r); strings.Count(out, "\n") > 42 ||
		!strings.Contains(out, "1007 healthy") {
		t.Errorf("want a short report that counts 1007 healthy scripts, got:\n%s", out)
	}
}

func TestNextCommand(t *testing.T) {
	advice := on("share-denied", "x", finding.Error, "")
	advice.Fixes = []finding.Fix{finding.Advice("Ask", "")}
	for want, result := range map[string]finding.Result{
		`hostmend fix --config 'C:\my site.yaml'`:    troubledHost().Result,
		`hostmend report --config 'C:\my site.yaml'`: {Findings: []finding.Finding{advice}},
		"hostmend explain init-no-status":            {Findings: []finding.Finding{on("init-no-status", "x", finding.Note, "")}},
		"Nothing to mend.":                           {},
	} {
		out := written(t, Text{OS: "windows"}.Report, finding.Report{Result: result, Flags: []string{"--config", `C:\my site.yaml`}})
		if !strings.HasSuffix(out, want+"\n") {
			t.Errorf("want an ending of %q, got:\n%s", want, out)
		}
	}
}

func TestATableTooWideForTheTextBecomesRecords(t *testing.T) {
	f := on("msi-per-user", "App", finding.Error, "")
	f.Tables = []finding.Table{{Header: []string{"name", "installed"}, Rows: []finding.Row{{Wrong: true, Cells: []string{"App\x1b", strings.Repeat("word ", 20)}}}}}
	out := written(t, Text{All: true}.Report, finding.Report{Result: finding.Result{Findings: []finding.Finding{f}}})
	for line := range strings.Lines(out) {
		if len(line) > usualWidth+1 {
			t.Errorf("too long: %s", line)
		}
	}
	if !strings.Contains(out, "  ! App\\x1b\n      installed: word") {
		t.Errorf("got:\n%s", out)
	}
}

func TestAFixThatNeedsRootLeadsToSudo(t *testing.T) {
	r := troubledHost()
	r.Host.OS, r.Findings[0].Fixes[0].Barred = "linux", "needs root"
	if out := written(t, Text{OS: "linux", All: true}.Report, r); !strings.Contains(out, "This fix needs root") ||
		!strings.HasSuffix(out, "  sudo hostmend fix\n") {
		t.Errorf("got:\n%s", out)
	}
}
