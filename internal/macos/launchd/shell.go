package launchd

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// DefaultPath is the PATH that launchd gives a job, and on which it looks for a bare program.
const DefaultPath = "/usr/bin:/bin:/usr/sbin:/sbin"

// A Launch is what a shell, or a wrapper such as env, is asked to run. The zero Launch is all that
// is said of any other program, and of a shell that reads a profile.
type Launch struct {
	// Commands are those that are certain to be run, in order: names to find on PATH, or a full path.
	Commands []string
	// Script is the file that the shell is given.
	Script string
	// Shell is "sh", "bash" or "zsh"; empty if there is none.
	Shell string
}

var (
	shells = []string{"sh", "bash", "zsh", "dash", "ksh"}
	// plainOptions leave out -l and -i, with which a shell reads a profile that may set PATH.
	plainOptions = lazy.Regexp(`^-[ceuxv]+$`)
	commandPath  = lazy.Regexp(`^(/[\w.+@-]+){2,}$`)
	commandName  = lazy.Regexp(`^\w[\w.+@-]*$`)
)

// wrappers run the command that follows them, after words of their own that do not affect how it is found.
var wrappers = map[string]lazy.Pattern{
	"env":        lazy.Regexp(`^\w+=`),
	"nice":       lazy.Regexp(`^(-n|-?\d+)$`),
	"nohup":      lazy.Regexp(`^--$`),
	"caffeinate": lazy.Regexp(`^-[dimsu]+$`),
}

// unwrap returns the command line that a wrapper runs; nil if words run no wrapper, or set PATH.
func unwrap(words []string) []string {
	own := wrappers[path.Base(words[0])]
	for i, word := range words[1:] {
		if own == nil || strings.HasPrefix(word, "PATH=") {
			break
		} else if !own().MatchString(word) {
			return words[1+i:]
		}
	}
	return nil
}

// ParseLaunch reads a command line: a job's arguments, or the words of a #! line.
func ParseLaunch(words []string) (launch Launch) {
	if len(words) < 2 {
		return launch
	}
	if inner := unwrap(words); inner != nil {
		if launch = ParseLaunch(inner); commandName().MatchString(inner[0]) {
			launch.Commands = append([]string{inner[0]}, launch.Commands...)
		}
		return launch
	}
	program, inline := path.Base(words[0]), false
	if !slices.Contains(shells, program) {
		return launch
	}
	for _, word := range words[1:] {
		switch {
		case plainOptions().MatchString(word):
			inline = inline || strings.Contains(word, "c")
		case inline && !strings.HasPrefix(word, "-"):
			return Launch{Shell: program, Commands: CommandsIn(word)}
		case path.IsAbs(word):
			return Launch{Shell: program, Script: word}
		default:
			return launch
		}
	}
	return launch
}

// ParseScript reads a program that starts with #!.
func ParseScript(script string) Launch {
	// The kernel adds the script's own path to the line.
	launch := ParseLaunch(append(daemon.ParseShebang([]byte(script)), "/script"))
	if launch.Script != "" {
		launch.Script, launch.Commands = "", append(launch.Commands, CommandsIn(script)...)
	}
	return launch
}

// CommandsIn returns the commands that a script is certain to run with the
// PATH that it was given. It reads no further than the first thing that could
// change PATH, define a command, or keep the rest from running.
func CommandsIn(script string) []string {
	var r scriptReader
	r.statements(statementsOf(script))
	return r.commands
}

// statementsOf finds none in a script that does not parse.
func statementsOf(script string) []*syntax.Stmt {
	if file, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err == nil {
		return file.Stmts
	}
	return nil
}

// plainBuiltins affect neither how a command is found, nor whether the next one runs.
var plainBuiltins = []string{":", "cd", "echo", "printf", "pwd", "set", "true", "ulimit", "umask", "wait"}

// otherBuiltins are the rest of bash's and zsh's, and the programs that test for a command.
var otherBuiltins = strings.Fields(`. [ alias autoload bg bind break builtin caller command compgen complete continue dirs disown
	emulate enable eval exit false fc fg getopts hash help history jobs kill logout mapfile popd print pushd read readarray rehash
	return setopt shift shopt source suspend test times trap type unalias unset unsetopt whence where which zmodload`)

