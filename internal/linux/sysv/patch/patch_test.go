package patch

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
)

// answers makes a result of one character a state: an exit code, or ? for inconclusive.
// The order is stopped, stale, foreign, untracked, running, empty.
func answers(codes string) rehearsal.Result {
	r := rehearsal.Result{Answers: map[rehearsal.State]rehearsal.Answer{}}
	for i, state := range rehearsal.States {
		answer := rehearsal.Answer{Verdict: rehearsal.Wrong, Code: int(codes[i] - '0')}
		if codes[i] == '?' {
			answer = rehearsal.Answer{Verdict: rehearsal.Inconclusive, Why: "it asks the daemon"}
		} else if state.Right(answer.Code, true) {
			answer.Verdict = rehearsal.Right
		}
		r.Answers[state] = answer
	}
	return r
}

func TestProposeOffersOnlyWhatRehearsalProves(t *testing.T) {
	text := "PIDFILE=/run/app.pid\n" + prologue + shapes["usual"]
	const passOn, ahead, whole = "Pass on the exit code", "Make status check", "Answer status from"
	for name, c := range map[string]struct {
		// results are for the script as it is, then for each edit; the last repeats.
		results string
		faulty  []rehearsal.State
		want    string
	}{
		"the least intrusive":          {"000000 311301", nil, passOn},
		"a flawless edit over a minor": {"000000 310003 311301", []rehearsal.State{rehearsal.Stopped}, ahead},
		"the fewest lies left":         {"000000 310003 310303 310003", []rehearsal.State{rehearsal.Stopped}, ahead},
		"the whole answer":             {"111111 111111 311311 311301", nil, whole},
		"nothing wrong":                {"311301", nil, "does not show the fault"},
		"not mended":                   {"000000", nil, `exit 0 in the state "stopped"`},
		"the daemon is lost":           {"000000 311331", nil, `exit 3 in the state "running"`},
		"the daemon is unproven":       {"0000?0 3113?1", nil, `"running" would be unproven`},
		"another state worsens":        {"011301 310301", nil, `exit 0 in the state "foreign"`},
		"a wrong code becomes 0":       {"014301 310301", []rehearsal.State{rehearsal.Stopped}, `exit 0 in the state "foreign"`},
		"a doubt becomes a lie":        {"01?301 310301", nil, `exit 0 in the state "foreign"`},
	} {
		results := strings.Fields(c.results)
		p, err := Propose(t.Context(), analyse(t, text), []byte(text), func(context.Context, []byte) (rehearsal.Result, error) {
			r := answers(results[0])
			if len(results) > 1 {
				results = results[1:]
			}
			return r, nil
		}, c.faulty...)
		why, _ := errors.AsType[Declined](err)
		got := string(why)
		if err == nil {
			got = p.Title
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestWithoutASandboxNothingIsOffered(t *testing.T) {
	text := "PIDFILE=/run/app.pid\n" + prologue + shapes["usual"]
	p, err := Propose(t.Context(), analyse(t, text), []byte(text), func(context.Context, []byte) (rehearsal.Result, error) {
		return rehearsal.Result{}, rehearsal.ErrNoSandbox
	})
	if p != nil || !errors.Is(err, rehearsal.ErrNoSandbox) {
		t.Errorf("got %v, %v", p, err)
	}
}

func TestAUtilityIsNeverSearchedForByName(t *testing.T) {
	command, err := StatusCommand(analyse(t, "#!/bin/sh\ncase $1 in start) start-stop-daemon -S -b -x /usr/bin/socat -- a b;; status) ;; esac\n"))
	if why, _ := errors.AsType[Declined](err); !strings.Contains(string(why), "other uses") {
		t.Errorf("got %q, %v", command, err)
	}
}
