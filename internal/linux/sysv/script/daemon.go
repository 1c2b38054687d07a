package script

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// concludeDaemons returns the launches that start the daemons, directly or not.
func (e *evaluator) concludeDaemons(s actions) []launch {
	watched := slices.Concat(s.status.watched, s.stop.watched, s.start.watched)
	isWatched := func(l launch) bool {
		program, _ := e.identify(l)
		return slices.ContainsFunc(watched, func(w string) bool { return e.same(w, program) })
	}
	launches := lists.Where(s.start.launches, func(l launch) bool { return l.detached })
	others := lists.Where(launches, func(l launch) bool { return !idles(l.program) })
	if len(others) > 0 || len(s.start.written) == 0 {
		launches = lists.Where(launches, func(l launch) bool {
			return !idles(l.program) || l.pidfile != "" || isWatched(l)
		})
	}
	// A daemon that forks by itself is just run. So are its helpers, so it takes a second sign.
	if len(launches) == 0 {
		launches = lists.Where(s.start.launches, isWatched)
	}
	if len(launches) == 0 {
		launches = e.plainLaunches(s)
	}
	confirmed := lists.Where(launches, isWatched)
	if len(confirmed) > 0 {
		// Beside a confirmed daemon, only what has a pidfile of its own is another.
		onlyRecorded := func(l launch) bool { return l.pidfile != "" && !isWatched(l) }
		launches = slices.Concat(confirmed, lists.Where(launches, onlyRecorded))
	}
	if len(confirmed) == 0 && e.concludeFromWatched(s, watched, launches) {
		return launches
	}
	// Beside a launcher, stop may hunt down mere workers: the daemon is the one in the pidfile.
	if len(launches) == 1 && e.isLauncher(launches[0].program, s, true) && e.concludeFromWatched(s, s.pidfilePrograms(), launches) {
		return launches
	}
	for _, l := range launches {
		program, interpreter := e.identify(l)
		if len(e.script.Daemons) == 0 && e.script.Interpreter == "" {
			e.script.Interpreter = interpreter
			e.script.User, e.script.Via = account(l.user), l.supervisor
			if word := first(l.args); interpreter == "" && word != "start" && subcommand().MatchString(word) {
				e.script.Subcommand = word
			}
		}
		if program != "" && e.acceptPath(program) && !e.isDaemon(program) {
			e.script.Daemons = append(e.script.Daemons, program)
		}
	}
	if e.script.Daemon = first(e.script.Daemons); e.script.Daemon != "" {
		e.script.Launcher = e.isLauncher(e.script.Daemon, s, isWatched(launches[0]))
		e.script.Tool = !isWatched(launches[0]) && s.onlyRuns(e.script.Daemon)
		e.script.Args = launches[0].argsOf(e.script.Daemon)
	}
	return launches
}

// argsOf returns what a launch gives a program, directly or through its interpreter; nil if that is unknown.
func (l launch) argsOf(program string) []string {
	words := slices.Concat([]string{l.program}, l.args)
	if at := slices.Index(words, program); at >= 0 && known(strings.Join(words[at+1:], " ")) {
		return words[at+1:]
	}
	return nil
}

func (e *evaluator) isDaemon(program string) bool {
	return slices.ContainsFunc(e.script.Daemons, func(d string) bool { return e.same(d, program) })
}

func (s actions) pidfilePrograms() []string {
	return slices.Concat(s.status.pidfilePrograms, s.stop.pidfilePrograms, s.start.pidfilePrograms)
}

var subcommand = lazy.Regexp(`^[a-z][a-z-]{1,19}$`)

func account(user string) string {
	if user, _, _ = strings.Cut(user, ":"); !known(user) || user == "root" || user == "0" {
		return ""
	}
	return user
}

// plainLaunches picks, among programs that start simply runs, the one that stays.
func (e *evaluator) plainLaunches(s actions) []launch {
	all := s.start.launches
	if given := lists.Where(all, func(l launch) bool { return pidfileOption(l.args) != "" }); len(given) > 0 {
		return given
	}
	isNamed := func(l launch) bool { return l.program == e.vars["DAEMON"].text }
	followedUp := s.launched() || len(s.stop.removed) > 0 || slices.ContainsFunc(s.stop.launches, isNamed)
	if named := lists.Where(all, isNamed); len(named) > 0 && followedUp {
		return named
	}
	if controlled := s.controlled(); len(controlled) > 0 {
		return controlled
	}
	if len(s.jvmScripts) > 0 && !s.looksForProcess() {
		return s.jvmScripts
	}
	controlled := lists.Where(all, func(l launch) bool { return l.controls("start") })
	if len(controlled) > 0 || !s.launched() {
		return controlled
	}
	required := lists.Where(all, func(l launch) bool { return slices.Contains(s.start.required, l.program) })
	if len(required) > 0 {
		all = required
	}
	if slices.ContainsFunc(all, func(l launch) bool { return l.program != all[0].program }) {
		return nil
	}
	return all
}

