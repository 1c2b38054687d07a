package fleet

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Group is the hosts that have one finding ID.
type Group struct {
	ID, Rule, Subject string
	// Severity is the worst that any of them gives it.
	Severity finding.Severity
	Hosts    []*Host
	// Variants split Hosts by what their accounts say, the most common first.
	Variants []Variant
}

// A Variant is the hosts of a [Group] whose accounts agree, PIDs aside.
type Variant struct {
	Accounts
	// Summary, and the title and risk of the recommended fix, are its first host's.
	Summary, Fix string
	Risk         finding.Risk
	Hosts        []*Host
}

// Accounts are what a finding says of its subject, with the cause of a failed start.
type Accounts struct {
	Declared, Seen, Actual string
	Because                finding.Because
}

// String is "declared 7.64.1.1; actual 7.64.1.0".
func (a Accounts) String() string {
	var parts []string
	for _, part := range [][2]string{{"because ", string(a.Because)}, {"declared ", a.Declared}, {"seen ", a.Seen}, {"actual ", a.Actual}} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	return strings.Join(parts, "; ")
}

// A Gap is the hosts on which a probe left something unchecked for one reason.
type Gap struct {
	Probe, Reason, Remedy string
	Hosts                 []*Host
}

// A Service is the hosts on which the service of one name has one verdict.
type Service struct {
	Name    string
	Verdict finding.Verdict
	Hosts   []*Host
}

type serviceKey struct {
	name    string
	verdict finding.Verdict
}

type gapKey struct{ probe, reason, remedy string }

// A sighting is one finding on one host. Thousands of hosts say the same, so they share one copy.
type sighting = unique.Handle[words]

type words struct {
	id, rule, subject string
	severity          finding.Severity
	accounts          Accounts
	summary, fix      string
	risk              finding.Risk
}

func sightingOf(f finding.Finding) sighting {
	w := words{
		id: f.ID, rule: f.Rule, subject: f.Subject, severity: f.Severity, summary: withoutPIDs(f.Summary),
		accounts: Accounts{withoutPIDs(f.Declared), withoutPIDs(f.Seen), withoutPIDs(f.Actual), f.Because},
	}
	if len(f.Fixes) > 0 {
		w.fix, w.risk = withoutPIDs(f.Fixes[0].Title), f.Fixes[0].Risk
	}
	return unique.Make(w)
}

var pid = lazy.Regexp(`PID \d+`)

// withoutPIDs removes what differs between hosts that have the same fault.
func withoutPIDs(text string) string {
	if !strings.Contains(text, "PID ") {
		return text
	}
	return pid().ReplaceAllLiteralString(text, "PID N")
}

func groups(outlines []outline) []Group {
	type variantKey struct {
		id string
		Accounts
	}
	var all []Group
	groupAt, variantAt := map[string]int{}, map[variantKey]int{}
	for _, o := range outlines {
		for _, s := range o.sightings {
			w := s.Value()
			g := entry(&all, groupAt, w.id, Group{ID: w.id, Rule: w.rule, Subject: w.subject})
			if len(g.Hosts) > 0 && g.Hosts[len(g.Hosts)-1] == o.host {
				continue // a report that repeats an ID is still one host
			}
			g.Severity = max(g.Severity, w.severity)
			g.Hosts = append(g.Hosts, o.host)
			v := entry(&g.Variants, variantAt, variantKey{w.id, w.accounts},
				Variant{Accounts: w.accounts, Summary: w.summary, Fix: w.fix, Risk: w.risk})
			v.Hosts = append(v.Hosts, o.host)
		}
	}
	for _, g := range all {
		slices.SortStableFunc(g.Variants, func(a, b Variant) int { return cmp.Compare(len(b.Hosts), len(a.Hosts)) })
	}
	slices.SortFunc(all, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(len(b.Hosts), len(a.Hosts)), cmp.Compare(a.ID, b.ID))
	})
	return all
}

func gaps(outlines []outline) []Gap {
	var all []Gap
	at := map[gapKey]int{}
	for _, o := range outlines {
		for _, key := range o.gaps {
			g := entry(&all, at, key, Gap{Probe: key.probe, Reason: key.reason, Remedy: key.remedy})
			if len(g.Hosts) == 0 || g.Hosts[len(g.Hosts)-1] != o.host {
				g.Hosts = append(g.Hosts, o.host)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Gap) int { return cmp.Compare(len(b.Hosts), len(a.Hosts)) })
	return all
}

func services(outlines []outline) []Service {
	var all []Service
	at := map[unique.Handle[serviceKey]]int{}
	for _, o := range outlines {
		for _, key := range o.services {
			s := entry(&all, at, key, Service{Name: key.Value().name, Verdict: key.Value().verdict})
			if len(s.Hosts) == 0 || s.Hosts[len(s.Hosts)-1] != o.host {
				s.Hosts = append(s.Hosts, o.host)
			}
		}
	}
	slices.SortFunc(all, func(a, b Service) int {
		return cmp.Or(
			cmp.Compare(slices.Index(finding.Verdicts, a.Verdict), slices.Index(finding.Verdicts, b.Verdict)),
			cmp.Compare(len(b.Hosts), len(a.Hosts)),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return all
}

// entry returns the element of list that index has for key, adding fresh if it has none.
func entry[T any, K comparable](list *[]T, index map[K]int, key K, fresh T) *T {
	i, known := index[key]
	if !known {
		i, index[key] = len(*list), len(*list)
		*list = append(*list, fresh)
	}
	return &(*list)[i]
}
