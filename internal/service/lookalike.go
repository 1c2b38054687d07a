package service

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// wouldStart reports whether p has just the arguments that the service gives its daemon.
func (s *Service) wouldStart(p host.Process) bool {
	return len(s.Args) > 0 && len(p.Args) > 0 && strings.Join(p.Args[1:], " ") == strings.Join(s.Args, " ")
}

// gaveArguments reports whether p's arguments end with the service's. An interpreter's own may come first.
func (s *Service) gaveArguments(p host.Process) bool {
	return len(s.Args) > 0 && len(p.Args) > len(s.Args) && slices.Equal(p.Args[len(p.Args)-len(s.Args):], s.Args)
}

// foreign reports whether p, which runs the named program, was given something
// that the service does not give its daemon.
func (o *observer) foreign(svc *Service, name string, p host.Process) bool {
	if svc.givesOtherFiles(p) {
		return true
	}
	at := slices.IndexFunc(p.Args, func(arg string) bool { return path.Base(arg) == path.Base(name) })
	retitled := at < 0 || strings.Contains(p.Args[0], " ")
	startedByScript := svc.Script != nil && !svc.Launcher && svc.Via == ""
	if retitled || !startedByScript {
		return false
	}
	given := splitArguments(p.Args[at+1:])
	if ours := splitArguments(svc.Args); len(ours) > 0 && name == svc.Program() {
		return slices.ContainsFunc(given, func(word string) bool { return !slices.Contains(ours, word) })
	}
	// The script may compute values and numbers, but it has to spell options and commands.
	text, isValue := o.scriptText(svc.Script), false
	for _, word := range given {
		isOption := strings.HasPrefix(word, "-")
		mayBeComputed := isValue && !isOption || strings.Trim(word, "0123456789") == ""
		if !mayBeComputed && !strings.Contains(text, path.Base(word)) {
			return true
		}
		isValue = isValue || isOption
	}
	return false
}

// splitArguments splits arguments where a daemon may have split them in place, as strtok does.
func splitArguments(args []string) []string {
	return strings.FieldsFunc(strings.Join(args, " "), func(r rune) bool { return strings.ContainsRune(" \t,=:@", r) })
}

// scriptText returns a script, and the files that it takes its settings from.
func (o *observer) scriptText(sc *script.Script) string {
	var text []byte
	for _, file := range append([]string{sc.Path}, sc.Sourced...) {
		content, _ := o.Host.Files.ReadFile(file, script.MaxSize) // it was read a moment ago
		text = append(text, content...)
	}
	return string(text)
}

// givesOtherFiles reports whether the service and p each name a file that the other
// does not, as two instances with a configuration each do.
func (s *Service) givesOtherFiles(p host.Process) bool {
	ours, theirs := pathArguments(append([]string{s.Program()}, s.Args...)), pathArguments(p.Args)
	beyond := func(these, those []string) bool {
		return slices.ContainsFunc(these, func(file string) bool {
			return !slices.Contains(those, file) && !slices.Contains(s.Programs, file)
		})
	}
	return beyond(ours, theirs) && beyond(theirs, ours)
}

// givesOwnFiles reports whether p was given a file that the service's unit does not give its daemon.
func (s *Service) givesOwnFiles(p host.Process) bool {
	ours := slices.Concat(pathArguments(append([]string{s.Program()}, s.Args...)), s.Programs, s.pidfilePaths)
	return s.OwnUnit() != nil && slices.ContainsFunc(pathArguments(p.Args), func(file string) bool {
		return !slices.Contains(ours, file)
	})
}

// givesItsAccountsFiles is givesOwnFiles for a script. That may compute any file's name, so the file must
// also lie in a folder of p's account, which the service's pidfile does not.
func (o *observer) givesItsAccountsFiles(svc *Service, p host.Process) bool {
	if svc.Script == nil || len(svc.Pidfiles) == 0 || o.ownsFolder(svc, p.UID) {
		return false
	}
	return slices.ContainsFunc(pathArguments(p.Args), func(file string) bool {
		return o.ownsFile(p.UID, path.Dir(file)) && !strings.Contains(o.scriptText(svc.Script), path.Dir(file))
	})
}

// signOfSearched gathers what ties a process that runs a service's program, or may, to anything.
func (o *observer) signOfSearched(svc *Service, p host.Process) daemon.Sign {
	return o.index.Identify(&svc.Spec, p, daemon.Ties{
		InUnit: o.inUnit(svc, p), HoldsRunLock: p.PID == o.runLock(), OwnsFolder: o.ownsFolder(svc, p.UID), Other: o.whose(svc, p),
	})
}

