package script

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/lists"
)

func (e *evaluator) call(cmd *syntax.CallExpr) {
	if e.onlyTalks(cmd) {
		e.code = 0
		return
	}
	e.guessed, e.lastVariable = false, ""
	args := e.fields(cmd.Args)
	if len(args) > 0 {
		for _, assign := range cmd.Assigns {
			defer e.save(assign.Name.Value)() // it lasts for this command only
			e.assign(assign)
		}
		e.invoke(args)
		return
	}
	code := 0
	for _, assign := range cmd.Assigns {
		steps := e.steps
		if e.assign(assign); e.steps > steps { // it ran a command
			code = e.code
		}
	}
	e.code = code
}

// save returns the function that puts a variable back as it is now.
func (e *evaluator) save(name string) (restore func()) {
	if v, ok := e.vars[name]; ok {
		return func() { e.own()[name] = v }
	}
	return func() { delete(e.own(), name) }
}

// onlyTalks recognises a message that nothing captures, whose words need no expanding.
func (e *evaluator) onlyTalks(cmd *syntax.CallExpr) bool {
	if len(cmd.Args) == 0 || e.capturing {
		return false
	}
	name := cmd.Args[0].Lit()
	logs := strings.HasPrefix(name, "log_") && name != "log_end_msg"
	prints := name == "echo" || name == "printf" || logs
	return prints && e.functions[name] == nil && !slices.ContainsFunc(cmd.Args, substitutes)
}

func substitutes(word *syntax.Word) bool {
	for node := range syntax.Preorder(word) {
		if _, is := node.(*syntax.CmdSubst); is {
			return true
		}
	}
	return false
}

func (e *evaluator) assign(a *syntax.Assign) {
	e.guessed = false
	var v variable
	old := e.vars[a.Name.Value]
	switch {
	case a.Array != nil:
		v.list = []string{}
		if a.Append {
			v.list = append(v.list, old.list...)
		}
		for _, elem := range a.Array.Elems {
			if elem.Value != nil && len(v.list) <= maxFields {
				v.list = append(v.list, e.fields([]*syntax.Word{elem.Value})...)
			}
		}
	case a.Index != nil:
		v.list = append(slices.Clone(old.list), e.text(a.Value))
	case a.Append:
		v.text, e.guessed = old.text+e.text(a.Value), e.guessed || old.guess
	default:
		v.text = e.text(a.Value)
	}
	v.guess = e.guessed
	e.set(a.Name.Value, v)
}

func (e *evaluator) declare(cmd *syntax.DeclClause) {
	local := len(e.calls) > 0 && cmd.Variant.Value != "export" && cmd.Variant.Value != "readonly"
	for _, a := range cmd.Args {
		if a.Name == nil { // export "$name=$value"
			if name, value, ok := strings.Cut(e.text(a.Value), "="); ok && syntax.ValidName(name) {
				e.set(name, variable{text: value})
			} else if ok && !known(name) {
				e.setsUnknownName = true
			}
			continue
		}
		if local {
			e.restores = append(e.restores, e.save(a.Name.Value))
		}
		if !a.Naked {
			e.assign(a)
		}
	}
	e.code = 0
}

func (e *evaluator) invoke(args []string) {
	if e.script.Flavour == InitDScript && args[0] == "call" && len(args) > 1 {
		if args = slices.Clone(args[1:]); e.functions[args[0]+"_override"] != nil {
			args[0] += "_override"
		}
	}
	if body := e.functions[args[0]]; body != nil {
		if e.notes.passesActionOn() && len(e.calls) == 0 && strings.Contains(args[0], e.action) {
			e.notes.dispatched = true // "$1" or "do_$1"
		}
		e.function(body, args[1:])
	} else if !e.builtin(args[0], args[1:]) {
		e.external(args)
	}
}

func (e *evaluator) function(body *syntax.Stmt, args []string) {
	if slices.Contains(e.calls, body) && slices.Equal(e.args, args) {
		e.code = eitherCode // a function that calls itself to try again does nothing new
		return
	}
	outerArgs, outer := e.args, e.frame
	e.args, e.frame = args, frame{calls: append(outer.calls, body)}
	e.stmt(body)
	e.resume(e.returned)
	for _, restore := range slices.Backward(e.restores) {
		restore()
	}
	e.args, e.frame = outerArgs, outer
}

