package salt

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

var (
	minionLine = lazy.Regexp(`^([\w.-]+):$`)
	// fieldLine allows for a first line that has lost its indent.
	fieldLine = lazy.Regexp(`^ {0,10}(ID|Function|Name|Result|Comment|Started|Duration|Changes): *`)
	changeKey = lazy.Regexp(`^ {14}(\S+):`)
	// terseLine and tabularLine are a whole state, under state_output and state_tabular.
	terseLine   = lazy.Regexp(`^ {0,2}Name: (.*) - Function: (\w+\.\w+) - Result: (\w+)`)
	tabularLine = lazy.Regexp(`^(?:[\d:.]+ \[.*?\] )? {0,9}(\w+\.\w+) +(Clean|Changed|Failed|Differs) +Name: (.*)`)
	countLine   = lazy.Regexp(`^(Succeeded|Failed): +(\d+)(?: \((?:unchanged=\d+(?:, )?)?(?:changed=(\d+))?)?`)
)

var results = map[string]any{
	"True": true, "Clean": true, "Changed": true, "False": false, "Failed": false, "None": nil, "Differs": nil,
}

// A textReader reads what the highstate outputter prints.
type textReader struct {
	minions
	minion string
	answer answer
	// fields and changes are those of the present state, and field is the one that further lines belong to.
	fields  map[string]string
	changes tree
	field   string
}

func (m minions) readText(text *source.Text) {
	r := textReader{minions: m, minion: "local"}
	r.endState()
	for text.Scan() {
		r.readLine(string(text.Line()))
	}
	r.endMinion()
}

func (r *textReader) readLine(line string) {
	if part := fieldLine().FindStringSubmatch(line); part != nil && !strings.Contains(line, " - Function: ") {
		if part[1] == "ID" {
			r.endState()
		}
		r.field, r.fields[part[1]] = part[1], line[len(part[0]):]
		return
	}
	switch content := strings.TrimSpace(line); {
	case strings.HasPrefix(line, "              "):
		r.continueField(line)
	case r.readOneLiner(line):
	case content == "Data failed to compile:":
		r.field = "Error"
	case strings.HasPrefix(content, "Minion did not return"):
		r.answer.silent = true
	case r.field == "Error" && line != content:
		r.answer.add("", content)
		r.field = ""
	case minionLine().MatchString(line):
		r.endMinion()
		r.minion = strings.TrimSuffix(line, ":")
	case strings.HasPrefix(line, "Summary"):
		r.endState()
		r.answer.unfinished = false
	default:
		r.readCount(line)
	}
}

func (r *textReader) continueField(line string) {
	switch {
	case r.field == "Comment" && len(r.fields[r.field]) < maxComment:
		r.fields[r.field] += "\n" + strings.TrimSpace(line)
	case r.field == "Changes":
		if part := changeKey().FindStringSubmatch(line); part != nil {
			r.changes[part[1]] = nil
		}
	}
}

func (r *textReader) readOneLiner(line string) bool {
	var name, function, result string
	if part := terseLine().FindStringSubmatch(line); part != nil {
		name, function, result = part[1], part[2], part[3]
	} else if part := tabularLine().FindStringSubmatch(line); part != nil {
		name, function, result = part[3], part[1], part[2]
	} else {
		return false
	}
	r.endState()
	r.fields["Name"], r.fields["Function"], r.fields["Result"] = name, function, result
	if result == "Changed" {
		r.changes[""] = nil
	}
	r.endState()
	return true
}

func (r *textReader) readCount(line string) {
	if part := countLine().FindStringSubmatch(line); part != nil {
		count, _ := strconv.Atoi(part[2]) // a number too large to be a count is none
		if r.answer.totals.All += count; part[1] == "Failed" {
			r.answer.totals.Failed = count
		} else {
			r.answer.totals.Changed, _ = strconv.Atoi(part[3])
		}
		r.answer.ran = true
	}
}

// endState adds the present state, in the shape that the JSON has.
func (r *textReader) endState() {
	f := r.fields
	if result, known := results[f["Result"]]; known {
		module, function, _ := strings.Cut(f["Function"], ".")
		key := strings.Join([]string{module, cmp.Or(f["ID"], f["Name"]), cmp.Or(f["Name"], f["ID"]), function}, "_|-")
		s, _ := ranState(key, tree{"result": result, "comment": f["Comment"], "changes": r.changes})
		s.order, s.terse, r.answer.unfinished = float64(len(r.answer.states)), f["ID"] == "", true
		r.answer.addResult(s)
	}
	r.fields, r.changes, r.field = map[string]string{}, tree{}, ""
}

func (r *textReader) endMinion() {
	if r.endState(); r.answer.silent || r.answer.check() == nil { // any other line that ends in a colon is no minion's
		r.keep(r.minion, r.answer)
	}
	r.answer = answer{}
}
