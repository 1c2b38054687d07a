package daemon

import (
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// A Match says how sure it is that a process runs a program.
type Match int

// The matches, from no to yes.
const (
	Stranger Match = iota
	Namesake       // another binary of the same name
	Hidden         // its executable cannot be read, and nothing else speaks for it
	Maybe          // it could be, as when a wrapper launches something unknown
	Likely         // its name or title says so
	Sure           // its executable, or its interpreter's argument, is the program
)

func (ix *Index) match(prog *program, p host.Process) Match {
	if p.Kernel || p.Zombie {
		return Stranger
	}
	exe := executable(p)
	named := cut(p.Name) == cut(prog.name) || base(title(p)) == prog.name
	switch {
	case !isAbs(prog.path) && (named || base(exe) == prog.name):
		return Sure
	case ix.same(exe, prog) && (named || base(exe) == prog.name):
		return Sure
	case ix.same(exe, prog) && base(exe) == "busybox":
		return Stranger // another of its applets
	case ix.same(exe, prog):
		return Maybe // started by another name, or retitled
	case ix.interprets(p, prog):
		return Sure
	case prog.launches.became(p):
		return Likely
	case ix.same(title(p), prog):
		return Likely // the link that it was started by leads to a newer version now
	case named && (p.ExeDenied || prog.interpreter != "" && family(exe) == prog.interpreter && retitled(p)):
		return Likely
	case p.ExeDenied:
		return Hidden
	case slices.Contains(strings.Split(path.Dir(exe), "/"), prog.name) && path.Dir(exe) != path.Dir(prog.resolved):
		return Maybe // a second stage: /usr/lib/postfix/sbin/master for postfix
	case named && prog.interpreter == "" && !prog.data && !IsInterpreter(exe):
		return Namesake
	case named && prog.interpreter != "" && !path.IsAbs(script(p)):
		return Maybe // started by a relative path, or by a wrapper of the same name
	case prog.interpreter != "" && family(exe) == prog.interpreter && retitled(p):
		return Maybe
	case !isAbs(prog.path) && IsInterpreter(exe) && (retitled(p) || Mentions(p, prog.name)):
		return Maybe // a bare name does not say which interpreter, nor how the script's file is spelt
	case prog.launches.unknown || slices.Contains(prog.launches.names, family(exe)) || slices.Contains(prog.launches.names, family(p.Name)):
		return Maybe
	case (prog.data || prog.interpreter != "") && IsInterpreter(exe) && base(script(p)) == prog.name && !path.IsAbs(script(p)):
		return Maybe
	}
	return Stranger
}

// same reports whether file is the program, by any path.
func (ix *Index) same(file string, prog *program) bool {
	switch {
	case !isAbs(file):
		return false
	case ix.host.OS == "windows":
		return strings.EqualFold(file, prog.resolved)
	case file == prog.path || file == prog.resolved:
		return true
	case !path.IsAbs(file) || base(file) != prog.name && base(file) != base(prog.resolved):
		return false
	}
	resolved, err := ix.host.Files.Resolve(file)
	return err == nil && resolved == prog.resolved
}

// interprets reports whether p is an interpreter that was given the program to
// run. An editor or pager that has it open is not.
func (ix *Index) interprets(p host.Process, prog *program) bool {
	runner := executable(p)
	if p.ExeDenied || base(runner) == "busybox" {
		runner = title(p)
	}
	if family(runner) != prog.interpreter && !IsInterpreter(runner) || len(p.Args) < 2 {
		return false
	}
	isProgram := func(arg string) bool {
		switch named := base(arg) == prog.name; {
		case !isAbs(prog.path):
			return named && arg == script(p)
		case named && !path.IsAbs(arg) && ix.host.OS == "linux":
			arg = path.Join(ix.host.Kernel.WorkingFolder(p.PID), arg)
		}
		return ix.same(arg, prog)
	}
	if family(runner) == "sh" {
		return isProgram(script(p)) // not `sh -c PROGRAM`, nor a script that is told its path
	}
	return slices.ContainsFunc(p.Args[1:], isProgram)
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

// retitled reports whether an interpreter no longer shows its command line.
func retitled(p host.Process) bool {
	return len(p.Args) > 0 && (family(title(p)) != family(executable(p)) || strings.Contains(p.Args[0], " "))
}

// Mentions reports whether a name appears in anything that p calls itself or was
// given. It is a weak sign, for when the program is not known.
func Mentions(p host.Process, name string) bool {
	name = strings.ToLower(name)
	return len(name) > 1 && slices.ContainsFunc(append([]string{p.Name, p.Exe}, p.Args...), func(text string) bool {
		return strings.Contains(strings.ToLower(text), name)
	})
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
