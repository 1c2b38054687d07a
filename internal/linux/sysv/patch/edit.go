package patch

import (
	"bytes"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// An edit is a changed script, not yet proven.
type edit struct {
	title   string
	content []byte
	// command is the test that it adds, as a status command; empty if it adds none.
	command string
	// fixedPidfile says that the pidfile's path is written out in it.
	fixedPidfile bool
	// fallback says that it only repeats an earlier edit without the script's variables.
	fallback bool
}

// edits returns the ways to change a script, least intrusive first.
func edits(s *script.Script, content []byte) ([]edit, error) {
	file, err := script.Parse(s.Path, content)
	if err != nil {
		return nil, err
	}
	ed := editor{file: file, src: source(content)}
	var found bool
	if ed.dispatch, found = findDispatch(file); !found && s.Flavour != script.InitDScript {
		return nil, Declined("where it picks its action could not be found")
	}
	var list []edit
	if own := ed.own; own != nil && len(own.Stmts) > 0 {
		passedOn := ed.src.appendTo(own, only("exit $?"))
		list = append(list, edit{title: "Pass on the exit code of status", content: passedOn})
	}
	for _, c := range checks(s) {
		list = append(list, ed.place(c)...)
	}
	// An odd layout, such as a line that ends in a backslash, can defeat a placement.
	return slices.DeleteFunc(list, func(e edit) bool { _, err := script.Parse(s.Path, e.content); return err != nil }), nil
}

// An editor finds the places in one script for a check.
type editor struct {
	file *syntax.File
	src  source
	dispatch
}

// place returns the script with c ahead of its status logic, and with c in place of that.
func (ed editor) place(c check) (list []edit) {
	s, src := c.Script, ed.src
	add := func(title string, content []byte) {
		fixed := c.usesPidfile() && (!c.variables || s.PidfileVariable == "")
		list = append(list, edit{title, content, c.command(), fixed, !c.variables})
	}
	subject := "process"
	if c.usesPidfile() {
		subject = "pidfile"
	}
	ahead, whole := "Make status check the "+subject+" first", "Answer status from the "+subject
	if !s.HasStatus {
		whole = "Add a status action that tests the " + subject
	}
	test := code(c.lines)
	answer := test.then("echo " + quote.Shell(s.Name+" is running") + "; exit 0")
	before := func(stmt *syntax.Stmt, condition string, body code) []byte {
		return src.before(stmt, block("", "if "+condition+"; then", body, "fi")+"\n")
	}

	exit, condition := findEarlyExit(ed.file, s)
	switch own := ed.own; {
	case s.Flavour == script.InitDScript:
		if !bytes.Contains(src, []byte("do_status_override")) {
			add(ahead, src.atEnd(block("", "do_status_override() {", test.then("do_status"), "}")))
		}
		add(whole, src.atEnd(block("", "do_status_override() {", answer, "}")))
	case exit != nil:
		add("Answer status before the script exits because of "+s.Switch, before(exit, condition, answer))
	case own != nil && len(own.Stmts) > 0:
		add(ahead, src.prependTo(own, test))
		add(whole, src.replace(own, answer))
	case own != nil:
		add(whole, src.appendTo(own, answer))
	default:
		if s.HasStatus {
			add(ahead, before(ed.statement, askedStatus, test))
		}
		if ed.clause != nil {
			add(whole, src.newBranch(ed.clause, answer))
		} else {
			add(whole, before(ed.statement, askedStatus, answer))
		}
	}
	return list
}

const askedStatus = `[ "${1-}" = status ]`

// findEarlyExit returns the statement at which a script that is switched off leaves,
// if it does, and the condition on which to answer status ahead of it.
func findEarlyExit(file *syntax.File, s *script.Script) (exit *syntax.Stmt, condition string) {
	if !s.Disabled || !s.LeavesEarly {
		return nil, ""
	}
	redirected := false
	for _, stmt := range file.Stmts {
		var tests, exits bool
		syntax.Walk(stmt, func(node syntax.Node) bool {
			if lit, ok := node.(*syntax.Lit); ok {
				tests, exits = tests || lit.Value == s.Switch, exits || lit.Value == "exit"
				redirected = redirected || strings.HasSuffix(lit.Value, "/init-functions") || strings.HasSuffix(lit.Value, "/functions")
			}
			_, isFunction := node.(*syntax.FuncDecl)
			return !isFunction
		})
		switch {
		case tests && exits && redirected:
			return stmt, askedStatus
		case tests && exits:
			// The library that hands status to systemd is not loaded yet, and must get its turn.
			return stmt, askedStatus + " && [ ! -d /run/systemd/system ]"
		}
	}
	return nil, ""
}

// A dispatch is where a script picks its action.
type dispatch struct {
	// statement is the top-level statement that does it. It follows the loading
	// of the LSB library, so the redirect to systemd still comes first.
	statement *syntax.Stmt
	clause    *syntax.CaseClause // nil if it is not done by a case
	own       *syntax.CaseItem   // the branch for status alone; nil if there is none
}

func findDispatch(file *syntax.File) (d dispatch, found bool) {
	best := 0
	for _, stmt := range file.Stmts {
		_, inFunction := stmt.Cmd.(*syntax.FuncDecl)
		for node := range syntax.Preorder(stmt) {
			clause, ok := node.(*syntax.CaseClause)
			if !ok {
				continue
			}
			// Earlier cases, and those in functions, tend to single out an action or two.
			score := 0
			for _, action := range []string{"start", "stop", "restart", "status"} {
				if slices.ContainsFunc(clause.Items, func(item *syntax.CaseItem) bool { return handles(item, action) }) {
					score += 2
				}
			}
			if inFunction {
				score--
			}
			if score > 1 && score >= best {
				best, d = score, dispatch{statement: stmt, clause: clause}
			}
		}
	}
	if d.clause != nil {
		if at := slices.IndexFunc(d.clause.Items, takesStatus); at >= 0 && len(d.clause.Items[at].Patterns) == 1 && handles(d.clause.Items[at], "status") {
			d.own = d.clause.Items[at]
		}
		return d, true
	}
	for _, stmt := range slices.Backward(file.Stmts) {
		if script.MentionsAction(stmt) {
			return dispatch{statement: stmt}, true
		}
	}
	return dispatch{}, false
}

func handles(item *syntax.CaseItem, action string) bool {
	return slices.ContainsFunc(item.Patterns, func(pattern *syntax.Word) bool {
		if len(pattern.Parts) != 1 {
			return false
		}
		switch part := pattern.Parts[0].(type) {
		case *syntax.SglQuoted:
			return part.Value == action
		case *syntax.DblQuoted:
			return (&syntax.Word{Parts: part.Parts}).Lit() == action
		}
		return pattern.Lit() == action
	})
}

func takesStatus(item *syntax.CaseItem) bool { return handles(item, "status") || handles(item, "*") }
