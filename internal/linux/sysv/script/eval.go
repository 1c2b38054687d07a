package script

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Limits on one script. Ordinary ones take a few hundred steps.
const (
	maxSteps = 50_000
	maxDepth = 100
	maxTurns = 256 // of one loop
)

// An evaluator follows every path that one action can take through a script.
// Where a condition is unknown it takes both branches and merges the results.
type evaluator struct {
	state
	frame
	*disk
	script *Script
	trace  *trace // nil until Refine
	// mentionsJava says that the script's own text speaks of Java.
	mentionsJava bool

	action    string
	notes     *notes
	exploring exploration

	functions map[string]*syntax.Stmt
	leftLoop  *state // the paths that have left the innermost loop
	input     *string
	capturing bool
	launching launching
	// backgroundIsProgram says that $! is the PID of the program last put in the background.
	backgroundIsProgram bool

	steps, depth int
	expansions   []*expansion
	expanded     int
	guessed      bool            // a guess went into what was just expanded
	guesses      map[string]bool // arguments that rest on a guess
	// setsUnknownName says that a variable was set whose name only a run can tell, so any may have been.
	setsUnknownName bool
	lastVariable    string
	lastTest        condition
	opened          []string
	sourced         []string
}

// An exploration says which branches to follow besides those that this host takes,
// to learn what a script would start if it were enabled and its files were there.
type exploration int

const (
	asThingsStand exploration = iota
	pastExits                 // take the other branch where one leaves
	everyBranch               // also where only the other has anything to do with a daemon
)

// A frame is the current call of a function.
type frame struct {
	calls    []*syntax.Stmt // the bodies of the functions that have been entered; none at the top level
	returned *state         // the paths that have returned
	restores []func()       // of the variables that local hid
}

// A condition is what a test looked at: a file that is missing, a variable, or the action.
type condition struct {
	missing, variable string
	onAction          bool
}

// gather merges the current path into those that wait at *to.
func (e *evaluator) gather(to **state) {
	s := e.fork()
	s.flow = running
	if *to != nil {
		s = merge(**to, s)
	}
	s.shared = true
	*to = &s
}

// resume carries on with the waiting paths, and the current one unless it has ended.
func (e *evaluator) resume(waiting *state) {
	if waiting != nil {
		e.state = merge(e.state, *waiting)
	}
}

func (e *evaluator) run(stmts []*syntax.Stmt) {
	for _, stmt := range stmts {
		if e.flow != running {
			return
		}
		e.stmt(stmt)
	}
}

func (e *evaluator) stmt(stmt *syntax.Stmt) {
	if e.steps++; e.exhausted() || e.depth >= maxDepth {
		e.steps, e.flow = maxSteps, exiting
		return
	}
	e.depth++
	input, capturing, launching, printed := e.input, e.capturing, e.launching, e.out
	target, redirected := e.redirect(stmt.Redirs)
	if redirected {
		e.capturing, e.out = target != "", ""
	}
	_, simple := stmt.Cmd.(*syntax.CallExpr)
	e.launching.alone = simple && stmt.Background
	if stmt.Background {
		e.launching.background = true
		e.subshell(func() { e.command(stmt.Cmd) })
		e.code = 0
	} else {
		e.command(stmt.Cmd)
	}
	if redirected {
		e.wrote(target, e.out)
		e.out = printed
	}
	if stmt.Negated && e.flow == running {
		e.code = negate(e.code)
	}
	e.input, e.capturing, e.launching = input, capturing, launching
	e.depth--
}

func (e *evaluator) exhausted() bool { return e.steps+e.cost >= maxSteps }

// redirect sets the input, and returns where standard output goes, if elsewhere.
func (e *evaluator) redirect(redirs []*syntax.Redirect) (target string, redirected bool) {
	for _, r := range redirs {
		switch r.Op {
		case syntax.RdrIn:
			text, _ := e.content(e.text(r.Word))
			e.input = &text
		case syntax.WordHdoc:
			e.input = new(e.text(r.Word) + "\n")
		case syntax.Hdoc, syntax.DashHdoc:
			e.input = nil
		case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll, syntax.DplOut:
			if r.N != nil && r.N.Value != "1" {
				continue
			}
			if target, redirected = e.text(r.Word), true; r.Op == syntax.DplOut || strings.HasPrefix(target, "/dev/") {
				target = ""
			}
		}
	}
	return target, redirected
}

func (e *evaluator) print(text string) {
	if !e.capturing {
		return
	}
	if e.out += text; len(e.out) > MaxSize {
		e.out = unknown
	}
}

func (e *evaluator) command(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		e.call(cmd)
	case *syntax.Block:
		e.run(cmd.Stmts)
	case *syntax.Subshell:
		e.subshell(func() { e.run(cmd.Stmts) })
	case *syntax.BinaryCmd:
		e.binary(cmd)
	case *syntax.IfClause:
		e.ifClause(cmd)
	case *syntax.CaseClause:
		e.guessed, e.lastVariable = false, ""
		subject := e.text(cmd.Word)
		e.cases(subject, !known(subject) || e.guessed, condition{variable: e.lastVariable, onAction: e.isAction(subject)}, cmd.Items)
	case *syntax.ForClause:
		e.forClause(cmd)
	case *syntax.WhileClause:
		e.loop(cmd.Do, func() int {
			if e.run(cmd.Cond); cmd.Until {
				return negate(e.code)
			}
			return e.code
		})
	case *syntax.FuncDecl:
		if cmd.Name != nil {
			e.functions[cmd.Name.Value] = cmd.Body
		}
	case *syntax.DeclClause:
		e.declare(cmd)
	case *syntax.TestClause:
		e.guessed = false
		e.code = e.testExpr(cmd.X)
	case *syntax.ArithmCmd:
		e.code = e.arithmetic(cmd.X)
	case *syntax.LetClause:
		for _, expr := range cmd.Exprs {
			e.code = e.arithmetic(expr)
		}
	default:
		e.code = eitherCode
	}
}

// subshell keeps only the output and the exit code of f.
func (e *evaluator) subshell(f func()) {
	outer, leftLoop, returned, exits := e.fork(), e.leftLoop, e.returned, e.notes.exits
	f()
	outer.out, outer.code = e.out, e.code
	if e.notes.exits > exits { // perhaps on some paths only
		outer.code = eitherCode
	}
	e.state, e.leftLoop, e.returned = outer, leftLoop, returned
}

// capture returns what f prints in a subshell.
func (e *evaluator) capture(f func()) string {
	printed, capturing := e.out, e.capturing
	e.out, e.capturing = "", true
	e.subshell(f)
	out := e.out
	e.out, e.capturing = printed, capturing
	return out
}

// substitute returns the value of $(stmts).
func (e *evaluator) substitute(stmts []*syntax.Stmt) string {
	guessed, outer := e.guessed, e.launching
	e.launching = launching{user: outer.user, substituted: true} // it has ended before its command goes into the background
	out := e.capture(func() {
		if e.run(stmts); len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 { // $(<file)
			e.out, _ = e.content(e.text(stmts[0].Redirs[0].Word))
		}
	})
	e.guessed, e.launching = guessed, outer
	if len(out) > maxValue {
		return unknown
	}
	return out
}
