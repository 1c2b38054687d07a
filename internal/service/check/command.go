package check

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// notFound is the shell's exit code for a program that it cannot find.
const notFound = 127

// runDeclared runs a declared status command, unless another user could have written it or what it runs.
func (c *Checker) runDeclared(ctx context.Context, d *declared.Service) Status {
	if d.StatusFrom == "" || d.Trust == declared.Hearsay {
		return Status{
			Err: errors.New("its status command comes from no file that root alone can write, and is never run"),
		}
	}
	files := c.host.Files
	if agent, ok := c.host.User(managers.Of(d.Manager).Traits().Account); ok && agent.UID < 1000 {
		files = files.Trusting(agent)
	}
	if err := files.Trusted(d.StatusFrom); err != nil {
		return Status{Err: fmt.Errorf("its status command was not run: %w", err)}
	}
	for _, file := range commandFiles(d.Status) {
		if err := c.host.Files.Trusted(file); err != nil {
			return Status{Err: fmt.Errorf("its status command was not run: %w", err)}
		}
	}
	command := strings.TrimSpace(d.Status)
	plain := !needsShell(command)
	searchesPath := !plain || !path.IsAbs(command)
	if plain { // Puppet and Chef start no shell for it, and `pgrep -f NAME` would find ours
		command = "exec " + command
	}
	status := c.Run(ctx, "/bin/sh", "-c", command)
	if status.Answered() && status.Code == notFound && searchesPath {
		status.Err = fmt.Errorf("its status command exits %d: a program is missing, or is only on the manager's own PATH", notFound)
	}
	return status
}

// shellWords are the reserved words and built-ins that no file stands in for.
var shellWords = strings.Fields(`! . : alias bg break case cd command continue eval exec exit export fc fg for getopts hash if
	jobs read readonly return set shift times trap type ulimit umask unalias unset until wait while`)

// needsShell is the rule of Ruby's Kernel#exec for a command given as one string.
func needsShell(command string) bool {
	words := strings.Fields(command)
	if len(words) == 0 || strings.ContainsAny(command, "*?{}[]<>()~&|\\$;'`\"\n#") {
		return true
	}
	return strings.Contains(words[0], "=") || slices.Contains(shellWords, words[0])
}

// commandFiles returns the files that a shell command runs, where it names them by path.
func commandFiles(command string) (files []string) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil // the shell will not get far with it either
	}
	literal := func(word *syntax.Word) string {
		var b strings.Builder
		_ = syntax.NewPrinter().Print(&b, word) // a Builder does not fail
		return strings.Trim(b.String(), `'"`)
	}
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			for _, word := range call.Args {
				name := literal(word)
				if path.IsAbs(name) {
					files = append(files, name)
				}
				if !runners().MatchString(path.Base(name)) && strings.Trim(name, "0123456789") != "" &&
					!strings.HasPrefix(name, "-") {
					break
				}
			}
		}
		return true
	})
	return files
}

// runners are the commands that run the file which they are given.
var runners = lazy.Regexp(`^(\.|source|exec|env|timeout|(ba|da|k|z)?sh|perl|ruby|python[0-9.]*)$`)
