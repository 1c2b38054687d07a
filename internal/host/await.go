package host

import (
	"context"
	"time"

	"github.com/hostmend/hostmend/internal/parallel"
)

// Await returns what op does, or gives up on it with [ErrNoAnswer] after limit,
// or with the context's error. The op's goroutine then stays behind: a system
// call that waits for the network cannot be called back.
func Await[T any](ctx context.Context, limit time.Duration, op func() (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, ErrNoAnswer)
	defer cancel()
	var result T
	var err error
	task := parallel.Go(func() { result, err = op() })
	select {
	case <-task.Done():
		task.Wait()
		return result, err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}
