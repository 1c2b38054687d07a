package host

import (
	"context"
	"time"
)

// A Clock tells a host's time, and waits.
type Clock interface {
	Now() time.Time
	// Sleep returns early, with its error, if ctx ends.
	Sleep(ctx context.Context, d time.Duration) error
}

type wallClock struct{}

func (wallClock) Now() time.Time { return time.Now() }

func (wallClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Since returns how long ago t was, by the host's clock.
func (h *Host) Since(t time.Time) time.Duration { return h.Clock.Now().Sub(t) }

// pause is the time between two looks at something that may be in motion.
const pause = 100 * time.Millisecond

// LookAgain is for what may have been caught in the act of starting or stopping. It calls
// look after a pause, and goes on until look reports that things have settled. The last
// look begins after patience has run out, however slow the one before it was.
func (h *Host) LookAgain(ctx context.Context, patience time.Duration, look func() (settled bool)) {
	deadline := h.Clock.Now().Add(patience)
	for h.Live() && h.Clock.Sleep(ctx, pause) == nil {
		if last := !h.Clock.Now().Before(deadline); look() || last {
			return
		}
	}
}
