package service

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

var (
	// Besides plain words, these know how sv, svstat, s6-svstat and supervisorctl answer.
	stoppedWords = regexp.MustCompile(`(?i:\b((not|isn't|no longer) (running|started)|is (stopped|down|dead)|dead but)\b)` +
		`|(?i:(^|\D\W|\[)stopped\W*$)|^(\S+: )?down\b|^\S+ +(STOPPED|FATAL|EXITED|BACKOFF)\b`)
	runningWords = regexp.MustCompile(`(?i:\b(is|are) running\b|(^|[:\[] *)(running|started)\W*$)|^run: |^(\S+: )?up \(pid|^\S+ +RUNNING\b`)
	// hopefulWords may speak of a part that is up.
	hopefulWords = regexp.MustCompile(`(?i)\b(running|started|up|ok|alive|active|listening|loaded)\b`)
	pidInWords   = regexp.MustCompile(`(?i)\bpid\W{1,3}(\d{1,7})\b`)
)

// Says returns what a person would make of an answer's words: Unknown, unless every
// line but the headings says the same.
func (s Status) Says() State {
	if says, chatter := s.read(); !chatter {
		return says
	}
	return Unknown
}

// read returns what the lines that tell of a state agree on, and whether there are other lines than those and headings.
func (s Status) read() (says State, chatter bool) {
	for line := range strings.Lines(string(s.Output)) {
		line = strings.TrimSpace(line)
		rest := stoppedWords.ReplaceAllString(line, "")
		var this State
		switch {
		case rest != line && !runningWords.MatchString(rest):
			this = Stopped
		case rest == line && runningWords.MatchString(line):
			this = Running
		case line == "", strings.HasSuffix(line, ":"), strings.HasSuffix(line, "..."):
			continue
		case !hopefulWords.MatchString(line):
			chatter = true
			continue
		}
		if this == Unknown || says != Unknown && this != says {
			return Unknown, chatter
		}
		says = this
	}
	return says, chatter
}

// namedPID returns the first PID that an answer's words give; 0 if they give none.
func (s Status) namedPID() (pid int) {
	if match := pidInWords.FindSubmatch(s.Output); match != nil {
		pid, _ = strconv.Atoi(string(match[1])) // seven digits always fit
	}
	return pid
}

// WhyStopped says why an exit code of 0 is not to be believed of a service whose daemon
// is unknown, going by the answer's own words; "" if it is to be.
func (s *Survey) WhyStopped(svc *Service, status Status) string {
	if !status.Answered() || status.Code != 0 {
		return ""
	}
	// Among other talk, the words count only where no process could be the daemon.
	noProcess := s.Table != nil && !s.Table.Partial && !s.Mentioned(svc)
	chatterIsHarmless := noProcess && !svc.keepsNoDaemon()
	if says, chatter := status.read(); says == Stopped && (!chatter || chatterIsHarmless) {
		return "stopped, by the script's own words"
	}
	pid := status.namedPID()
	if pid == 0 || svc.Confined || !noProcess { // a container's PIDs are not the host's
		return ""
	}
	if _, err := s.host.Process(pid); errors.Is(err, host.ErrGone) {
		return fmt.Sprintf("stopped: PID %d, which `status` names, is gone", pid)
	}
	return ""
}
