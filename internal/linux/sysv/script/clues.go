package script

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// clues are what one action was seen to do, on any of its paths.
type clues struct {
	launches []launch
	watched  []string // programs, by path or name, that it looks for among the processes
	holders  []string // those of them that it expects a pidfile to name
	signals  bool
	// readsArgs says that it searches whole command lines.
	readsArgs bool

	pidfiles  []string // read, or given to a helper
	written   []string // pidfiles that the script or a helper writes itself
	mentioned []string // files named like pidfiles whose existence it tests
	removed   []string // and those that it removes
	folders   []string // that it creates
	required  []string // programs whose presence it tests

	readArgument   bool
	comparedAction bool
	dispatched     bool // it has something for this very action
	takenForStart  bool // by a case pattern such as start|*
	works          bool // it runs something that could change the host
	blind          bool // it sources a file that could not be read
	gates          []gate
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
func (c *clues) count() int {
	n := len(c.watched) + len(c.pidfiles)
	if c.started() {
		n++
	}
	return n
}

// started reports whether a daemon was launched beyond doubt.
func (c *clues) started() bool {
	return slices.ContainsFunc(c.launches, func(l launch) bool { return l.detached || l.controls("start") })
}

// controls reports whether the launch asks a control program, such as pg_ctl, for action.
func (l launch) controls(action string) bool {
	return slices.Contains(l.args, action) && launcherName.MatchString(path.Base(l.program))
}

func (c *clues) readPidfile(name string) {
	if !strings.HasPrefix(name, "/dev/") {
		c.pidfiles = appendNew(c.pidfiles, name)
	}
}

const maxClues = 256

func appendNew(list []string, item string) []string {
	if item == "" || len(list) >= maxClues || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (e *evaluator) launch(l launch, command []string) {
	if len(command) == 0 || command[0] == "" || len(e.clues.launches) >= maxClues {
		return
	}
	if l.detached {
		// The helper may be starting env, nohup or su, which start the daemon.
		outer, from := e.launching, len(e.clues.launches)
		e.launching = launching{user: cmp.Or(l.user, outer.user), supervisor: outer.supervisor, background: true}
		e.subshell(func() { e.external(command) })
		e.launching = outer
		for i := from; i < len(e.clues.launches); i++ {
			e.clues.launches[i].pidfile = cmp.Or(e.clues.launches[i].pidfile, l.pidfile)
		}
		if len(e.clues.launches) > from {
			return
		}
	}
	e.clues.works = true
	l.program, l.args = cmp.Or(e.which(command[0]), command[0]), command[1:]
	l.user, l.supervisor = cmp.Or(l.user, e.launching.user), e.launching.supervisor
	l.detached = l.detached || e.launching.background
	if e.clues.readArgument && !e.clues.comparedAction && slices.Contains(l.args, e.action) {
		e.clues.dispatched = true // the action is handed to another program
	}
	if l.detached || !e.launching.substituted || l.controls(e.action) || slices.ContainsFunc(l.args, looksLikePidfile) {
		e.clues.launches = append(e.clues.launches, l)
	}
}

func (e *evaluator) watch(program, pidfile string) {
	if strings.Contains(program, "/") {
		program = e.absolute(program)
	}
	e.clues.watched = appendNew(e.clues.watched, program)
	if pidfile != "" {
		e.clues.holders = appendNew(e.clues.holders, program)
		e.clues.readPidfile(e.absolute(pidfile))
	}
}

// wrote notes output that went to a file.
func (e *evaluator) wrote(name, text string) {
	e.clues.works = e.clues.works || name != ""
	if name != "" && (strings.Contains(text, lastPID) || looksLikePidfile(name) && text != "") {
		e.clues.written = appendNew(e.clues.written, e.absolute(name))
	}
}
