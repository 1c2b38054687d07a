// Package plain words amounts and lists as a person would.
package plain

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Count gives "1 file", "2 files" and "2 fixes".
func Count(n int, noun string) string {
	if n != 1 && strings.HasSuffix(noun, "x") {
		noun += "es"
	} else if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Roughly spells a duration in its largest fitting unit.
func Roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return Count(int(d/day), "day")
	case d >= 2*time.Hour || d == time.Hour:
		return Count(int(d/time.Hour), "hour")
	case d >= 2*time.Minute || d == time.Minute:
		return Count(int(d/time.Minute), "minute")
	}
	return Count(int(d/time.Second), "second")
}

// List gives "a, b and c", or past most names "a, b and 7 more".
func List(names []string, most int) string {
	switch n := len(names); {
	case n > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), n-most)
	case n > 1:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
	return strings.Join(names, "")
}

// Mentions reports whether text has one of some lower-case words, in either case. It is far quicker than a pattern.
func Mentions(text string, words ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
