package script

import (
	"maps"
	"slices"
	"strings"
)

// What only a real run could tell is written into text as a private-use
// character, so that it passes through the shell's expansions like any other.
const (
	unknown = "\ue000"
	lastPID = "\ue001" // the value of $!
	// firstContent+i stands for the content of the file evaluator.opened[i].
	firstContent = '\ue002'
	lastMark     = '\ue0ff'
)

func isMark(r rune) bool { return '\ue000' <= r && r <= lastMark }

func known(s string) bool {
	return strings.IndexByte(s, unknown[0]) < 0 || !strings.ContainsFunc(s, isMark)
}

// Exit codes that are not known exactly.
const (
	eitherCode  = -1
	nonzeroCode = -2
)

func codeOf(ok bool) int {
	if ok {
		return 0
	}
	return 1
}

func codeIfSure(sure, ok bool) int {
	if !sure {
		return eitherCode
	}
	return codeOf(ok)
}

func negate(code int) int { return codeIfSure(code != eitherCode, code != 0) }

// A flow says why the statements that follow are skipped.
type flow int

const (
	running flow = iota
	continuing
	breaking
	returning
	exiting
)

type variable struct {
	text string
	list []string // for an array
	// guess marks the likeliest of several values, such as the default that a
	// script falls back on when a command prints nothing.
	guess bool
}

// A scope is copied on the first write after a fork.
type scope struct {
	vars   map[string]variable
	shared bool
}

// A state is the shell at one point of one path through the script.
type state struct {
	*scope
	args []string
	code int
	flow flow
	out  string // printed so far, where it is being captured
}

func (s *state) fork() state {
	s.shared = true
	return *s
}

func (s *state) own() map[string]variable {
	if s.shared {
		s.scope = &scope{vars: maps.Clone(s.vars)}
	}
	return s.vars
}

// merge returns what holds after either of two paths.
func merge(a, b state) state {
	switch {
	case a.flow > b.flow:
		return b
	case a.flow < b.flow:
		return a
	}
	if a.code != b.code {
		maySucceed := func(code int) bool { return code == 0 || code == eitherCode }
		if maySucceed(a.code) || maySucceed(b.code) {
			a.code = eitherCode
		} else {
			a.code = nonzeroCode
		}
	}
	if a.out != b.out {
		a.out = marksOf(a.out + b.out)
	}
	if a.scope == b.scope {
		return a
	}
	for name, theirs := range b.vars {
		if ours, ok := a.vars[name]; !ok || ours.text != theirs.text || !slices.Equal(ours.list, theirs.list) {
			a.own()[name] = either(ours, theirs)
		}
	}
	for name, ours := range a.vars {
		if _, ok := b.vars[name]; !ok && !ours.guess {
			a.own()[name] = either(ours, variable{})
		}
	}
	return a
}

// either keeps, as a guess, the value that says more: a default over a
// command's output, and a list of options over the same list before it grew.
func either(a, b variable) variable {
	if len(a.text) < len(b.text) || len(a.list) < len(b.list) {
		a, b = b, a
	}
	switch {
	case !known(a.text) && known(b.text) && strings.HasPrefix(b.text, "/"):
		a = b
	case !known(b.text) && strings.HasPrefix(a.text, "/"):
	case strings.Contains(a.text, b.text), a.guess && !b.guess:
	case b.guess && !a.guess:
		a = b
	default:
		a = variable{text: marksOf(a.text + b.text)}
	}
	a.guess = true
	return a
}

// marksOf returns unknown text that still tells which file's content went into s.
func marksOf(s string) string {
	for _, r := range s {
		if firstContent <= r && r <= lastMark {
			return string(r)
		}
	}
	return unknown
}
