package puppet

import (
	"iter"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
)

// lastReport returns the last run's report, or its stored copy if that is all there is.
func (l *loader) lastReport(in install) source.File {
	file := source.File{Name: in.path("lastrunreport")}
	if _, err := file.Stat(l.Host); source.Absent(err) {
		return append(l.storedReports(), file)[0]
	}
	return file
}

// storedReports lists this host's reports in reportdir, newest first. On a
// Puppet server that folder holds every other host's too.
func (l *loader) storedReports() []source.File {
	hosts, _ := l.Host.Files.ReadDir(l.Agent.ReportDir) // they are an extra, which few agents keep
	for _, folder := range hosts {
		name, certname := folder.Name(), l.Agent.Certname
		ours := strings.EqualFold(name, certname)
		if certname == "" {
			ours = len(hosts) == 1 || source.SameHost(name, l.Host.Name)
		}
		if !ours {
			continue
		}
		dir := source.Join(l.Host, l.Agent.ReportDir, name)
		files, err := source.List(l.Host, dir, "*.yaml")
		if err != nil {
			l.CannotRead("stored reports", dir, err, "")
		}
		slices.Reverse(files) // each is named for its minute
		return files[:min(len(files), source.MaxRuns)]
	}
	return nil
}

// earlier yields the stored reports from before the last, newest first, of the runs that could change things.
func (l *loader) earlier(last *report) iter.Seq[*report] {
	return func(yield func(*report) bool) {
		for i, file := range l.storedReports() {
			rep := read(l, "stored report", "", file, maxYAML, readReport)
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
		if last.Earlier = append(last.Earlier, &rep.Run); !unbroken() || len(last.Earlier) == source.MaxRuns-1 {
			return
		}
	}
	if len(last.Earlier) >= declared.EveryRun-1 {
		return
	}
	// Two runs in a log prove nothing, since it may have lost those before them.
	if runs, hearsay := l.loggedRuns(last); len(runs) >= declared.EveryRun-1 {
		last.Earlier, last.HistoryFrom = runs[:min(len(runs), source.MaxRuns-1)], hearsay
		for _, run := range last.Earlier {
			known.describe(run.Outcomes)
		}
	}
}
