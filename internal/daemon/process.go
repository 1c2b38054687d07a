package daemon

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// upgraded matches what package managers add to a binary's name as they replace it.
var upgraded = lazy.Regexp(`(\.dpkg-(new|tmp)|;[0-9a-f]{8}|\.#prelink#.*|\.old|\.bak|~)$`)

func executable(p host.Process) string { return upgraded().ReplaceAllString(p.Exe, "") }

// title is the first word of what a process calls itself: "nginx" in "nginx: master process".
func title(p host.Process) string {
	if len(p.Args) == 0 {
		return ""
	}
	word, _, _ := strings.Cut(p.Args[0], " ")
	return strings.Trim(word, "-@:()[]")
}

// script returns an interpreter's first argument that is no option; "" after -c.
func script(p host.Process) string {
	for _, arg := range p.Args[min(1, len(p.Args)):] {
		if arg == "-c" {
			break
		}
		if !strings.HasPrefix(arg, "-") {
			return arg
		}
	}
	return ""
}

// commandWords splits a command line, and any shell code in it, into words.
func commandWords(p host.Process) []string {
	return strings.FieldsFunc(strings.Join(p.Args, " "), func(r rune) bool { return strings.ContainsRune(" \t\n;&|()='\"", r) })
}

// retitled reports whether an interpreter no longer shows its command line.
func retitled(p host.Process) bool {
	return len(p.Args) > 0 && (family(title(p)) != family(executable(p)) || strings.Contains(p.Args[0], " "))
}

// IsLauncher reports whether p is a program whose work is to run another: `sh -c`, nohup, start-stop-daemon.
func IsLauncher(p host.Process) bool {
	name := family(executable(p))
	if p.ExeDenied || name == "busybox" {
		name = family(title(p))
	}
	runsCode := name == "sh" && script(p) == ""
	return runsCode || slices.Contains(prefixes, name) || slices.Contains(opaque, name)
}

// Mentions reports whether a name appears in anything that p calls itself or was
// given. It is a weak sign, for when the program is not known.
func Mentions(p host.Process, name string) bool {
	name = strings.ToLower(name)
	return len(name) > 1 && slices.ContainsFunc(append([]string{p.Name, p.Exe}, p.Args...), func(text string) bool {
		return strings.Contains(strings.ToLower(text), name)
	})
}

// NamedAfter reports whether p runs a program or a script that has a service's very name, or that with a "d".
func NamedAfter(p host.Process, name string) bool {
	return !IsViewer(p) && slices.ContainsFunc([]string{p.Name, p.Exe, title(p), script(p)}, func(file string) bool {
		stem, _, _ := strings.Cut(base(file), ".")
		return strings.EqualFold(stem, name) || strings.EqualFold(stem, name+"d")
	})
}

// sameProgram matches what may follow a name and leave it that of the same program:
// mysqld, redis-server, php-fpm8.2, worker.py.
var sameProgram = lazy.Regexp(`^(d|[-_](server|daemon|service))?([-_.]?\d.*|\.\w+)?$`)

// HasLongerName reports whether a pattern matches only a part of the name of what p runs,
// as "mailer" does of mailer-watchdog. One that matches elsewhere in the command line does not count.
func HasLongerName(p host.Process, pattern *regexp.Regexp) (longer bool) {
	files := []string{cmp.Or(title(p), p.Name)}
	if jar := slices.Index(p.Args, "-jar"); jar >= 0 && jar+1 < len(p.Args) {
		files = append(files, p.Args[jar+1])
	} else if IsLauncher(p) {
		files = commandWords(p)
	} else if IsInterpreter(files[0]) && !IsJVM(p) { // a JVM's first argument may be its class path
		files = append(files, script(p))
	}
	for _, file := range files {
		nameBegins := strings.LastIndexByte(file, '/') + 1
		for _, match := range pattern.FindAllStringIndex(file, -1) {
			if match[1] <= nameBegins {
				continue // that is one of its folders
			}
			if match[0] <= nameBegins && sameProgram().MatchString(file[match[1]:]) {
				return false
			}
			longer = true
		}
	}
	return longer
}

// Describe names a process without its arguments, which may hold secrets.
func Describe(p host.Process) string {
	switch {
	case p.Kernel:
		return "the kernel thread " + p.Name
	case p.Exe == "":
		return p.Name
	case IsInterpreter(p.Exe) && !IsInterpreter(p.Name):
		return p.Name + " (run by " + p.Exe + ")"
	case !IsInterpreter(p.Exe) && base(title(p)) == p.Name && cut(base(p.Exe)) != cut(p.Name):
		return p.Name + " (" + p.Exe + ")" // started by a link, as redis-server is
	}
	return p.Exe
}
