//go:build lab && linux

package lab_test

import (
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// Other tests trust the table, so it must still be true of today's packages.
func TestLabDebianScriptsAnswerAsMeasured(t *testing.T) {
	if !(lab.Host{Layers: lab.DebianPackages}).Enter(t) {
		return
	}
	for _, service := range lab.DebianServices() {
		for state, want := range service.Codes {
			_, reset := service.Put(t, state)
			if got := service.Status(t); got != want {
				t.Errorf("%s, %s: status exits %d, want %d", service.Name, state, got, want)
			}
			reset()
		}
	}
}
