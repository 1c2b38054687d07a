package fixers

import (
	"context"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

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