// whose says whose instance p is, if it is known to be another service's.
func (o *observer) whose(svc *Service, p host.Process) string {
	if main := o.mains[p.PID]; main != nil && main != svc {
		return "the main process of " + main.Unit.ID
	}
	for ancestor := range o.Table.Ancestors(p) {
		if files := o.named[ancestor.PID]; len(files) > 0 && ancestor.PID != 1 && ancestor.Session == p.Session {
			return "a child of the daemon of " + files[0].Path
		}
	}
	for _, other := range o.named[p.PID] {
		if other.Service != nil || o.startedOtherwise(svc, p, other.Path) {
			return "another instance, with its own pidfile " + other.Path
		}
	}
	// A pidfile that lies outside /run is known only from the instance's own arguments.
	for _, file := range pathArguments(p.Args) {
		if other := (Pidfile{Path: file}); strings.Contains(path.Base(file), "pid") && o.startedOtherwise(svc, p, file) {
			if other.read(o.Host.Files); slices.Contains(other.PIDs, p.PID) {
				return "another instance, with a pidfile of its own"
			}
		}
	}
	othersAccount := p.UID != 0 && (svc.User == nil || svc.User.UID != p.UID)
	if othersAccount && !o.inUnit(svc, p) && (svc.givesOwnFiles(p) || o.givesItsAccountsFiles(svc, p)) {
		return "another account's instance, with settings of its own"
	}
	for _, other := range o.Services {
		if other.Program() == svc.Program() && other.gaveArguments(p) && !svc.gaveArguments(p) {
			return "the instance that " + other.Name + " starts"
		}
	}
	return ""
}

// ownsFolder reports whether a user owns one of a service's pidfiles, or its folder.
func (o *observer) ownsFolder(svc *Service, uid int) bool {
	return slices.ContainsFunc(svc.Pidfiles, func(p *Pidfile) bool {
		return o.ownsFile(uid, path.Dir(p.Path)) || p.Info != nil && ownedBy(p.Info, uid)
	})
}

func (s *Survey) ownsFile(uid int, file string) bool {
	info, err := s.Host.Files.Stat(file)
	return err == nil && ownedBy(info, uid)
}

func ownedBy(info fs.FileInfo, uid int) bool {
	owner, _ := host.OwnerOf(info)
	return owner.UID == uid
}

// startedOtherwise tells a second instance, which has pidfile, from the service's
// own daemon writing to a path that its script does not expect: the instance was
// given some file that the script never mentions.
func (o *observer) startedOtherwise(svc *Service, p host.Process, pidfile string) bool {
	if svc.Script == nil {
		return svc.OwnUnit() == nil || !o.inUnit(svc, p) && svc.givesOwnFiles(p)
	}
	if svc.Script.DaemonPidfile != "" {
		return o.canonical(svc.Script.DaemonPidfile) != o.canonical(pidfile)
	}
	text := o.scriptText(svc.Script)
	return slices.ContainsFunc(pathArguments(p.Args), func(file string) bool {
		return !slices.Contains(svc.Programs, file) && !strings.Contains(text, path.Base(file))
	})
}

// pathArguments returns the absolute paths among a command's arguments and option values.
func pathArguments(command []string) []string {
	var paths []string
	for i, word := range strings.Fields(strings.Join(command, " ")) {
		if _, value, ok := strings.Cut(word, "="); ok {
			word = value
		}
		if i > 0 && path.IsAbs(word) {
			paths = append(paths, word)
		}
	}
	return paths
}

// These match what a master's children call themselves: "nginx: worker process", "sshd: pat@pts/0".
var (
	workerTitle  = lazy.Regexp(` .*(worker|child|pool )|(worker|child|pool).* `)
	sessionTitle = lazy.Regexp(`: (\S+@(pts|tty|notty)|.*\[(priv|net|pam|accepted|postauth)\]$)`)
)

// orphan reports whether p is what a dead master left: a worker, or a login that it served.
func (o *observer) orphan(svc *Service, p host.Process) bool {
	if title := titleOf(p); workerTitle().MatchString(title) || sessionTitle().MatchString(title) {
		return true
	}
	file := svc.Pidfile()
	return file != nil && file.Condition == Stale && p.Session == file.PIDs[0]
}
