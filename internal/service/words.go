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
	stoppedWords = regexp.MustCompile(`(?i:\b(not running|isn't running|is stopped|is down|is dead|dead but|not started)\b)` +
		`|^(\S+: )?down\b|^\S+ +(STOPPED|FATAL|EXITED)\b`)
	runningWords = regexp.MustCompile(`(?i:\bis running\b)|^run: |^(\S+: )?up \(pid|^\S+ +RUNNING\b`)
	pidInWords   = regexp.MustCompile(`(?i)\bpid\W{1,3}(\d{1,7})\b`)
)

// Says returns what a person would make of an answer's words: Unknown, unless every
// line but the headings says the same.
func (s Status) Says() State {
	says := Unknown
	for line := range strings.Lines(string(s.Output)) {
		var this State
		switch line = strings.TrimSpace(line); {
		case stoppedWords.MatchString(line):
			this = Stopped
		case runningWords.MatchString(line):
			this = Running
		case line == "", strings.HasSuffix(line, ":"), strings.HasSuffix(line, "..."):
			continue
		}
		if this == Unknown || says != Unknown && this != says {
			return Unknown
		}
		says = this
	}
	return says
}

// namedPID returns the first PID that an answer's words give; 0 if they give none.
func (s Status) namedPID() (pid int) {
	if match := pidInWords.FindSubmatch(s.Output); match != nil {
		pid, _ = strconv.Atoi(string(match[1])) // seven digits always fit
	}
	return pid
}

// Belied says why an exit code of 0 is not to be believed of a service whose daemon
// is unknown, going by the answer's own words; "" if it is to be.
func (s *Survey) Belied(svc *Service, status Status) string {
	if !status.Answered() || status.Code != 0 {
		return ""
	}
	if status.Says() == Stopped {
		return "stopped, by the script's own words"
	}
	// A container's PIDs are not the host's.
	pid := status.namedPID()
	if pid == 0 || svc.Confined || s.Table == nil || s.Mentioned(svc) {
		return ""
	}
	if _, err := s.host.Process(pid); errors.Is(err, host.ErrGone) && !s.Table.Partial {
		return fmt.Sprintf("stopped: PID %d, which `status` names, is gone", pid)
	}
	return ""
}