type scriptReader struct {
	commands []string
	// ranProgram says that something has run which could have made or mounted a file.
	ranProgram bool
}

func (r *scriptReader) statements(list []*syntax.Stmt) bool {
	return !slices.ContainsFunc(list, func(s *syntax.Stmt) bool { return !r.statement(s) })
}

// statement reports whether what follows s is as certain as s was.
func (r *scriptReader) statement(s *syntax.Stmt) bool {
	switch command := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.OrStmt { // anything but giving up may make up for a missing command
			return isOneOf(command.Y, "exit", "exit 1") && r.statement(command.X)
		}
		return r.statement(command.X) && r.statement(command.Y)
	case *syntax.Block:
		return r.statements(command.Stmts)
	case *syntax.WhileClause:
		if !command.Until && len(command.Cond) == 1 && isOneOf(command.Cond[0], "true", ":") {
			r.statements(command.Do)
		}
	case *syntax.DeclClause:
		return !slices.ContainsFunc(command.Args, maySetPath)
	case *syntax.CallExpr:
		return !slices.ContainsFunc(command.Assigns, maySetPath) && r.call(command.Args)
	}
	return false
}

// isOneOf reports whether s is one of some plain commands.
func isOneOf(s *syntax.Stmt, commands ...string) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	return ok && slices.Contains(commands, strings.Join(literals(call.Args), " "))
}

// literals gives an empty word for any that is not plain text.
func literals(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Lit()
	}
	return texts
}

func maySetPath(a *syntax.Assign) bool {
	return a.Name == nil || strings.EqualFold(a.Name.Value, "PATH") // zsh ties path to PATH
}

func (r *scriptReader) call(words []*syntax.Word) bool {
	if len(words) == 0 {
		return true
	}
	switch name := words[0].Lit(); {
	case name == "exec":
		r.call(words[1:])
		return len(words) == 1 // alone, it only redirects
	case slices.Contains(otherBuiltins, name):
		return false
	case slices.Contains(plainBuiltins, name):
		return true
	case commandName().MatchString(name), commandPath().MatchString(name) && !r.ranProgram:
		r.commands = append(r.commands, name)
	}
	if inner := unwrap(literals(words)); inner != nil && commandName().MatchString(inner[0]) {
		r.commands = append(r.commands, inner[0])
	}
	r.ranProgram = true
	return true
}

var (
	// detachWord is how a program is told to leave a daemon behind. -d is left out: as often it means debug, or delete.
	detachWord = lazy.Regexp(`^(start|--?(daemon|daemoni[sz]e|background|detach|fork|pid-?file)(=.*)?)$`)
	// daemonName is what only a program that stays is called.
	daemonName = lazy.Regexp(`(?i)(daemon|server|(http|sql|ssh|ftp|snmp|ntp|syslog)d|^nginx|^memcached)$`)
)

// commandDetaches reports whether a command line shows that it starts a daemon, and not a task that ends.
func commandDetaches(words []string) bool {
	program := path.Base(words[0])
	if slices.Contains(shells, program) && len(words) == 3 && plainOptions().MatchString(words[1]) {
		return ScriptDetaches(words[2])
	}
	// These have something else start a service, and are then done.
	if slices.Contains([]string{"launchctl", "brew", "docker", "apachectl", "postfix"}, program) {
		return false
	}
	return daemonName().MatchString(program) || slices.ContainsFunc(words[1:], detachWord().MatchString)
}

// ScriptDetaches reports whether a shell script ends by starting a daemon, or by leaving a command in the background.
func ScriptDetaches(script string) bool {
	for _, s := range slices.Backward(statementsOf(script)) {
		call, _ := s.Cmd.(*syntax.CallExpr)
		if s.Background || call == nil {
			return s.Background
		}
		words := literals(call.Args)
		if len(words) > 0 && !slices.Contains([]string{"echo", "exit", "disown"}, words[0]) {
			return commandDetaches(words)
		}
	}
	return false
}
