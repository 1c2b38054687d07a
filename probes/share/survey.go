package share

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// A network is how shares are reached. Its first two calls may hang.
type network struct {
	try func(unc.Path) unc.Attempt
	// describe fills in a sight of a path that could be read.
	describe func(unc.Path, unc.Attempt) Sight
	server   func(ctx context.Context, name string) Server
}

// survey looks at every source on a share. They are tried side by side, so a
// dead server costs one time limit however many paths lie on it.
func (n network) survey(ctx context.Context, limit time.Duration, sources []Source) {
	byServer := map[string][]*Source{}
	for i := range sources {
		if name := strings.ToLower(sources[i].share().Server); name != "" {
			byServer[name] = append(byServer[name], &sources[i])
		}
	}
	var all sync.WaitGroup
	for name, group := range byServer {
		all.Go(func() { n.surveyServer(ctx, limit, name, group) })
	}
	all.Wait()
}

func (n network) surveyServer(ctx context.Context, limit time.Duration, name string, sources []*Source) {
	server := sync.OnceValue(func() Server {
		ctx, cancel := context.WithTimeout(ctx, limit/2)
		defer cancel()
		return n.server(ctx, name)
	})
	// Asked half way, the answer is ready by the time a silent server is given up.
	defer time.AfterFunc(limit/2, func() { server() }).Stop()

	look := func(s *Source) {
		s.Sight = n.look(ctx, limit, s.share())
		if stage := s.Attempt.Failure().Stage; s.Attempt.AtTarget == nil && (stage == unc.AtConnection || stage == unc.AtLogon) {
			s.Server = server()
		}
	}

	// The first has a head start: a bad saved password, tried once for each
	// path, would lock the account.
	first, done := sources[0], make(chan struct{})
	go func() {
		defer close(done)
		look(first)
	}()
	refused := false
	select {
	case <-done:
		refused = first.Attempt.AtTarget == nil && first.Attempt.Failure().Stage == unc.AtLogon
	case <-time.After(limit / 10):
	}
	var rest sync.WaitGroup
	for _, s := range sources[1:] {
		if refused {
			s.Sight = first.Sight
		} else {
			rest.Go(func() { look(s) })
		}
	}
	rest.Wait()
	<-done
}

func (n network) look(ctx context.Context, limit time.Duration, p unc.Path) Sight {
	attempt, err := host.Await(ctx, limit, func() (unc.Attempt, error) { return n.try(p), nil })
	if err != nil {
		attempt = unc.Attempt{File: unc.Timeout}
	}
	if attempt.File != 0 {
		return Sight{Attempt: attempt}
	}
	sight, err := host.Await(ctx, limit, func() (Sight, error) { return n.describe(p, attempt), nil })
	if err != nil {
		return Sight{Attempt: attempt, Unread: "reading its access list: " + err.Error()}
	}
	return sight
}
