//go:build lab && linux

package lab

import "testing"

func TestLabFailuresEndWithTheirCauses(t *testing.T) {
	const out = `=== RUN   TestA
=== RUN   TestA/bad
    a_test.go:1: exited 2
        hostmend: no answer
=== RUN   TestA/bad_not
    a_test.go:2: all is well
a recipe complains
--- FAIL: TestA (2.00s)
    --- FAIL: TestA/bad (1.00s)
    --- PASS: TestA/bad_not (1.00s)
FAIL
`
	const want = `--- FAIL: TestA (2.00s)
    --- FAIL: TestA/bad (1.00s)
    a_test.go:1: exited 2
        hostmend: no answer
a recipe complains
FAIL
`
	if got := failures(out); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
