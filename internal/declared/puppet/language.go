package puppet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// This file reads as much of the Puppet language as is literal.

// maxDepth bounds the nesting of a value.
const maxDepth = 100

// A body is one "TITLE: name => value, …" of a resource expression.
type body struct {
	kind        string
	title       value
	first, last int // lines
	attributes  map[string]value
}

// A token is a piece of the Puppet language, and its line.
type token struct {
	text string
	line int
}

var (
	tokenPattern = lazy.Regexp(`(?s)^(?:\s+|#[^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)*'|"(?:\$\{[^{}]*\}|[^"\\]|\\.)*"|` +
		`[=!]~\s*/(?:[^/\\\n]|\\.)*/|[=~]>|\$?(?:[\w.-]|::)+|@\(|.)`)
	heredocTag = lazy.Regexp(`^[^:/)\n]{0,80}`)
	bareWord   = lazy.Regexp(`^[a-z0-9][\w.:-]*$`)
	escape     = lazy.Regexp(`(?s)\\.`)
)

func tokenize(text string) []token {
	var tokens []token
	heredoc := "" // the tag of one that starts on the next line
	for line := 1; text != ""; {
		piece := tokenPattern().FindString(text)
		before, _, breaks := strings.Cut(piece, "\n")
		switch {
		case piece == "'", piece == `"`, piece == "/" && strings.HasPrefix(text, "/*"):
			return tokens // it is never closed, and nothing after it can be relied on
		case heredoc != "" && breaks:
			piece, heredoc = text[:len(before)+heredocLength(text[len(before):], heredoc)], ""
		case strings.TrimSpace(piece) == "", piece[0] == '#', strings.HasPrefix(piece, "/*"):
		default:
			tokens = append(tokens, token{piece, line})
			if piece == "@(" {
				heredoc = strings.Trim(heredocTag().FindString(text[len(piece):]), ` "`)
			}
		}
		text, line = text[len(piece):], line+strings.Count(piece, "\n")
	}
	return tokens
}

func heredocLength(text, tag string) int {
	length := 0
	for line := range strings.Lines(text) {
		if length += len(line); strings.Trim(line, " \t\n|-") == tag {
			break
		}
	}
	return length
}

// setsDefault looks for `Kind … { attribute => … }` with any value but a harmless one.
func setsDefault(tokens []token, kind, harmless string, attributes ...string) bool {
	var pending, inside bool // pending until its brace opens
	for i, t := range tokens {
		switch {
		case t.text == kind:
			pending = true
		case t.text == "{":
			inside, pending = pending && !typeName().MatchString(tokens[i-1].text), false
		case t.text == "}":
			inside, pending = false, false
		case inside && slices.Contains(attributes, t.text) && i+2 < len(tokens):
			if tokens[i+1].text == "=>" && tokens[i+2].text != harmless {
				return true
			}
		}
	}
	return false
}

var (
	typeName      = lazy.Regexp(`^[a-z](\w|::)*$`)
	referenceName = lazy.Regexp(`^[A-Z](\w|::)*$`)
)

func parseManifest(tokens []token) (m manifest) {
	var left, notifiers []string // the last references, and those that an arrow has followed
	for p := (parser{tokens: tokens}); len(p.tokens) > 0; {
		var operand []string
		switch t := p.tokens[0]; {
		case p.accept("~>"):
			notifiers = left
			continue
		case p.atReference():
			operand = texts(p.references(0))
		case typeName().MatchString(p.next().text) && len(p.tokens) > 0 && p.tokens[0].text == "{":
			for _, b := range p.bodies(t) {
				m.bodies = append(m.bodies, b)
				for _, title := range texts(b.title) {
					operand = append(operand, reference(b.kind, title))
				}
			}
		}
		for _, to := range operand {
			for _, from := range notifiers {
				m.arrows = append(m.arrows, declared.Refresh{From: from, To: to})
			}
		}
		left, notifiers = operand, nil
	}
	return m
}

// reference spells one as a catalog does.
func reference(kind, title string) string {
	capitalised := func(name string) string {
		parts := strings.Split(strings.TrimPrefix(name, "::"), "::")
		for i, part := range parts {
			parts[i] = strings.ToUpper(part[:min(1, len(part))]) + part[min(1, len(part)):]
		}
		return strings.Join(parts, "::")
	}
	if kind = capitalised(kind); kind == "Class" {
		title = capitalised(title)
	}
	return kind + "[" + title + "]"
}

