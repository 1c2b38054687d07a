package msi

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

var (
	// A word keeps what tells C++ from C#, and 1.10 from 11.0.
	word       = lazy.Regexp(`v?\d+(?:\.\d+)+|[\pL\pM\pN+#]+|\(|\)`)
	trademarks = strings.NewReplacer("™", "", "(tm)", "", "(r)", "")
	// A qualifier says which build of an application a name is for.
	qualifier = lazy.Regexp(`^(v?\d[\d.]*|x64|x86|amd64|arm64|win32|win64|(32|64)?bit|edition|version|release|build|` +
		`update)$`)
)

// words splits a name as a person reads it: without letter case, accents,
// punctuation or invisible characters. Core counts those before its trailing qualifiers.
func words(name string) (all []string, core int) {
	plain := strings.Map(func(r rune) rune {
		if 0x300 <= r && r < 0x370 || unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, norm.NFKD.String(trademarks.Replace(strings.ToLower(name))))
	bracketed := false
	for _, w := range word().FindAllString(plain, -1) {
		if w == "(" || w == ")" {
			bracketed = w == "("
			continue
		}
		if all = append(all, w); core == 0 || !bracketed && !qualifier().MatchString(w) {
			core = len(all)
		}
	}
	return all, core
}

// likeness is equal for names that a person would take for the same.
func likeness(name string) string {
	all, _ := words(name)
	return strings.Join(all, "")
}

// likenesses returns the likeness of each name that somebody might declare for
// an entry: its own, that with fewer qualifiers, and that with its version.
// Digits are never near enough: Python 3.11 and 3.12 live side by side.
func likenesses(name, version string) []string {
	all, core := words(name)
	keys := beginnings(all)[core:]
	return slices.Compact(append(keys, keys[len(keys)-1]+version))
}

// beginnings returns the likeness of none of some words, of the first, of the first two, and so on.
func beginnings(words []string) []string {
	whole, keys := strings.Join(words, ""), make([]string, 1, len(words)+2)
	for n, w := range words {
		keys = append(keys, whole[:len(keys[n])+len(w)])
	}
	return keys
}

// stem is the likeness of a name up to its first qualifier.
func stem(name string) string {
	all, _ := words(name)
	for n := 1; n < len(all); n++ {
		if qualifier().MatchString(all[n]) {
			return strings.Join(all[:n], "")
		}
	}
	return strings.Join(all, "")
}

// contrast quotes two strings with the part that differs in square brackets.
// Where they look alike, all of that part but plain ASCII is spelt out.
func contrast(a, b string) (markedA, markedB string) {
	x, y := []rune(a), []rune(b)
	start, end := 0, 0
	for start < min(len(x), len(y)) && x[start] == y[start] {
		start++
	}
	for end < min(len(x), len(y))-start && x[len(x)-1-end] == y[len(y)-1-end] {
		end++
	}
	middle := strconv.Quote
	if likeness(a) == likeness(b) {
		middle = strconv.QuoteToASCII
	}
	mark := func(s []rune) string {
		inner := func(quote func(string) string, part []rune) string {
			quoted := quote(string(part))
			return quoted[1 : len(quoted)-1]
		}
		return `"` + inner(strconv.Quote, s[:start]) + "[" + inner(middle, s[start:len(s)-end]) + "]" + inner(strconv.Quote, s[len(s)-end:]) + `"`
	}
	return mark(x), mark(y)
}

// difference gives the evidence that sets two spellings side by side.
func difference(declaredAs, registered string) []string {
	a, b := contrast(declaredAs, registered)
	return []string{"declared:   " + a, "registered: " + b}
}
