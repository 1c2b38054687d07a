// Package quote keeps text from the host as text: on a terminal, and in the
// languages of the snippets that hostmend offers to paste.
package quote

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hostmend/hostmend/internal/text/lazy"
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
	return join(words, "_-./:=@%+,", func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" })
}

// Command joins words into a command for the usual shell of a system: PowerShell
// on "windows", and a POSIX shell elsewhere.
func Command(goos string, words ...string) string {
	if goos != "windows" {
		return Shell(words...)
	}
	command := join(words, `_-./:=+\`, PowerShell)
	if strings.HasPrefix(command, "'") {
		return "& " + command // or PowerShell would print the string
	}
	return command
}

// join quotes each word that is empty, or has more than ASCII's letters and digits and the harmless signs.
func join(words []string, harmless string, quote func(string) string) string {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	quoted := make([]string, len(words))
	for i, word := range words {
		if word == "" || strings.Trim(word, alphanumeric+harmless) != "" {
			word = quote(word)
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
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

var (
	plainYAML   = lazy.Regexp(`^[A-Za-z/][\w./@+-]*( [\w./@+-]+)*$`)
	yamlKeyword = lazy.Regexp(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
	jinjaTag    = lazy.Regexp(`\{[{%#]`)
)

// yaml returns s as a scalar that YAML 1.1 reads as a string.
func yaml(s string) string {
	switch {
	case plainYAML().MatchString(s) && !yamlKeyword().MatchString(s):
		return s
	case Line(s) == s:
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return strconv.Quote(s)
}

// Ansible returns s as a string in a playbook. Ansible fills in Jinja tags after it has read the YAML.
func Ansible(s string) string {
	if jinjaTag().MatchString(s) {
		return "!unsafe " + yaml(s)
	}
	return yaml(s)
}

// Salt returns s as a string in a state file. Salt fills in Jinja tags before it reads the YAML.
func Salt(s string) string {
	if jinjaTag().MatchString(s) {
		return strings.ReplaceAll(strconv.Quote(s), "{", `\x7b`)
	}
	return yaml(s)
}

// Ruby returns s as a Ruby string literal.
func Ruby(s string) string {
	if Line(s) == s {
		return Puppet(s) // single quotes work alike in both
	}
	return strings.ReplaceAll(strconv.Quote(s), "#", `\#`)
}
