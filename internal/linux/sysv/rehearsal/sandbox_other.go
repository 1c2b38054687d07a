//go:build !linux

package rehearsal

import (
	"context"
	"fmt"
)

func perform(context.Context, *plan) (map[State]observation, error) {
	return nil, fmt.Errorf("%w: rehearsal needs Linux", ErrNoSandbox)
}
