package finding

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Rule is one kind of fault. It is declared once, beside its probe.
type Rule struct {
	// Code is permanent, and starts with its probe's prefix: "pidfile-stale".
	Code string
	// Title names the fault in a few words, with no full stop.
	Title string
	// Explanation is the rule's page: what is wrong, whom it misleads and what
	// mends it. Blank lines part its paragraphs; other line breaks are spaces.
	Explanation string
	// Depth is what it outranks. It matters only where a finding is given a Cause.
	Depth Depth
}

// A Depth is how near a rule comes to the root of a fault. Of the findings that
// share a Cause, the deepest wins.
type Depth int

// The depths, each named for where the fault lies.
const (
	Reported     Depth = iota - 2 // a run's report says that something was wrong
	Symptom                       // it says only that something is wrong
	InWording                     // a check is right, but puts it badly
	InAnswer                      // a check answers wrongly
	InCheck                       // a check looks for the wrong thing
	InPidfile                     // a pidfile names no daemon
	InProcesses                   // the daemon is not where it is looked for
	InInitSystem                  // a unit or job is not what it seems, or cannot start
	InTheWay                      // what an earlier run left keeps the service from starting
	InManager                     // the declaration or the manager's own run
)

// On starts a finding of this rule about subject.
func (r Rule) On(subject string, severity Severity) Finding {
	if !utf8.ValidString(subject) {
		// JSON would mangle the bytes, and the ID could not be given back to us.
		subject = strings.Trim(strconv.Quote(subject), `"`)
	}
	return Finding{ID: r.Code + ":" + subject, Rule: r.Code, Subject: subject, Severity: severity, Depth: r.Depth}
}

// A Topic is what one probe inspects, and the rules that it judges by.
type Topic struct {
	// Name is what --probe takes.
	Name string
	// Title says what it inspects, in a few words.
	Title string
	Rules []Rule
}