// builtin runs one of the shell's own commands, and reports whether name is one.
func (e *evaluator) builtin(name string, args []string) bool {
	previous := e.code
	e.code = 0
	switch name {
	case "true", "false": // often a setting, as in `if $ENABLED`
		e.code, e.lastTest = codeIfSure(!e.guessed, name == "true"), condition{variable: e.lastVariable}
	case ":", "trap", "umask", "ulimit", "wait", "alias", "shopt", "export", "local", "readonly":
	case "getopts":
		e.code = 1
	case "[":
		e.code = e.test(args[:max(len(args)-1, 0)])
	case "test":
		e.code = e.test(args)
	case "exit", "return":
		e.leave(name, args, previous)
	case "break":
		e.gather(&e.leftLoop)
		e.flow = breaking
	case "continue":
		e.flow = continuing
	case ".", "source":
		if len(args) > 0 {
			e.source(e.absolute(args[0]))
		}
	case "eval":
		e.eval(strings.Join(args, " "))
	case "exec":
		if len(args) > 0 {
			e.external(args)
			e.flow = exiting
		}
	case "command", "type", "which", "hash":
		e.find(name, args)
	case "echo":
		e.echo(args)
	case "printf":
		e.printf(args)
	case "read":
		e.readLine(args)
	case "cd":
		if len(args) > 0 {
			e.set("PWD", variable{text: e.absolute(args[len(args)-1])})
		}
	case "pwd":
		e.print(e.vars["PWD"].text + "\n")
	case "unset":
		for _, name := range args {
			delete(e.own(), name)
		}
	case "set":
		if len(args) > 0 && args[0] == "--" {
			e.args = args[1:]
		} else if len(args) > 0 && !strings.HasPrefix(args[0], "-") && !strings.HasPrefix(args[0], "+") {
			e.args = args
		}
	case "shift":
		n := 1
		if len(args) > 0 {
			n, _ = strconv.Atoi(args[0])
		}
		if e.readArgs(); n < 0 || n > len(e.args) {
			e.code = 1
		} else {
			e.args = e.args[n:]
		}
	default:
		e.code = previous
		return false
	}
	return true
}

func (e *evaluator) leave(how string, args []string, code int) {
	if len(args) > 0 {
		if code = eitherCode; isNumber(args[0]) && !e.guessed {
			code, _ = strconv.Atoi(args[0])
		}
	}
	e.code = code
	if how == "exit" {
		e.flow = exiting
		e.notes.exits++
		return
	}
	if len(e.calls) > 0 {
		e.gather(&e.returned)
	}
	e.flow = returning
}

func (e *evaluator) source(name string) {
	if !known(name) {
		e.notes.sourcesUnread, e.code = true, eitherCode
		return
	}
	if e.isFile(name) {
		e.sourced = appendNew(e.sourced, name)
	}
	if sharedLibraries[strings.TrimPrefix(name, "/usr")] {
		return
	}
	if path.Base(name) == "init-d-script" {
		// The script is handing itself over, with its own path put before the action.
		e.script.Flavour, e.args = InitDScript, []string{e.action}
		return
	}
	file, ok := e.parsed[name]
	if !ok {
		if text, exists := e.read(name); exists {
			if file, _ = Parse(name, []byte(text)); file == nil || !known(text) {
				file, e.notes.sourcesUnread = nil, true
			}
		}
		e.parsed[name] = file
	}
	if file == nil {
		e.code = 1
		return
	}
	if e.run(file.Stmts); e.flow == returning && len(e.calls) == 0 {
		e.flow = running
	}
}

// sharedLibraries hold helpers that are known by name, and so need no reading. Each may be under /usr too.
var sharedLibraries = set(`/lib/lsb/init-functions /lib/init/vars.sh /etc/init.d/functions /etc/rc.d/init.d/functions
	/etc/rc.status /etc/init.d/functions.sh /etc/profile /share/debconf/confmodule`)

// eval runs text as shell code.
func (e *evaluator) eval(text string) {
	e.cost += 1 + len(text)/bytesPerStep
	file, err := Parse("", []byte(text))
	if err != nil {
		e.code = eitherCode
		return
	}
	e.run(file.Stmts)
}

// find is `command -v`, type and which; or plain `command`, which runs its arguments.
func (e *evaluator) find(how string, args []string) {
	if len(args) == 0 {
		return
	}
	if how == "command" && !strings.HasPrefix(args[0], "-") {
		e.external(args)
		return
	}
	name := args[len(args)-1]
	if how != "which" && (e.functions[name] != nil || helpers[name] != nil) {
		e.print(name + "\n")
	} else if found := e.which(name); !known(found) {
		e.unknowable(found)
	} else if e.code = codeOf(found != "" && e.isFile(found)); e.code == 0 {
		e.print(found + "\n")
	} else {
		e.lastTest = condition{missing: found}
	}
}

func (e *evaluator) echo(args []string) {
	end := "\n"
	for ; len(args) > 0 && (args[0] == "-n" || args[0] == "-e"); args = args[1:] {
		if args[0] == "-n" {
			end = ""
		}
	}
	e.print(strings.Join(args, " ") + end)
}

func (e *evaluator) printf(args []string) {
	if len(args) == 0 || !e.capturing {
		return
	}
	// A width could ask for any amount of memory, and %d would make a number of what is unknown.
	format := strings.ReplaceAll(args[0], "%d", "%s")
	text := unknown
	if strings.Count(format, "%") == strings.Count(format, "%s") {
		text, _, _ = expand.Format(&expand.Config{}, format, args[1:])
	}
	e.print(text)
}

func (e *evaluator) readLine(args []string) {
	names := lists.Where(args, syntax.ValidName)
	inputKnown := e.input != nil && known(*e.input)
	if !inputKnown || *e.input == "" && e.exploring == everyBranch {
		text := unknown
		if e.input != nil {
			text = marksOf(*e.input)
		}
		for _, name := range names {
			e.set(name, variable{text: text})
		}
		e.code = eitherCode
		return
	}
	e.code = codeOf(*e.input != "")
	var line string
	line, *e.input, _ = strings.Cut(*e.input, "\n")
	var values []string
	e.expanding(nil, func(c *expand.Config) error {
		values = expand.ReadFields(c, line, len(names), true)
		return nil
	})
	values = append(values, make([]string, len(names))...)
	for i, name := range names {
		e.set(name, variable{text: values[i]})
	}
}
