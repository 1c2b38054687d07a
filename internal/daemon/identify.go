package daemon

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Spec is what a script or a unit says of the daemon that it starts.
type Spec struct {
	Name string
	// Programs are its daemons' files, the main one first; empty if unknown.
	Programs []string
	// Guessed says that the main program is not installed, or is never seen to be launched.
	Guessed bool
	// Launcher says that the main program only starts the daemon proper.
	Launcher bool
	// Confined says that it gives the daemon a root or PID namespace of its own.
	Confined bool
	// ScriptName is that of its init script, and Via what that runs to get the daemon.
	ScriptName, Via string
	// Subcommand is the word that makes a many-purpose program the daemon.
	Subcommand string
	// Interpreter is the one that its script runs, where what that is given is unknown.
	Interpreter string
	Java        Java
	// Supervised is its folder or its name under runit, daemontools or s6; empty if it has none.
	Supervised string
	// User is the account that it is started as; nil for root or if unknown.
	User *host.Owner
}

// Program returns the main program; "" if unknown.
func (s *Spec) Program() string { return cmp.Or(s.Programs...) }

// Ties are what the rest of the host says of one process.
type Ties struct {
	// Pidfile is the service's own, if that names it.
	Pidfile *Pidfile
	// InUnit says that it is in the control group of the service's unit.
	InUnit       bool
	HoldsRunLock bool
	// OwnsFolder says that its user owns the service's pidfile, or that file's folder.
	OwnsFolder bool
	// Other says whose it is, if that is known: "the main process of db.service".
	Other string
}

// A Pidfile is one that names a process.
type Pidfile struct {
	Path  string
	Owner int
	// Written is its modification time, and Changed when its inode last changed.
	Written, Changed time.Time
	// Volatile says that it lies where a boot clears it away.
	Volatile bool
	// Held says that the process has it locked, or open for writing.
	Held bool
}

// Identify says whether p is a service's daemon. Without a pidfile among its ties,
// p is one that runs the program, or may.
func (ix *Index) Identify(svc *Spec, p host.Process, ties Ties) (best Sign) {
	programs := svc.Programs
	if len(programs) == 0 {
		programs = []string{""}
	}
	for i, name := range programs {
		c := ix.candidate(svc, ix.program(name), p)
		if c.Ties = ties; ties.Pidfile != nil {
			ix.learnNamed(c)
		} else {
			ix.learnSearched(c)
		}
		if match, says := c.sign(); i == 0 || match > best.Match {
			fill := strings.NewReplacer("{program}", cmp.Or(name, "the daemon"), "{parent}", c.parent, "{uid}", strconv.Itoa(p.UID), "{other}", ties.Other)
			best = Sign{Match: match, Says: fill.Replace(says)}
		}
	}
	return best
}

// Match says how sure it is that p runs a program, which is a path or a bare name, for whatever purpose.
func (ix *Index) Match(name string, p host.Process) Match {
	match, _ := ix.candidate(&Spec{}, ix.program(name), p).sign()
	return match
}

func (ix *Index) candidate(svc *Spec, prog *program, p host.Process) *candidate {
	c := &candidate{Process: p, svc: svc, prog: prog}
	if !c.programUnknown() {
		c.exeIsProgram, c.titleIsProgram, c.interprets = ix.same(executable(p), prog), ix.same(title(p), prog), ix.interprets(p, prog)
	}
	return c
}

func (ix *Index) learnSearched(c *candidate) {
	supervisor, supervised := ix.Supervisor(c.svc)
	c.occasion, c.scanner, c.supervised = searched, ix.host.Self.UID, supervised && ix.keepsUp(supervisor, c.Process)
	for ancestor := range ix.table.Ancestors(c.Process) {
		// In a container PID 1 may be anything, and it adopts every daemon.
		if ancestor.PID != 1 && slices.Contains(slices.Concat(schedulers, logins, supervisors), ancestor.Name) {
			c.parent = ancestor.Name
			return
		}
	}
}

