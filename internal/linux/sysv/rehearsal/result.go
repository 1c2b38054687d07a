package rehearsal

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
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
	return slices.DeleteFunc(slices.Clone(States), func(s State) bool { return r.Answers[s].Verdict != v })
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
			if answer.Verdict == Right && !state.Right(answer.Code, r.GoesByPidfile()) {
				right = code // such as OpenRC's "crashed"
			}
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
		return "status gives a wrong answer when " + list(r.Lies()) + "."
	case len(r.With(Inconclusive)) > 0:
		return "No wrong answer was proven, but the rehearsal is not complete."
	case len(r.With(Right)) == 0:
		return "There is nothing to rehearse."
	}
	return "status is right in every state that applies."
}

// Remarks gives the hint, and each reason for a missing answer once, with the states that it covers.
func (r Result) Remarks() []string {
	var reasons []string
	states := map[string][]State{}
	for _, state := range States {
		if why := r.Answers[state].Why; why != "" {
			if states[why] == nil {
				reasons = append(reasons, why)
			}
			states[why] = append(states[why], state)
		}
	}
	for i, why := range reasons {
		reasons[i] = "No answer for " + list(states[why]) + ": " + why + "."
	}
	if r.Hint != "" {
		return append([]string{r.Hint}, reasons...)
	}
	return reasons
}

func list(states []State) string {
	var words []string
	for _, state := range states {
		words = append(words, string(state))
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}
