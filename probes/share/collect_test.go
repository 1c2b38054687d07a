package share

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

func sourcesOn(servers ...string) (sources []Source) {
	for i := range 20 {
		for _, server := range servers {
			sources = append(sources, Source{Package: declared.Package{Source: fmt.Sprintf(`\\%s\pkgs\%d.msi`, server, i)}})
		}
	}
	return sources
}

func TestDeadServersCostOneTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 10 * time.Second
		n := network{
			Try: func(p unc.Path) unc.Attempt {
				if p.Server != "alive" {
					<-t.Context().Done()
				}
				return unc.Attempt{}
			},
			Staged:   func(string) (string, bool) { return "", false },
			Describe: func(unc.Path) Sight { return Sight{Size: 1} },
			Server: func(ctx context.Context, _ string) Server {
				<-ctx.Done()
				return Server{Closed: true}
			},
		}
		sources, began := sourcesOn("dead1", "dead2", "alive"), time.Now()
		n.tryAll(t.Context(), limit, sources)
		if took := time.Since(began); took > limit+limit/10 {
			t.Errorf("it took %v on the test's own clock", took)
		}
		for _, s := range sources {
			if alive := s.share().Server == "alive"; alive != (s.Size == 1) || alive == (s.Attempt.File == unc.Timeout && s.Server.Closed) {
				t.Errorf("%s: %+v", s.Source, s.Sight)
			}
		}
	})
}

func TestABadPasswordIsTriedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries atomic.Int32
		n := network{
			Try: func(unc.Path) unc.Attempt {
				tries.Add(1)
				return unc.Attempt{File: 1326}
			},
			Server: func(context.Context, string) Server { return Server{} },
		}
		sources := sourcesOn("nas", "NAS")
		n.tryAll(t.Context(), time.Second, sources)
		if last := sources[len(sources)-1]; tries.Load() != 1 || last.Attempt.File != 1326 {
			t.Errorf("%d tries, and the last path has %+v", tries.Load(), last.Attempt)
		}
	})
}
