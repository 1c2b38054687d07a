package initscript

import (
	"bytes"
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
	seen := check.Read(declared.Answer{Code: status.Code, Output: status.Output})
	if seen == "" {
		return unsure
	}
	return runningIf(seen == declared.Running)
}

var (
	usageWords   = regexp.MustCompile(`(?im)^\W*usage\b|unknown (command|argument|action|option)`)
	stoppedWords = regexp.MustCompile(`(?i)\b(not running|isn't running|is stopped|is dead|dead but|not started)\b`)
)

// saysStopped reports whether a person would read a one-line answer as "stopped".
func saysStopped(output []byte) bool {
	return bytes.Count(bytes.TrimSpace(output), []byte("\n")) == 0 && stoppedWords.Match(output)
}
