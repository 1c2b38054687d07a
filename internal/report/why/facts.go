package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
)

// A Fact is one labelled line of a page.
type Fact struct{ Label, Text string }

// Facts returns what is known of a service, in the order to show it.
func Facts(s finding.Service) []Fact {
	var processes []string
	for _, p := range s.Processes {
		processes = append(processes, strings.TrimSpace(fmt.Sprintf("PID %d %s", p.PID, p.Program)))
	}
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
		{"also named", strings.Join(only(s.Aliases, func(name string) bool { return name != s.Name+".service" }), ", ")},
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
		return cmp.Or(
			cmp.Compare(slices.Index(finding.Verdicts, a.Verdict), slices.Index(finding.Verdicts, b.Verdict)),
			cmp.Compare(worst(b), worst(a)),
			cmp.Compare(a.Name, b.Name),
		)
	})
}
