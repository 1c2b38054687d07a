package script

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/linux/sysv/getopt"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

type grammar = getopt.Grammar

// helpers are the commands that start, find and signal daemons.
var helpers map[string]func(e *evaluator, args []string)

func init() { // not in the declaration, since helpers run commands, which may be helpers
	helpers = map[string]func(*evaluator, []string){
		"start-stop-daemon": (*evaluator).startStopDaemon,
		"daemon":            (*evaluator).daemon,
		"start_daemon":      starter("npu"),
		"startproc":         starter("cgilnptTuwW"),
		"daemonize":         starter("ceElopu"),
		"supervise-daemon":  func(e *evaluator, args []string) { e.startStopDaemon(args[min(1, len(args)):]) },
		"status_of_proc":    findDaemon(""),
		"pidofproc":         findDaemon(""),
		"pidfileofproc":     findDaemon(""),
		"checkproc":         findDaemon(Checkproc),
		"killproc":          findDaemon(""),
		"status":            findDaemon(redHatStatus),
		"pidof":             finder("o", ""),
		"killall":           finder("su", "signal user"),
		"pgrep":             finder("dgGPstuUF", "pidfile signal euid uid parent"),
		"pkill":             finder("gGPstuUF", "pidfile signal euid uid parent"),
		"kill":              (*evaluator).kill,
		"checkpid":          func(e *evaluator, args []string) { e.usedAsPID(args...) },
		"ps":                (*evaluator).ps,
	}
}

var startStopDaemonGrammar = grammar{
	Short: "pxnugsacrdNPIkRO12ew",
	Long: `pidfile exec name user group signal startas chuid chroot chdir nicelevel procsched iosched umask retry output
		notify-timeout ppid stdout stderr env wait`,
	Permutes: true,
}

func (e *evaluator) startStopDaemon(args []string) {
	c := startStopDaemonGrammar.Parse(args)
	exec, pidfile := c.Get("exec", "x"), e.absolute(c.Get("pidfile", "p"))
	e.notes.changesHost = e.notes.changesHost || !c.Has("test", "t", "status", "T")
	if strings.HasPrefix(c.Get("pidfile", "p"), "-") { // its variable is empty, and the next option was taken
		pidfile = ""
	}
	if exec != "" && !c.Has("startas", "a") {
		e.notes.helper = StartStopDaemon
	}
	if !c.Has("start", "S") || c.Has("test", "t") {
		e.watch(exec, pidfile)
		e.watch(c.Get("name", "n"), "")
		return
	}
	command := c.Operands
	if program := cmp.Or(c.Get("startas", "a"), exec); program != "" {
		command = append([]string{program}, command...)
	}
	if c.Has("startas", "a") {
		e.watch(exec, "")
	}
	if c.Has("make-pidfile", "make-pid", "m") {
		e.notes.written = appendNew(e.notes.written, pidfile)
	}
	user := c.Get("chuid", "c")
	if e.script.Flavour == OpenRC { // there, --user also changes account
		user = cmp.Or(user, c.Get("user", "u"))
	}
	e.launch(launch{detached: true, pidfile: pidfile, user: user}, command)
}

// starter is a `HELPER [-p PIDFILE] [-u USER] COMMAND`, given the letters that take a value.
func starter(short string) func(*evaluator, []string) {
	return func(e *evaluator, args []string) {
		c := grammar{Short: short}.Parse(args)
		e.launch(launch{detached: true, pidfile: e.absolute(c.Get("p")), user: c.Get("u")}, c.Operands)
	}
}

const redHatStatus = "status"

// daemon is Red Hat's function, which hands its operands to a shell, or libslack's program.
func (e *evaluator) daemon(args []string) {
	c := grammar{
		Short: "nFPuDXoOElb",
		Long: `pidfile pidfiles user check name command chdir output stdout stderr errlog dbglog env umask
			delay attempts`,
	}.Parse(args)
	if strings.HasPrefix(c.First(), "+") { // a nice level
		e.daemon(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == c.First() }))
		return
	}
	pidfile := e.absolute(c.Get("pidfile", "F"))
	if c.Has("stop", "running", "restart") {
		e.watch("", pidfile)
		return
	}
	if c.Has("name", "n", "respawn", "r", "F", "pidfiles", "P") { // libslack's, whose own PID is in the pidfile
		e.launching.supervisor = cmp.Or(e.which("daemon"), "/usr/bin/daemon")
		if name, dir := c.Get("name", "n"), c.Get("pidfiles", "P"); pidfile == "" && name != "" && dir != "" {
			pidfile = e.absolute(dir + "/" + name + ".pid")
		}
	}
	command := strings.TrimSpace(c.Get("command", "X") + " " + strings.Join(c.Operands, " "))
	e.launch(launch{detached: true, pidfile: pidfile, user: c.Get("user", "u")}, []string{"sh", "-c", command})
}

