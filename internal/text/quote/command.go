package quote

import (
	"strings"
)

// Command joins words into a command for the usual shell of a system: PowerShell
// on "windows", and a POSIX shell elsewhere.
func Command(goos string, words ...string) string {
	if goos != "windows" {
		return Shell(words...)
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		if needsQuotes(word, `_-./:=+\`) {
			word = PowerShell(word)
			if i == 0 {
				word = "& " + word // or PowerShell would print the string
			}
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
