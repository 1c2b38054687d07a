package script

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// helpers are the commands that start, find and signal daemons.
var helpers map[string]func(e *evaluator, args []string)

func init() { // not in the declaration, since helpers run commands, which may be helpers
	helpers = map[string]func(*evaluator, []string){
		"start-stop-daemon": (*evaluator).startStopDaemon,
		"daemon":            (*evaluator).daemon,
		"start_daemon":      starter(grammar{short: "npu"}, "p", "u"),
		"startproc":         starter(grammar{short: "cgilnptTuwW"}, "p", "u"),
		"daemonize":         starter(grammar{short: "ceElopu"}, "p", "u"),
		"supervise-daemon":  func(e *evaluator, args []string) { e.startStopDaemon(args[min(1, len(args)):]) },
		"status_of_proc":    (*evaluator).findDaemon,
		"pidofproc":         (*evaluator).findDaemon,
		"pidfileofproc":     (*evaluator).findDaemon,
		"checkproc":         (*evaluator).checkproc,
		"killproc":          (*evaluator).findDaemon,
		"status":            (*evaluator).redHatStatus,
		"pidof":             finder(grammar{short: "o", permutes: true}),
		"killall":           finder(grammar{short: "su", long: "signal user", permutes: true}),
		"pgrep":             finder(grammar{short: "dgGPstuUF", long: "pidfile signal euid uid parent", permutes: true}),
		"pkill":             finder(grammar{short: "gGPstuUF", long: "pidfile signal euid uid parent", permutes: true}),
		"kill":              (*evaluator).kill,
		"checkpid":          func(e *evaluator, args []string) { e.usedAsPID(args...) },
		"ps":                (*evaluator).ps,
	}
}

var startStopDaemonGrammar = grammar{
	short: "pxnugsacrdNPIkRO12ew",
	long: `pidfile exec name user group signal startas chuid chroot chdir nicelevel procsched iosched umask retry output
		notify-timeout ppid stdout stderr env wait`,
	permutes: true,
}

func (e *evaluator) startStopDaemon(args []string) {
	c := startStopDaemonGrammar.parse(args)
	exec, pidfile := c.get("exec", "x"), e.absolute(c.get("pidfile", "p"))
	e.notes.changesHost = e.notes.changesHost || !c.has("test", "t", "status", "T")
	if strings.HasPrefix(c.get("pidfile", "p"), "-") { // its variable is empty, and the next option was taken
		pidfile = ""
	}
	if exec != "" && !c.has("startas", "a") {
		e.notes.helper = StartStopDaemon
	}
	if !c.has("start", "S") || c.has("test", "t") {
		e.watch(exec, pidfile)
		e.watch(c.get("name", "n"), "")
		return
	}
	command := c.operands
	if program := cmp.Or(c.get("startas", "a"), exec); program != "" {
		command = append([]string{program}, command...)
	}
	if c.has("startas", "a") {
		e.watch(exec, "")
	}
	if c.has("make-pidfile", "make-pid", "m") {
		e.notes.written = appendNew(e.notes.written, pidfile)
	}
	user := c.get("chuid", "c")
	if e.script.Flavour == OpenRC { // there, --user also changes account
		user = cmp.Or(user, c.get("user", "u"))
	}
	e.launch(launch{detached: true, pidfile: pidfile, user: user}, command)
}

func starter(g grammar, pidfile, user string) func(*evaluator, []string) {
	return func(e *evaluator, args []string) {
		c := g.parse(args)
		e.launch(launch{detached: true, pidfile: e.absolute(c.get(pidfile)), user: c.get(user)}, c.operands)
	}
}

// daemon is Red Hat's function, which hands its operands to a shell, or libslack's program.
func (e *evaluator) daemon(args []string) {
	c := grammar{
		short: "nFPuDXoOElb",
		long:  "pidfile pidfiles user check name command chdir output stdout stderr errlog dbglog env umask delay attempts",
	}.parse(args)
	if strings.HasPrefix(c.first(), "+") { // a nice level
		e.daemon(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == c.first() }))
		return
	}
	pidfile := e.absolute(c.get("pidfile", "F"))
	if c.has("stop", "running", "restart") {
		e.watch("", pidfile)
		return
	}
	if c.has("name", "n", "respawn", "r", "F", "pidfiles", "P") { // libslack's, whose own PID is in the pidfile
		e.launching.supervisor = cmp.Or(e.which("daemon"), "/usr/bin/daemon")
		if name, dir := c.get("name", "n"), c.get("pidfiles", "P"); pidfile == "" && name != "" && dir != "" {
			pidfile = e.absolute(dir + "/" + name + ".pid")
		}
	}
	command := strings.TrimSpace(c.get("command", "X") + " " + strings.Join(c.operands, " "))
	e.launch(launch{detached: true, pidfile: pidfile, user: c.get("user", "u")}, []string{"sh", "-c", command})
}

// findDaemon is the LSB's, Red Hat's and SUSE's `HELPER [-p PIDFILE] PROGRAM`. Their
// default of /var/run/NAME.pid is not noted: they also try it for daemons that have none.
func (e *evaluator) findDaemon(args []string) {
	c := parseFindDaemon(args)
	e.watch(c.first(), c.get("p"))
}

func parseFindDaemon(args []string) commandLine {
	return grammar{short: "pdlbct", permutes: true}.parse(slices.DeleteFunc(slices.Clone(args), isSignal))
}

func (e *evaluator) checkproc(args []string) {
	e.notes.helper = Checkproc
	e.findDaemon(args)
}

func (e *evaluator) redHatStatus(args []string) {
	if c := parseFindDaemon(args); !c.has("p") && c.first() != "" && known(c.first()) {
		e.notes.byDefaultPidfile = path.Base(c.first())
	}
	e.findDaemon(args)
}

