package launchd

import (
	"crypto/sha256"
	"strings"
	"time"
)

// A Definition is what can be compared of a job's file and of launchd's copy, which it takes as it loads the job.
type Definition struct {
	// Program is empty if unknown.
	Program   string
	Arguments Arguments
	// Interval is StartInterval; 0 if there is none.
	Interval time.Duration
}

// Arguments stands for those after the program's name, which may hold secrets. The zero value is none.
type Arguments [sha256.Size]byte

// ArgumentsOf takes a whole command line. White space does not count, as `print` indents each argument.
func ArgumentsOf(commandLine []string) Arguments {
	if len(commandLine) < 2 {
		return Arguments{}
	}
	return sha256.Sum256([]byte(strings.Join(strings.Fields(strings.Join(commandLine[1:], " ")), " ")))
}
