package puppet

import (
	"context"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/windows/eventlog"
)

// eventLogRuns returns the runs before the last from Windows' event log, newest first. Of
// each it gives only the changes that it shares with the last, which it logged in the same words.
func (l *loader) eventLogRuns(last *report) (runs []*declared.Run) {
	logged, _ := eventlog.PuppetRuns(context.Background(), l.host, leftover) // a history is an extra
	for _, earlier := range logged {
		if !earlier.Ended.Before(last.Time) || len(runs) == maxRuns-1 {
			continue
		}
		run := &declared.Run{Manager: declared.Puppet, Time: earlier.Ended, Ended: earlier.Ended}
		for _, o := range last.Outcomes {
			shared := slices.DeleteFunc(o.Changes(), func(e declared.Event) bool {
				words, _, _ := strings.Cut(e.Message, " (") // what follows, such as "(corrective)", may differ
				same := func(notice string) bool { return words != "" && strings.HasPrefix(notice, words) }
				return !slices.ContainsFunc(earlier.Notices(o.Ref(), e.Property), same)
			})
			if len(shared) > 0 {
				run.Outcomes = append(run.Outcomes, declared.Outcome{Resource: o.Resource, Events: shared})
			}
		}
		runs = append(runs, run)
	}
	return runs
}
