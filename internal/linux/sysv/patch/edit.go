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
	src := source(content)
	d, found := findDispatch(file)
	if !found && s.Flavour != script.InitDScript {
		return nil, Declined("where it picks its action could not be found")
	}
	var list []edit
	if d.own != nil && len(d.own.Stmts) > 0 {
		list = append(list, edit{title: "Pass on the exit code of status", content: src.with(src.appendTo(d.own, "exit $?"))})
	}
	checks := []check{{s, true}}
	if s.DaemonVariable+s.PidfileVariable != "" {
		checks = append(checks, check{s, false}) // in case the variables are not set by then
	}
	for _, c := range checks {
		subject := "process"
		if c.usesPidfile() {
			subject = "pidfile"
		}
		add := func(title string, changes ...change) {
			list = append(list, edit{title, src.with(changes...), c.usesPidfile() && (!c.variables || s.PidfileVariable == ""), !c.variables})
		}
		test := checkName + " || { code=$?; echo " + quote.Shell(s.Name+" is not running") + "; exit $code; }"
		answer := []string{test, "echo " + quote.Shell(s.Name+" is running"), "exit 0"}
		ahead, whole := "Test the "+subject+" ahead of the status logic", "Answer status from the "+subject
		if !s.HasStatus {
			whole = "Add a status action that tests the " + subject
		}

		if s.Flavour == script.InitDScript {
			if !bytes.Contains(content, []byte("do_status_override")) {
				add(ahead, src.atEnd(c.function()+block("", "do_status_override() {", []string{test, "do_status"}, "}")))
			}
			add(whole, src.atEnd(c.function()+block("", "do_status_override() {", answer, "}")))
			continue
		}
		if gate, condition := findGate(file, s); gate != nil {
			add("Answer status before the script leaves over "+s.Switch, src.before(gate, c.function()+block("", "if "+condition+"; then", answer, "fi")+"\n"))
			continue
		}
		declare := src.before(d.statement, c.function())
		onStatus := func(body ...string) change {
			return src.before(d.statement, block("", "if "+askedStatus+"; then", body, "fi")+"\n")
		}
		switch {
		case d.own != nil && len(d.own.Stmts) > 0:
			first := offset(d.own.Stmts[0].Pos())
			add(ahead, declare, change{first, first, test + src.separator(first)})
			add(whole, declare, change{first, src.endOf(d.own), strings.Join(answer, src.separator(first))})
		case d.own != nil:
			add(whole, declare, src.appendTo(d.own, answer...))
		case d.clause != nil:
			if s.HasStatus {
				add(ahead, declare, onStatus(test))
			}
			add(whole, declare, src.newBranch(d.clause, answer))
		default:
			if s.HasStatus {
				add(ahead, declare, onStatus(test))
			}
			add(whole, declare, onStatus(answer...))
		}
	}
	// An odd layout, such as a line that ends in a backslash, can defeat a placement.
	return slices.DeleteFunc(list, func(e edit) bool { _, err := script.Parse(s.Path, e.content); return err != nil }), nil
}

const askedStatus = `[ "${1-}" = status ]`

// findGate returns the statement at which a script that is switched off leaves,
// if it does, and the condition on which to answer status ahead of it.
func findGate(file *syntax.File, s *script.Script) (gate *syntax.Stmt, condition string) {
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
		syntax.Walk(stmt, func(node syntax.Node) bool {
			clause, ok := node.(*syntax.CaseClause)
			if !ok {
				return true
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
			return true
		})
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
