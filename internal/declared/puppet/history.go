package puppet

import (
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
		if !strings.EqualFold(name, certname) && (certname != "" || len(hosts) > 1 && !source.SameHost(name, l.host.Name)) {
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

// changes returns what a run did to each service and package that it changed.
func (rep *report) changes() map[string][]declared.Event {
	all := map[string][]declared.Event{}
	add := func(o declared.Origin, events []declared.Event) {
		for _, e := range events {
			if !e.Failed && !e.Noop {
				all[o.Resource] = append(all[o.Resource], declared.Event{Property: e.Property, From: e.From, To: e.To})
			}
		}
	}
	for _, s := range rep.services {
		add(s.Origin, s.Events)
	}
	for _, p := range rep.packages {
		add(p.Origin, p.Events)
	}
	return all
}

// findRepeats looks back from the last run for as long as one of its changes
// was made before. Most runs change nothing, and then nothing more is read.
func (l *loader) findRepeats(last *report) {
	var repeats []declared.Repeat
	changes := last.changes()
	for _, s := range last.services {
		repeats = append(repeats, declared.Repeat{Origin: s.Origin, Changes: changes[s.Resource], Runs: 1})
	}
	for _, p := range last.packages {
		repeats = append(repeats, declared.Repeat{Origin: p.Origin, Changes: changes[p.Resource], Runs: 1})
	}
	repeats = slices.DeleteFunc(repeats, func(r declared.Repeat) bool { return r.Changes == nil })
	if len(repeats) == 0 {
		return
	}

	runs := 1
	for i, name := range l.storedReports() {
		if runs == maxRuns || !slices.ContainsFunc(repeats, func(r declared.Repeat) bool { return r.Runs == runs }) {
			break
		}
		earlier := read(l, "stored report", source.File{Name: name}, maxYAML, readReport)
		if earlier == nil || i == 0 && earlier.Time.Equal(last.Time) || earlier.Noop || len(earlier.services)+len(earlier.packages) == 0 {
			continue // it is the last run's own copy, or of a run that could change nothing
		}
		changes := earlier.changes()
		for j, r := range repeats {
			if r.Runs == runs && slices.ContainsFunc(r.Changes, func(e declared.Event) bool { return slices.Contains(changes[r.Resource], e) }) {
				repeats[j].Runs++
			}
		}
		runs++
	}
	// Twice may be chance, unless no run is known in which it did not happen.
	l.Repeats = slices.DeleteFunc(repeats, func(r declared.Repeat) bool { return r.Runs < max(2, min(3, runs)) })
}
