package rehearsal

import (
	"strconv"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// A Result is what a script answered in each state.
type Result struct {
	Script string
	// Daemon and Pidfile are empty where the script has none, or none is known.
	Daemon, Pidfile string
	// PidfileOptional says that Pidfile is only a helper's default, which a healthy daemon may lack.
	PidfileOptional bool
	// Answers has every State.
	Answers map[State]Answer
	// Hint is the likely reason why every state has the same wrong answer; empty if there is none.
	Hint string
}

// An Answer is the outcome of one state.
type Answer struct {
	Verdict Verdict
	// Code is status's exit code, if the answer is Given.
	Code int
	// Stdout is what came with a Wrong one. It may hold secrets.
	Stdout string
	// Why says why it is not.
	Why string
}

// A Verdict says what an answer is worth.
type Verdict string

// The verdicts.
const (
	Right         Verdict = "right"
	Wrong         Verdict = "wrong"
	NotApplicable Verdict = "does not apply"
	Inconclusive  Verdict = "inconclusive"
)

// Given reports whether Code is what the script would answer on the host.
func (a Answer) Given() bool { return a.Verdict == Right || a.Verdict == Wrong }

// GoesByPidfile reports whether a process of the daemon's program is the daemon only if the pidfile names it.
func (r Result) GoesByPidfile() bool { return r.Pidfile != "" && !r.PidfileOptional }

// Lies lists the states in which status gives a wrong answer.
func (r Result) Lies() []State { return r.With(Wrong) }

// With lists the states that have a verdict.
func (r Result) With(v Verdict) []State {
	return lists.Where(States, func(s State) bool { return r.Answers[s].Verdict == v })
}

// Table sets each answer beside the right one. Remarks says why a state has none.
func (r Result) Table() finding.Table {
	table := finding.Table{
		Title:  "What status answers in a sandbox",
		Header: []string{"state", "meaning", "answer", "should be", "verdict"},
	}
	for _, state := range States {
		answer := r.Answers[state]
		code, right := "-", state.RightCodes(r.GoesByPidfile())
		if answer.Given() {
			code = strconv.Itoa(answer.Code)
		}
		if answer.Verdict == Right && !state.Right(answer.Code, r.GoesByPidfile()) {
			right = code // such as OpenRC's "crashed"
		} else if answer.Verdict == NotApplicable {
			right = "-"
		}
		table.Rows = append(table.Rows, finding.Row{
			Cells: []string{string(state), state.Meaning(), code, right, string(answer.Verdict)},
			Wrong: answer.Verdict == Wrong,
		})
	}
	return table
}

// Summary gives the outcome in a sentence.
func (r Result) Summary() string {
	switch {
	case len(r.Lies()) > 0:
		return "status gives a wrong answer in " + plain.Count(len(r.Lies()), "state") + ": " + list(r.Lies()) + "."
	case len(r.With(Inconclusive)) > 0:
		return "No wrong answer was proven, but the rehearsal is not complete."
	case len(r.With(Right)) == 0:
		return "There is nothing to rehearse."
	}
	return "status is right in every state that applies."
}

// Remarks gives the hint, and each reason for a missing answer once, with the states that it covers.
func (r Result) Remarks() (remarks []string) {
	if r.Hint != "" {
		remarks = append(remarks, r.Hint)
	}
	for _, state := range States {
		why := r.Answers[state].Why
		alike := lists.Where(States, func(s State) bool { return r.Answers[s].Why == why })
		if why != "" && alike[0] == state {
			remarks = append(remarks, "No answer for "+list(alike)+": "+why+".")
		}
	}
	return remarks
}

func list(states []State) string {
	var words []string
	for _, state := range states {
		words = append(words, string(state))
	}
	return plain.List(words, len(words))
}

// A State is a condition of a service.
type State string

// The states.
const (
	Stopped   State = "stopped"
	Stale     State = "stale"
	Foreign   State = "foreign"
	Untracked State = "untracked"
	Running   State = "running"
	Empty     State = "empty"
)

// States lists every State, in the order that they are rehearsed and shown.
var States = []State{Stopped, Stale, Foreign, Untracked, Running, Empty}

// Right reports whether code is a true answer in s, by the LSB's "Init Script Actions".
func (s State) Right(code int, hasPidfile bool) bool {
	switch s {
	case Running:
		return code == 0
	case Stopped:
		return code == 3
	case Stale, Foreign:
		return code == 1 || code == 3
	case Untracked:
		// With a pidfile to go by, a process of the same program may be a one-off run.
		return (code != 0) == hasPidfile
	}
	return code != 0
}

// RightCodes says in words what Right accepts.
func (s State) RightCodes(hasPidfile bool) string {
	switch {
	case s.Right(0, hasPidfile):
		return "0"
	case s == Stopped:
		return "3"
	case s == Stale, s == Foreign:
		return "1 or 3"
	}
	return "not 0"
}

// Meaning describes s in a few words.
func (s State) Meaning() string {
	return map[State]string{
		Stopped:   "no process, no pidfile",
		Stale:     "pidfile of a dead process",
		Foreign:   "pidfile of another process",
		Untracked: "same program, no pidfile",
		Running:   "the daemon runs",
		Empty:     "no process, empty pidfile",
	}[s]
}

func (s State) hasDaemon() bool    { return s == Running || s == Untracked }
func (s State) needsPidfile() bool { return s == Stale || s == Foreign || s == Empty }
