package daemon

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// This file reads what a script may leave running in its own place, and so under another name.

// launches is what a shell script may leave running in its own place.
type launches struct {
	names []string
	// commands are what it hands over to with exec, where every word is spelt out.
	commands [][]string
	// unknown says that it runs something that only its variables name.
	unknown bool
	// replaces says that it hands over to another program, as with exec or nohup.
	replaces bool
	// execs says that it does so with exec, whether or not it spells the program out.
	execs bool
}

// prefixes run the command that follows them.
var prefixes = []string{"exec", "nohup", "setsid", "env", "nice", "ionice", "command"}

// opaque commands run something that takes their own options to find.
var opaque = []string{"eval", "su", "sudo", "runuser", "setpriv", "chpst", "gosu", "chroot", "daemon", "daemonize", "start-stop-daemon"}

// passing commands are what a script that is itself the daemon spends its time in.
var passing = []string{"sleep", "cat", "tail", "read", "logger", "sh", "bash"}

func readLaunches(script []byte) launches {
	file, err := syntax.NewParser().Parse(bytes.NewReader(script), "")
	if err != nil {
		return launches{unknown: true}
	}
	var l launches
	recorded := recordsPID(file)
	syntax.Walk(file, func(node syntax.Node) bool {
		if stmt, ok := node.(*syntax.Stmt); ok {
			if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
				l.add(call.Args, stmt.Background && recorded)
			}
		}
		return true
	})
	return l
}

// recordsPID reports whether a script uses $! other than to wait, so that what it
// puts in the background may be what a pidfile names.
func recordsPID(file *syntax.File) (found bool) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			return len(node.Args) == 0 || node.Args[0].Lit() != "wait"
		case *syntax.ParamExp:
			found = found || node.Param != nil && node.Param.Value == "!"
		}
		return !found
	})
	return found
}

// add notes one command. Prefixed says that it is left running, as a prefix would.
func (l *launches) add(words []*syntax.Word, prefixed bool) {
	l.execs = l.execs || len(words) > 1 && words[0].Lit() == "exec"
	if command := execs(words); command != nil {
		l.commands, l.replaces = append(l.commands, command), true
		if name := base(command[0]); IsUtility(name) && slices.Contains(passing, name) {
			return // with other arguments it is another process
		}
	}
	for _, word := range words {
		name := word.Lit()
		switch {
		case slices.Contains(prefixes, base(name)):
			prefixed = true
			continue
		case prefixed && (strings.HasPrefix(name, "-") || strings.Contains(name, "=")):
			l.unknown = l.unknown || name == "-a" || name == "-n" // the next word is the option's own
			continue
		case name == "" || slices.Contains(opaque, base(name)):
			l.unknown = true
		case prefixed || !slices.Contains(passing, base(name)):
			l.names = append(l.names, family(name))
			l.replaces = l.replaces || prefixed
		}
		return
	}
}

// execs returns the command of `exec COMMAND`; nil for any other, or if a word is not literal.
func execs(words []*syntax.Word) []string {
	if len(words) < 2 || words[0].Lit() != "exec" {
		return nil
	}
	command := make([]string, len(words)-1)
	for i, word := range words[1:] {
		if command[i] = word.Lit(); command[i] == "" || strings.ContainsAny(command[i], `\*?[{~`) {
			return nil
		}
	}
	return command
}

// became reports whether p is the very command that the script hands over to.
func (l launches) became(p host.Process) bool {
	return slices.ContainsFunc(l.commands, func(command []string) bool { return slices.Equal(command, p.Args) })
}

// spellsOut reports whether the script names what p runs.
func (l launches) spellsOut(p host.Process) bool {
	return slices.Contains(l.names, family(executable(p))) || slices.Contains(l.names, family(p.Name))
}

// binaryLimit is the largest compiled program that is searched for another's name. A launcher is small.
const binaryLimit = 32 << 20

// disguises are the ways in which a script may come to run under another name.
type disguises struct {
	// execs says that a script in a language other than sh only hands over to another program,
	// and computes that it does not spell out which.
	execs, computes bool
	// retitles says that it rewrites its own command line.
	retitles bool
	// files are the absolute paths that a script spells out, if it hands over at all.
	files []string
}

var (
	commentLine  = lazy.Regexp(`(?m)^[ \t]*#.*`)
	titleSetting = lazy.Regexp(`(\$0|\$PROGRAM_NAME|\bprocess\.title)\s*=[^=~]|setproctitle|cli_set_process_title`)
	absolutePath = lazy.Regexp(`(/[\w.+-]+){2,}`)

	bareExec = execStatement(`(?:Kernel\.|Process\.)?exec[ \t(]`)
	// execCalls are how each language spells execve(2). Python's own exec runs Python, and PHP's waits.
	execCalls = map[string]lazy.Pattern{
		"perl": bareExec, "ruby": bareExec,
		"python": execStatement(`(?:os\.)?exec[lv]p?e?\(`), "php": execStatement(`pcntl_exec\(`),
	}
	itself = lazy.Regexp(`^(\$0|\$\^X|\$PROGRAM_NAME|__FILE__|__file__|sys\.argv\[0\]|` +
		`sys\.executable, *(\[sys\.executable\] *\+ *)?sys\.argv)`)
	literal = lazy.Regexp(`^['"][\w/.-]+['" ]`)
	stays   = lazy.Regexp(`\b(fork|while|until|loop|sleep|serve_forever|run_forever)\b`)
)

// execStatement matches a line that begins with call, and gives its indentation and its arguments.
func execStatement(call string) lazy.Pattern {
	return lazy.Regexp(`(?m)^([ \t]*)` + call + `[ \t(]*(.*)`)
}

