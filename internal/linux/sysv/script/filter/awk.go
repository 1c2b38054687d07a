package filter

import (
	"regexp"
	"strconv"
	"strings"
)

// The awk here has patterns, print, if, next, exit, sub and gsub, and sets FS
// and RS. It has no loops and no variables of the program's own, so it ends.

type awkRun struct {
	fs, rs     string
	fields     []string // fields[0] is the whole record
	number     int
	out        strings.Builder
	next, exit bool
	err        error
}

type (
	awkExpr func(*awkRun) string
	awkStmt func(*awkRun)
)

func awk(args []string) (Filter, error) {
	opts, operands, err := getopt(args, "F:")
	if err != nil || len(operands) == 0 || len(operands[0]) > 1024 {
		return Filter{}, ErrUnsupported
	}
	p := awkParser{rest: operands[0]}
	var begin, rules []awkStmt
	for p.advance(); p.token != "" && !p.failed; {
		switch {
		case p.accept(";"):
		case p.accept("BEGIN"):
			begin = append(begin, p.stmt())
		default:
			rules = append(rules, p.rule())
		}
	}
	if p.failed {
		return Filter{}, ErrUnsupported
	}
	return Filter{operands[1:], func(input string) (string, bool, error) {
		r := &awkRun{fs: opts.last('F'), rs: "\n", fields: []string{""}}
		r.do(begin)
		for _, record := range r.cut(strings.TrimSuffix(input, "\n"), r.rs) {
			if r.exit || input == "" {
				break
			}
			r.number++
			r.next = false
			r.load(record)
			r.do(rules)
		}
		return r.out.String(), true, r.err
	}}, nil
}

func (r *awkRun) do(stmts []awkStmt) {
	for _, stmt := range stmts {
		if r.out.Len() > maxOutput {
			r.err = ErrUnsupported
		}
		if r.next || r.exit || r.err != nil {
			return
		}
		stmt(r)
	}
}

func (r *awkRun) cut(text, separator string) []string {
	if separator == "" || separator == " " {
		return strings.Fields(text)
	}
	if len(separator) == 1 {
		return strings.Split(text, separator)
	}
	re, err := compile(translate(separator, true), false)
	if err != nil {
		r.err = err
		return nil
	}
	return re.Split(text, -1)
}

func (r *awkRun) load(record string) {
	r.fields = append(append(r.fields[:0], record), r.cut(record, r.fs)...)
}

func (r *awkRun) field(number string) *string {
	if n, err := strconv.Atoi(number); err == nil && n >= 0 && n < len(r.fields) {
		return &r.fields[n]
	}
	return new(string)
}

func truth(b bool) string {
	if b {
		return "1"
	}
	return "0"
}

func isTrue(value string) bool { return value != "" && value != "0" }

type awkParser struct {
	token, rest string
	failed      bool
}

var awkToken = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|/(?:[^/\\]|\\.)*/|\w+|[=!]=|!~|&&|\|\||.|)`)

func (p *awkParser) advance() {
	p.rest = strings.TrimLeft(p.rest, " \t")
	p.token = awkToken.FindString(p.rest)
	p.rest = p.rest[len(p.token):]
	if p.token == "\n" {
		p.token = ";"
	}
}

func (p *awkParser) accept(token string) bool {
	if p.failed || p.token != token {
		return false
	}
	p.advance()
	return true
}

func (p *awkParser) expect(token string) { p.failed = !p.accept(token) }

// quoted takes a token in the given quotes.
func (p *awkParser) quoted(quote byte) string {
	if len(p.token) < 2 || p.token[0] != quote {
		p.failed = true
		return ""
	}
	text := p.token[1 : len(p.token)-1]
	p.advance()
	if quote == '"' {
		return strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\t`, "\t", `\n`, "\n").Replace(text)
	}
	return text
}

func (p *awkParser) regexp() *regexp.Regexp {
	quote := byte('/')
	if strings.HasPrefix(p.token, `"`) {
		quote = '"'
	}
	re, err := compile(translate(p.quoted(quote), true), false)
	p.failed = p.failed || err != nil
	return re
}

func (p *awkParser) rule() awkStmt {
	if p.token == "{" {
		return p.stmt()
	}
	pattern, action := p.expr(), awkStmt(func(r *awkRun) { r.out.WriteString(r.fields[0] + "\n") })
	if p.token == "{" {
		action = p.stmt()
	}
	return func(r *awkRun) {
		if isTrue(pattern(r)) {
			action(r)
		}
	}
}

