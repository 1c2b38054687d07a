package initscript

import (
	"regexp"

	"github.com/hostmend/hostmend/internal/declared"
)

// A reading is what somebody makes of an answer.
type reading int

const (
	unsure reading = iota
	readsStopped
	readsRunning
)

func (r reading) String() string {
	return [...]string{unsure: "unknown", readsStopped: "stopped", readsRunning: "running"}[r]
}

func runningIf(yes bool) reading {
	if yes {
		return readsRunning
	}
	return readsStopped
}

// readBy returns what a manager's check makes of an answer.
func readBy(check declared.Check, code int, stdout []byte) reading {
	seen := check.Read(declared.Answer{Code: code, Stdout: stdout})
	if seen == "" {
		return unsure
	}
	return runningIf(seen == declared.Running)
}

// readsAs reports whether the service's own manager takes an answer's words for this reading.
func (f *facts) readsAs(want reading, code int, stdout []byte) bool {
	return f.Declared != nil && f.check().ReadsWords && readBy(f.check(), code, stdout) == want
}

var usageWords = regexp.MustCompile(`(?im)^\W*usage\b|unknown (command|argument|action|option)`)
