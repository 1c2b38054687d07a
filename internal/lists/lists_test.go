package lists

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnEmptyResultIsNil(t *testing.T) {
	never := func(string) bool { return false }
	if Map([]string{}, strings.ToUpper) != nil || Where([]string{"a"}, never) != nil || GroupBy(nil, never) != nil {
		t.Error("got a slice that is empty, but not nil")
	}
}

func TestGroupsComeInTheOrderOfTheirFirstItems(t *testing.T) {
	groups := GroupBy([]string{"bb", "a", "cc", "d"}, func(s string) int { return len(s) })
	if got := fmt.Sprint(groups); got != "[[bb cc] [a d]]" {
		t.Error(got)
	}
}
