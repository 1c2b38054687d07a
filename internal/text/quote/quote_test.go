package quote

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/shell"
)

func TestQuoting(t *testing.T) {
	for _, tt := range []struct{ got, want string }{
		{Line("café 日本"), "café 日本"},
		{Line("a\x1b[2Jb\n\u009b\u202e\xff"), `a\x1b[2Jb\n\u009b\u202e\xff`},
		{Lines("a\n\tb\r"), "a\n\tb\\r"},
		{Shell("kill", "", "a b", "it's", "$x", "/run/a.pid"), `kill '' 'a b' 'it'\''s' '$x' /run/a.pid`},
		{Puppet(`\\fs\it's $x`), `'\\\\fs\\it\'s $x'`},
		{Puppet("a\u200b$\""), `"a\u{200B}\$\""`},
		{PowerShell("it's ’$x"), "'it''s ’’$x'"},
	} {
		if tt.got != tt.want {
			t.Errorf("got %s, want %s", tt.got, tt.want)
		}
	}
}

func FuzzQuoting(f *testing.F) {
	for _, seed := range []string{"", "it's $(id) `x` \\", "a\x1b[2J\n\u202e\xff", "~root", "A=b", "’"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hidden := func(r rune) bool { return !unicode.IsGraphic(r) }
		for _, shown := range []string{Line(text), Puppet(text)} {
			if !utf8.ValidString(shown) || strings.ContainsFunc(shown, hidden) {
				t.Errorf("a terminal would act on %q", shown)
			}
		}
		inner := PowerShell(text)
		inner = strings.NewReplacer("''", "", "‘‘", "", "’’", "", "‚‚", "", "‛‛", "").Replace(inner[1 : len(inner)-1])
		if utf8.ValidString(text) && strings.ContainsAny(inner, "'‘’‚‛") {
			t.Errorf("%s ends early", PowerShell(text))
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\r") {
			return // the reader of shell below takes none of these
		}
		if words, err := shell.Fields(Shell("echo", text), func(string) string { return "expanded" }); !slices.Equal(words, []string{"echo", text}) {
			t.Errorf("a shell reads %s as %q, %v", Shell(text), words, err)
		}
	})
}
