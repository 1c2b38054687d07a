package daemon

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

const (
	// slack allows for coarse file times, and a script that writes the pidfile as the daemon forks.
	slack = 2 * time.Second
	// StartLimit is the longest that a start is taken to last.
	StartLimit = 90 * time.Second
)

var (
	schedulers  = []string{"cron", "crond", "CRON", "anacron", "atd", "fcron"}
	logins      = []string{"login", "sshd", "sshd-session", "dropbear"}
	supervisors = append([]string{"supervisord", "inetd", "xinetd"}, serviceSupervisors...)
	// commonNames are those of folders and files that say nothing of whose they are.
	commonNames = strings.Fields("run pid pids pidfile lock tmp temp var bin sbin lib log logs work data conf etc opt usr")
	// onceOptions make a program that can be a daemon do its work once and end.
	onceOptions = []string{"--onetime", "--once", "--oneshot", "--one-shot", "--test"}
)

// A candidate is all that is known of one process against one of a service's
// programs. Its methods are the parts of the signs, and read nothing.
type candidate struct {
	host.Process
	Ties
	occasion occasion
	svc      *Spec
	prog     *program

	// exeIsProgram and titleIsProgram say that these lead to the program's file, by any path.
	exeIsProgram, titleIsProgram bool
	// interprets says that it is an interpreter that was given the program to run.
	interprets bool

	// These are known only of one that was searched for.

	// parent is the name of the nearest scheduler, login or supervisor above it.
	parent string
	// scanner is the user who asks.
	scanner int
	// supervised says that the service's own supervisor runs it.
	supervised bool

	// These are known only of one that a pidfile names.

	runsVia, aboveDaemon bool
	// inProgram says that the program holds the name of what it runs, or computes what to run.
	inProgram       bool
	started, booted time.Time
}

func (c *candidate) programUnknown() bool { return c.prog.path == "" }

func (c *candidate) hasItsName() bool {
	return !c.programUnknown() && (cut(c.Name) == cut(c.prog.name) || base(title(c.Process)) == c.prog.name)
}

func (c *candidate) isProgram() bool {
	byName := c.hasItsName() || !c.programUnknown() && base(executable(c.Process)) == c.prog.name
	return byName && (c.exeIsProgram || !isAbs(c.prog.path))
}

// retitledInterpreter reports whether it is the program's interpreter, and no longer shows its script.
func (c *candidate) retitledInterpreter() bool {
	return c.prog.interpreter != "" && family(executable(c.Process)) == c.prog.interpreter && retitled(c.Process)
}

// namesake reports whether it is another binary of the program's name.
func (c *candidate) namesake() bool {
	compiled := c.prog.interpreter == "" && !c.prog.data
	return c.hasItsName() && compiled && !IsInterpreter(executable(c.Process))
}

// resembles reports whether it could be the program, though nothing shows it.
func (c *candidate) resembles() bool {
	exe, given := executable(c.Process), script(c.Process)
	switch {
	case c.svc.Launcher && c.prog.interpreter != "sh" && !c.prog.disguises.execs:
		return c.PID != 1 // a compiled launcher may start anything
	case c.exeIsProgram:
		return base(exe) != "busybox" // started by another name, unless it is another applet
	case slices.Contains(strings.Split(path.Dir(exe), "/"), c.prog.name) && path.Dir(exe) != path.Dir(c.prog.resolved):
		return true // a second stage: /usr/lib/postfix/sbin/master for postfix
	case c.namesake():
		return false
	case c.retitledInterpreter(), c.prog.launches.unknown, c.prog.launches.spellsOut(c.Process):
		return true
	case !isAbs(c.prog.path) && IsInterpreter(exe):
		// A bare name does not say which interpreter, nor how the script's file is spelt.
		return retitled(c.Process) || Mentions(c.Process, c.prog.name)
	case path.IsAbs(given):
		return false
	case c.hasItsName():
		return c.prog.interpreter != "" // started by a relative path, or by a wrapper of the same name
	}
	interpreted := c.prog.data || c.prog.interpreter != ""
	return interpreted && IsInterpreter(exe) && base(given) == c.prog.name
}

