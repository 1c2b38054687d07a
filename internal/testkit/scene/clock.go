package scene

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

// Start is when every scene begins.
var Start = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

// usualAge is that of a file or process that is given none.
const usualAge = time.Hour

// A clock moves only when the scan sleeps, and then at once.
type clock struct{ passed atomic.Int64 }

func (c *clock) elapsed() time.Duration { return time.Duration(c.passed.Load()) }

func (c *clock) Now() time.Time { return Start.Add(c.elapsed()) }

func (c *clock) Sleep(ctx context.Context, d time.Duration) error {
	c.passed.Add(int64(d))
	return ctx.Err()
}

// A lifetime is when, from the start of the scene, a file or process is there.
type lifetime struct{ from, until time.Duration }

func (a *attributes) lifetime() lifetime {
	return lifetime{from: a.duration("from", 0), until: a.duration("until", math.MaxInt64)}
}

func (l lifetime) covers(c *clock) bool { return l.from <= c.elapsed() && c.elapsed() < l.until }
