// Package lazy compiles a regular expression when it is first used. One scan needs few of the program's hundreds, and
// compiling them all would double the time that every command, and every guarded script, takes to start.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// A Pattern yields its regular expression.
type Pattern func() *regexp.Regexp

// Regexp is a deferred [regexp.MustCompile]. Under test it compiles at once, so that no bad pattern is shipped.
func Regexp(expr string) Pattern {
	p := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	if testing.Testing() {
		p()
	}
	return p
}
