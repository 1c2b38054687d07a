package fixers

import (
	"fmt"
	"slices"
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
}

func (w watch) watched() watch { return w }

// needed returns how long to watch, given the time in which any daemon settles.
func (w watch) needed(settles time.Duration) time.Duration {
	if w.last.Lasted <= longestWatch {
		return settles + w.last.Lasted
	}
	return settles
}

// verdict says what a fix that held has come to.
func (w watch) verdict(req finding.Request) (finding.Status, string) {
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

// watch returns that of e's start, or the zero watch if it has none.
func (e *entry) watch() watch {
	for _, s := range slices.Backward(e.Steps) {
		if start, ok := s.Action.(interface{ watched() watch }); ok {
			return start.watched()
		}
	}
	return watch{}
}
