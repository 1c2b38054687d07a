package script

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func (e *evaluator) binary(cmd *syntax.BinaryCmd) {
	if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
		e.input = new(e.capture(func() { e.stmt(cmd.X) }))
		e.launching.background = false // what follows the daemon only logs its output
		e.subshell(func() { e.stmt(cmd.Y) })
		return
	}
	e.lastTest = condition{}
	if e.stmt(cmd.X); e.flow != running {
		return
	}
	if cmd.Op == syntax.AndStmt {
		e.branch(e.code, func() { e.code = 0; e.stmt(cmd.Y) }, e.failed)
	} else {
		e.branch(e.code, func() { e.code = 0 }, func() { e.failed(); e.stmt(cmd.Y) })
	}
}

func (e *evaluator) failed() {
	if e.code <= 0 {
		e.code = nonzeroCode
	}
}

func (e *evaluator) ifClause(cmd *syntax.IfClause) {
	if len(cmd.Cond) == 0 { // else
		e.run(cmd.Then)
		return
	}
	e.lastTest = condition{}
	if e.run(cmd.Cond); e.flow != running {
		return
	}
	e.branch(e.code, func() { e.run(cmd.Then) }, func() {
		if e.code = 0; cmd.Else != nil {
			e.ifClause(cmd.Else)
		}
	})
}

// branch takes then if code is 0, otherwise if it is not, and both if it is unknown.
func (e *evaluator) branch(code int, then, otherwise func()) {
	if code != eitherCode && code != 0 {
		then, otherwise = otherwise, then
	}
	tested := e.lastTest
	decided := code != eitherCode
	needsOtherBranch := e.exploring != asThingsStand && !tested.onAction && !e.notes.started()
	if decided && !needsOtherBranch {
		then()
		return
	}
	before, found := e.fork(), e.notes.count()
	then()
	carriesOn := e.exploring == pastExits && e.flow < returning
	if decided && (e.notes.count() > found || carriesOn) {
		return
	}
	taken, blockers := e.state, len(e.notes.blockers)
	e.state = before
	otherwise()
	switch {
	case !decided:
		e.state = merge(taken, e.state)
	case taken.flow > e.flow, e.notes.count() > found:
		e.notes.blockers = slices.Insert(e.notes.blockers, blockers, tested)
	default:
		e.state, e.notes.blockers = taken, e.notes.blockers[:blockers]
	}
}

func (e *evaluator) isAction(word string) bool {
	return e.notes.readArgument && (word == e.action || strings.EqualFold(word, "x"+e.action))
}

func (e *evaluator) cases(subject string, vague bool, tested condition, items []*syntax.CaseItem) {
	if len(items) == 0 {
		e.code = 0
		return
	}
	code := 1
	for _, word := range items[0].Patterns {
		pattern, ok := e.simple(word.Parts, false)
		if !ok {
			pattern = e.expandWith(expand.Pattern, word)
		}
		if pattern != "*" && (vague || !known(pattern)) {
			code = eitherCode
		} else if matches(pattern, subject) {
			code = 0
			e.notes.dispatched = e.notes.dispatched || tested.onAction && strings.Contains(pattern, e.action[:4])
			if tested.onAction && pattern == "*" && slices.ContainsFunc(items[0].Patterns, func(w *syntax.Word) bool { return w.Lit() == "start" }) {
				e.notes.takenForStart = true
			}
			break
		}
	}
	if e.lastTest = tested; tested.onAction {
		e.notes.comparedAction = true
	}
	e.branch(code, func() { e.run(items[0].Stmts) }, func() { e.cases(subject, vague, tested, items[1:]) })
}

var asPathPattern = strings.NewReplacer("/", "\x00", "[!", "[^", "[:digit:]", "0-9", "[:space:]", " \t\n", "[:alpha:]", "a-zA-Z")

// matches is the shell's pattern matching, in which a slash is not special.
func matches(pattern, text string) bool {
	if !strings.ContainsAny(pattern, `*?[\`) {
		return pattern == text
	}
	pattern = asPathPattern.Replace(pattern)
	ok, _ := path.Match(pattern, strings.ReplaceAll(text, "/", "\x00"))
	return ok
}

func (e *evaluator) forClause(cmd *syntax.ForClause) {
	switch loop := cmd.Loop.(type) {
	case *syntax.WordIter:
		items := e.fields(loop.Items)
		if !loop.InPos.IsValid() {
			e.readArgs()
			items = e.args
		}
		if len(items) == 0 && e.exploring == everyBranch {
			items = []string{unknown}
		}
		e.loop(cmd.Do, func() int {
			if len(items) == 0 {
				return 1
			}
			item := items[0]
			items = items[1:]
			e.set(loop.Name.Value, variable{text: item})
			return codeIfSure(len(items) > 0 || known(item), true)
		})
	case *syntax.CStyleLoop:
		step := loop.Init
		e.loop(cmd.Do, func() int {
			e.arithmetic(step)
			step = loop.Post
			return e.arithmetic(loop.Cond)
		})
	}
}

// loop runs body while next gives 0. Once it is unknown whether the loop goes
// on, one more turn stands for all the rest.
func (e *evaluator) loop(body []*syntax.Stmt, next func() int) {
	outer, waits := e.leftLoop, e.notes.waits
	e.leftLoop = nil
	for turn := 0; turn < maxTurns && e.flow == running; turn++ {
		code := next()
		if code != 0 && code != eitherCode || e.flow != running {
			break
		}
		if code == eitherCode {
			e.gather(&e.leftLoop)
		}
		if e.run(body); e.flow == continuing {
			e.flow = running
		}
		if code == eitherCode || e.notes.waits > waits && turn > 0 {
			break
		}
	}
	e.resume(e.leftLoop)
	if e.leftLoop = outer; e.flow == breaking {
		e.flow = running
	}
	if e.flow == running {
		e.code = eitherCode
	}
}
