// Package nearest finds the name that a misspelt one was meant to be.
package nearest

import (
	"math"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxLength bounds what is compared of a word, which may be any text.
const maxLength = 64

// Name returns the first of the choices that are spelt most like word, in any case,
// and how many letters off it is. With no choices it returns "".
func Name(word string, choices []string) (choice string, distance int) {
	word, distance = strings.ToLower(word[:min(len(word), maxLength)]), math.MaxInt
	for _, c := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(c)); d < distance {
			choice, distance = c, d
		}
	}
	return choice, distance
}

// Likely is [Name] for a "did you mean": it returns "" unless a slip explains the difference.
func Likely(word string, choices []string) string {
	choice, distance := Name(word, choices)
	if distance > min(2, len(word)/2) {
		return ""
	}
	return choice
}
