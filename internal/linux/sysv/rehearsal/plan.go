package rehearsal

import (
	"bytes"
	"cmp"
	"io"
	"path"
	"slices"
	"strings"
	"time"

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
	Daemons []daemon
	Pidfile file
	// Leftovers are the host's other pidfiles for this service.
	Leftovers []file
	// Lock is the file in which Red Hat's scripts note a start.
	Lock string

	// System gives each of systemFolders its real path.
	System map[string]string
}

// systemFolders are those that the sandbox replaces, or cannot do without.
var systemFolders = strings.Fields("/proc /sys /dev /run /var/run /var/lock /tmp /var/tmp /etc /bin /lib /usr /var")

// A file has the name that the script uses, and the real path that links make of it.
type file struct{ Name, Real string }

// A daemon is how a stand-in must look.
type daemon struct {
	File file
	// Shebang is the real daemon's #! line; empty for a binary.
	Shebang string
	// Runner is what the script itself puts before the daemon, such as "java -jar".
	Runner []string
	Args   []string
	User   string
}

// An observation is what the sandbox saw in one state.
type observation struct {
	Code   int
	Output []byte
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
	}
	for _, dir := range systemFolders {
		p.System[dir] = resolve(dir).Real
	}
	if name := cmp.Or(s.Pidfile, known.Pidfile); name != "" {
		p.Pidfile = locate(name)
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
		d := daemon{File: resolve(name), Shebang: shebangOf(h, name)}
		if slices.Contains([]string{"busybox", "toybox", "coreutils"}, path.Base(d.File.Real)) {
			d.File = locate(name) // the script needs the rest of that program
		}
		if d.File.Real != p.Script.Real && !slices.ContainsFunc(p.Daemons, func(other daemon) bool { return other.File.Real == d.File.Real }) {
			p.Daemons = append(p.Daemons, d)
		}
	}
	if len(p.Daemons) > 0 {
		p.Daemons[0].describe(known)
	}
	for _, state := range States {
		if p.rulesOut(state, known).Verdict == "" {
			p.States = append(p.States, state)
		}
	}
	return p, failed
}

func (d *daemon) describe(known *script.Script) {
	d.User, d.Args = known.User, strings.Fields(known.Subcommand)
	if d.Runner = strings.Fields(known.Interpreter); len(d.Runner) > 0 && path.Ext(d.File.Name) == ".jar" {
		d.Runner = append(d.Runner, "-jar")
	}
}

func shebangOf(h *host.Host, name string) string {
	program, err := h.Files.Open(name)
	if err != nil {
		return "" // not installed, or unreadable: most daemons are binaries
	}
	defer program.Close()
	start, _ := io.ReadAll(io.LimitReader(program, 256)) // the kernel reads no more
	if line, _, _ := strings.Cut(string(start), "\n"); strings.HasPrefix(line, "#!") && strings.TrimSpace(line) != "#!" {
		return strings.TrimSpace(line)
	}
	return ""
}

// rulesOut gives the answer for a state that cannot be staged, or none.
func (p *plan) rulesOut(state State, known *script.Script) Answer {
	hasDaemon, hasPidfile := len(p.Daemons) > 0, p.Pidfile.Name != ""
	hasNeither := !hasDaemon && !hasPidfile
	switch {
	case known.OneShot && hasNeither:
		return Answer{Verdict: NotApplicable, Why: "the script keeps no daemon running"}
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
