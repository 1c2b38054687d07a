package rehearsal

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

// A plan is all that the sandbox is told. Its paths are as seen from Root.
type plan struct {
	Root    string
	Command []string
	States  []State
	Timeout time.Duration
	// Unprivileged says that the sandbox has a user namespace, and root is its only user.
	Unprivileged bool

	Script  file
	Content []byte
	// Daemons all get a stand-in. The first is the one that is started.
	Daemons []program
	// JVM is the command line of what is started in its place, for a daemon that is a JVM; nil for any other.
	JVM []string
	// User is the account that either runs as; empty for root.
	User    string
	Pidfile file
	// PidfileOptional says that Pidfile is only a helper's default, which a healthy daemon may lack.
	PidfileOptional bool
	// Leftovers are the host's other pidfiles for this service.
	Leftovers []file
	// Lock is the file in which Red Hat's scripts note a start.
	Lock string
	// OpenRC says that the script answers from OpenRC's record of what it started.
	OpenRC bool

	// System gives each of systemFolders its real path.
	System map[string]string

	// These serve the judging, and do not go to the sandbox.
	host  *host.Host
	known *script.Script
}

// systemFolders are those that the sandbox replaces, or cannot do without.
var systemFolders = strings.Fields("/proc /sys /dev /run /var/run /var/lock /tmp /var/tmp /etc /bin /lib /usr /var")

// A file has the name that the script uses, and the real path that links make of it.
type file struct{ Name, Real string }

// A program is how a daemon's stand-in must look.
type program struct {
	File file
	// Shebang is the real daemon's #! line; empty for a binary.
	Shebang daemon.Shebang
	// Runner is what the script itself puts before the daemon, such as "java -jar".
	Runner []string
	Args   []string
}

// An observation is what the sandbox saw in one state.
type observation struct {
	Code           int
	Output, Stdout []byte
	// Failure says why there is no code.
	Failure string
	// Asked says that the script ran or read the stand-in.
	Asked bool
	// Swayed says that a wrong answer changed when the stand-in failed instead of succeeding.
	Swayed bool
	// Trace is taken of a wrong answer while stopped or running, if the kernel allows.
	Trace *guard.Trace
}

func newPlan(h *host.Host, s Subject, known *script.Script) (*plan, error) {
	var failed error
	resolve := func(name string) file {
		resolved, err := h.Files.Resolve(name)
		failed = cmp.Or(failed, err)
		return file{name, resolved}
	}
	// A pidfile may be in a folder that is closed to us, and a link in its place is not followed.
	locate := func(name string) file {
		dir, err := h.Files.Resolve(path.Dir(name))
		if err != nil {
			dir = path.Dir(name)
		}
		return file{name, path.Join(dir, path.Base(name))}
	}

	p := &plan{
		Root: cmp.Or(h.Root(), "/"), Command: []string{s.Script, "status"}, Timeout: s.Timeout,
		Script: resolve(s.Script), Content: s.Content, System: map[string]string{},
		JVM: jvmFor(known), User: known.User, OpenRC: known.Flavour == script.OpenRC,
		host: h, known: known,
	}
	for _, dir := range systemFolders {
		p.System[dir] = resolve(dir).Real
	}
	if name := cmp.Or(s.Pidfile, known.Pidfile); name != "" {
		p.Pidfile = locate(name)
	} else if known.DefaultPidfile != "" {
		p.Pidfile, p.PidfileOptional = locate(known.DefaultPidfile), true
	}
	for _, name := range append(slices.Clone(known.Pidfiles), known.DaemonPidfile) {
		if name != "" {
			p.Leftovers = append(p.Leftovers, locate(name))
		}
	}
	if bytes.Contains(s.Content, []byte("/lock/subsys")) {
		p.Lock = path.Join("/var/lock/subsys", known.Name)
	}

	for _, name := range append([]string{s.Daemon}, known.Daemons...) {
		if name == "" {
			continue
		}
		d := program{File: resolve(name), Shebang: daemon.ReadShebang(h.Files, name)}
		if slices.Contains([]string{"busybox", "toybox", "coreutils"}, path.Base(d.File.Real)) {
			d.File = locate(name) // the script needs the rest of that program
		}
		if d.File.Real != p.Script.Real && !slices.ContainsFunc(p.Daemons, func(other program) bool { return other.File.Real == d.File.Real }) {
			p.Daemons = append(p.Daemons, d)
		}
	}
	if len(p.Daemons) > 0 {
		d := &p.Daemons[0]
		d.Args, d.Runner = strings.Fields(known.Subcommand), strings.Fields(known.Interpreter)
		if len(d.Runner) > 0 && path.Ext(d.File.Name) == ".jar" {
			d.Runner = append(d.Runner, "-jar")
		}
	}
	for _, state := range States {
		if p.rulesOut(state).Verdict == "" {
			p.States = append(p.States, state)
		}
	}
	return p, failed
}