// findDaemon is the LSB's, Red Hat's and SUSE's `HELPER [-p PIDFILE] PROGRAM`. Their
// default of /var/run/NAME.pid is not noted: they also try it for daemons that have none.
func findDaemon(helper string) func(*evaluator, []string) {
	return func(e *evaluator, args []string) {
		c := parseWithoutSignal("pdlbct", "", args)
		switch {
		case helper == Checkproc:
			e.notes.helper = Checkproc
		case helper == redHatStatus && !c.Has("p") && c.First() != "" && known(c.First()):
			e.notes.byDefaultPidfile = path.Base(c.First())
		}
		e.watch(c.First(), c.Get("p"))
	}
}

func parseWithoutSignal(short, long string, args []string) getopt.Line {
	return grammar{Short: short, Long: long, Permutes: true}.Parse(slices.DeleteFunc(slices.Clone(args), isSignal))
}

// isSignal recognises -TERM and -9.
func isSignal(arg string) bool {
	name, isOption := strings.CutPrefix(arg, "-")
	isWord := len(name) > 1 && name == strings.ToUpper(name)
	return isOption && (isNumber(name) || isWord)
}

func finder(short, long string) func(*evaluator, []string) {
	return func(e *evaluator, args []string) {
		c := parseWithoutSignal(short, long, args)
		e.watch(programIn(c.First()), c.Get("F", "pidfile"))
		if c.Has("f", "full") {
			e.notes.readsArgs, e.notes.patterns = true, appendNew(e.notes.patterns, c.First())
		}
	}
}

var unescape = strings.NewReplacer("[", "", "]", "", `\`, "")

// programIn returns the program that a search pattern such as "^[n]ginx -c" begins with.
func programIn(pattern string) string {
	program, _, _ := strings.Cut(unescape.Replace(strings.TrimSpace(pattern)), " ")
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
	c := grammar{Short: "em", Permutes: true}.Parse(args)
	if pattern := cmp.Or(c.Get("e"), c.First()); !c.Has("v") && known(pattern) {
		return pattern
	}
	return ""
}

var awkSearch = lazy.Regexp(`^\s*(?:\$0 *~ *)?/((?:[^/\\]|\\.)+)/\s*(?:\{|$|&& *! */awk/\s*\{)`)

// awkPattern returns the PATTERN of `awk '/PATTERN/ { … }'`; empty for any other program.
func awkPattern(args []string) string {
	program := grammar{Short: "Fv"}.Parse(args).First()
	if match := awkSearch().FindStringSubmatch(program); match != nil && known(program) {
		return match[1]
	}
	return ""
}

var suGrammar = grammar{Short: "csgGu", Long: "command session-command shell group user", Permutes: true, Dash: true}

// wrappers run the command that follows their own options, and a number of operands.
var wrappers = map[string]*struct {
	grammar
	operands int
	detaches bool
}{
	"env":       {grammar: grammar{Short: "uC", Long: "unset chdir", Dash: true}},
	"nohup":     {detaches: true},
	"setsid":    {detaches: true},
	"nice":      {grammar: grammar{Short: "n", Long: "adjustment"}},
	"ionice":    {grammar: grammar{Short: "cn", Long: "class classdata"}},
	"stdbuf":    {grammar: grammar{Short: "ioe"}},
	"numactl":   {},
	"authbind":  {grammar: grammar{Long: "depth"}},
	"aa-exec":   {grammar: grammar{Short: "p", Long: "profile"}},
	"chrt":      {operands: 1},
	"taskset":   {operands: 1},
	"timeout":   {grammar: grammar{Short: "ks", Long: "kill-after signal"}, operands: 1},
	"flock":     {grammar: grammar{Short: "wE"}, operands: 1},
	"chpst":     {grammar: grammar{Short: "uUbe/nlLmdopfc"}},
	"setuidgid": {operands: 1},
	"gosu":      {operands: 1},
	"setpriv":   {grammar: grammar{Long: "reuid regid"}},
	"sudo":      {grammar: grammar{Short: "ug", Long: "user group"}},
	"su":        {grammar: suGrammar},
	"runuser":   {grammar: suGrammar},
	"action":    {operands: 1}, // Red Hat's, which prints a message first
}

func (e *evaluator) unwrap(name string, args []string) {
	w, outer := wrappers[name], e.launching
	defer func() { e.launching = outer }()
	c := w.Parse(args)
	command := c.Operands[min(w.operands, len(c.Operands)):]
	if slices.Contains([]string{"sudo", "runuser", "flock", "timeout"}, name) {
		e.launching.alone = false // these stay, as the program's parent
	}
	switch name {
	case "su", "runuser":
		if e.launching.user = cmp.Or(c.Get("u", "user"), c.First()); !c.Has("u", "user") {
			e.shell(c.Get("c", "command", "session-command"))
			return
		}
	case "sudo", "chpst", "setpriv":
		e.launching.user = cmp.Or(c.Get("u", "user", "reuid"), outer.user)
	case "setuidgid", "gosu":
		e.launching.user = c.First()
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
