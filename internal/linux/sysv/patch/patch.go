// Package patch mends an init script's status action, and proves the edit
// before it offers it.
//
// It changes no file: a Proposal is the script's new content.
package patch

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

// Declined is the error for a script that gets advice instead of an edit. It
// says why, as a clause about the script: "it starts several daemons".
type Declined string

func (d Declined) Error() string { return string(d) }

// A Proposal is an edit that rehearsal has proven.
type Proposal struct {
	// Title says what the edit does, as an instruction.
	Title   string
	Content []byte
	// After is what status answers with the edit.
	After rehearsal.Result
	// Caveat is a sentence to show with the edit; empty if there is none.
	Caveat string
	// Command is the edit's test as a manifest's status command; empty if the edit adds none.
	Command string
}

// A Rehearser rehearses the script with content in place of its own.
type Rehearser func(ctx context.Context, content []byte) (rehearsal.Result, error)

// Propose returns an edit of content, the text of s, after which status answers
// rightly in the faulty states, still sees a running daemon, and does no worse
// in any other state. With no faulty state given, all that it lies in are meant.
// A state that is given need not be conclusive in rehearsal, as the host may have shown the fault.
//
// It prefers the least intrusive edit that leaves no lie at all, and otherwise
// the one that leaves fewest. If there is none, the error is a Declined; any
// other error is rehearse's own.
func Propose(ctx context.Context, s *script.Script, content []byte, rehearse Rehearser, faulty ...rehearsal.State) (*Proposal, error) {
	if err := editable(s, content); err != nil {
		return nil, err
	}
	candidates, err := edits(s, content)
	if err != nil {
		return nil, err
	}
	before, err := rehearse(ctx, content)
	if err != nil {
		return nil, err
	}
	if len(faulty) == 0 {
		faulty = before.Lies()
	}
	mayBeWrong := slices.Concat(before.Lies(), before.With(rehearsal.Inconclusive))
	if !slices.ContainsFunc(faulty, func(state rehearsal.State) bool { return slices.Contains(mayBeWrong, state) }) {
		return nil, Declined("rehearsal does not show the fault, so it could not prove a repair")
	}

	var best *Proposal
	failure := "the script has no place where a check could go"
	for _, e := range candidates {
		if best != nil && (len(best.After.Lies()) == 0 || best.Command != "" && e.fallback) {
			break
		}
		after, err := rehearse(ctx, e.content)
		if err != nil {
			return nil, err
		}
		if why := shortfall(s, before, after, faulty); why != "" {
			failure = why
		} else if best == nil || len(after.Lies()) < len(best.After.Lies()) {
			best = &Proposal{Title: e.title, Content: e.content, After: after, Command: e.command}
			if e.fixedPidfile {
				best.Caveat = "The edit hard-codes " + s.Pidfile +
					": change it too if the pidfile moves or an instance is added."
			}
		}
	}
	if best == nil {
		return nil, Declined("none passed rehearsal: " + failure)
	}
	return best, nil
}

// editable returns why a script is not to be edited, or nil.
func editable(s *script.Script, content []byte) error {
	switch {
	case s.Flavour == script.NotShell:
		return Declined("it is not a shell script")
	case s.Flavour == script.OpenRC:
		return Declined("OpenRC answers for it, from its own record of what it started")
	case s.IgnoresAction:
		return Declined("it does its work whatever the action")
	case s.LeavesEarly && s.Missing != "" && !s.Disabled:
		return Declined("it exits at once because " + s.Missing + " is missing")
	case bytes.Contains(content, []byte(marker)), bytes.Contains(content, []byte(earlierFunction)):
		return Declined("hostmend has already edited it")
	}
	return checkable(s)
}

// shortfall says what is wrong with an edit; empty if nothing is.
func shortfall(s *script.Script, before, after rehearsal.Result, faulty []rehearsal.State) string {
	for _, state := range rehearsal.States {
		was, is := before.Answers[state], after.Answers[state]
		mustBeRight := state == rehearsal.Running || slices.Contains(faulty, state) || was.Verdict == rehearsal.Right
		// A daemon whose pidfile nothing is seen to write may well run without one.
		mayBeHealthy := state == rehearsal.Untracked && s.PidfileDoubtful && !slices.Contains(faulty, state)
		// A manager asks only whether the code is 0, so a wrong code may not turn into that.
		worse := !was.Given() || is.Code == 0 && was.Code != 0
		switch {
		case is.Verdict == rehearsal.Right:
		case is.Verdict == rehearsal.NotApplicable && was.Verdict == rehearsal.NotApplicable:
		case mayBeHealthy && is.Given() && is.Code == 0:
		case !is.Given() && (mustBeRight || was.Given()):
			return fmt.Sprintf("the state %q would be unproven, since %s", state, is.Why)
		case is.Given() && (mustBeRight || worse):
			return fmt.Sprintf("status would exit %d in the state %q", is.Code, state)
		}
	}
	return ""
}
