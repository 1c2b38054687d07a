package host

import "golang.org/x/sync/errgroup"

// Each calls do for every item, at most limit at once, and waits for them all.
// Reading a host is mostly waiting, and one hung file must not hold up the rest.
func Each[T any](items []T, limit int, do func(T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { do(item); return nil })
	}
	_ = group.Wait() // none fails
}