// bodies takes a resource expression from its brace on. It takes only the brace if
// that turns out to be a class's or a condition's.
func (p *parser) bodies(keyword token) (bodies []body) {
	p.next()
	for start := keyword; p.atTitle(); start = (token{}) {
		b := body{kind: keyword.text, first: cmp.Or(start.line, p.tokens[0].line), attributes: map[string]value{}}
		b.title = p.value(0)
		p.accept(":")
		for len(p.tokens) > 1 && p.tokens[1].text == "=>" {
			name := p.next().text
			p.next()
			b.attributes[name] = p.value(0)
			p.accept(",")
		}
		more := p.accept(";")
		if !more && !p.accept("}") {
			break
		}
		b.last = p.line
		if bodies = append(bodies, b); !more {
			return bodies
		}
	}
	if len(bodies) > 0 {
		p.accept("}") // after a last semicolon
	}
	return bodies
}

// atTitle reports whether a colon comes before any brace, or the end of a value.
func (p *parser) atTitle() bool {
	i := slices.IndexFunc(p.tokens, func(t token) bool { return slices.Contains([]string{":", "{", "}", "=>", ";"}, t.text) })
	return i > 0 && p.tokens[i].text == ":"
}

func (p *parser) atReference() bool {
	return len(p.tokens) > 1 && p.tokens[1].text == "[" && referenceName().MatchString(p.tokens[0].text)
}

// references takes `Kind['a', 'b']`, and returns those that are literal.
func (p *parser) references(depth int) value {
	kind := p.next().text
	list := []any{}
	for _, title := range texts(p.list(depth)) {
		list = append(list, reference(kind, title))
	}
	return list
}

// list takes an array, from its bracket on.
func (p *parser) list(depth int) value {
	p.next()
	list := []any{}
	for more := true; more && !p.atEndOfValue(); more = p.accept(",") {
		list = append(list, p.value(depth+1))
	}
	if !p.accept("]") {
		return unknown
	}
	return list
}

type parser struct {
	tokens []token
	line   int // of the last token taken
}

func (p *parser) next() token {
	t := p.tokens[0]
	p.tokens, p.line = p.tokens[1:], t.line
	return t
}

func (p *parser) accept(text string) bool {
	ok := len(p.tokens) > 0 && p.tokens[0].text == text
	if ok {
		p.next()
	}
	return ok
}

func (p *parser) atEndOfValue() bool {
	return len(p.tokens) == 0 || slices.Contains([]string{",", ";", ":", "=>", "}", "]", ")"}, p.tokens[0].text)
}

// value takes one expression, and returns it if it is literal.
func (p *parser) value(depth int) value {
	v := unknown
	switch {
	case p.atEndOfValue() || depth > maxDepth:
	case p.atReference():
		v = p.references(depth)
	case p.tokens[0].text == "[":
		v = p.list(depth)
	case p.accept("{"):
		hash := map[string]any{}
		for more := true; more && !p.atEndOfValue(); more = p.accept(",") {
			key, _ := scalar(p.value(depth + 1))
			p.accept("=>")
			hash[key] = p.value(depth + 1)
		}
		if _, unknownKey := hash[""]; p.accept("}") && !unknownKey {
			v = hash
		}
	case p.tokens[0].text != "(":
		v = literal(p.next().text)
	}
	for open := 0; len(p.tokens) > 0 && (open > 0 || !p.atEndOfValue()); v = unknown {
		switch p.next().text {
		case "(", "@(", "[", "{":
			open++
		case ")", "]", "}":
			open--
		}
	}
	return v
}

var (
	singleQuoted = map[string]string{`\\`: `\`, `\'`: `'`}
	doubleQuoted = map[string]string{`\\`: `\`, `\'`: `'`, `\"`: `"`, `\$`: `$`, `\n`: "\n", `\r`: "\r", `\t`: "\t", `\s`: " "}
	interpolates = lazy.Regexp(`\$[\w{:]|\\u`)
)

func literal(text string) value {
	escapes := singleQuoted
	switch {
	case text == "undef":
		return nil
	case bareWord().MatchString(text):
		return text
	case text[0] == '"' && !interpolates().MatchString(strings.NewReplacer(`\\`, "", `\$`, "").Replace(text)):
		escapes = doubleQuoted
	case text[0] != '\'':
		return unknown
	}
	return escape().ReplaceAllStringFunc(text[1:len(text)-1], func(pair string) string {
		return cmp.Or(escapes[pair], pair)
	})
}
