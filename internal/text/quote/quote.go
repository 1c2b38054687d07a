// Package quote keeps text from the host as text: on a terminal, and in the
// languages of the snippets that hostmend offers to paste.
package quote

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line spells out whatever a terminal would act on or hide: control and format
// characters, line breaks, and bytes that are not UTF-8.
func Line(s string) string { return escape(s, "") }

// Lines is like [Line], but keeps line breaks and tabs.
func Lines(s string) string { return escape(s, "\n\t") }

func escape(s, keep string) string {
	plain := func(r rune) bool {
		return r != utf8.RuneError && (unicode.IsGraphic(r) || strings.ContainsRune(keep, r))
	}
	if !strings.ContainsFunc(s, func(r rune) bool { return !plain(r) }) {
		return s
	}
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if plain(r) {
			b.WriteRune(r)
		} else {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return b.String()
}

// Shell joins words into a POSIX shell command, quoting those that need it.
func Shell(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if needsQuotes(word, "_-./:=@%+,") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}

// needsQuotes reports whether a word is empty, or has more than ASCII's letters and digits and the harmless signs.
func needsQuotes(word, harmless string) bool {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return word == "" || strings.Trim(word, alphanumeric+harmless) != ""
}

// Puppet returns s as a string literal of the Puppet language.
func Puppet(s string) string {
	if Line(s) == s {
		return "'" + puppetEscapes.Replace(s) + "'"
	}
	// Only double quotes can spell what cannot be shown.
	var b strings.Builder
	for _, r := range s {
		switch {
		case strings.ContainsRune(`\"$`, r):
			b.WriteString(`\` + string(r))
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, `\u{%X}`, r)
		}
	}
	return `"` + b.String() + `"`
}

// PuppetLines is Puppet for a script, whose line breaks stay as they are.
func PuppetLines(s string) string {
	if flat := strings.ReplaceAll(s, "\n", " "); Line(flat) != flat {
		return Puppet(s)
	}
	return "'" + puppetEscapes.Replace(s) + "'"
}

var puppetEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// PowerShell returns s as a verbatim PowerShell string. PowerShell takes
// typographic single quotes for plain ones, so those are doubled too.
func PowerShell(s string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(s) + "'"
}
