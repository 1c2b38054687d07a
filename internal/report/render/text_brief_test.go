package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
)

func TestAHealthyHostTakesTenLinesWhateverItsNotes(t *testing.T) {
	r := healthyHost()
	for i := range 20 {
		out := written(t, Text{}.Report, r)
		if strings.Count(out, "\n") > healthyLines || i > 0 && !strings.Contains(out, "init-no-status:svc0") {
			t.Fatalf("with %d notes:\n%s", i, out)
		}
		r.Found(on("init-no-status", fmt.Sprint("svc", i), finding.Note, "It has no status action."))
	}
}

func TestOneFaultFitsAScreenAndKeepsItsCauseAndFix(t *testing.T) {
	for _, f := range troubledHost().Findings {
		if !f.Matters() {
			continue
		}
		for i := range 30 {
			f.Evidence, f.Log = append(f.Evidence, fmt.Sprint("Fact ", i)), append(f.Log, "a line of its log")
		}
		r := healthyHost()
		r.Found(f, on("init-no-status", "svc", finding.Note, "It has no status action."))
		out := written(t, Text{Screen: true}.Report, r)
		if strings.Count(out, "\n") > screenLines {
			t.Errorf("too long:\n%s", out)
		}
		wanted := []string{f.ID, f.Summary, f.Actual, "init-no-status:svc", "--all"}
		if len(f.Fixes) > 0 {
			wanted = append(wanted, f.Fixes[0].Title)
		}
		for _, text := range wanted {
			if !strings.Contains(strings.Join(strings.Fields(out), " "), text) {
				t.Errorf("%q is missing from:\n%s", text, out)
			}
		}
	}
}
