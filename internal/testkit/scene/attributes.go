package scene

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var word = regexp.MustCompile(`(?:'[^']*'|\S)+`)

// words splits text at white space outside single quotes, and drops the quotes.
func words(text string) []string {
	all := word.FindAllString(text, -1)
	for i := range all {
		all[i] = strings.ReplaceAll(all[i], "'", "")
	}
	return all
}

// attributes are words of the form NAME or NAME=VALUE. Each is taken out as it is
// read, so that a misspelt one is left over.
type attributes struct {
	values   map[string][]string
	mistakes []error
}

func parseAttributes(words []string) *attributes {
	a := &attributes{values: map[string][]string{}}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		a.values[name] = append(a.values[name], value)
	}
	return a
}

func (a *attributes) list(name string) []string {
	defer delete(a.values, name)
	return a.values[name]
}

func (a *attributes) flag(name string) bool   { return a.list(name) != nil }
func (a *attributes) text(name string) string { return strings.Join(a.list(name), "") }

// number reads 0755 as octal.
func (a *attributes) number(name string, otherwise int) int {
	return int(parsed(a, name, int64(otherwise), func(text string) (int64, error) { return strconv.ParseInt(text, 0, 32) }))
}

func (a *attributes) duration(name string, otherwise time.Duration) time.Duration {
	return parsed(a, name, otherwise, time.ParseDuration)
}

func parsed[T any](a *attributes, name string, otherwise T, parse func(string) (T, error)) T {
	text := a.text(name)
	if text == "" {
		return otherwise
	}
	value, err := parse(text)
	a.mistakes = append(a.mistakes, err)
	return value
}

func (a *attributes) err() error {
	for name := range a.values {
		a.mistakes = append(a.mistakes, fmt.Errorf("there is no attribute %q", name))
	}
	return errors.Join(a.mistakes...)
}
