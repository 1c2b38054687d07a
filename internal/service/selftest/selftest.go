// Package selftest finds the command with which a daemon tests its own settings. It returns only what
// is known to be a test: most of what runs before a start does something else.
package selftest

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Subject is a service whose test is wanted.
type Subject struct {
	// Process is one of its daemon's; zero if none runs.
	Process host.Process
	// Program and Args are what it is started with.
	Program string
	Args    []string
	// Unit starts it, or else Script does. Either may be nil.
	Unit   *systemd.Unit
	Script *script.Script
}

// A Test is a command that exits 0 if the settings will do.
type Test struct {
	// Words are the program and its arguments. Those, and Env, may hold secrets.
	Words, Env []string
	// Dir is empty for /, and User and Group for root.
	Dir, User, Group string
}

// Find returns the unit's own test, or else that of a well-known daemon, or else the script's.
func Find(h *host.Host, s Subject) (t Test, found bool) {
	if u := s.Unit; u != nil {
		values := func(setting string) []string { return systemd.Values(h, u.Definition(), setting) }
		commands := slices.Concat(values("ExecStartPre"), values("ExecReload"))
		if commands == nil && s.known() == nil || seesOtherFiles(h, u) {
			return Test{}, false
		}
		t = Test{Env: environment(h, u), User: u.User, Group: u.Group}
		if path.IsAbs(u.WorkingDirectory) && !u.FolderOptional {
			t.Dir = u.WorkingDirectory
		}
		for _, command := range commands {
			line := strings.TrimLeft(command, "+!")
			if t.Words, _ = shell.Fields(line, t.lookUp); !s.isTest(t.Words) || strings.Contains(line, "%") {
				continue
			}
			if s.known() != nil && t.Words[0] != s.program() && t.Words[0] == s.Program {
				continue // a wrapper may hide what the daemon says
			}
			if line != command || values("PermissionsStartOnly") != nil {
				t.User, t.Group = "", ""
			}
			if s.known() != nil { // it is to say what is wrong
				t.Words = slices.DeleteFunc(t.Words, func(arg string) bool { return arg == "-q" })
			}
			return t, true
		}
	}
	if d := s.known(); d != nil {
		if t.Words = d.command(h, s); d.refusesRoot {
			t.User = h.UserNames()[s.Process.UID]
		}
		if t.Words != nil {
			return t, true
		}
	}
	if s.Script == nil {
		return Test{}, false
	}
	text, _ := h.Files.ReadFile(s.Script.Path, script.MaxSize)
	if action := testAction().FindSubmatch(text); action != nil {
		return Test{Words: []string{s.Script.Path, string(action[1])}}, true
	}
	return Test{}, false
}

const testWord = `(?:(?:check|test|validate|verify)[-_]?conf(?:ig)?|conf(?:ig)?[-_]?(?:test|check))`

var (
	// testAction is a script's branch for that action alone, or for it and its other spellings.
	testAction = lazy.Regexp(
		`(?m)^\s*['"]?(` + testWord + `)['"]?(?:\s*\|\s*(?:` + testWord + `|test|check))*\s*\)`)
	testName = lazy.Regexp(`^(?:--?|[\w.]+-)?` + testWord + `(?:\.\w+)?$`)
	// testOptions are those only when given to the daemon itself: install and mount have a -t too.
	testOptions = []string{"-t", "-tt", "--test", "--check", "--validate", "validate"}
)

func (s Subject) isTest(words []string) bool {
	if len(words) == 0 || !path.IsAbs(words[0]) {
		return false
	}
	// A tool's name says so, or else its action, which comes first.
	if testName().MatchString(path.Base(words[0])) || len(words) > 1 && testName().MatchString(words[1]) {
		return true
	}
	options := testOptions
	if d := s.known(); d != nil && d.test != nil {
		options = d.test[:1]
	}
	for i, arg := range words {
		// A -t with a value may be a time limit.
		takesValue := i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") && !path.IsAbs(words[i+1])
		isOption := slices.Contains(options, arg) && !slices.Contains(s.Args, arg) && !takesValue
		if words[0] == s.Program && (isOption || testName().MatchString(arg)) {
			return true
		}
	}
	return false
}

// seesOtherFiles reports whether a unit's paths lead elsewhere than ours do.
func seesOtherFiles(h *host.Host, u *systemd.Unit) bool {
	return slices.ContainsFunc(u.Definition(), func(file string) bool {
		return slices.ContainsFunc(systemd.Keys(h, file), elsewhere().MatchString)
	})
}

var elsewhere = lazy.Regexp(`^(RootDirectory|RootImage|BindPaths|\w+Credential\w*)$`)

// environment returns what a unit's Environment= and EnvironmentFile= set.
func environment(h *host.Host, u *systemd.Unit) (env []string) {
	for _, value := range systemd.Values(h, u.Definition(), "Environment") {
		words, _ := shell.Fields(strings.ReplaceAll(value, "$", `\$`), nil) // systemd passes over what it cannot split
		env = append(env, words...)
	}
	for _, file := range systemd.Values(h, u.Definition(), "EnvironmentFile") {
		content, _ := h.Files.ReadFile(strings.TrimPrefix(file, "-"), script.MaxSize)
		for line := range strings.Lines(string(content)) {
			name, value, sets := strings.Cut(strings.TrimSpace(line), "=")
			if sets && !strings.ContainsAny(name, "#; ") {
				env = append(env, name+"="+strings.Trim(value, `"'`))
			}
		}
	}
	return env
}

func (t *Test) lookUp(name string) string {
	for _, entry := range slices.Backward(t.Env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}
