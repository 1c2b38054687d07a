package msi

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A truth is a condition's answer where some properties are unknown. The order
// makes AND the lesser of two, and OR the greater.
type truth int

const (
	no truth = iota - 1
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// properties holds those of an install that are known, some of them to be empty.
type properties map[string]string

var (
	token      = lazy.Regexp(`"[^"]*"|~?[<>=]+|-?\d+|[%$?&!]?[\w.]+|\S`)
	comparison = lazy.Regexp(`^~?[<>=]+$`)
)

// conditionLimit is well above the 255 characters of a Condition column.
const conditionLimit = 4096

// holds evaluates a condition, by Microsoft's "Conditional Statement Syntax".
// An empty one holds, and one that cannot be read may.
func (known properties) holds(condition string) truth {
	if len(condition) > conditionLimit {
		return maybe
	}
	e := evaluation{known: known, tokens: token().FindAllString(condition, -1)}
	if len(e.tokens) == 0 {
		return yes
	}
	answer := e.expression(0)
	if e.malformed || len(e.tokens) > 0 {
		return maybe
	}
	return answer
}

// connectives are the logical operators, the loosest first.
var connectives = []struct {
	word string
	join func(a, b truth) truth
}{
	{"IMP", func(a, b truth) truth { return max(-a, b) }},
	{"EQV", func(a, b truth) truth { return a * b }},
	{"XOR", func(a, b truth) truth { return -a * b }},
	{"OR", func(a, b truth) truth { return max(a, b) }},
	{"AND", func(a, b truth) truth { return min(a, b) }},
}

// An evaluation uses up the tokens of one condition.
type evaluation struct {
	known     properties
	tokens    []string
	malformed bool
}

func (e *evaluation) next() (first string) {
	if len(e.tokens) == 0 {
		e.malformed = true
		return ""
	}
	first, e.tokens = e.tokens[0], e.tokens[1:]
	return first
}

func (e *evaluation) take(word string) bool {
	return len(e.tokens) > 0 && strings.EqualFold(e.tokens[0], word) && e.next() != ""
}

func (e *evaluation) expression(level int) truth {
	if level == len(connectives) {
		return e.term()
	}
	answer := e.expression(level + 1)
	for e.take(connectives[level].word) {
		answer = connectives[level].join(answer, e.expression(level+1))
	}
	return answer
}

func (e *evaluation) term() truth {
	if e.take("NOT") {
		return -e.term()
	}
	if e.take("(") {
		answer := e.expression(0)
		e.malformed = !e.take(")") || e.malformed
		return answer
	}
	left := e.operand()
	switch {
	case len(e.tokens) > 0 && comparison().MatchString(e.tokens[0]):
		return compare(left, e.next(), e.operand())
	case !left.known:
		return maybe
	case left.number:
		return truthOf(left.text != "0")
	}
	return truthOf(left.text != "") // so a property that is 0 is true
}

type operand struct {
	text string
	// number is set for a number that the condition itself holds.
	known, number bool
}

func (e *evaluation) operand() operand {
	word := e.next()
	if _, err := strconv.Atoi(word); err == nil {
		return operand{text: word, known: true, number: true}
	}
	if strings.HasPrefix(word, `"`) {
		return operand{text: strings.Trim(word, `"`), known: true}
	}
	value, known := e.known[word]
	return operand{text: value, known: known}
}

func compare(left operand, operator string, right operand) truth {
	if !left.known || !right.known {
		return maybe
	}
	if plain, anyCase := strings.CutPrefix(operator, "~"); anyCase {
		operator, left.text, right.text = plain, strings.ToLower(left.text), strings.ToLower(right.text)
	}
	order := strings.Compare(left.text, right.text)
	if left.number || right.number {
		a, errA := strconv.Atoi(left.text)
		b, errB := strconv.Atoi(right.text)
		if errA != nil || errB != nil {
			return truthOf(operator == "<>") // text is neither less nor more than a number
		}
		order = cmp.Compare(a, b)
	}
	holds, supported := map[string]bool{"=": order == 0, "<>": order != 0, "<": order < 0, ">": order > 0, "<=": order <= 0, ">=": order >= 0}[operator]
	if !supported {
		return maybe // substrings and bit masks
	}
	return truthOf(holds)
}
