package fixers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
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
