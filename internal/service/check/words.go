package check

import (
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

var (
	// Besides plain words, these know how sv, svstat, s6-svstat and supervisorctl answer.
	stoppedWords = lazy.Regexp(`(?i:\b((not|isn't|no longer) (running|started)|is (stopped|down|dead)|dead but)\b)` +
		`|(?i:(^|\D\W|\[)stopped\W*$)|^(\S+: )?down\b|^\S+ +(STOPPED|FATAL|EXITED|BACKOFF)\b`)
	runningWords = lazy.Regexp(`(?i:\b(is|are) running\b|(^|[:\[] *)(running|started)\W*$)|^run: |^(\S+: )?up \(pid|^\S+ +RUNNING\b`)
	// hopefulWords may speak of a part that is up.
	hopefulWords = lazy.Regexp(`(?i)\b(running|started|up|ok|alive|active|listening|loaded)\b`)
	pidInWords   = lazy.Regexp(`(?i)\bpid\W{1,3}(\d{1,7})\b`)
)

// ByWords returns what a person would make of an answer's words: "", unless every
// line but the headings says the same.
func (s *Status) ByWords() declared.Ensure {
	if says, chatter := s.Words(); !chatter {
		return says
	}
	return ""
}

// Words returns what the lines that tell of a state agree on, and whether there are other lines than those and
// headings.
func (s *Status) Words() (says declared.Ensure, chatter bool) {
	for line := range strings.Lines(string(s.Output)) {
		line = strings.TrimSpace(line)
		rest := stoppedWords().ReplaceAllString(line, "")
		var this declared.Ensure
		switch {
		case rest != line && !runningWords().MatchString(rest):
			this = declared.Stopped
		case rest == line && runningWords().MatchString(line):
			this = declared.Running
		case line == "", strings.HasSuffix(line, ":"), strings.HasSuffix(line, "..."):
			continue
		case !hopefulWords().MatchString(line):
			chatter = true
			continue
		}
		if this == "" || says != "" && this != says {
			return "", chatter
		}
		says = this
	}
	return says, chatter
}

// NamedPID returns the first PID that an answer's words give; 0 if they give none.
func (s *Status) NamedPID() (pid int) {
	if match := pidInWords().FindSubmatch(s.Output); match != nil {
		pid, _ = strconv.Atoi(string(match[1])) // seven digits always fit
	}
	return pid
}