// isSignal recognises -TERM and -9.
func isSignal(arg string) bool {
	name, isOption := strings.CutPrefix(arg, "-")
	isWord := len(name) > 1 && name == strings.ToUpper(name)
	return isOption && (isNumber(name) || isWord)
}

func finder(g grammar) func(*evaluator, []string) {
	return func(e *evaluator, args []string) {
		c := g.parse(slices.DeleteFunc(slices.Clone(args), isSignal))
		e.watch(programIn(c.first()), c.get("F", "pidfile"))
		if c.has("f", "full") {
			e.notes.readsArgs, e.notes.patterns = true, appendNew(e.notes.patterns, c.first())
		}
	}
}

// programIn returns the program that a search pattern such as "^[n]ginx -c" begins with.
func programIn(pattern string) string {
	program, _, _ := strings.Cut(strings.NewReplacer("[", "", "]", "", `\`, "").Replace(strings.TrimSpace(pattern)), " ")
	return strings.Trim(program, "^$")
}

func (e *evaluator) kill(args []string) {
	e.notes.signals = true
	e.notes.changesHost = e.notes.changesHost || !slices.Contains(args, "-0")
	e.usedAsPID(args...)
}

// processList is what ps prints, so that a grep can tell that it searches the processes.
const processList = unknown + "ps" + unknown

func (e *evaluator) ps(args []string) {
	e.usedAsPID(args...)
	e.watch(valueOf(args, "-C"), "")
	e.print(processList)
}

// searchProcesses notes one stage of a pipeline that filters ps. The patterns of the
// earlier stages follow processList in its input, since a process has to match them all.
func (e *evaluator) searchProcesses(input, pattern string) {
	e.notes.readsArgs, e.code = true, eitherCode
	all := strings.TrimPrefix(input, processList)
	if !known(all) {
		all = ""
	}
	if pattern != "" {
		e.watch(programIn(pattern), "")
		e.notes.patterns = slices.DeleteFunc(slices.Clone(e.notes.patterns), func(earlier string) bool { return earlier == all })
		all = strings.TrimLeft(all+" "+pattern, " ")
		e.notes.patterns = appendNew(e.notes.patterns, all)
	}
	e.print(processList + all)
}

// grepPattern returns what a grep keeps lines for; empty if that is unknown, or it drops them.
func grepPattern(args []string) string {
	c := grammar{short: "em", permutes: true}.parse(args)
	if pattern := cmp.Or(c.get("e"), c.first()); !c.has("v") && known(pattern) {
		return pattern
	}
	return ""
}

var awkSearch = lazy.Regexp(`^\s*(?:\$0 *~ *)?/((?:[^/\\]|\\.)+)/\s*(?:\{|$|&& *! */awk/\s*\{)`)

// awkPattern returns the PATTERN of `awk '/PATTERN/ { … }'`; empty for any other program.
func awkPattern(args []string) string {
	program := grammar{short: "Fv"}.parse(args).first()
	if match := awkSearch().FindStringSubmatch(program); match != nil && known(program) {
		return match[1]
	}
	return ""
}

// wrappers run the command that follows their own options, and a number of operands.
var wrappers = map[string]*struct {
	grammar
	operands int
	detaches bool
}{
	"env":       {grammar: grammar{short: "uC", long: "unset chdir"}},
	"nohup":     {detaches: true},
	"setsid":    {detaches: true},
	"nice":      {grammar: grammar{short: "n", long: "adjustment"}},
	"ionice":    {grammar: grammar{short: "cn", long: "class classdata"}},
	"stdbuf":    {grammar: grammar{short: "ioe"}},
	"numactl":   {},
	"authbind":  {grammar: grammar{long: "depth"}},
	"aa-exec":   {grammar: grammar{short: "p", long: "profile"}},
	"chrt":      {operands: 1},
	"taskset":   {operands: 1},
	"timeout":   {grammar: grammar{short: "ks", long: "kill-after signal"}, operands: 1},
	"flock":     {grammar: grammar{short: "wE"}, operands: 1},
	"chpst":     {grammar: grammar{short: "uUbe/nlLmdopfc"}},
	"setuidgid": {operands: 1},
	"gosu":      {operands: 1},
	"setpriv":   {grammar: grammar{long: "reuid regid"}},
	"sudo":      {grammar: grammar{short: "ug", long: "user group"}},
	"su":        {grammar: grammar{short: "csgG", long: "command session-command shell group", permutes: true}},
	"runuser":   {grammar: grammar{short: "csgGu", long: "command session-command shell group user", permutes: true}},
	"action":    {operands: 1}, // Red Hat's, which prints a message first
}

func (e *evaluator) unwrap(name string, args []string) {
	w, outer := wrappers[name], e.launching
	defer func() { e.launching = outer }()
	c := w.parse(args)
	command := c.operands[min(w.operands, len(c.operands)):]
	if slices.Contains([]string{"sudo", "runuser", "flock", "timeout"}, name) {
		e.launching.alone = false // these stay, as the program's parent
	}
	switch name {
	case "su", "runuser":
		if e.launching.user = cmp.Or(c.get("u", "user"), c.first()); !c.has("u", "user") {
			e.shell(c.get("c", "command", "session-command"))
			return
		}
	case "sudo", "chpst", "setpriv":
		e.launching.user = cmp.Or(c.get("u", "user", "reuid"), outer.user)
	case "setuidgid", "gosu":
		e.launching.user = c.first()
	}
	for len(command) > 0 && strings.Contains(command[0], "=") && !path.IsAbs(command[0]) {
		command = command[1:]
	}
	if e.launching.background = outer.background || w.detaches; len(command) == 0 {
		e.unknowable()
		return
	}
	e.external(command)
}