func (p *awkParser) stmt() awkStmt {
	switch name := p.token; {
	case p.accept("{"):
		var body []awkStmt
		for !p.failed && !p.accept("}") {
			if !p.accept(";") {
				body = append(body, p.stmt())
			}
		}
		return func(r *awkRun) { r.do(body) }
	case p.accept("if"):
		p.expect("(")
		cond := p.expr()
		p.expect(")")
		then := p.stmt()
		return func(r *awkRun) {
			if isTrue(cond(r)) {
				then(r)
			}
		}
	case p.accept("print"):
		value := awkExpr(func(r *awkRun) string { return r.fields[0] })
		if p.token != ";" && p.token != "}" {
			value = p.expr()
		}
		return func(r *awkRun) { r.out.WriteString(value(r) + "\n") }
	case p.accept("next"):
		return func(r *awkRun) { r.next = true }
	case p.accept("exit"):
		p.accept("0")
		return func(r *awkRun) { r.exit = true }
	case p.accept("FS"), p.accept("RS"):
		p.expect("=")
		value := p.quoted('"')
		if name == "FS" {
			return func(r *awkRun) { r.fs = value }
		}
		return func(r *awkRun) { r.rs = value }
	case p.accept("sub"), p.accept("gsub"):
		return p.substitution(name == "gsub")
	}
	p.failed = true
	return nil
}

func (p *awkParser) substitution(all bool) awkStmt {
	p.expect("(")
	from := p.regexp()
	p.expect(",")
	to, target := p.quoted('"'), constant("0")
	if p.accept(",") {
		p.expect("$")
		target = p.operand()
	}
	p.expect(")")
	p.failed = p.failed || strings.ContainsAny(to, "&$")
	return func(r *awkRun) {
		field := r.field(target(r))
		*field, _, r.err = substitute(*field, from, to, all)
		if field == &r.fields[0] {
			r.load(*field)
		} else {
			r.fields[0] = strings.Join(r.fields[1:], " ")
		}
	}
}

func (p *awkParser) expr() awkExpr {
	left := p.conjunction()
	if !p.accept("||") {
		return left
	}
	right := p.expr()
	return func(r *awkRun) string { return truth(isTrue(left(r)) || isTrue(right(r))) }
}

func (p *awkParser) conjunction() awkExpr {
	left := p.comparison()
	if !p.accept("&&") {
		return left
	}
	right := p.conjunction()
	return func(r *awkRun) string { return truth(isTrue(left(r)) && isTrue(right(r))) }
}

func (p *awkParser) comparison() awkExpr {
	left := p.operand()
	switch op := p.token; {
	case p.accept("=="), p.accept("!="):
		right := p.operand()
		return func(r *awkRun) string { return truth((left(r) == right(r)) == (op == "==")) }
	case p.accept("~"), p.accept("!~"):
		re := p.regexp()
		return func(r *awkRun) string { return truth(re.MatchString(left(r)) == (op == "~")) }
	}
	return left
}

func constant(value string) awkExpr { return func(*awkRun) string { return value } }

func (p *awkParser) operand() awkExpr {
	token := p.token
	_, err := strconv.Atoi(token)
	switch {
	case err == nil && p.accept(token):
		return constant(token)
	case p.accept("$"):
		number := p.operand()
		return func(r *awkRun) string { return *r.field(number(r)) }
	case p.accept("!"):
		value := p.operand()
		return func(r *awkRun) string { return truth(!isTrue(value(r))) }
	case p.accept("("):
		value := p.expr()
		p.expect(")")
		return value
	case p.accept("tolower"):
		value := p.operand()
		return func(r *awkRun) string { return strings.ToLower(value(r)) }
	case p.accept("NF"):
		return func(r *awkRun) string { return strconv.Itoa(len(r.fields) - 1) }
	case p.accept("NR"):
		return func(r *awkRun) string { return strconv.Itoa(r.number) }
	case strings.HasPrefix(token, "/"):
		re := p.regexp()
		return func(r *awkRun) string { return truth(re.MatchString(r.fields[0])) }
	}
	return constant(p.quoted('"'))
}