// execTargets returns what a script in a language other than sh hands over to, as it spells them.
// In one that forks or stays, an exec that is indented is a child's, or a rare event.
func execTargets(interpreter string, text []byte) (targets [][]byte) {
	call := execCalls[interpreter]
	if call == nil {
		return nil
	}
	lasts := sync.OnceValue(func() bool { return stays().Match(text) })
	for _, match := range call().FindAllSubmatch(text, -1) {
		if indented, target := len(match[1]) > 0, match[2]; !itself().Match(target) && (!indented || !lasts()) {
			targets = append(targets, target)
		}
	}
	return targets
}

// HandsOver reports whether a script leaves the work to another process, and is only a launcher.
func HandsOver(text []byte) bool {
	interpreter, text := interpreterOf(text), commentLine().ReplaceAll(text, nil)
	if interpreter != "sh" {
		return len(execTargets(interpreter, text)) > 0
	}
	return !staysItself().Match(text) && (leavesRunning().Match(text) || !lingers().Match(text))
}

var (
	leavesRunning = lazy.Regexp(`(?m)^[^#\n]*(\bexec +[^ <>0-9]|\bnohup |\bstart-stop-daemon |[^&|]& *$)`)
	staysItself   = lazy.Regexp(`(?m)^[^#\n]*(\bwhile +(:|true|sleep)|\bwait\b)`)
	lingers       = lazy.Regexp(`(?m)^[^#\n]*\b(while|until|sleep|tail -f)\b`)
)

// Retitles reports whether a script rewrites its own command line.
func Retitles(text []byte) bool {
	if interpreterOf(text) == "sh" {
		return false
	}
	for line := range bytes.Lines(text) {
		has := func(part string) bool { return bytes.Contains(line, []byte(part)) }
		mayRetitle := has("$0") || has("$PROGRAM_NAME") || has("title") // far quicker than the pattern
		if mayRetitle && titleSetting().Match(line) && !commentLine().Match(line) {
			return true
		}
	}
	return false
}

func (p *program) readDisguises(text []byte) (d disguises) {
	if p.interpreter == "sh" && !p.launches.unknown && !p.launches.replaces {
		return d
	}
	d.retitles = Retitles(text)
	text = commentLine().ReplaceAll(text, nil)
	for _, target := range execTargets(p.interpreter, text) {
		d.execs, d.computes = true, d.computes || !literal().Match(target)
	}
	if p.interpreter == "sh" || d.execs {
		d.files = absolutePath().FindAllString(string(text), -1)
	}
	return d
}

// mayBecome reports whether the program could have started p in its own place,
// as a launcher in any language does: it holds the name of what p runs, or computes what to run.
func (ix *Index) mayBecome(prog *program, p host.Process) bool {
	file := runs(p)
	if file == "" || p.PID == 1 || prog.interpreter == "sh" {
		return false // what a shell script may become is in its launches
	}
	if prog.disguises.computes {
		return true
	}
	content, _ := ix.host.Files.ReadFile(prog.resolved, binaryLimit) // unread, it names nothing
	word := regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(base(file)) + `($|[^\w.-])`)
	return bytes.Contains(content, []byte(file)) || bytes.Contains(content, []byte(base(file))) && word.Match(content)
}

// UnderOtherNames returns the processes that could be a service's daemon, though neither Running
// nor Marked finds them: its script under a title of its own, a file that this hands over
// to, or any process of an interpreter that is all that is known of it.
func (ix *Index) UnderOtherNames(svc *Spec) (found []host.Process) {
	if svc.Java.Identifies() {
		return nil
	}
	if len(svc.Programs) == 0 {
		return ix.bareInterpreters(svc.Interpreter)
	}
	// The JVM of a launcher that has a folder of its own would mention that, but a guess needs more.
	leavesNoTrace := svc.Java.Likely && svc.Launcher && Home(svc.Program()) == ""
	if leavesNoTrace || svc.Java.Home != "" {
		return ix.bareInterpreters("java")
	}
	prog := ix.program(svc.Program())
	for _, p := range ix.retitled[prog.interpreter] {
		if prog.disguises.retitles || Mentions(p, prog.name) {
			found = append(found, p)
		}
	}
	for _, file := range prog.disguises.files {
		for _, pid := range ix.byName[cut(base(file))] {
			p, _ := ix.table.Get(pid)
			if running := runs(p); running != "" && (running == file || title(p) == file) {
				found = append(found, p)
			}
		}
	}
	return found
}

// bareInterpreters returns the processes of an interpreter that were not given a script's path.
func (ix *Index) bareInterpreters(interpreter string) (found []host.Process) {
	name := family(interpreter)
	if interpreter == "" || name == "sh" {
		return nil
	}
	for _, p := range ix.table.All() {
		runsIt := family(executable(p)) == name || family(p.Name) == name
		unnamed := name == "java" || !path.IsAbs(script(p))
		if runsIt && unnamed && !p.Zombie {
			found = append(found, p)
		}
	}
	return found
}

// runs returns the file that tells p from other processes: its executable, or
// what its interpreter was given. It is empty for one that any script might run.
func runs(p host.Process) string {
	switch file := executable(p); {
	case p.Kernel, p.Zombie, !utf8.ValidString(file + script(p)):
		return ""
	case IsInterpreter(file) && path.IsAbs(script(p)):
		return script(p)
	case family(file) == "java" || !IsInterpreter(file) && !slices.Contains(passing, base(file)):
		return file
	}
	return ""
}
