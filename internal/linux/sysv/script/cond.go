package script

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func both(a, b int) int {
	switch {
	case a > 0 || b > 0:
		return 1
	case a == 0 && b == 0:
		return 0
	}
	return eitherCode
}

func oneOrOther(a, b int) int { return negate(both(negate(a), negate(b))) }

// test returns the exit code of test(1).
func (e *evaluator) test(args []string) int {
	if len(args) > 32 {
		return eitherCode
	}
	if len(args) == 3 && !slices.Contains([]string{"-a", "-o"}, args[1]) && !slices.Contains([]string{"!", "("}, args[0]) {
		return e.compare(args[0], args[1], args[2])
	}
	if slices.Contains(args, "(") {
		return eitherCode
	}
	if len(args) > 2 {
		if at := slices.Index(args[1:], "-o") + 1; at > 0 {
			return oneOrOther(e.test(args[:at]), e.test(args[at+1:]))
		}
		if at := slices.Index(args[1:], "-a") + 1; at > 0 && (at > 1 || args[0] != "!") {
			return both(e.test(args[:at]), e.test(args[at+1:]))
		}
	}
	switch {
	case len(args) == 0:
		return 1
	case len(args) == 1:
		return e.unary("-n", args[0])
	case args[0] == "!":
		return negate(e.test(args[1:]))
	case len(args) == 2:
		return e.unary(args[0], args[1])
	}
	return eitherCode
}

// testExpr returns the exit code of [[ expr ]].
func (e *evaluator) testExpr(expr syntax.TestExpr) int {
	switch expr := expr.(type) {
	case *syntax.Word:
		return e.unary("-n", e.text(expr))
	case *syntax.ParenTest:
		return e.testExpr(expr.X)
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsNot {
			return negate(e.testExpr(expr.X))
		}
		if word, ok := expr.X.(*syntax.Word); ok {
			return e.unary(expr.Op.String(), e.text(word))
		}
	case *syntax.BinaryTest:
		x, xOK := expr.X.(*syntax.Word)
		y, yOK := expr.Y.(*syntax.Word)
		switch {
		case expr.Op == syntax.AndTest:
			return both(e.testExpr(expr.X), e.testExpr(expr.Y))
		case expr.Op == syntax.OrTest:
			return oneOrOther(e.testExpr(expr.X), e.testExpr(expr.Y))
		case xOK && yOK:
			left, right := e.text(x), e.expandWith(expand.Pattern, y)
			if strings.HasSuffix(expr.Op.String(), "=") && known(left) && matches(right, left) {
				right = left
			}
			return e.compare(left, expr.Op.String(), right)
		}
	}
	return eitherCode
}

func (e *evaluator) unary(op, operand string) int {
	if op != "-n" && op != "-z" {
		return e.testFile(op, operand)
	}
	e.lastTest = condition{variable: e.lastVariable, onAction: e.isAction(operand)}
	mayBeEmpty := operand != "" && strings.TrimFunc(operand, isMark) == ""
	return codeIfSure(!e.guessed && !mayBeEmpty, (operand == "") == (op == "-z"))
}

var numberTests = map[string][3]bool{ // for less, equal and greater
	"-eq": {false, true, false}, "-ne": {true, false, true}, "-lt": {true, false, false},
	"-le": {true, true, false}, "-gt": {false, false, true}, "-ge": {false, true, true},
}

func (e *evaluator) compare(left, op, right string) int {
	e.lastTest = condition{variable: e.lastVariable, onAction: e.isAction(left) || e.isAction(right)}
	if e.lastTest.onAction {
		e.notes.comparedAction = true
		inPattern := op == "=~" && strings.Contains(right, e.action)
		e.notes.dispatched = e.notes.dispatched || left == right || inPattern
	}
	if op == "-ef" && matches("/proc/*/exe", left) && known(right) {
		e.watch(right, "")
		e.usedAsPID(left)
		e.notes.pidfilePrograms = appendNew(e.notes.pidfilePrograms, e.absolute(right))
	}
	if e.guessed || !known(left) || !known(right) {
		return eitherCode
	}
	switch op {
	case "=", "==":
		return codeOf(left == right)
	case "!=":
		return codeOf(left != right)
	}
	holds, ok := numberTests[op]
	a, errA := strconv.Atoi(strings.TrimSpace(left))
	b, errB := strconv.Atoi(strings.TrimSpace(right))
	return codeIfSure(ok && errA == nil && errB == nil, holds[cmp.Compare(a, b)+1])
}

var fileTests = set("-e -f -d -r -s -w -x")

func (e *evaluator) testFile(op, name string) int {
	if name == "" {
		return 1
	}
	if !fileTests[op] {
		return eitherCode
	}
	name = e.absolute(name)
	if strings.HasPrefix(name, "/proc/") {
		e.usedAsPID(name)
	}
	if e.holdsState(name) {
		if op != "-d" && looksLikePidfile(name) {
			e.notes.mentioned = appendNew(e.notes.mentioned, name)
		}
		return eitherCode
	}
	info, err := e.stat(name)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return eitherCode
	}
	if op == "-x" {
		e.notes.required = appendNew(e.notes.required, name)
	}
	switch {
	case missing:
		e.lastTest = condition{missing: name}
		return 1
	case op == "-f":
		return codeOf(info.Mode().IsRegular())
	case op == "-d":
		return codeOf(info.IsDir())
	case op == "-s":
		return codeOf(info.Size() > 0)
	}
	return codeOf(op != "-x" || info.Mode()&0o111 != 0)
}
