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

func (i Ignore) matcher() *regexp.Regexp {
	pattern := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(i.ID))
	return regexp.MustCompile("(?s)^" + pattern + "$")
}

// SetAside moves the findings that are ignored on the day of now into
// report.Ignored. One whose entry has expired stays, and says so.
func (s *State) SetAside(report *finding.Report, now time.Time) {
	matchers := make([]*regexp.Regexp, len(s.Ignores))
	for i, ignore := range s.Ignores {
		matchers[i] = ignore.matcher()
	}
	today := now.Format(time.DateOnly)
	var kept []finding.Finding
findings:
	for _, f := range report.Findings {
		var lapsed []string
		for i, ignore := range s.Ignores {
			switch {
			case !slices.ContainsFunc(f.IDs(), matchers[i].MatchString) && !matchers[i].MatchString(f.Rule):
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
