package declared

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
)

// An Ignore sets aside the findings that somebody chose to live with.
type Ignore struct {
	Origin `yaml:"-"`
	// ID is a finding's ID or a rule's code, in which * stands for any text and ?
	// for any one character.
	ID     string `yaml:"id"`
	Reason string `yaml:"reason"`
	// Expires is the last day on which it holds, as YYYY-MM-DD; empty is never.
	Expires string `yaml:"expires,omitempty"`
}

// matcher returns the test for the findings of a report that an entry stands for.
func (s *State) matcher(i Ignore, report finding.Report) func(finding.Finding) bool {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	pattern := regexp.MustCompile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(i.ID)) + "$")
	if s.OwnID != nil {
		i.ID = s.OwnID(i.ID, report)
	}
	return func(f finding.Finding) bool {
		return f.ID == i.ID || slices.ContainsFunc(f.IDs(), pattern.MatchString) || pattern.MatchString(f.Rule)
	}
}

// SetAside moves the findings that are ignored on the day of now into
// report.Ignored. One whose entry has expired stays, and says so.
func (s *State) SetAside(report *finding.Report, now time.Time) {
	matches := make([]func(finding.Finding) bool, len(s.Ignores))
	for i, ignore := range s.Ignores {
		matches[i] = s.matcher(ignore, *report)
	}
	today := now.Format(time.DateOnly)
	var kept []finding.Finding
findings:
	for _, f := range report.Findings {
		var lapsed []string
		for i, ignore := range s.Ignores {
			switch {
			case !matches[i](f):
			case ignore.Expires != "" && ignore.Expires < today:
				lapsed = append(lapsed, fmt.Sprintf("It was ignored until %s, which has expired (%s): %s", ignore.Expires, ignore.Origin, ignore.Reason))
			default:
				report.Ignored = append(report.Ignored, finding.Ignored{Finding: f, Reason: ignore.Reason, Expires: ignore.Expires})
				continue findings
			}
		}
		f.Evidence = append(slices.Clip(f.Evidence), lapsed...)
		kept = append(kept, f)
	}
	report.Findings = kept
}
