package share

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/parallel"
	"github.com/hostmend/hostmend/internal/windows/staging"
	"github.com/hostmend/hostmend/internal/windows/unc"
	"github.com/hostmend/hostmend/internal/windows/winapi"
)

func (f *Facts) collect(ctx context.Context, h *host.Host, api winapi.API) error {
	f.StagingRoot, f.Now = api.Shares.StagingRoot, h.Clock.Now()
	for i := range f.Sources {
		f.Sources[i].lookLocally(h.Files, api.Shares)
	}
	// Beside the shares: with the network down, this waits for a domain controller.
	identifying := parallel.Go(func() { f.unidentified = f.identify(ctx, h.Timeout/2, api.Accounts) })
	network(api.Shares).tryAll(ctx, h.Timeout, f.Sources)
	identifying.Wait()
	return ctx.Err()
}

func (f *Facts) identify(ctx context.Context, limit time.Duration, accounts winapi.Accounts) error {
	var yours, computers error
	f.Booted, f.Remote = f.Now.Add(-accounts.Uptime()), accounts.Remote()
	f.You, yours = accounts.Current()
	f.Agent = accounts.Agent(ctx, limit)
	f.Computer, computers = accounts.Computer(ctx, limit)
	return cmp.Or(f.Agent.Err, computers, yours)
}

func (s *Source) lookLocally(files *host.Files, shares winapi.Shares) {
	mayExist := func(path string) bool {
		_, err := files.Stat(path)
		return !unc.NotThere(err) // a staged copy is closed to ordinary users
	}
	switch parsed, _ := unc.Parse(s.Source); { // what is no Windows path has neither drive nor flaw
	case parsed.Drive != "":
		s.Drive = shares.Drive(parsed.Drive)
		s.Local = s.Drive.Kind == Disk && mayExist(parsed.String())
	case parsed.Flaw == unc.OneBackslash:
		s.Local = mayExist(shares.SystemDrive + s.Source) // a service starts on that drive
	case parsed.Path.File != "":
		_, err := files.Stat(staging.Place(shares.StagingRoot, parsed.Path))
		s.hasCopy = err == nil
	}
}

// A network is how shares are reached.
type network winapi.Shares

// tryAll looks at every source on a share. They are tried side by side, so a
// dead server costs one time limit however many paths lie on it.
func (n network) tryAll(ctx context.Context, limit time.Duration, sources []Source) {
	byServer := map[string][]*Source{}
	for i := range sources {
		if name := strings.ToLower(sources[i].share().Server); name != "" {
			byServer[name] = append(byServer[name], &sources[i])
		}
	}
	var all parallel.Group
	for name, group := range byServer {
		all.Go(func() { n.tryServer(ctx, limit, name, group) })
	}
	all.Wait()
}

func (n network) tryServer(ctx context.Context, limit time.Duration, name string, sources []*Source) {
	server := sync.OnceValue(func() Server {
		ctx, cancel := context.WithTimeout(ctx, limit/2)
		defer cancel()
		return n.Server(ctx, name)
	})
	// Asked half way, the answer is ready by the time a silent server is given up.
	defer time.AfterFunc(limit/2, func() { parallel.Go(func() { server() }) }).Stop()

	look := func(s *Source) {
		s.Sight = n.look(ctx, limit, s.share())
		if failedOnTheWay(s.Attempt) || failedOnTheWay(s.serviceAttempt()) {
			s.Server = server()
		}
	}

	// The first has a head start: a bad saved password, tried once for each
	// path, would lock the account.
	first := sources[0]
	ahead := parallel.Go(func() { look(first) })
	refused := false
	select {
	case <-ahead.Done():
		refused = first.Attempt.AtTarget == nil && first.Attempt.FailureAt(first.Server).Stage == unc.AtLogon
	case <-time.After(limit / 10):
	}
	var rest parallel.Group
	for _, s := range sources[1:] {
		if refused {
			s.Sight = first.Sight
		} else {
			rest.Go(func() { look(s) })
		}
	}
	rest.Wait()
	ahead.Wait()
}

func (n network) look(ctx context.Context, limit time.Duration, p unc.Path) Sight {
	attempt, err := host.Await(ctx, limit, func() (unc.Attempt, error) { return n.Try(p), nil })
	if err != nil {
		return Sight{Attempt: unc.Attempt{File: unc.Timeout}}
	} else if attempt.File != 0 {
		return Sight{Attempt: attempt}
	}
	sight, err := host.Await(ctx, limit, func() (Sight, error) {
		sight := n.Describe(p)
		_, sight.Staged = n.Staged(p.String())
		return sight, nil
	})
	if err != nil {
		sight.Unread = "reading its access list: " + err.Error()
	}
	sight.Attempt = attempt
	return sight
}

// failedOnTheWay reports whether an attempt ended before it had a session with the server that its path names.
func failedOnTheWay(a unc.Attempt) bool {
	stage := a.Failure().Stage
	return a.AtTarget == nil && (stage == unc.AtConnection || stage == unc.AtLogon)
}
