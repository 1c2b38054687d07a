package script

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/lists"
)

// TraceCommand returns the command that runs status with the shell's trace on standard error.
func (s *Script) TraceCommand() (program string, args []string) {
	switch s.Flavour {
	case NotShell:
		return s.Path, []string{"status"}
	case OpenRC:
		return s.Path, []string{"--debug", "status"}
	}
	// The option goes right after the shell's name, which may follow env or busybox.
	at := 1
	for i, word := range s.shell {
		if shells[path.Base(word)] {
			at = i + 1
		}
	}
	return s.shell[0], slices.Concat(s.shell[1:at], []string{"-x"}, s.shell[at:], []string{s.Path, "status"})
}

// Refine reads the script again, taking what it could not work out from the
// standard error of TraceCommand. Nothing of the trace is kept but paths.
func (s *Script) Refine(output []byte) {
	if !s.Unresolved {
		return
	}
	content, err := s.files.ReadFile(s.Path, MaxSize)
	if err != nil {
		return
	}
	if refined, err := analyse(s.files, s.Path, content, parseTrace(output)); err == nil {
		*s = *refined
	}
}

// A trace is what a real run of status showed.
type trace struct {
	values map[string]string // the last that each variable was given
	calls  [][]string        // of helpers
}

var statusHelpers = set("status_of_proc pidofproc status checkproc start-stop-daemon")

func parseTrace(output []byte) *trace {
	t := &trace{values: map[string]string{}}
	for line := range bytes.Lines(output[:min(len(output), MaxSize)]) {
		if line[0] != '+' || len(line) > maxValue {
			continue
		}
		// bash quotes what it shows, and dash does not.
		words := strings.Fields(strings.ReplaceAll(string(bytes.TrimLeft(line, "+")), "'", ""))
		if len(words) > 1 && (words[0] == "export" || words[0] == "local") {
			words = words[1:]
		}
		switch name, value, isAssignment := strings.Cut(first(words), "="); {
		case isAssignment && syntax.ValidName(name):
			// A number is the state of the moment; and once a helper runs, the variables are its own.
			isSetting := len(t.calls) == 0 && len(words) == 1 && !isNumber(value)
			if isSetting && (value != "" || t.values[name] == "") {
				t.values[name] = value
			}
		case statusHelpers[path.Base(first(words))] && len(t.calls) < maxNotes:
			t.calls = append(t.calls, words)
		}
	}
	return t
}

// addTo replaces what status was given from a command's output with what it really was given.
func (t *trace) addTo(e *evaluator, status *notes) {
	if len(t.calls) == 0 || !slices.ContainsFunc(slices.Concat(status.pidfiles, status.watched), func(s string) bool { return !known(s) }) {
		return
	}
	status.pidfiles, status.watched = lists.Where(status.pidfiles, known), lists.Where(status.watched, known)
	e.notes = status
	for _, call := range t.calls {
		e.external(call)
	}
}
