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
	// Explains is what its findings account for of their service, and Depth what they outrank in that.
	Explains Aspect
	Depth    Depth
	// Pending says that a manager's run which is under way may be about to mend it.
	Pending bool
}

// An Aspect is a side of a service that can be wrong. They are bits of a set.
type Aspect uint8

// The aspects.
const (
	RunState  Aspect = 1 << iota // whether it runs
	BootState                    // whether it starts at boot
	Working                      // whether it can do its work
	NextStart                    // whether it would start again
)

// A Depth is how near a rule comes to the root of a fault. Of the findings that
// explain one Aspect of one service, the deepest wins.
type Depth int

// The depths, each named for where the fault lies.
const (
	Reported     Depth = iota - 2 // a run's report says that something was wrong
	Symptom                       // it says only that something is wrong
	Beside                        // it explains a symptom, but neither outranks nor loses to another cause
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
	return Finding{
		ID: r.Code + ":" + subject, Rule: r.Code, Subject: subject, Severity: severity,
		Explains: r.Explains, Depth: r.Depth, Pending: r.Pending,
	}
}

// A Topic is what one probe inspects, and the rules that it judges by.
type Topic struct {
	// Name is what --probe takes.
	Name string
	// Title says what it inspects, in a few words.
	Title string
	Rules []Rule
}
