package filter

import (
	"regexp"
	"strings"

	"github.com/hostmend/hostmend/internal/linux/sysv/getopt"
)

// A sedCommand is one of s, p, d, q, n, t without a label, or a { block }.
type sedCommand struct {
	address *regexp.Regexp // nil is every line
	negated bool
	verb    byte
	skip    int // for a block, how many commands it holds

	from       *regexp.Regexp
	to         string
	all, print bool
}

func sed(l getopt.Line) Filter {
	texts, files := expressions(l)
	program, ok := parseSed(strings.Join(texts, "\n"), l.Has("r", "E"))
	if texts == nil || !ok {
		return Filter{}
	}
	return Filter{files, func(input string) (string, bool, error) {
		out, err := runSed(program, split(input), l.Has("n"))
		return out, true, err
	}}
}

func parseSed(text string, extended bool) (program []sedCommand, ok bool) {
	const separators = " \t\n;"
	var open []int
	for text = strings.TrimLeft(text, separators); text != ""; text = strings.TrimLeft(text, separators) {
		var c sedCommand
		if text[0] == '/' {
			var pattern string
			var ignoreCase bool
			pattern, text = delimited(text[1:], '/')
			text, ignoreCase = strings.CutPrefix(text, "I")
			if c.address = compile(translate(pattern, extended), ignoreCase); c.address == nil {
				return nil, false
			}
			text, c.negated = strings.CutPrefix(strings.TrimLeft(text, " "), "!")
		}
		if text = strings.TrimLeft(text, " "); text == "" {
			return nil, false
		}
		c.verb, text = text[0], text[1:]
		switch {
		case c.verb == '{':
			open = append(open, len(program))
		case c.verb == '}' && len(open) > 0:
			start := open[len(open)-1]
			program[start].skip, open = len(program)-start, open[:len(open)-1]
		case c.verb == 's' && text != "":
			if text = c.parseSubstitution(text, extended); c.from == nil {
				return nil, false
			}
		case strings.IndexByte("pdqnt", c.verb) < 0:
			return nil, false
		}
		if rest := strings.TrimLeft(text, " "); c.verb != '{' && rest != "" && strings.IndexByte(";\n}", rest[0]) < 0 {
			return nil, false
		}
		program = append(program, c)
	}
	return program, len(open) == 0
}

// parseSubstitution leaves c.from nil for one that is not imitated.
func (c *sedCommand) parseSubstitution(text string, extended bool) (rest string) {
	pattern, rest := delimited(text[1:], text[0])
	replacement, rest := delimited(rest, text[0])
	flags := rest[:len(rest)-len(strings.TrimLeft(rest, "gpiI"))]
	c.all, c.print = strings.Contains(flags, "g"), strings.Contains(flags, "p")
	if pattern == "" || len(replacement) > 256 {
		return ""
	}
	var to strings.Builder
	for i := 0; i < len(replacement); i++ {
		char, escaped := replacement[i], false
		if char == '\\' && i+1 < len(replacement) {
			i++
			char, escaped = replacement[i], true
		}
		switch {
		case escaped && '0' <= char && char <= '9':
			to.WriteString("${" + string(char) + "}")
		case escaped && char == 'n':
			to.WriteByte('\n')
		case escaped && strings.IndexByte("LUluEt", char) >= 0:
			return ""
		case char == '&' && !escaped:
			to.WriteString("${0}")
		case char == '$':
			to.WriteString("$$")
		default:
			to.WriteByte(char)
		}
	}
	c.to = to.String()
	c.from = compile(translate(pattern, extended), strings.ContainsAny(flags, "iI"))
	return rest[len(flags):]
}

// delimited cuts text at the first delimiter that has no backslash before it.
func delimited(text string, delimiter byte) (before, after string) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case delimiter:
			return text[:i], text[i+1:]
		case '\\':
			i++
		}
	}
	return text, ""
}

// substitute returns line, in which from matches at the given place, with that match replaced or all of them.
func (c *sedCommand) substitute(line string, at []int) string {
	if c.all {
		return c.from.ReplaceAllString(line, c.to)
	}
	return line[:at[0]] + string(c.from.ExpandString(nil, c.to, line, at)) + line[at[1]:]
}

func runSed(program []sedCommand, lines []string, quiet bool) (string, error) {
	var out strings.Builder
	emit := func(line string, wanted bool) {
		if wanted && out.Len() <= maxOutput {
			out.WriteString(line)
			out.WriteByte('\n')
		}
	}
	for len(lines) > 0 {
		line, keep, replaced := lines[0], !quiet, false
		lines = lines[1:]
		for i := 0; i < len(program); i++ {
			c := program[i]
			if c.address != nil && c.address.MatchString(line) == c.negated {
				i += c.skip
				continue
			}
			switch {
			case c.verb == 's':
				if at := c.from.FindStringSubmatchIndex(line); at != nil {
					if len(line)*len(c.to) > maxOutput {
						return "", ErrUnsupported
					}
					line, replaced = c.substitute(line, at), true
					emit(line, c.print)
				}
			case c.verb == 'p':
				emit(line, true)
			case c.verb == 'n' && len(lines) > 0:
				emit(line, keep)
				line, lines = lines[0], lines[1:]
			case c.verb == 'n', c.verb == 'q':
				lines, i = nil, len(program)
			case c.verb == 'd':
				keep, i = false, len(program)
			case c.verb == 't' && replaced:
				i = len(program)
			}
		}
		emit(line, keep)
	}
	if out.Len() > maxOutput {
		return "", ErrUnsupported
	}
	return out.String(), nil
}
