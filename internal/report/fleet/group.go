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
	ID      string `json:"id"`
	Rule    string `json:"rule"`
	Subject string `json:"subject"`
	// Severity is the worst that any of them gives it.
	Severity finding.Severity `json:"severity"`
	Hosts    []*Host          `json:"-"`
	// Variants split Hosts by what their accounts say, the most common first.
	Variants []Variant `json:"-"`
}

// A Variant is the hosts of a [Group] whose accounts agree, PIDs aside.
type Variant struct {
	// Summary, and the title and risk of the recommended fix, are its first host's.
	Summary string `json:"summary"`
	Accounts
	Fix   string       `json:"fix,omitempty"`
	Risk  finding.Risk `json:"risk,omitempty"`
	Hosts []*Host      `json:"-"`
}

// Accounts are what a finding says of its subject, with the cause of a failed start.
type Accounts struct {
	Declared string          `json:"declared"`
	Seen     string          `json:"seen"`
	Actual   string          `json:"actual"`
	Because  finding.Because `json:"because,omitempty"`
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
	Probe  string  `json:"probe"`
	Reason string  `json:"reason"`
	Remedy string  `json:"remedy,omitempty"`
	Hosts  []*Host `json:"-"`
}

// A Service is the hosts on which the service of one name has one verdict.
type Service struct {
	Name    string          `json:"name"`
	Verdict finding.Verdict `json:"verdict"`
	Hosts   []*Host         `json:"-"`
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

// merge sorts the hosts of some outlines into f's groups, services and gaps.
func (f *Fleet) merge(outlines []*outline) {
	type variantKey struct {
		id string
		Accounts
	}
	groupAt, variantAt := map[string]int{}, map[variantKey]int{}
	serviceAt, gapAt := map[unique.Handle[serviceKey]]int{}, map[gapKey]int{}
	for _, o := range outlines {
		// A report that repeats something is still one host.
		join := func(hosts *[]*Host) (added bool) {
			if added = len(*hosts) == 0 || (*hosts)[len(*hosts)-1] != o.host; added {
				*hosts = append(*hosts, o.host)
			}
			return added
		}
		for _, s := range o.sightings {
			w := s.Value()
			if g := entry(&f.Groups, groupAt, w.id, Group{ID: w.id, Rule: w.rule, Subject: w.subject}); join(&g.Hosts) {
				g.Severity = max(g.Severity, w.severity)
				variant := Variant{Accounts: w.accounts, Summary: w.summary, Fix: w.fix, Risk: w.risk}
				join(&entry(&g.Variants, variantAt, variantKey{w.id, w.accounts}, variant).Hosts)
			}
		}
		for _, s := range o.services {
			join(&entry(&f.Services, serviceAt, s, Service{Name: s.Value().name, Verdict: s.Value().verdict}).Hosts)
		}
		for _, g := range o.gaps {
			join(&entry(&f.Gaps, gapAt, g, Gap{Probe: g.probe, Reason: g.reason, Remedy: g.remedy}).Hosts)
		}
	}

	for _, g := range f.Groups {
		slices.SortStableFunc(g.Variants, func(a, b Variant) int { return len(b.Hosts) - len(a.Hosts) })
	}
	slices.SortFunc(f.Groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), len(b.Hosts)-len(a.Hosts), cmp.Compare(a.ID, b.ID))
	})
	slices.SortFunc(f.Services, func(a, b Service) int {
		worse := slices.Index(finding.Verdicts, a.Verdict) - slices.Index(finding.Verdicts, b.Verdict)
		return cmp.Or(worse, len(b.Hosts)-len(a.Hosts), cmp.Compare(a.Name, b.Name))
	})
	slices.SortStableFunc(f.Gaps, func(a, b Gap) int { return len(b.Hosts) - len(a.Hosts) })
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
