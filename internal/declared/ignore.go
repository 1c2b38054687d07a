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

// matcher returns the test for the findings that an entry stands for. OwnID is the report's spelling of its ID.
func (i Ignore) matcher(ownID string) func(finding.Finding) bool {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	pattern := regexp.MustCompile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(i.ID)) + "$")
	return func(f finding.Finding) bool {
		return f.ID == ownID || slices.ContainsFunc(f.IDs(), pattern.MatchString) || pattern.MatchString(f.Rule)
	}
}

// SetAside moves the findings that are ignored on the day of now into
// report.Ignored. One whose entry has expired stays, and says so.
// OwnID gives the report's spelling of an ID that names its subject by another of its names.
func (s *State) SetAside(report *finding.Report, now time.Time, ownID func(string, finding.Report) string) {
	matches := make([]func(finding.Finding) bool, len(s.Ignores))
	for i, ignore := range s.Ignores {
		matches[i] = ignore.matcher(ownID(ignore.ID, *report))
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
