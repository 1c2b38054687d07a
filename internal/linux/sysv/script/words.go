package script

import (
	"io"
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	maxValue  = 8 << 10 // a longer variable is unknown
	maxFields = 512
	blanks    = " \t\n" // IFS as a shell sets it
)

// An expansion is one use of package expand, and what that use touched.
type expansion struct {
	*evaluator
	config  expand.Config
	hidden  string // an unknown variable that is to take its default
	vague   bool   // an unknown value was read
	guessed bool
}

// Get implements expand.Environ.
func (x *expansion) Get(name string) expand.Variable {
	v, ok := x.lookup(name)
	if !ok || name == x.hidden {
		return expand.Variable{}
	}
	x.vague = x.vague || !known(v.text)
	x.guessed = x.guessed || v.guess
	if v.list != nil {
		return expand.Variable{Set: true, Kind: expand.Indexed, List: v.list}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: v.text}
}

// Each implements expand.Environ. Nothing that matters lists the variables.
func (x *expansion) Each(func(string, expand.Variable) bool) {}

// Set implements expand.WriteEnviron, for ${NAME:=default} and arithmetic.
func (x *expansion) Set(name string, v expand.Variable) error {
	if x.vague && isNumber(v.Str) {
		v.Str = unknown
	}
	x.set(name, variable{text: v.Str, guess: x.guessed})
	return nil
}

func (e *evaluator) lookup(name string) (variable, bool) {
	switch name {
	case "@", "*":
		e.readArgs()
		return variable{list: append([]string{}, e.args...)}, true
	case "#":
		return variable{text: strconv.Itoa(len(e.args))}, true
	case "?":
		if e.code < 0 {
			return variable{text: unknown}, true
		}
		return variable{text: strconv.Itoa(e.code)}, true
	case "!":
		return variable{text: lastPID}, true
	case "0", "BASH_SOURCE":
		return variable{text: e.script.Path}, true
	case "$", "-", "PPID", "RANDOM", "PIPESTATUS", "BASH_REMATCH", "HOSTNAME":
		if v, ok := e.vars[name]; ok {
			return v, true
		}
		return variable{text: unknown}, true
	case "PWD":
		return e.vars[name], true
	case "IFS":
		if v, ok := e.vars[name]; ok && !v.guess && known(v.text) {
			return v, true
		}
		return variable{text: blanks}, true
	}
	if isNumber(name) {
		n, _ := strconv.Atoi(name)
		if n < 1 || n > len(e.args) {
			return variable{}, false
		}
		e.readArgs()
		return variable{text: e.args[n-1]}, true
	}
	if strings.HasPrefix(name, "HOME ") { // ~user, which expand would look up on this machine
		return variable{text: unknown}, true
	}
	e.lastVariable = name
	v, ok := e.vars[name]
	mayBeSetUnseen := !ok && e.setsUnknownName
	uncertain := v.guess || !known(v.text) || mayBeSetUnseen
	if e.trace != nil && uncertain {
		if value, seen := e.trace.values[name]; seen {
			return variable{text: value}, true
		}
	}
	return v, ok
}

func (e *evaluator) readArgs() {
	if len(e.calls) == 0 {
		e.notes.readArgument = true
	}
}

func (e *evaluator) set(name string, v variable) {
	if len(v.text) > maxValue || len(v.list) > maxFields {
		v = variable{text: unknown}
	}
	e.own()[name] = v
}

// expanding calls f with an expansion for word. A command substitution expands
// words of its own meanwhile, so each depth has one to itself.
func (e *evaluator) expanding(word *syntax.Word, f func(*expand.Config) error) (ok bool) {
	if e.expanded == len(e.expansions) {
		x := &expansion{evaluator: e}
		x.config = expand.Config{
			Env:      x,
			ReadDir2: e.readDir,
			CmdSubst: func(w io.Writer, c *syntax.CmdSubst) error {
				out := e.substitute(c.Stmts)
				x.vague = x.vague || !known(out)
				_, err := io.WriteString(w, out)
				return err
			},
			ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
		}
		e.expansions = append(e.expansions, x)
	}
	x := e.expansions[e.expanded]
	x.hidden, x.vague, x.guessed = "", false, false
	computed := word == nil || x.inspect(word.Parts)
	e.expanded++
	defer func() {
		e.expanded--
		e.guessed = e.guessed || x.guessed
		// expand panics on the few forms that it does not implement.
		if recover() != nil {
			ok = false
		}
	}()
	return f(&x.config) == nil && (!computed || !x.vague)
}

