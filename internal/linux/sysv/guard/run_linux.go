package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	defaultTimeout     = 10 * time.Second
	defaultOutputLimit = 64 << 10
)

// A level is how much of a command's doings the filter hands over.
type level int

const (
	unguarded level = iota
	changes         // signals and writes, which are rare and so cost little
	lookups         // also every open and stat, so that pretended changes can be seen
)

var errStartOver = errors.New("the command must see its own changes")

// Run runs c and ends whatever it leaves behind. It is safe for concurrent use.
// An error means that there is no answer: the command could not be started or
// guarded, or ctx ended.
func Run(ctx context.Context, c Command) (Result, error) {
	level := unguarded
	if !c.Unguarded {
		if err := Available(); err != nil {
			return Result{}, err
		}
		if level = changes; c.Trace {
			level = lookups
		}
	}
	stations.enter()
	defer stations.leave()

	deadline := time.Now().Add(cmp.Or(c.Timeout, defaultTimeout))
	result, err := attempt(ctx, c, level, deadline)
	if errors.Is(err, errStartOver) {
		result, err = attempt(ctx, c, lookups, deadline)
	}
	if err != nil {
		return Result{}, fmt.Errorf("run %s: %w", c.Path, err)
	}
	return result, nil
}

func attempt(ctx context.Context, c Command, level level, deadline time.Time) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	station, err := stations.take(level)
	if err != nil {
		return Result{}, err
	}
	reusable := false
	defer func() { stations.giveBack(station, reusable) }()

	output, err := newCapture(cmp.Or(max(c.OutputLimit, 0), defaultOutputLimit))
	if err != nil {
		return Result{}, err
	}
	family := &family{}
	if level == unguarded {
		family.mark = station.tempVariable()
	}
	watch := newWatch(family, station.temp)
	watch.tracing, watch.mayHaveOwnRoot = c.Trace, c.Confine != nil
	if level == changes {
		// Any later, and a second attempt could be mistaken for a hang.
		watch.startOverBefore = time.Now().Add(time.Until(deadline) / 3)
	}
	exited := station.start(c, watch, output.input)

	var result Result
	timeout := time.NewTimer(time.Until(deadline))
	defer timeout.Stop()
	grace := time.Duration(0)
	select {
	case err = <-exited:
		grace = leftoverGrace
	case err = <-watch.aborted:
	case <-timeout.C:
		result.TimedOut = true
	case <-ctx.Done():
		err = ctx.Err()
	}
	var killed bool
	result.Code, killed = family.end(grace)
	result.LeftChildren = killed && !result.TimedOut
	result.Output, result.Flooded = output.finish()

	spotless := watch.finish(&result)
	reusable = level == changes && c.Confine == nil && spotless && !killed && !result.TimedOut && err == nil
	return result, err
}
