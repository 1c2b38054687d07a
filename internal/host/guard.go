package host

import (
	"context"

	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
)

// A Guard runs commands that are supposed only to look, and keeps them from changing the host.
type Guard interface {
	// Available returns nil, or why only an unguarded command can be run.
	Available() error
	Run(context.Context, guard.Command) (guard.Result, error)
}

type realGuard struct{}

func (realGuard) Available() error { return guard.Available() }

func (realGuard) Run(ctx context.Context, c guard.Command) (guard.Result, error) {
	return guard.Run(ctx, c)
}
