package host

import (
	"github.com/hostmend/hostmend/internal/parallel"
)

// Each calls do for every item, at most limit at once, and waits for them all.
// Reading a host is mostly waiting, and one hung file must not hold up the rest.
func Each[T any](items []T, limit int, do func(T)) {
	var group parallel.Group
	busy := make(chan struct{}, limit)
	for _, item := range items {
		busy <- struct{}{}
		group.Go(func() {
			defer func() { <-busy }()
			do(item)
		})
	}
	group.Wait()
}
