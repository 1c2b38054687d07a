package puppet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/text/textfile"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// From Puppet 8 on, a report leaves out what was in sync. With no catalog, state.yaml
// is then all that names it.

// builtIn is how many resources every run has of its own: six schedules and a filebucket.
const builtIn = 7

// readState parses only the entries of services and packages: the file has one for every resource.
func readState(r io.Reader) (*yamlnode.Node, error) {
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
	switch {
	case lines.Err() != nil:
		return nil, lines.Err()
	case entries == 0:
		return nil, errors.New("it names no resource")
	case wanted == nil:
		return &yamlnode.Node{}, nil
	}
	root, err := yamlnode.Parse(wanted)
	return &root, err
}

// addOmitted adds the services and packages that a run checked and its report does not name.
// File is the agent's state.yaml, if the report is this agent's.
func (l *loader) addOmitted(rep *report, reportName string, file source.File) {
	if rep.omitted <= builtIn {
		return
	}
	unread := len(l.Unread)
	state := read(l, "state file", "", file, maxYAML, readState)
	if state == nil {
		if len(l.Unread) == unread {
			reason := fmt.Sprintf("the report leaves out what did not change (%s), and nothing else names it",
				plain.Count(rep.omitted-builtIn, "resource"))
			const remedy = "give its catalog with --catalog, or say what is wanted with --expect or --config"
			l.NotChecked(reportName, reason, remedy)
		}
		return
	}
	named := map[string]bool{}
	for _, r := range rep.all {
		named[r.Ref()] = true
	}
	for ref, entry := range state.Pairs() {
		checked := source.Time(entry.Get("checked").Text()) // an entry outlives its resource by a month
		if r, ok := referred(ref.Text()); ok && !named[ref.Text()] && !checked.Before(rep.Time) {
			rep.add(r, yamlnode.Node{}, "")
		}
	}
	l.Used(declared.Puppet, file.Name, file.Modified(l.Host))
}