// concludeFromWatched takes the daemon from what stop and status look for,
// when start runs something else: a control program or a wrapper.
func (e *evaluator) concludeFromWatched(s actions, watched []string, launches []launch) bool {
	direct := slices.ContainsFunc(launches, func(l launch) bool {
		program, interpreter := e.identify(l)
		stays := l.detached || interpreter != ""
		return stays && known(program) && !e.isLauncher(program, s, false)
	})
	named := e.vars["DAEMON"].text
	if !path.IsAbs(named) || !known(named) || !e.isFile(named) {
		named = ""
	}
	if len(s.start.launches) == 0 { // only status has anything to say
		watched = s.status.watched
	}
	given := func(file string) func(launch) bool {
		return func(l launch) bool { return l.given(file) }
	}
	startsNothing := len(s.start.launches) == 0 && !s.start.changesHost
	hasPidfile := len(s.status.pidfiles)+len(s.status.mentioned) > 0 || e.vars["PIDFILE"].text != ""
	if slices.ContainsFunc(launches, given(named)) || startsNothing && hasPidfile {
		watched = appendNew(slices.Clip(watched), named)
	}
	for _, w := range watched {
		program := e.which(w)
		passedOn := slices.ContainsFunc(launches, given(program))
		isLaunched := slices.ContainsFunc(launches, func(l launch) bool { return e.same(w, l.program) })
		unnamed := !known(program) || program == ""
		if unnamed || isInterpreter(program) || isLaunched {
			continue
		}
		// What it searches for may be no program at all, but a pattern or an option.
		installed := path.IsAbs(w) && e.isFile(program)
		vouchedFor := passedOn || slices.Contains(s.status.required, program) || program == e.vars["DAEMON"].text
		outrankedByLaunch := direct && !passedOn && !installed
		if outrankedByLaunch || !vouchedFor && !e.isFile(program) {
			continue
		}
		if len(e.script.Daemons) == 0 {
			e.script.Guessed = !passedOn && !slices.Contains(s.pidfilePrograms(), w)
		}
		mayBeOneMore := len(e.script.Daemons) == 0 || path.IsAbs(w)
		if !e.isDaemon(program) && e.acceptPath(program) && mayBeOneMore {
			e.script.Daemons = append(e.script.Daemons, program)
		}
	}
	if e.script.Daemon = first(e.script.Daemons); e.script.Daemon == "" {
		return false
	}
	toldToStop := e.script.Daemon == named && slices.ContainsFunc(s.stop.launches, given(named))
	e.script.Launcher = e.isLauncher(e.script.Daemon, s, !toldToStop)
	if len(launches) > 0 {
		e.script.User = account(launches[0].user)
		if via, _ := e.identify(launches[0]); known(via) && path.IsAbs(via) {
			e.script.Via = via
		}
	}
	return true
}

// same reports whether a watched path or name means program.
func (e *evaluator) same(watched, program string) bool {
	if !known(watched) || !known(program) || program == "" {
		return false
	}
	cutShort := len(watched) == 15 && strings.HasPrefix(path.Base(program), watched) // as the kernel keeps a name
	if watched == program || watched == path.Base(program) || cutShort {
		return true
	}
	if !path.IsAbs(watched) {
		return false
	}
	a, errA := e.stat(watched)
	b, errB := e.stat(program)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// isInterpreter also counts two that no process is named for: they become java and beam.
func isInterpreter(file string) bool {
	name := strings.TrimRight(path.Base(file), "0123456789.")
	return daemon.IsInterpreter(file) || name == "jruby" || name == "erl"
}

// identify returns the file that tells a launch's process from others, and the interpreter that runs it, if start names one.
func (e *evaluator) identify(l launch) (program, interpreter string) {
	if !isInterpreter(l.program) {
		return l.program, ""
	}
	if path.Base(l.program) == "java" {
		return e.absolute(valueOf(l.args, "-jar")), l.program
	}
	for i, arg := range l.args {
		switch {
		case arg == "-m", arg == "-c", arg == "-e", arg == "-S":
			return "", l.program
		case !strings.HasPrefix(arg, "-") && (i == 0 || !slices.Contains([]string{"-I", "-r", "-W", "-X", "-d"}, l.args[i-1])):
			return e.absolute(arg), l.program
		}
	}
	return "", l.program
}

var launcherName = lazy.Regexp(`(ctl|_safe|-client|-admin|ctlcluster)(\.sh)?$|^(safe_|start[-_.]|startup|run\.sh$)|` +
	`^(screen|tmux|forever|pm2|jsvc|spawn-fcgi|bundle|npm|docker)$`)

// onlyRuns reports whether start and stop both just run a file, with no process
// signalled or looked for, and with no word that a control program would be given.
func (s actions) onlyRuns(file string) bool {
	inPlace := func(l launch) bool {
		startsDaemon := l.detached || l.pidfile != "" || l.given("start")
		return l.program == file && !startsDaemon
	}
	mindsProcess := s.stop.signals || len(s.status.pidfiles)+len(s.stop.pidfiles) > 0
	return !mindsProcess && slices.ContainsFunc(s.start.launches, inPlace) && slices.ContainsFunc(s.stop.launches, inPlace)
}

// isLauncher reports whether file is likely to leave the work to another process.
func (e *evaluator) isLauncher(file string, s actions, watched bool) bool {
	toldToStop := slices.ContainsFunc(s.stop.launches, func(l launch) bool {
		return (l.program == file || l.given(file)) && l.given("stop")
	})
	toldToStart := slices.ContainsFunc(s.start.launches, func(l launch) bool {
		return l.program == file && l.given("start")
	})
	switch {
	case path.Ext(file) == ".jar":
		return false
	case launcherName().MatchString(path.Base(file)), !watched && (toldToStop || s.onlyRuns(file)):
		return true
	case toldToStart && slices.ContainsFunc(s.stop.watched, isInterpreter): // stop knows only its interpreter
		return true
	}
	text := e.wrapperText(file)
	return text != "" && daemon.HandsOver([]byte(text))
}

// wrapperText returns the text of a program that is a script; empty for any other.
// One that is too large for a wrapper is a binary, and not worth reading.
func (e *evaluator) wrapperText(file string) string {
	if file == "" {
		return ""
	}
	if info, err := e.stat(file); err == nil && info.Size() <= 64<<10 {
		if text, _ := e.read(file); len(daemon.ParseShebang([]byte(text))) > 0 {
			return text
		}
	}
	return ""
}
