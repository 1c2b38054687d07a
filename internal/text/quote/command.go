package quote

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Command joins words into a command for the usual shell of a system: PowerShell
// on "windows", and a POSIX shell elsewhere.
func Command(goos string, words ...string) string {
	if goos != "windows" {
		return Shell(words...)
	}
	special := func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`_-./:=+\`, r)
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, special) {
			word = PowerShell(word)
			if i == 0 {
				word = "& " + word // or PowerShell would print the string
			}
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
