package salt

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared/source"
)

// An answer is what one minion returned.
type answer struct {
	states []state
	// ran says that it is a run's, and not a list of declarations.
	ran bool
	// errors are why a run applied nothing, as when a state file does not render.
	errors []string
}

// readAnswer reads what state.apply, state.show_lowstate or state.show_highstate returns.
func readAnswer(value any) (a answer, _ error) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if args, ok := item.(tree); ok && args["__id__"] != nil {
				a.states = append(a.states, declaredState(args))
			} else if message, ok := item.(string); ok {
				a.ran, a.errors = true, append(a.errors, message)
			}
		}
	case tree:
		if inner := value["ret"]; inner != nil && value["retcode"] != nil { // as --full-return wraps it
			return readAnswer(inner)
		}
		for name, result := range value {
			if s, ok := ranState(name, entries(result)); ok {
				a.ran, a.states = true, append(a.states, s)
			}
		}
		if !a.ran {
			a.states = slices.DeleteFunc(highstate(value), func(s state) bool { return s.function == "" || s.sls == "" })
		}
	case string:
		if strings.Contains(value, "did not return") {
			return a, errors.New("this minion did not answer")
		}
	}
	if len(a.states)+len(a.errors) == 0 {
		return a, errors.New("it holds no states")
	}
	return a, nil
}

// readOutput returns what each minion answered, from JSON, the default text, or a file of the cache.
func readOutput(data []byte) (tree, error) {
	if isPacked(data) {
		packed, err := unpack(data)
		if packed["jid"] != nil {
			return tree{text(packed["id"]): packed["return"]}, err
		}
		return tree{"local": packed}, err
	}
	plain := source.Plain(data)
	if textSigns.Match(plain) {
		return readText(string(plain))
	}
	minions := tree{}
	for { // without --static, the master prints a document for each
		var document tree
		var err error
		if plain, err = source.NextJSON(plain, &document); errors.Is(err, io.EOF) && len(minions) > 0 {
			return minions, nil
		} else if errors.Is(err, io.EOF) {
			return nil, errors.New("it is neither the default text nor --out=json")
		} else if err != nil {
			return nil, err
		}
		if data, ok := document["data"].(tree); ok && document["outputter"] != nil { // as a runner wraps it
			document = data
		} else if returns := list(document["return"]); len(returns) == 1 && len(document) == 1 { // as salt-api does
			document = entries(returns[0])
		}
		maps.Copy(minions, document)
	}
}

var (
	textSigns  = regexp.MustCompile(`(?m)^ *Function: \w+\.\w+ *$|^ +Data failed to compile:`)
	minionLine = regexp.MustCompile(`^([\w.-]+): *$`)
	// fieldLine allows for a first line that has lost its indent.
	fieldLine = regexp.MustCompile(`^ {0,10}(ID|Function|Name|Result|Comment|Started|Duration|Changes): *(.*)`)
	changeKey = regexp.MustCompile(`^ {14}(\S+):`)
)

// readText reads the highstate outputter's blocks into the shape that the JSON has.
func readText(output string) (tree, error) {
	minions, minion := tree{}, "local"
	var fields map[string]string
	var changes tree
	var field string
	count, compileErrors := 0, false
	endBlock := func() {
		module, function, _ := strings.Cut(fields["Function"], ".")
		if result, known := map[string]any{"True": true, "False": false, "None": nil}[fields["Result"]]; known {
			results, ok := minions[minion].(tree)
			if !ok {
				results = tree{}
			}
			name := strings.Join([]string{module, fields["ID"], cmp.Or(fields["Name"], fields["ID"]), function}, "_|-")
			results[name] = tree{"result": result, "comment": fields["Comment"], "changes": changes, "__run_num__": count}
			minions[minion], count = results, count+1
		}
		fields, changes, field = map[string]string{}, tree{}, ""
	}
	endBlock()
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, " \t\r\n")
		switch part := fieldLine.FindStringSubmatch(line); {
		case part != nil:
			if part[1] == "ID" {
				endBlock()
			}
			field, fields[part[1]] = part[1], part[2]
		case minionLine.MatchString(line):
			endBlock()
			minion, compileErrors = strings.TrimSuffix(line, ":"), false
		case strings.TrimSpace(line) == "Data failed to compile:":
			compileErrors = true
		case !strings.HasPrefix(line, " "):
			field = ""
		case compileErrors && minions[minion] == nil:
			minions[minion] = []any{strings.TrimSpace(line)}
		case strings.Contains(line, "Minion did not return"):
			minions[minion] = line
		case field == "Comment":
			fields[field] += "\n" + strings.TrimSpace(line)
		case field == "Changes" && changeKey.MatchString(line):
			changes[changeKey.FindStringSubmatch(line)[1]] = nil
		}
	}
	if endBlock(); len(minions) == 0 {
		return nil, source.ErrCutShort
	}
	return minions, nil
}
