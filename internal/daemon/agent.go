package daemon

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

var (
	puppetName  = lazy.Regexp(`puppet(-.*)?$`)
	subcommands = []string{"apply", "resource", "config", "lookup", "module", "parser", "facts", "ssl", "device", "master"}
)

// PuppetAgent says whether p is a run of Puppet's agent. A Lookalike is none, but passes
// the agent's own test of a lock's holder (Puppet::Util::Pidlock), so that the lock stays.
func PuppetAgent(system string, p host.Process) Match {
	if system == "windows" {
		return puppetAgentOnWindows(p)
	}
	ruby := RunsRuby(p)
	words := strings.Fields(strings.Join(p.Args, " ")) // a forked run is "puppet agent: applying configuration"
	command := slices.IndexFunc(words, func(word string) bool { return isPuppet(path.Base(word)) })
	interpreted := command > 0 && (ruby || strings.HasPrefix(p.Name, "puppet "))
	switch {
	case p.Kernel:
		return Stranger
	case len(words) == 0 && (ruby || puppetName().MatchString(p.Name)):
		return Hidden
	case isPuppet(p.Name), command == 0, interpreted:
		for _, word := range words[command+1:] {
			if word = strings.TrimSuffix(word, ":"); word == "agent" {
				break
			} else if slices.Contains(subcommands, word) {
				return Lookalike
			}
		}
		return Sure
	case puppetName().MatchString(p.Name),
		strings.Contains(p.Name, "ruby") && strings.Contains(strings.Join(words, " "), "puppet"):
		return Lookalike
	}
	return Stranger
}

// RunsRuby reports whether p is a Ruby interpreter, of any version.
func RunsRuby(p host.Process) bool {
	return strings.Contains(p.Name, "ruby") || strings.Contains(base(p.Exe), "ruby")
}

func isPuppet(name string) bool { return name == "puppet" || name == "puppetd" }

// puppetAgentOnWindows goes by the executable, as Windows keeps arguments to itself.
// The agent is the Ruby that comes with it.
func puppetAgentOnWindows(p host.Process) Match {
	exe := strings.ToLower(p.Exe)
	switch {
	case !strings.EqualFold(p.Name, "ruby.exe"):
		return Stranger
	case p.ExeDenied || p.Start == 0:
		return Hidden
	case strings.Contains(exe, "puppet") || strings.Contains(exe, "openvox"):
		return Sure
	case strings.HasSuffix(exe, `\bin\ruby.exe`):
		return Lookalike
	}
	return Stranger
}

// Named reports whether p has one of these names, which are in lower case and have no ".exe".
func Named(p host.Process, names ...string) bool {
	return slices.Contains(names, strings.ToLower(base(p.Name)))
}

// StartedAfter reports whether p began after a file of this age was written, and so cannot be in it by right.
func StartedAfter(p host.Process, age time.Duration) bool { return age-p.Age > slack }