// inspect reports whether parts compute something from a value, which would
// make an unknown one look known. It also finds ${UNKNOWN:-default}.
func (x *expansion) inspect(parts []syntax.WordPart) (computed bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.DblQuoted:
			computed = x.inspect(part.Parts) || computed
		case *syntax.ArithmExp:
			computed = true
		case *syntax.ParamExp:
			if computed = computed || part.Length || part.Slice != nil || part.Excl; !hasDefault(part) {
				continue
			}
			if v, _ := x.lookup(part.Param.Value); v.text == unknown {
				x.hidden, x.guessed = part.Param.Value, true
			}
		}
	}
	return computed
}

// hasDefault recognises ${NAME:-default} and ${NAME:=default}.
func hasDefault(p *syntax.ParamExp) bool {
	hasWord := p.Param != nil && p.Exp != nil && p.Exp.Word != nil
	return hasWord && (p.Exp.Op == syntax.DefaultUnsetOrNull || p.Exp.Op == syntax.AssignUnsetOrNull)
}

// isPlainVariable recognises $NAME and ${NAME}.
func isPlainVariable(p *syntax.ParamExp) bool {
	transformed := p.Exp != nil || p.Repl != nil || p.Slice != nil
	indirect := p.Index != nil || p.Length || p.Excl
	return p.Param != nil && !transformed && !indirect
}

// simple expands the commonest words without package expand: plain text and
// plain variables, in quotes or not.
func (e *evaluator) simple(parts []syntax.WordPart, quoted bool) (text string, ok bool) {
	special := "\\*?[{~ \t\n"
	if quoted {
		special = `\`
	}
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if part.Value != "[" && strings.ContainsAny(part.Value, special) {
				return "", false
			}
			text += part.Value
		case *syntax.SglQuoted:
			if part.Dollar {
				return "", false
			}
			text += part.Value
		case *syntax.DblQuoted:
			inner, ok := e.simple(part.Parts, true)
			if !ok {
				return "", false
			}
			text += inner
		case *syntax.ParamExp:
			if !isPlainVariable(part) {
				return "", false
			}
			v, _ := e.lookup(part.Param.Value)
			separators, _ := e.lookup("IFS")
			staysWhole := v.text != "" && separators.text == blanks && !strings.ContainsAny(v.text, special)
			oneField := quoted || staysWhole
			if v.list != nil || len(text) > maxValue || !oneField {
				return "", false
			}
			e.guessed = e.guessed || v.guess
			text += v.text
		default:
			return "", false
		}
	}
	return text, true
}

// text expands a word as an assignment does.
func (e *evaluator) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	if text, ok := e.simple(word.Parts, true); ok {
		return text
	}
	return e.expandWith(expand.Literal, word)
}

func (e *evaluator) expandWith(how func(*expand.Config, *syntax.Word) (string, error), word *syntax.Word) (text string) {
	if !e.expanding(word, func(c *expand.Config) (err error) { text, err = how(c, word); return err }) {
		return unknown
	}
	return text
}

// fields expands words as a command's arguments, and remembers which rest on a guess.
func (e *evaluator) fields(words []*syntax.Word) []string {
	fields := make([]string, 0, len(words))
	for _, word := range words {
		from, before := len(fields), e.guessed
		e.guessed = false
		if text, ok := e.simple(word.Parts, false); ok {
			fields = append(fields, text)
		} else if !e.expanding(word, func(c *expand.Config) error {
			for field, err := range expand.FieldsSeq(c, word) {
				if err != nil || len(fields) == maxFields {
					return err
				}
				fields = append(fields, field)
			}
			return nil
		}) {
			fields = append(fields[:from], unknown)
		}
		if e.guessed {
			for _, field := range fields[from:] {
				e.guesses[field] = true
			}
		}
		e.guessed = e.guessed || before
	}
	return fields
}

// arithmetic returns the exit code of (( expr )).
func (e *evaluator) arithmetic(expr syntax.ArithmExpr) int {
	n := 1
	compute := func(c *expand.Config) (err error) { n, err = expand.Arithm(c, expr); return err }
	sure := expr == nil || e.expanding(nil, compute)
	return codeIfSure(sure, n != 0)
}

// absolute resolves a file's name against the script's working folder.
func (e *evaluator) absolute(name string) string {
	if name == "" || strings.HasPrefix(name, "/") || strings.IndexFunc(name, isMark) == 0 {
		return cleanPath(name)
	}
	return cleanPath(e.vars["PWD"].text + "/" + name)
}

func cleanPath(name string) string {
	if name == "" || !known(name) {
		return name
	}
	return path.Clean(name)
}
