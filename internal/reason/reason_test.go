package reason

import (
	"strings"
	"testing"
)

func TestEachPhraseGivesItsOwnReason(t *testing.T) {
	for _, r := range All {
		if r.In("") || r.In("Applied catalog in 3 seconds") {
			t.Errorf("%q is found in any message", r.Says)
		}
		for _, phrase := range r.Phrases {
			if got := Of(r.Scope, []string{"E: " + strings.ToUpper(phrase)}); got != r || len(phrase) < 4 {
				t.Errorf("%q gives %q", phrase, got.Says)
			}
		}
	}
}

func TestOneMessageHasAReasonForEachScope(t *testing.T) {
	for scope, want := range map[Scope]string{
		Resource: "it ran out of time", Catalog: "the server could not be reached", Run: "it ran past its runtimeout",
		Start: Unknown.Says,
	} {
		if got := Of(scope, []string{"execution expired"}).Says; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
