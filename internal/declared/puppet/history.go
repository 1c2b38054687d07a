package puppet

import (
	"iter"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
)

// maxRuns is how many runs, the last one included, are looked at for a change that never ends.
const maxRuns = 5

// lastReport returns the last run's report, or its stored copy if that is all there is.
func (l *loader) lastReport(in install) string {
	name := in.path("lastrunreport")
	if _, err := l.host.Files.Stat(name); source.Absent(err) {
		if stored := l.storedReports(); len(stored) > 0 {
			return stored[0]
		}
	}
	return name
}

// storedReports lists this host's reports in reportdir, newest first. On a
// Puppet server that folder holds every other host's too.
func (l *loader) storedReports() []string {
	hosts, _ := l.host.Files.ReadDir(l.Agent.ReportDir) // they are an extra, which few agents keep
	for _, folder := range hosts {
		name, certname := folder.Name(), l.Agent.Certname
		ours := strings.EqualFold(name, certname)
		if certname == "" {
			ours = len(hosts) == 1 || source.SameHost(name, l.host.Name)
		}
		if !ours {
			continue
		}
		dir := source.Join(l.host, l.Agent.ReportDir, name)
		entries, err := l.host.Files.ReadDir(dir)
		if err != nil {
			l.cannotRead("stored reports", dir, err)
		}
		var names []string
		for _, entry := range slices.Backward(entries) { // each is named for its minute
			if strings.HasSuffix(entry.Name(), ".yaml") && len(names) < maxRuns {
				names = append(names, source.Join(l.host, dir, entry.Name()))
			}
		}
		return names
	}
	return nil
}

// earlier yields the stored reports from before the last, newest first, of the runs that could change things.
func (l *loader) earlier(last *report) iter.Seq[*report] {
	return func(yield func(*report) bool) {
		for i, name := range l.storedReports() {
			rep := read(l, "stored report", source.File{Name: name}, maxYAML, readReport)
			if rep == nil || i == 0 && rep.Time.Equal(last.Time) { // that is the last run's own copy
				continue
			}
			if rep.couldChange() && !yield(rep) {
				return
			}
		}
	}
}

// readHistory looks back from the last run for as long as one of its changes was made
// before. Most runs change nothing, and then nothing more is read.
func (l *loader) readHistory(last *report, known *graph) {
	unbroken := func() bool {
		return slices.ContainsFunc(last.Streaks(), func(r declared.Repeat) bool { return r.Runs > len(last.Earlier) })
	}
	if !unbroken() {
		return
	}
	for rep := range l.earlier(last) {
		known.describe(rep.Outcomes)
		if last.Earlier = append(last.Earlier, &rep.Run); !unbroken() || len(last.Earlier) == maxRuns-1 {
			return
		}
	}
	if len(last.Earlier) >= declared.EveryRun-1 {
		return
	}
	// Two runs in a log prove nothing, since it may have lost those before them.
	if runs, hearsay := l.loggedRuns(last); len(runs) >= declared.EveryRun-1 {
		last.Earlier, last.HistoryFrom = runs[:min(len(runs), maxRuns-1)], hearsay
		for _, run := range last.Earlier {
			known.describe(run.Outcomes)
		}
	}
}
