package scene

import (
	"context"

	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
)

// A sandbox holds what each script answers in a rehearsal, by its path, and by "PATH edited".
type sandbox map[string]map[rehearsal.State]int

// readRehearsal reads STATE=CODE words.
func (s *Scene) readRehearsal(name, content string) error {
	a := parseAttributes(words(content))
	codes := map[rehearsal.State]int{}
	for _, state := range rehearsal.States {
		if code := a.number(string(state), -1); code >= 0 {
			codes[state] = code
		}
	}
	if s.sandbox == nil {
		s.sandbox = sandbox{}
	}
	s.sandbox[name] = codes
	return a.err()
}

func (s *Scene) rehearse(_ context.Context, subject rehearsal.Subject) (rehearsal.Result, error) {
	name := subject.Script
	if original, err := s.disk.open(name); err == nil && subject.Content != nil && string(subject.Content) != original.content {
		name += " edited"
	}
	codes, described := s.sandbox[name]
	if !described {
		return rehearsal.Result{}, rehearsal.ErrNoSandbox
	}
	r := rehearsal.Result{Script: subject.Script, Daemon: subject.Daemon, Pidfile: subject.Pidfile, Answers: map[rehearsal.State]rehearsal.Answer{}}
	for _, state := range rehearsal.States {
		r.Answers[state] = rehearsal.Answer{Verdict: rehearsal.NotApplicable}
		if code, given := codes[state]; given {
			answer := rehearsal.Answer{Verdict: rehearsal.Wrong, Code: code}
			if state.Right(code, subject.Pidfile != "") {
				answer.Verdict = rehearsal.Right
			}
			r.Answers[state] = answer
		}
	}
	return r, nil
}
