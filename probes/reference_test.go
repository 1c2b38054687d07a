package probes

import (
	"flag"
	"os"
	"testing"

	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

var update = flag.Bool("update", false, "write docs/rules.md, the manual's examples and what each scene wants afresh")

func TestRuleReferenceIsCurrent(t *testing.T) {
	const page = "../docs/rules.md"
	want := render.RuleReference(probe.Topics(All()))
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(page)
	if err != nil || string(textfile.Decode(got)) != want {
		t.Errorf("docs/rules.md does not say what the rules do: run `go generate ./probes` (read error: %v)", err)
	}
}
