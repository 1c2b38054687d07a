package puppet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// `puppet apply` caches no catalog, and its report holds no parameters. But the
// manifest that the report names is on this host, and what it spells out
// literally needs no Puppet to read. Everything else there stays unknown.

// maxDepth bounds the nesting of a value.
const maxDepth = 100

// A manifest is the service and package declarations of one file.
type manifest struct {
	bodies []body
	// edited says that it has changed since the run, so that lines have moved.
	edited bool
}

// A body is one "TITLE: name => value, …" of a resource expression.
type body struct {
	kind        string
	title       value
	first, last int // lines
	attributes  map[string]value
}

// readManifests fills in a report's resources from their manifests.
func (l *loader) readManifests(rep *report) {
	manifests := map[string]manifest{}
	checksAreSet := false // by a default, which reaches whatever its scope includes, in any file
	find := func(kind string, o declared.Origin) (r resource, edited, ok bool) {
		m, seen := manifests[o.File]
		if !seen && source.IsAbs(o.File) && l.host.Files.Trusted(o.File) == nil {
			data, _ := l.host.Files.ReadFile(o.File, maxSettings) // an agent's manifests are on its server
			tokens := tokenize(string(textfile.Decode(data)))
			m = manifest{parseManifest(tokens), l.modified(o.File).After(rep.Time)}
			checksAreSet = checksAreSet || setsChecks(tokens)
		}
		manifests[o.File] = m
		r, ok = m.find(kind, o)
		return r, m.edited, ok
	}
	// What the run did is proof, and beats a reading of the manifest that it ran.
	prefer := func(edited bool, read, proven string) string {
		if edited {
			return cmp.Or(read, proven)
		}
		return cmp.Or(proven, read)
	}
	for i, ran := range rep.services {
		if r, edited, ok := find("Service", ran.Origin); ok {
			s := r.service(ran.File)
			s.TitleOnly, s.Events = hides(r.Parameters.Name, r.Parameters.HasStatus), ran.Events
			s.Ensure = declared.Ensure(prefer(edited, string(s.Ensure), string(ran.Ensure)))
			s.Enable = declared.Enable(prefer(edited, string(s.Enable), string(ran.Enable)))
			s.Provider = prefer(edited, s.Provider, ran.Provider)
			s.CheckUnknown = hides(r.Parameters.HasStatus)
			rep.services[i] = s
		}
	}
	if checksAreSet {
		for i := range rep.services {
			rep.services[i].CheckUnknown = true
		}
	}
	for i, ran := range rep.packages {
		if r, edited, ok := find("Package", ran.Origin); ok {
			p := r.pkg()
			p.TitleOnly, p.Events = hides(r.Parameters.Name), ran.Events
			p.Ensure, p.Provider = prefer(edited, p.Ensure, ran.Ensure), prefer(edited, p.Provider, ran.Provider)
			p.Source = cmp.Or(p.Source, ran.Source)
			rep.packages[i] = p
		}
	}
}

// hides reports whether any of these parameters is given, but not literally.
func hides(parameters ...value) bool {
	return slices.ContainsFunc(parameters, func(v value) bool { _, secret := scalar(v); return secret })
}

// find returns the one declaration that can be o's.
func (m manifest) find(kind string, o declared.Origin) (resource, bool) {
	var candidates []body
	for _, b := range m.bodies {
		titles, ok := b.title.([]any)
		if !ok {
			titles = []any{b.title}
		}
		named := slices.ContainsFunc(titles, func(title any) bool { text, _ := scalar(title); return text == o.Title })
		here := b.first <= o.Line && o.Line <= b.last
		if strings.EqualFold(b.kind, kind) && (m.edited && named || !m.edited && here && (named || hides(titles...))) {
			candidates = append(candidates, b)
		}
	}
	if len(candidates) != 1 || candidates[0].attributes["*"] != nil {
		return resource{}, false
	}
	r := resource{Type: kind, Title: o.Title, File: o.File, Line: o.Line}
	r.Parameters = parametersFrom(func(name string) value { return candidates[0].attributes[name] })
	if m.edited {
		r.Line = candidates[0].first
	}
	return r, true
}

// A token is a piece of the Puppet language, and its line.
type token struct {
	text string
	line int
}

var (
	tokenPattern = regexp.MustCompile(`(?s)^(?:\s+|#[^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)*'|"(?:\$\{[^{}]*\}|[^"\\]|\\.)*"|` +
		`[=!]~\s*/(?:[^/\\\n]|\\.)*/|=>|\$?(?:[\w.-]|::)+|@\(|.)`)
	heredocTag = regexp.MustCompile(`^[^:/)\n]{0,80}`)
	bareWord   = regexp.MustCompile(`^[a-z0-9][\w.:-]*$`)
	escape     = regexp.MustCompile(`(?s)\\.`)
)

func tokenize(text string) []token {
	var tokens []token
	heredoc := "" // the tag of one that starts on the next line
	for line := 1; text != ""; {
		piece := tokenPattern.FindString(text)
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
				heredoc = strings.Trim(heredocTag.FindString(text[len(piece):]), ` "`)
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

// setsChecks looks for `Service … { hasstatus => … }`, and the same of status.
func setsChecks(tokens []token) bool {
	var pending, inService bool // pending until its brace opens
	for i, t := range tokens {
		switch t.text {
		case "Service":
			pending = true
		case "{":
			inService, pending = pending && tokens[i-1].text != "service", false
		case "}":
			inService, pending = false, false
		case "hasstatus", "status":
			if inService && i+2 < len(tokens) && tokens[i+1].text == "=>" && tokens[i+2].text != "true" {
				return true
			}
		}
	}
	return false
}

func parseManifest(tokens []token) []body {
	var bodies []body
	for p := (parser{tokens: tokens}); len(p.tokens) > 0; {
		keyword := p.next()
		if keyword.text != "service" && keyword.text != "package" || !p.accept("{") {
			continue
		}
		for start := keyword; len(p.tokens) > 0; start = (token{}) {
			b := body{kind: keyword.text, first: cmp.Or(start.line, p.tokens[0].line), attributes: map[string]value{}}
			if b.title = p.value(0); !p.accept(":") {
				break // it was a class's or a condition's brace
			}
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
				break
			}
		}
	}
	return bodies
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
	case p.accept("["):
		list := []any{}
		for more := true; more && !p.atEndOfValue(); more = p.accept(",") {
			list = append(list, p.value(depth+1))
		}
		if p.accept("]") {
			v = list
		}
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
	interpolates = regexp.MustCompile(`\$[\w{:]|\\u`)
)

func literal(text string) value {
	escapes := singleQuoted
	switch {
	case text == "undef":
		return nil
	case bareWord.MatchString(text):
		return text
	case text[0] == '"' && !interpolates.MatchString(strings.NewReplacer(`\\`, "", `\$`, "").Replace(text)):
		escapes = doubleQuoted
	case text[0] != '\'':
		return unknown
	}
	return escape.ReplaceAllStringFunc(text[1:len(text)-1], func(pair string) string { return cmp.Or(escapes[pair], pair) })
}