func (ix *Index) learnNamed(c *candidate) {
	c.occasion, c.started, c.booted = named, ix.table.Taken.Add(-c.Age), ix.table.Taken.Add(-ix.table.Uptime)
	if c.isProgram() || c.interprets {
		return // the rest costs more, and would change nothing
	}
	daemons := ix.Marked(c.svc)
	if !c.programUnknown() {
		c.runsVia = c.svc.Via != "" && ix.Match(c.svc.Via, c.Process) >= Likely
		c.inProgram = ix.mayBecome(c.prog, c.Process)
		daemons = append(daemons, ix.Running(c.prog.path)...)
	}
	c.aboveDaemon = c.PID != 1 && slices.ContainsFunc(daemons, func(daemon host.Process) bool {
		return ix.table.Below(daemon, c.PID)
	})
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
	case !path.IsAbs(file) || !slices.Contains([]string{prog.name, base(prog.resolved)}, base(file)):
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
	if len(p.Args) < 2 || family(runner) != prog.interpreter && !IsInterpreter(runner) {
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

// IsSubshell reports whether p is a subshell of the service's own script, such as a
// loop that restarts the daemon. It keeps the command line that started it.
func (s *Spec) IsSubshell(p host.Process) bool {
	file, acts := ScriptRun(p)
	isOurs := s.ScriptName != "" && bootLink().ReplaceAllString(path.Base(file), "") == s.ScriptName
	return acts && isOurs && IsInterpreter(p.Exe)
}

// bootLink matches what a runlevel's folder puts before a script's name.
var bootLink = lazy.Regexp(`^S\d\d`)

// ScriptRun returns the script that p was told to start or stop something with.
func ScriptRun(p host.Process) (file string, ok bool) {
	n := len(p.Args)
	if n < 2 || !slices.Contains([]string{"start", "stop", "restart", "force-reload"}, p.Args[n-1]) {
		return "", false
	}
	return p.Args[n-2], true
}

// Launches reports whether p is a shell or another launcher that has been given one of the service's programs.
func (s *Spec) Launches(p host.Process) bool {
	isProgram := func(word string) bool {
		return slices.Contains(s.Programs, word) && !interpreterName().MatchString(base(word))
	}
	return IsLauncher(p) && slices.ContainsFunc(commandWords(p), isProgram)
}

// viewers are given a service's files by people, and helpers its name by a supervisor.
var viewers = slices.Concat(strings.Fields("tail less more vi vim nano grep journalctl"), serviceSupervisors, loggers)

// IsViewer reports whether p only looks at, or after, what its command line names.
func IsViewer(p host.Process) bool { return slices.Contains(viewers, p.Name) }

// Suggests reports whether p could be the daemon of a service that has nothing surer
// to go by: it bears the service's name, or runs from where that is installed.
func (s *Spec) Suggests(p host.Process) bool {
	if IsViewer(p) {
		return false
	}
	if s.Java.Likely && !IsJVM(p) {
		p.Args = nil // a database's session bears its client's name
	}
	if home := Home(s.Program()); s.Launcher && home != "" && Mentions(p, home) {
		return true
	}
	return Mentions(p, s.Name) || s.Guessed && Mentions(p, s.Program())
}

var systemFolder = lazy.Regexp(`^(\.|/|/opt|/srv|/etc(/init\.d)?|(/usr)?(/local)?(/lib(64|exec)?|/share)?)$`)

// Home returns the folder of the product that a program comes with: /opt/splunk for
// /opt/splunk/bin/splunk. It is "" for a program among the system's own.
func Home(program string) string {
	dir := path.Dir(program)
	if name := path.Base(dir); name == "bin" || name == "sbin" {
		dir = path.Dir(dir)
	}
	if systemFolder().MatchString(dir) {
		return ""
	}
	return dir
}
