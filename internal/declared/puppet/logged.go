package puppet

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/windows/eventlog"
)

// An agent keeps only its last report, but it logs each change of every run.

// maxJournalLines bounds the cost on a host whose runs change a great deal.
const maxJournalLines = 5000

var (
	// agentLine has the time, the host, the PID and the message. `puppet apply` logs as puppet-user.
	agentLine = lazy.Regexp(source.LogStamp + `(?:([\w.-]+) )?puppet-(?:agent|user)\[(\d+)\]: (.*)`)
	// resourceMessage has the resource, any property, and what is said of it.
	resourceMessage = lazy.Regexp(`^\((/[A-Z].*?\])(?:/(\w+))?\) (.*)`)
	changeMessage   = lazy.Regexp(`^(\w+ changed |created|removed|purged|(un)?defined |executed successfully)`)
	lastMessage     = lazy.Regexp(`^(Applied catalog|Finished catalog run) in `)
	fromAndTo       = lazy.Regexp(`^\w+ changed '(.*?)' to '(.*?)'`)
)

// loggedRuns returns the whole runs that the host's log shows before the last, newest first. Only root's
// lines in the journal count. Failing those it reads syslog, and names the file, to which anybody can write.
func (l *loader) loggedRuns(rep *report) (runs []*declared.Run, hearsay string) {
	h, last := l.Host, rep.Time
	if h.OS == "windows" {
		return l.eventLogRuns(rep), "the Application log"
	}
	// A history is an extra, so a log that cannot be read only leaves it out.
	journal, _ := source.Journal(h, maxJournalLines, "_UID=0", "SYSLOG_IDENTIFIER=puppet-agent",
		"SYSLOG_IDENTIFIER=puppet-user")
	runs = runsIn(journal.Stdout, h.Clock.Now(), func(string) bool { return true })
	if len(runs) == 0 {
		for _, log := range source.Syslogs(h) {
			more := runsIn(log.Lines, log.Written, func(name string) bool { return source.LoggedBy(h, name) })
			if len(more) > 0 {
				runs, hearsay = append(runs, more...), log.Name
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b *declared.Run) int { return b.Ended.Compare(a.Ended) })
	return slices.DeleteFunc(runs, func(run *declared.Run) bool {
		// A log has whole seconds.
		return run.Noop || !run.Ended.Before(last.Truncate(time.Second)) || last.Sub(run.Ended) > source.Month
	}), hearsay
}

// runsIn reads a log that was last written to at a time. Each run has a process of its own.
func runsIn(log []byte, written time.Time, ours func(host string) bool) (runs []*declared.Run) {
	said := map[string][]string{} // by PID
	for line := range bytes.Lines(log) {
		if !bytes.Contains(line, []byte("puppet-")) {
			continue
		}
		part := agentLine().FindStringSubmatch(strings.TrimSpace(string(line)))
		if part == nil || !ours(part[2]) {
			continue
		}
		pid, message := part[3], part[4]
		if said[pid] = append(said[pid], message); lastMessage().MatchString(message) {
			runs = append(runs, loggedRun(said[pid], source.LogTime(part[1], written)))
			delete(said, pid)
		}
	}
	return runs
}

// loggedRun returns the run that logged these messages.
func loggedRun(messages []string, ended time.Time) *declared.Run {
	run := &declared.Run{Manager: declared.Puppet, Ended: ended}
	index := map[string]int{} // has the place of each resource among the outcomes
	for _, message := range messages {
		part := resourceMessage().FindStringSubmatch(message)
		if part == nil {
			continue
		}
		ref, e, said := loggedResource().FindStringSubmatch(part[1]), declared.Event{Property: part[2]}, part[3]
		run.Noop = run.Noop || strings.Contains(said, " (noop)")
		if ref == nil || e.Property == "" || !changeMessage().MatchString(said) {
			continue
		}
		if _, known := index[ref[1]]; !known {
			r, _ := referred(ref[1])
			index[ref[1]] = len(run.Outcomes)
			run.Outcomes = append(run.Outcomes, declared.Outcome{Resource: r.declaration()})
		}
		if values := fromAndTo().FindStringSubmatch(said); values != nil && e.Property == "content" {
			e.From, e.To = values[1], values[2] // other values are spelt otherwise than in a report
		}
		o := &run.Outcomes[index[ref[1]]]
		o.Events = append(o.Events, e)
	}
	return run
}

// eventLogRuns returns the runs before the last from Windows' event log, newest first. Of
// each it gives only the changes that it shares with the last, which it logged in the same words.
func (l *loader) eventLogRuns(last *report) (runs []*declared.Run) {
	logged, _ := eventlog.PuppetRuns(context.Background(), l.Host, leftover) // a history is an extra
	for _, earlier := range logged {
		if !earlier.Ended.Before(last.Time) || len(runs) == source.MaxRuns-1 {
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
