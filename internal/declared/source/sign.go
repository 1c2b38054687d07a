package source

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Sign is something on a line by which a manager's output is known.
type Sign struct {
	// One of Words is in every such line. That spares the others the Pattern.
	Words []string
	// Pattern matches from where the manager began the line. It is nil if a word is proof enough, and is in JSON.
	Pattern lazy.Pattern
	weak    bool
}

// SignOf returns the sign with this pattern and these words.
func SignOf(pattern string, words ...string) Sign {
	return Sign{Words: words, Pattern: lazy.Regexp(pattern)}
}

// InJSON returns the sign that any of these words is.
func InJSON(words ...string) Sign { return Sign{Words: words} }

// OrElse returns s as one that counts only if the file has no other.
func (s Sign) OrElse() Sign {
	s.weak = true
	return s
}

// Is reports whether s, which may be nil, has this word.
func (s *Sign) Is(word string) bool { return s != nil && slices.Contains(s.Words, word) }

// InText reports whether s, which may be nil, is a sign of lines of text.
func (s *Sign) InText() bool { return s != nil && s.Pattern != nil }

// A Match is the first sign in a file.
type Match struct {
	// Sign is nil if there is none. Index is otherwise its place among those that were looked for.
	Sign  *Sign
	Index int
	line  int
	// before is what stands before the manager's own part of that line.
	before string
}

var jsonStart = lazy.Regexp(`(\[\s*)?\{|"|$`)

// Find reads up to the first of the signs. The error is [ErrEmpty] if there is only white space.
func Find(r io.Reader, signs []Sign) (weak Match, _ error) {
	t, empty := NewText(r), true
	for t.Scan() {
		line := t.Line()
		empty = empty && len(line) == 0
		for i := range signs {
			switch start := signs[i].startIn(line); {
			case start < 0:
			case !signs[i].weak:
				return Match{&signs[i], i, t.line, string(line[:start])}, nil
			case weak.Sign == nil:
				weak = Match{&signs[i], i, t.line, string(line[:start])}
			}
		}
	}
	if empty && t.err == nil {
		return weak, ErrEmpty
	}
	return weak, t.err
}

// startIn returns where the manager's part of a line begins; -1 if the line lacks the sign.
func (s Sign) startIn(line []byte) int {
	i := slices.IndexFunc(s.Words, func(word string) bool { return bytes.Contains(line, []byte(word)) })
	if i < 0 {
		return -1
	}
	if s.Pattern == nil {
		before, _, _ := bytes.Cut(line, []byte(s.Words[i]))
		return jsonStart().FindIndex(before)[0]
	}
	if at := s.Pattern().FindIndex(line); at != nil {
		return at[0]
	}
	return -1
}

var (
	// varying are the parts of a prefix that differ from line to line: numbers, and names in a date.
	varying = lazy.Regexp(` *\d+[A-Z]?|\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|` +
		`Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b`)
	upToClock = lazy.Regexp(`^.*?\d\d:\d\d:\d\d`)
)

// shapeOf returns a pattern for the prefixes that are like one; nil if it is empty. Its group is what follows the time.
func shapeOf(prefix string) *regexp.Regexp {
	const longest = 200
	if prefix == "" || len(prefix) > longest {
		return nil
	}
	shape := func(text string) string {
		return varying().ReplaceAllStringFunc(regexp.QuoteMeta(text), func(part string) string {
			if strings.ContainsAny(part, "0123456789") {
				return ` *\d+[A-Z]?`
			}
			return `\w{3}`
		})
	}
	clock, words := upToClock().FindString(prefix), strings.TrimRight(prefix, " ")
	spaces := ` {0,` + strconv.Itoa(len(prefix)-len(words)) + `}`
	// What is not UTF-8 is no prefix.
	pattern, _ := regexp.Compile(`^` + shape(clock) + `(` + shape(words[len(clock):]) + spaces + `)?`)
	return pattern
}
