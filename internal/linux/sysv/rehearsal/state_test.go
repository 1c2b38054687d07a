package rehearsal_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
)

func TestRightAnswers(t *testing.T) {
	for _, test := range []struct {
		state      rehearsal.State
		hasPidfile bool
		codes      []int
		words      string
	}{
		{rehearsal.Running, true, []int{0}, "0"},
		{rehearsal.Stopped, true, []int{3}, "3"},
		{rehearsal.Stale, true, []int{1, 3}, "1 or 3"},
		{rehearsal.Foreign, true, []int{1, 3}, "1 or 3"},
		{rehearsal.Empty, true, []int{1, 2, 3, 4}, "not 0"},
		{rehearsal.Untracked, true, []int{1, 2, 3, 4}, "not 0"},
		{rehearsal.Untracked, false, []int{0}, "0"},
	} {
		codes := slices.DeleteFunc([]int{0, 1, 2, 3, 4}, func(code int) bool { return !test.state.Right(code, test.hasPidfile) })
		if words := test.state.RightCodes(test.hasPidfile); !slices.Equal(codes, test.codes) || words != test.words {
			t.Errorf("%s, pidfile %v: right are %v, %q", test.state, test.hasPidfile, codes, words)
		}
	}
}

func TestResultInWords(t *testing.T) {
	none := rehearsal.Answer{Verdict: rehearsal.NotApplicable, Why: "no pidfile"}
	result := rehearsal.Result{Answers: map[rehearsal.State]rehearsal.Answer{
		rehearsal.Stale: none, rehearsal.Foreign: none, rehearsal.Empty: none,
		rehearsal.Stopped:   {Verdict: rehearsal.Wrong},
		rehearsal.Running:   {Verdict: rehearsal.Right},
		rehearsal.Untracked: {Verdict: rehearsal.Inconclusive, Why: "no daemon"},
	}}
	want := []string{
		"status gives a wrong answer in 1 state: stopped.",
		"No answer for stale, foreign and empty: no pidfile.",
		"No answer for untracked: no daemon.",
	}
	if diff := cmp.Diff(want, append([]string{result.Summary()}, result.Remarks()...)); diff != "" {
		t.Error(diff)
	}
	for i, row := range result.Table().Rows {
		if state := rehearsal.States[i]; row.Wrong != (state == rehearsal.Stopped) || (row.Cells[2] == "-") == result.Answers[state].Given() {
			t.Errorf("the row of %s is %+v", state, row)
		}
	}
}
