package script

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// notes are what one action was seen to do, on any of its paths.
type notes struct {
	launches        []launch
	watched         []string // programs, by path or name, that it looks for among the processes
	pidfilePrograms []string // those of them that it expects a pidfile to name
	patterns        []string // that it searches command lines for
	signals         bool
	// seesProcesses says that it asks about any process at all.
	seesProcesses bool
	// readsArgs says that it searches whole command lines.
	readsArgs bool

	// helper is the one that it has compare a process's executable with a program; empty if none.
	helper string
	// byDefaultPidfile is the name that it gives Red Hat's status function with no -p; empty if none.
	byDefaultPidfile string
	// notesParent says that the $! which it writes down is that of a subshell, su or the like.
	notesParent bool

	pidfiles  []string // read, or given to a helper
	written   []string // pidfiles that the script or a helper writes itself
	mentioned []string // files named like pidfiles whose existence it tests
	removed   []string // and those that it removes
	folders   []string // that it creates
	required  []string // programs whose presence it tests

	readArgument   bool
	comparedAction bool
	dispatched     bool        // it has something for this very action
	takenForStart  bool        // by a case pattern such as start|*
	changesHost    bool        // it runs something that could change the host
	sourcesUnread  bool        // it sources a file that could not be read
	blockers       []condition // that had to be passed to get to a daemon
	exits, waits   int
}

// A launch is one program run.
type launch struct {
	program string
	args    []string
	pidfile string // that the helper was given
	user    string
	// supervisor is the program that stays to watch over it; empty if none.
	supervisor string
	// detached says that the program was started as daemons are: by a helper
	// made for that, or in the background.
	detached bool
}

// launching is what the commands around a launch do to it.
type launching struct {
	user        string
	supervisor  string
	background  bool
	substituted bool
	// alone says that the command by itself is put in the background, so that $! is its PID.
	alone bool
}

// count measures how much has been learnt of a daemon.
func (c *notes) count() int {
	n := len(c.watched) + len(c.pidfiles)
	if c.started() {
		n++
	}
	return n
}

// passesActionOn reports whether the action has been read, and not yet been tested.
func (c *notes) passesActionOn() bool { return c.readArgument && !c.comparedAction }

// started reports whether a daemon was launched beyond doubt.
func (c *notes) started() bool {
	return slices.ContainsFunc(c.launches, func(l launch) bool { return l.detached || l.controls("start") })
}

func (l launch) given(arg string) bool { return slices.Contains(l.args, arg) }

// controls reports whether the launch asks a control program, such as pg_ctl, for action.
func (l launch) controls(action string) bool {
	return l.given(action) && launcherName().MatchString(path.Base(l.program))
}

func (c *notes) readPidfile(name string) {
	if !strings.HasPrefix(name, "/dev/") {
		c.pidfiles = appendNew(c.pidfiles, name)
	}
}

const maxNotes = 256

func appendNew(list []string, item string) []string {
	if item == "" || len(list) >= maxNotes || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (e *evaluator) launch(l launch, command []string) {
	if len(command) == 0 || command[0] == "" || len(e.notes.launches) >= maxNotes {
		return
	}
	if l.detached {
		// The helper may be starting env, nohup or su, which start the daemon.
		outer, from := e.launching, len(e.notes.launches)
		e.launching = launching{user: cmp.Or(l.user, outer.user), supervisor: outer.supervisor, background: true}
		e.subshell(func() { e.external(command) })
		e.launching = outer
		for i := from; i < len(e.notes.launches); i++ {
			e.notes.launches[i].pidfile = cmp.Or(e.notes.launches[i].pidfile, l.pidfile)
		}
		if len(e.notes.launches) > from {
			return
		}
	}
	e.notes.changesHost = true
	l.program, l.args = cmp.Or(e.which(command[0]), command[0]), command[1:]
	l.user, l.supervisor = cmp.Or(l.user, e.launching.user), e.launching.supervisor
	l.detached = l.detached || e.launching.background
	if e.notes.passesActionOn() && l.given(e.action) {
		e.notes.dispatched = true // the action is handed to another program
	}
	if e.launching.background {
		e.backgroundIsProgram = e.launching.alone
	}
	// Most of what runs inside $(…) only computes a value.
	concernsDaemon := l.detached || l.given(e.action) || slices.ContainsFunc(l.args, looksLikePidfile)
	if concernsDaemon || !e.launching.substituted {
		e.notes.launches = append(e.notes.launches, l)
	}
}

func (e *evaluator) watch(program, pidfile string) {
	e.notes.seesProcesses = true
	if strings.Contains(program, "/") {
		program = e.absolute(program)
	}
	e.notes.watched = appendNew(e.notes.watched, program)
	if pidfile != "" {
		e.notes.pidfilePrograms = appendNew(e.notes.pidfilePrograms, program)
		e.notes.readPidfile(e.absolute(pidfile))
	}
}

// wrote notes output that went to a file.
func (e *evaluator) wrote(name, text string) {
	e.notes.changesHost = e.notes.changesHost || name != ""
	isPID := strings.Contains(text, lastPID)
	fillsPidfile := looksLikePidfile(name) && text != ""
	if name != "" && (isPID || fillsPidfile) {
		e.notes.notesParent = e.notes.notesParent || isPID && !e.backgroundIsProgram
		e.notes.written = appendNew(e.notes.written, e.absolute(name))
	}
}
