package why

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// A Fact is one labelled line of a page.
type Fact struct{ Label, Text string }

// Facts returns what is known of a service, in the order to show it.
func Facts(s finding.Service) []Fact {
	processes := lists.Map(s.Processes, func(p finding.Process) string {
		return strings.TrimSpace(fmt.Sprintf("PID %d %s", p.PID, p.Program))
	})
	aliases := lists.Where(s.Aliases, func(name string) bool { return name != s.Name+".service" })
	return slices.DeleteFunc(slices.Concat([]Fact{
		{"declared", cmp.Or(s.Declared, NothingDeclared)},
		{"seen", s.Seen},
		{"actual", s.Actual},
		{"runs", s.Runs.String()},
		{"works", s.Works.String()},
		{"comes back", s.ComesBack.String()},
		{"unchecked", s.Reason},
		{"agent", s.Maintenance},
		{"started by", s.StartedBy},
		{"processes", strings.Join(processes, ", ")},
		{"ports", strings.Join(s.Ports, ", ")},
	}, detailFacts(s.Details), []Fact{
		{"pidfile", strings.Join(s.Pidfiles, ", ")},
		{"last run", s.LastRun},
		{"also named", strings.Join(aliases, ", ")},
	}), func(f Fact) bool { return f.Text == "" })
}

// NothingDeclared stands for an empty declared account.
const NothingDeclared = "nothing declared"

// WorstFirst returns a report's services: faults by the severity of their worst
// finding, then those that were not checked, then the rest.
func WorstFirst(r finding.Report) []finding.Service {
	severities := make(map[string]finding.Severity, len(r.Findings))
	for _, f := range r.Findings {
		severities[f.ID] = f.Severity
	}
	worst := func(s finding.Service) (severity finding.Severity) {
		for _, id := range s.Findings {
			severity = max(severity, severities[id])
		}
		return severity
	}
	return slices.SortedStableFunc(slices.Values(r.Services), func(a, b finding.Service) int {
		worse := slices.Index(finding.Verdicts, a.Verdict) - slices.Index(finding.Verdicts, b.Verdict)
		return cmp.Or(worse, cmp.Compare(worst(b), worst(a)), cmp.Compare(a.Name, b.Name))
	})
}

// detailFacts words what is known of a service beyond its verdict. It has nothing for nil.
func detailFacts(d *finding.Details) (facts []Fact) {
	if d == nil {
		return nil
	}
	const mostNames, mostFiles = 8, 3
	if d.Uptime > 0 {
		facts = append(facts, Fact{"up for", plain.Roughly(time.Duration(d.Uptime) * time.Second)})
	}
	if d.Restarts != nil {
		facts = append(facts, Fact{"restarts", strconv.Itoa(*d.Restarts) + " by the init system"})
	}
	if d.Memory > 0 {
		facts = append(facts, Fact{"memory", fmt.Sprintf("%.1f MiB", float64(d.Memory)/(1<<20))})
	}
	if d.Workers > 0 {
		facts = append(facts, Fact{"workers", strconv.Itoa(d.Workers)})
	}
	return append(facts,
		Fact{"needs", plain.List(d.Needs, mostNames)},
		Fact{"needed by", plain.List(d.NeededBy, mostNames)},
		Fact{"settings", plain.List(d.Settings, mostFiles)},
		Fact{"logs", plain.List(lists.Map(d.Logs, finding.Log.String), mostFiles)},
	)
}

// LastLines returns the end of a service's first log that has any, under its title. They may hold secrets.
func LastLines(s finding.Service) (title string, lines []string) {
	const shown = 8
	if s.Details == nil {
		return "", nil
	}
	for _, l := range s.Details.Logs {
		if len(l.Tail) > 0 {
			return "The last lines of " + l.String() + ":", l.Tail[max(len(l.Tail)-shown, 0):]
		}
	}
	return "", nil
}

// Changes returns what has lately changed of a service, unless one of the page's findings tells that.
func (p *Page) Changes(s finding.Service) *finding.Changes {
	if s.Details == nil || slices.ContainsFunc(p.Findings, func(f finding.Finding) bool { return f.Changes != nil }) {
		return nil
	}
	return s.Details.Changes.Last(5)
}

// Beside returns f without what the page has said of its one service already.
func (p *Page) Beside(f finding.Finding) finding.Finding {
	if len(p.Services) != 1 {
		return f
	}
	s := p.Services[0]
	unlessSaid := func(account, said string) string {
		state, _, _ := strings.Cut(said, ":")
		if account == said || f.Because != "" && strings.HasPrefix(account, state+":") {
			return "" // the summary of a failed start says how it ended
		}
		return account
	}
	f.Declared = unlessSaid(f.Declared, s.Declared)
	f.Seen, f.Actual = unlessSaid(f.Seen, s.Seen), unlessSaid(f.Actual, s.Actual)
	if _, lines := LastLines(s); lines != nil && f.Said != "" {
		f.Log = []string{f.Said}
	}
	return f.WithoutSymptoms()
}
