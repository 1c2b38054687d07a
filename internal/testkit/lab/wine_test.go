//go:build lab && linux

package lab_test

import (
	"os/exec"
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// The recipe with-wine says why the heap must not move.
func TestLabWineHeapStaysInOnePlace(t *testing.T) {
	if lab.Wine(t) == nil {
		return
	}
	heap := func() string { return lab.Run(t, exec.Command("grep", "-F", "[heap]", "/proc/self/maps")) }
	if first, second := heap(), heap(); first != second {
		t.Errorf("two runs of one program have these heaps:\n%s%s", first, second)
	}
}
