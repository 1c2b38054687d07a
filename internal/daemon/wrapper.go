package daemon

import (
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/host"
)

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

func readLaunches(script io.Reader) launches {
	file, err := syntax.NewParser().Parse(script, "")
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
			return // with other arguments it is a stranger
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

// mayInclude reports whether p could be something that the script launches.
func (l launches) mayInclude(p host.Process) bool {
	return l.unknown || l.spellsOut(p)
}

// spellsOut reports whether the script names what p runs.
func (l launches) spellsOut(p host.Process) bool {
	return slices.Contains(l.names, family(executable(p))) || slices.Contains(l.names, family(p.Name))
}
