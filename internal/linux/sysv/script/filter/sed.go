package filter

import (
	"regexp"
	"strings"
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

func sed(args []string) (Filter, error) {
	opts, files, err := getopt(args, "nrEe:")
	if err != nil || !opts.has('e') && len(files) == 0 {
		return Filter{}, ErrUnsupported
	}
	text := strings.Join(opts['e'], "\n")
	if !opts.has('e') {
		text, files = files[0], files[1:]
	}
	program, err := parseSed(text, opts.has('r') || opts.has('E'))
	if err != nil {
		return Filter{}, err
	}
	return Filter{files, func(input string) (string, bool, error) {
		out, err := runSed(program, split(input), opts.has('n'))
		return out, true, err
	}}, nil
}

func parseSed(text string, extended bool) (program []sedCommand, err error) {
	var open []int
	for {
		if text = strings.TrimLeft(text, " \t\n;"); text == "" {
			break
		}
		var c sedCommand
		if text[0] == '/' {
			var pattern string
			var ignoreCase bool
			pattern, text = delimited(text[1:], '/')
			text, ignoreCase = strings.CutPrefix(text, "I")
			if c.address, err = compile(translate(pattern, extended), ignoreCase); err != nil {
				return nil, err
			}
			text, c.negated = strings.CutPrefix(strings.TrimLeft(text, " "), "!")
		}
		if text = strings.TrimLeft(text, " "); text == "" {
			return nil, ErrUnsupported
		}
		c.verb, text = text[0], text[1:]
		switch {
		case c.verb == '{':
			open = append(open, len(program))
		case c.verb == '}' && len(open) > 0:
			start := open[len(open)-1]
			program[start].skip, open = len(program)-start, open[:len(open)-1]
		case c.verb == 's' && text != "":
			if text, err = c.parseSubstitution(text, extended); err != nil {
				return nil, err
			}
		case strings.IndexByte("pdqnt", c.verb) < 0:
			return nil, ErrUnsupported
		}
		if rest := strings.TrimLeft(text, " "); c.verb != '{' && rest != "" && strings.IndexByte(";\n}", rest[0]) < 0 {
			return nil, ErrUnsupported
		}
		program = append(program, c)
	}
	if len(open) > 0 {
		return nil, ErrUnsupported
	}
	return program, nil
}

func (c *sedCommand) parseSubstitution(text string, extended bool) (rest string, err error) {
	pattern, rest := delimited(text[1:], text[0])
	replacement, rest := delimited(rest, text[0])
	flags := rest[:len(rest)-len(strings.TrimLeft(rest, "gpiI"))]
	c.all, c.print = strings.Contains(flags, "g"), strings.Contains(flags, "p")
	if pattern == "" || len(replacement) > 256 {
		return "", ErrUnsupported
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
			return "", ErrUnsupported
		case char == '&' && !escaped:
			to.WriteString("${0}")
		case char == '$':
			to.WriteString("$$")
		default:
			to.WriteByte(char)
		}
	}
	c.to = to.String()
	c.from, err = compile(translate(pattern, extended), strings.ContainsAny(flags, "iI"))
	return rest[len(flags):], err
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

// substitute returns line with the first match of from replaced, or all of them.
func substitute(line string, from *regexp.Regexp, to string, all bool) (result string, matched bool, err error) {
	at := from.FindStringSubmatchIndex(line)
	switch {
	case at == nil:
		return line, false, nil
	case len(line)*len(to) > maxOutput:
		return "", false, ErrUnsupported
	case all:
		return from.ReplaceAllString(line, to), true, nil
	}
	return line[:at[0]] + string(from.ExpandString(nil, to, line, at)) + line[at[1]:], true, nil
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
				result, matched, err := substitute(line, c.from, c.to, c.all)
				if err != nil {
					return "", err
				}
				line, replaced = result, replaced || matched
				emit(line, matched && c.print)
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