// lateAndUnrelated reports whether it began after its pidfile was written, and nothing ties it
// to the script. An interpreter could be running anything, unless a JVM's arguments are known.
func (c *candidate) lateAndUnrelated() bool {
	mayRunIt := IsInterpreter(executable(c.Process)) && (!c.svc.Java.Identifies() || !IsJVM(c.Process))
	if c.svc.ScriptName == "" || c.ExeDenied || mayRunIt {
		return false
	}
	tied := c.mentionsPidfile() || c.aboveDaemon || c.inProgram
	return c.surelyLate() && !tied
}

// onlyComputed reports whether the program is a launcher that does not spell out what it starts.
func (c *candidate) onlyComputed() bool {
	return !c.svc.Guessed && c.prog.launches.unknown && !c.prog.launches.spellsOut(c.Process)
}

// inDoubt reports whether its not looking like the program counts for nothing.
func (c *candidate) inDoubt() bool {
	return c.svc.Guessed || c.ExeDenied || c.resembles() || c.inProgram
}

func (c *candidate) isGivenProgram() bool {
	return slices.Contains(commandWords(c.Process), c.prog.path)
}

// given reports whether its command line has any of these words.
func (c *candidate) given(wanted ...string) bool {
	words := strings.Fields(strings.ReplaceAll(strings.Join(c.Args, " "), ":", " "))
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

// lacksSubcommand reports whether it was not given the word that makes the program a daemon. A launcher need not pass that on to its JVM.
func (c *candidate) lacksSubcommand() bool {
	return c.svc.Subcommand != "" && !c.given(c.svc.Subcommand) && !c.svc.Java.Fits(c.Process)
}

func (c *candidate) hasMark() bool     { return c.svc.Java.marks(c.Process) }
func (c *candidate) hasProperty() bool { return c.svc.Java.Property != "" && c.hasMark() }

func (c *candidate) under(names []string) bool { return slices.Contains(names, c.parent) }

func (c *candidate) inContainer() bool { return c.Contained() && !c.InUnit && !c.svc.Confined }

// anotherUsers reports whether it belongs to an account that has nothing to do with the service.
func (c *candidate) anotherUsers() bool {
	if c.svc.User != nil {
		return c.UID > 0 && c.UID != c.svc.User.UID
	}
	person := c.UID >= 1000 && c.UID < 60000
	return person && c.UID != c.scanner && !c.OwnsFolder
}

// wrongOwner reports whether it runs as neither root nor the account that its pidfile is for.
func (c *candidate) wrongOwner() bool {
	account := c.Pidfile.Owner
	if c.svc.User != nil {
		account = c.svc.User.UID
	}
	return account != 0 && c.UID > 0 && c.UID != account
}

// mentionsPidfile reports whether it bears the name of the pidfile, its folder or its service.
func (c *candidate) mentionsPidfile() bool {
	file := strings.ReplaceAll(c.Pidfile.Path, `\`, "/")
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	first, _, _ := strings.Cut(strings.NewReplacer(".", "-", "_", "-").Replace(stem), "-")
	names := []string{stem, first, strings.TrimSuffix(first, "d"), path.Base(path.Dir(file)), c.svc.Name}
	return slices.ContainsFunc(names, func(name string) bool {
		return !slices.Contains(commonNames, name) && len(name) > 2 && Mentions(c.Process, name)
	})
}

// The next three compare wall-clock times, which a stepped clock upsets. So each
// only ever adds to another sign, if only that the names differ.

// inTime reports whether it began just before its pidfile was written, as a daemon does.
func (c *candidate) inTime() bool { return !c.late() && c.Pidfile.Written.Sub(c.started) <= StartLimit }

// late reports whether it began after its pidfile was written, and so cannot be in it by right.
func (c *candidate) late() bool { return c.started.Sub(c.Pidfile.Written) > slack }

// surelyLate is late, unless the clock is seen to have been stepped: a file that
// every boot clears away cannot be from before this one.
func (c *candidate) surelyLate() bool {
	return c.late() && (!c.Pidfile.Volatile || !c.Pidfile.Changed.Before(c.booted))
}
