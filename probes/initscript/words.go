package initscript

import (
	"regexp"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/service"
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
func readBy(check declared.Check, status *service.Status) reading {
	seen := check.Read(declared.Answer{Code: status.Code, Output: toolErrors.ReplaceAll(status.Output, nil)})
	if seen == "" {
		return unsure
	}
	return runningIf(seen == declared.Running)
}

var (
	usageWords = regexp.MustCompile(`(?im)^\W*usage\b|unknown (command|argument|action|option)`)
	// toolErrors are lines of standard error, which no manager reads for an answer.
	toolErrors = regexp.MustCompile(`(?m)^\S+: .*(No such file or directory|No such process|not found)\n?`)
)
