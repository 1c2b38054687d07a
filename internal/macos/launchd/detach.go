package launchd

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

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
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return false
	}
	for _, s := range slices.Backward(file.Stmts) {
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