// jvmFor returns a command line with all that the script knows its JVM by; nil if its daemon is none.
func jvmFor(known *script.Script) []string {
	java := known.Java
	if !java.Identifies() && !known.RunsJVM() {
		return nil
	}
	command := append([]string{"java"}, java.Paths...)
	if path.Base(known.Interpreter) == "java" {
		command[0] = known.Interpreter
	}
	if java.Property != "" {
		command = append(command, "-D"+strings.TrimPrefix(java.Property, "-D"))
	}
	if java.Jar != "" {
		command = append(command, "-jar", java.Jar)
	}
	return append(command, cmp.Or(java.Class, "start"))
}

func (p *plan) hasDaemon() bool { return len(p.Daemons) > 0 || p.JVM != nil }

// goesByPidfile reports whether a process of the daemon's program is the daemon only if the pidfile names it.
func (p *plan) goesByPidfile() bool { return p.Pidfile.Name != "" && !p.PidfileOptional }

// right is State.Right, with the other codes for "dead" that this script's kind has.
func (p *plan) right(state State, code int) bool {
	lockLeft := p.Lock != "" && code == 2
	crashed := p.OpenRC && (code == 32 || code == 64)
	if state.needsPidfile() && (lockLeft || crashed) {
		return true
	}
	if state == Untracked && p.PidfileOptional {
		return true // whether this daemon writes the default pidfile is not known
	}
	if state == Untracked && p.JVM != nil && code == 0 {
		return true // a JVM with the service's own arguments is no one-off run
	}
	return state.Right(code, p.goesByPidfile())
}

// rulesOut gives the answer for a state that cannot be staged, or none.
func (p *plan) rulesOut(state State) Answer {
	hasDaemon, hasPidfile := p.hasDaemon(), p.Pidfile.Name != ""
	hasNeither := !hasDaemon && !hasPidfile
	leavesRecord := p.Lock != "" || p.OpenRC
	switch {
	case p.known.Supervised != "":
		return Answer{Verdict: Inconclusive, Why: "a supervisor answers for it, and none runs in the sandbox"}
	case p.known.OneShot && hasNeither:
		return Answer{Verdict: NotApplicable, Why: "the script keeps no daemon running"}
	case state == Stale && leavesRecord:
	case state.needsPidfile() && !hasPidfile:
		return Answer{Verdict: NotApplicable, Why: "the script has no pidfile"}
	case state == Untracked && !hasDaemon, state == Running && hasNeither:
		return Answer{Verdict: Inconclusive, Why: "the script does not show which program is its daemon"}
	}
	return Answer{}
}

// replaced lists the real paths of the files that the sandbox writes or removes.
func (p *plan) replaced() []string {
	paths := []string{p.Script.Real, p.Pidfile.Real}
	for _, d := range p.Daemons {
		paths = append(paths, d.File.Real)
	}
	for _, leftover := range p.Leftovers {
		paths = append(paths, leftover.Real)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}
