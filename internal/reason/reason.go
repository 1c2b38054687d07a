// Package reason is the one table of the phrases in which programs say why
// something failed. A failed start, a failed run and `explain` all read it.
package reason

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hostmend/hostmend/internal/finding"
)

// A Scope is a set of the things that can fail.
type Scope int

// The things that can fail.
const (
	Start    Scope = 1 << iota // a service's start
	Resource                   // one resource of a run
	Catalog                    // the fetching of a catalog
	Run                        // a run as a whole
)

// A Reason is why something failed. Its words are ours: a message itself may hold secrets.
type Reason struct {
	Scope Scope
	// Because is its word in a report on a failed start; empty if it has none.
	Because finding.Because
	// Says is a clause, Advice a title, and Detail whole sentences or nothing.
	Says, Advice, Detail string
	// Phrases give this reason in any log, in any letter case. Each has four bytes or more.
	Phrases []string
	// Among, if not empty, are words of which a line must have one, unless it is known to tell of a failure.
	Among []string
	// Hints are patterns for the words that give it only in what is known to tell of a failure.
	Hints []string

	compile sync.Once
	pattern *regexp.Regexp
}

// In reports whether a message about a failure gives this reason.
func (r *Reason) In(message string) bool {
	r.compile.Do(func() {
		choices := slices.Clone(r.Hints)
		for _, phrase := range r.Phrases {
			choices = append(choices, regexp.QuoteMeta(phrase))
		}
		r.pattern = regexp.MustCompile("(?i)" + strings.Join(choices, "|"))
	})
	return r.pattern.MatchString(message)
}

// Of returns the most telling reason that the messages about a failure give, or [Unknown].
func Of(scope Scope, messages []string) *Reason {
	for _, r := range All {
		if r.Scope&scope != 0 && slices.ContainsFunc(messages, r.In) {
			return r
		}
	}
	return Unknown
}

// Unknown is in no table.
var Unknown = &Reason{Says: "its message is of no kind that hostmend knows", Advice: "Read the message"}
