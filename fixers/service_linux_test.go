package fixers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// Version 219 has no NRestarts, and a unit in a quick loop is active at almost any look.
func TestALoopIsNoFixWhereSystemdCountsNoRestarts(t *testing.T) {
	for _, loops := range []bool{false, true} {
		h, entered := host.Scratch(t.TempDir(), 100*time.Millisecond), 1
		h.Run = func(_ context.Context, _ time.Duration, _ string, args ...string) (host.Answer, error) {
			if loops && slices.Contains(args, "show") {
				entered++
			}
			return host.Answer{Stdout: fmt.Appendf(nil, "Id=app.service\nActiveState=active\nActiveEnterTimestampMonotonic=%d\n", entered)}, nil
		}
		start, at := &unitRestart{Unit: "app.service", verb: "start"}, site{host: h}
		if err := start.prepare(t.Context(), at); err != nil {
			t.Fatal(err)
		}
		if err := start.apply(t.Context(), at); loops != (err != nil && strings.Contains(err.Error(), "did not stay up")) {
			t.Errorf("loops is %t, and the start gave %v", loops, err)
		}
	}
}
