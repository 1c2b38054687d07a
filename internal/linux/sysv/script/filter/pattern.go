package filter

import (
	"regexp"
	"strings"
)

// This file turns the regular expressions of grep and sed into Go's.

// compile returns nil for an expression that is too long, or that Go cannot match.
func compile(expr string, ignoreCase bool) *regexp.Regexp {
	if ignoreCase {
		expr = "(?i)" + expr
	}
	if len(expr) > 512 {
		return nil
	}
	re, _ := regexp.Compile(expr)
	return re
}

// inBrackets doubles a backslash, which is literal there, unless GNU gives it a meaning.
var inBrackets = strings.NewReplacer(`\t`, `\t`, `\n`, `\n`, `\`, `\\`)

// translate rewrites a POSIX regular expression, with GNU's escapes, in Go's syntax.
func translate(pattern string, extended bool) string {
	const swapped = "(){}|+?" // special with a backslash in a basic expression, literal without
	var b strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '[':
			end := bracketEnd(pattern, i)
			b.WriteString(inBrackets.Replace(pattern[i:end]))
			i = end - 1
		case c == '\\' && i+1 < len(pattern):
			i++
			switch c = pattern[i]; {
			case c == '<' || c == '>':
				b.WriteString(`\b`)
			case !extended && strings.IndexByte(swapped, c) >= 0:
				b.WriteByte(c)
			default:
				b.WriteString(pattern[i-1 : i+1])
			}
		case !extended && strings.IndexByte(swapped, c) >= 0:
			b.Write([]byte{'\\', c})
		default:
			b.WriteByte(c)
		}
	}
	return b.String()
}

// bracketEnd returns the offset just past the bracket expression that opens at start.
func bracketEnd(pattern string, start int) int {
	rest := strings.TrimPrefix(strings.TrimPrefix(pattern[start+1:], "^"), "]")
	for rest != "" && rest[0] != ']' {
		if _, after, closed := strings.Cut(rest, ":]"); closed && strings.HasPrefix(rest, "[:") {
			rest = after
		} else {
			rest = rest[1:]
		}
	}
	return min(len(pattern)-len(rest)+1, len(pattern))
}
