package launchd

import (
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// LogFile is launchd's own log, from macOS 12 on.
const LogFile = "/var/log/com.apple.xpc.launchd/launchd.log"

// A Spawn is what launchd logged of the last process that it made for a job.
type Spawn struct {
	// Refusal is the line that tells why the program never ran; empty if there is none.
	// It may quote a Program that holds arguments.
	Refusal string
	// Step is the one that failed, and Code its errno or launchd's own number.
	Step Step
	Code Code
	// BadSignature says that macOS ended it over its code signature or a launch constraint.
	BadSignature bool

	pid string
}

// A Step is something that launchd does for a job before its program runs.
type Step string

// The steps, in words that follow "launchd cannot".
const (
	RunProgram  Step = "run its program"
	OpenLog     Step = "open its log"
	EnterFolder Step = "enter its working folder"
	OtherStep   Step = "prepare its process"
)

var (
	logLine = lazy.Regexp(`^\S+ \S+ \((.+?) \[(\d+)\]\) <\w+>: (.*)`)
	refusal = lazy.Regexp(`^Service could not initialize: (.*)\b0x([0-9a-f]{1,4})\b`)
)

// ParseLog returns the last spawn of each job in launchd's log, by its DOMAIN/LABEL.
func ParseLog(log string) map[string]Spawn {
	spawns := map[string]Spawn{}
	for line := range strings.Lines(log) {
		part := logLine().FindStringSubmatch(line)
		if part == nil {
			continue
		}
		target, pid, message := part[1], part[2], part[3]
		s := spawns[target]
		if s.pid != pid {
			s = Spawn{pid: pid}
		}
		if failed := refusal().FindStringSubmatch(message); failed != nil {
			code, _ := strconv.ParseUint(failed[2], 16, 16) // the pattern took no more digits
			s.Refusal, s.Step, s.Code = strings.TrimSpace(line), stepIn(failed[1]), Code(code)
		} else if strings.Contains(message, codeSigning) {
			s.Refusal, s.BadSignature = strings.TrimSpace(line), true
		}
		spawns[target] = s
	}
	return spawns
}

func stepIn(words string) Step {
	switch call, _, _ := strings.Cut(words, "("); {
	case call == "posix_spawn", call == "access", call == "copy_bundle_path":
		return RunProgram
	case strings.HasPrefix(words, "Unable to open std"):
		return OpenLog
	case strings.HasPrefix(words, "Unable to set current working directory"):
		return EnterFolder
	}
	return OtherStep
}
