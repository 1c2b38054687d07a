package fixers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// longestWatch is the longest life that a new run is made to outlast.
const longestWatch = 30 * time.Second

// startSettles is how long a service that was down has to stay up to count.
func startSettles(at site) time.Duration { return min(5*time.Second, at.host.Timeout/2) }

// A watch is how long a start was seen to hold. Every action that starts a daemon has one.
type watch struct {
	last finding.LastLife
	// held is zero until a daemon has been watched.
	held time.Duration
	// down says that the check afterwards found it not running.
	down bool
}

func (w *watch) watched() *watch { return w }

// needed returns how long to watch, given the time in which any daemon settles.
func (w *watch) needed(settles time.Duration) time.Duration {
	if w.last.Lasted <= longestWatch {
		return settles + w.last.Lasted
	}
	return settles
}

// verdict says what a fix that held has come to.
func (w *watch) verdict(req finding.Request) (finding.Status, string) {
	status, fixed := finding.Fixed, "Fixed: a fresh check no longer finds the fault."
	if req.Asked != "" {
		status, fixed = finding.Done, "Done."
	}
	stayed := fmt.Sprintf("stayed up for the %s that it was watched", plain.Roughly(max(w.held, time.Second)))
	switch {
	case w.held == 0:
		return status, fixed
	case w.last.Died && w.last.Lasted == 0:
		return finding.Started, "Started: it " + stayed + ". It died last time, so check again later."
	case w.last.Died && w.held <= w.last.Lasted:
		return finding.Started, fmt.Sprintf("Started: it %s. Last time it died after %s, so check again later.",
			stayed, plain.Roughly(w.last.Lasted))
	}
	return status, fixed + " It " + stayed + "."
}

// watch returns that of e's start, or an idle one if it has none.
func (e *entry) watch() *watch {
	for _, s := range slices.Backward(e.Steps) {
		if start, ok := s.Action.(interface{ watched() *watch }); ok {
			return start.watched()
		}
	}
	return new(watch)
}

// clearedPidfileOf reports whether the last run removed a pidfile that one of the services had
// left behind. That was all the host had to show that its daemon died.
func (f *Fixer) clearedPidfileOf(services []finding.Service) bool {
	ids, _ := f.journal.list() // the fix's own write tells of any failure
	if len(ids) == 0 {
		return false
	}
	for _, fix := range f.journal.summary(ids[len(ids)-1]).Fixes {
		rule, pidfile, _ := strings.Cut(fix.ID, ":")
		leftIt := func(s finding.Service) bool { return slices.Contains(s.Pidfiles, pidfile) }
		if (rule == "pidfile-stale" || rule == "pidfile-reused") && slices.ContainsFunc(services, leftIt) {
			return true
		}
	}
	return false
}

// A starting action starts a service, and can tell why that failed.
type starting interface {
	// attempt returns false if no start was tried, or if it is known to have worked.
	attempt(ctx context.Context, at site) (failure.Attempt, bool)
}

// attempt returns the start that e tried, unless that is known to have worked.
func (e *entry) attempt(ctx context.Context, at site) (failure.Attempt, bool) {
	for _, s := range e.Steps {
		if start, ok := s.Action.(starting); ok {
			return start.attempt(ctx, at)
		}
	}
	return failure.Attempt{}, false
}

// stayedUp holds a start against a fresh look at its service.
func (e *entry) stayedUp(ctx context.Context, at site, after finding.Result) error {
	if i := slices.IndexFunc(after.Services, func(s finding.Service) bool { return s.Down }); i >= 0 {
		e.watch().down = true
		if _, tried := e.attempt(ctx, at); tried {
			return fmt.Errorf("%s was started, and is not running", after.Services[i].Name)
		}
	}
	return nil
}

// testAction finds the branch of an init script that does nothing but test the daemon's configuration.
var testAction = lazy.Regexp(`(?m)^\s*(config-?test|check-?config|test-?config)(?:\|\w*(?:test|check)\w*)*\)`)

// diagnose finds why the start that e tried has failed. A script that hides its errors may have a test that tells.
func (e *entry) diagnose(ctx context.Context, at site, attempt failure.Attempt) failure.Cause {
	cause := failure.Diagnose(at.host, at.host.Listeners, attempt)
	if len(attempt.Definition) == 0 || !e.starts(attempt.Definition[0]) {
		return cause
	}
	script := attempt.Definition[0]
	content, _ := at.host.Files.ReadFile(script, 1<<20) // unread, it has no test
	if action := testAction().FindStringSubmatch(string(content)); action != nil && !cause.Known() {
		at.say("Asking the script to test its configuration")
		if answer, err := host.Launch(ctx, at.host.Timeout, 0, script, action[1]); err == nil && answer.Code != 0 {
			attempt.Log, attempt.FailedTest = append(attempt.Log, failure.Lines(answer.Stdout)...), script+" "+action[1]
			cause = failure.Diagnose(at.host, at.host.Listeners, attempt)
		}
	}
	e.Revealed = cause.Revealed(time.Now())
	return cause
}

// Revealed returns what the last start of an init script by a fix showed; nil if that worked, or there was
// none of late.
func (f *Fixer) Revealed(script string) *failure.Revealed {
	const recentRuns = 20
	ids, _ := f.journal.list() // a journal that cannot be read is told of by whatever needs it
	for _, id := range slices.Backward(ids[max(len(ids)-recentRuns, 0):]) {
		r, err := f.journal.read(id)
		if err != nil || string(r.Root) != f.host.Root() {
			continue
		}
		for _, e := range slices.Backward(r.Fixes) {
			if e.starts(script) {
				return e.Revealed
			}
		}
	}
	return nil
}

func (e *entry) starts(script string) bool {
	return slices.ContainsFunc(e.Steps, func(s *step) bool {
		run, isScript := s.Action.(*scriptRun)
		return isScript && string(run.Path) == script && (run.Action == "start" || run.Action == "restart")
	})
}
