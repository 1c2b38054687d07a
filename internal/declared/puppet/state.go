package puppet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/text/textfile"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// From Puppet 8 on, a report leaves out what was in sync. With no catalog, state.yaml
// is then all that names it.

// builtIn is how many resources every run has of its own: six schedules and a filebucket.
const builtIn = 7

// checkTimes has when each service and package was last checked, in the file's order.
type checkTimes []checkTime

type checkTime struct {
	reference string
	at        time.Time
}

// readState parses only the entries of services and packages: the file has one for every resource.
func readState(r io.Reader) (*checkTimes, error) {
	var wanted []byte
	entries := 0
	lines, keep := bufio.NewScanner(textfile.NewReader(r)), false
	lines.Buffer(nil, maxSettings)
	for lines.Scan() {
		line := lines.Text()
		if key := strings.TrimLeft(line, `"' `); strings.Contains(key, "[") {
			entries++
			keep = strings.HasPrefix(key, "Service[") || strings.HasPrefix(key, "Package[")
		}
		if keep {
			wanted = append(append(wanted, line...), '\n')
		}
	}
	times := &checkTimes{}
	switch {
	case lines.Err() != nil:
		return nil, lines.Err()
	case entries == 0:
		return nil, errors.New("it names no resource")
	case wanted == nil:
		return times, nil
	}
	root, err := yamlnode.Parse(wanted)
	for reference, entry := range root.Pairs() {
		*times = append(*times, checkTime{reference.Text(), rubyTime(entry.Get("checked").Text())})
	}
	return times, err
}

// addOmitted adds the services and packages that a run checked and its report does not name.
// File is the agent's state.yaml, if the report is this agent's.
func (l *loader) addOmitted(rep *report, reportName string, file source.File) {
	if rep.omitted <= builtIn {
		return
	}
	unread := len(l.Unread)
	times := read(l, "state file", file, maxYAML, readState)
	if times == nil {
		if len(l.Unread) == unread {
			l.Unread = append(l.Unread, finding.Unchecked{
				Probe: declared.Probe, Subject: reportName, Remedy: "give its catalog with --catalog, or say what is wanted with --expect or --config",
				Reason: fmt.Sprintf("the report leaves out what did not change (%s), and nothing else names it", plain.Count(rep.omitted-builtIn, "resource")),
			})
		}
		return
	}
	named := map[string]bool{}
	for _, r := range rep.all {
		named[r.Ref()] = true
	}
	for _, checked := range *times { // an entry outlives its resource by a month
		if r, ok := referred(checked.reference); ok && !named[checked.reference] && !checked.at.Before(rep.Time) {
			rep.add(r, yamlnode.Node{}, "")
		}
	}
	l.Used(declared.Puppet, file.Name, file.Modified(l.host))
}
