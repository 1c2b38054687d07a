// Package script learns what an init script manages from the script itself.
//
// It runs nothing. It walks the shell syntax as start, stop and status would,
// with the host's files at hand and the outcome of every real command unknown,
// and notes what each action launches, signals and reads (eval.go, helpers.go).
// The daemon and its pidfile are what those notes agree on (daemon.go, pidfile.go).
// Where they do not, it says nothing: a wrong guess would be a false alarm.
package script

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// MaxSize limits a script, and each file that it sources or takes a setting from.
const MaxSize = 1 << 20

// Files is the host, or the image, that a script lives on. Stat follows links.
type Files interface {
	ReadFile(path string, limit int64) ([]byte, error)
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
}

// A Flavour says who picks the action to take.
type Flavour int

const (
	// Plain is a shell script that dispatches on its own first argument.
	Plain Flavour = iota
	// InitDScript is a set of definitions for Debian's init-d-script(5).
	InitDScript
	// OpenRC is a set of definitions for openrc-run(8).
	OpenRC
	// NotShell is a program in another language, of which only the header is read.
	NotShell
)

// The helpers that can tell a daemon's process from a stranger.
const (
	StartStopDaemon = "start-stop-daemon"
	Checkproc       = "checkproc"
)

// A Script is what is known about one init script. Its paths are absolute, and
// spelt as the script spells them: /var/run is not resolved.
type Script struct {
	Path    string
	Name    string // the last element of Path
	Flavour Flavour
	// Provides is the LSB header's field of that name.
	Provides []string
	// Requires is its Required-Start.
	Requires []string

	// Daemon is the program that stays running; empty if none or unknown. It is
	// never a bare interpreter, but the script or jar that one is given. It need
	// not exist, as when its package was removed.
	Daemon string
	// Daemons is every such program, Daemon first.
	Daemons []string
	// Guessed says that Daemon is only what the script searches for: nothing is seen
	// to launch it, or to hold a pidfile up against it.
	Guessed bool
	// Confines says that the script may give its daemon a root or PID namespace of its own.
	Confines bool
	// Interpreter is the java, python or the like that start runs itself. With
	// no Daemon it was given a class or a module, or something unknown.
	Interpreter string
	// Launcher says that Daemon only starts or controls the real process, as a
	// wrapper script does: not finding it among the processes proves nothing.
	Launcher bool
	// Via is the program that start runs to get Daemon, when that is another: a
	// wrapper, a control program or a supervisor. A pidfile may rightly name its
	// process rather than Daemon's.
	Via string
	// Java is what tells the daemon's JVM from others, where Daemon does not.
	Java daemon.Java
	// Control is the program that status leaves its answer to: the product's own
	// control program, or a supervisor's client. It is empty if status looks for itself.
	Control string
	// Supervised is the service that the script has runit, daemontools or s6 keep
	// up: its folder, or only its name. There is then no Daemon.
	Supervised string
	// Subcommand is the word that makes a many-purpose program the daemon, such
	// as "agent" for puppet; empty if its first argument is no such word.
	Subcommand string
	// Args are what start gives Daemon; empty if none or unknown. They may hold
	// secrets: they are matched against, and never shown.
	Args []string
	// User is the account that the script starts the daemon as. It is empty for
	// root, and for a daemon that changes account by itself.
	User string
	// OneShot says that nothing suggests a daemon: start does its work and ends.
	OneShot bool
	// Tool says that start and stop both just run Daemon, as with a firewall's loader,
	// which may leave nothing running. It is a Launcher too.
	Tool bool
	// StopSignals says that stop signals or looks for a process, and StopIdle that it neither does so nor runs anything.
	StopSignals, StopIdle bool

	// Pidfile is the one that status and stop read, or else the one that start
	// names; empty if none or unknown.
	Pidfile string
	// Pidfiles is every such file, Pidfile first.
	Pidfiles []string
	// PidfileDoubtful says that Pidfile is only handed to start's helper: nothing
	// is seen to write it or to rely on it, so a healthy daemon may have none.
	PidfileDoubtful bool
	// DefaultPidfile is the one that Red Hat's status function tries by itself, where
	// there is no Pidfile. A healthy daemon may have none.
	DefaultPidfile string
	// DaemonPidfile is where the daemon is told to write, by its options or its
	// configuration file, when that is known and is not Pidfile.
	DaemonPidfile string
	// MakesPidDir says that start creates Pidfile's folder when it is missing.
	MakesPidDir bool
	// WritesPidfile says that start writes Pidfile, and does not leave that to the daemon.
	WritesPidfile bool
	// PidfileNamesParent says that what it writes is the PID of a subshell, su or the like.
	PidfileNamesParent bool

	// DaemonVariable and PidfileVariable name the script's variables for Daemon
	// and Pidfile; empty if it has none that holds the path in every action.
	DaemonVariable, PidfileVariable string

	// HasStatus says that the script has an action called status, or has no
	// actions and does nothing but answer.
	HasStatus bool
	// OwnStatus says that an OpenRC script defines status, and does not leave it to OpenRC's record.
	OwnStatus bool
	// SearchesArgs says that status searches command lines, as `ps | grep` and `pgrep -f` do.
	SearchesArgs bool
	// TrustsPidfile says that status looks at a pidfile, and at no process.
	TrustsPidfile bool
	// Helper is one that the script already has compare a process with its daemon's
	// executable: StartStopDaemon, Checkproc or "".
	Helper string
	// OnlyStatus says that it has that action and no start: it watches what something else runs.
	OnlyStatus bool
	// IgnoresAction says that asking for status would do the script's work: it
	// never looks at its argument, or takes an unknown one for start. Do not run it.
	IgnoresAction bool
	// Disabled says that a setting, such as ENABLED=no, keeps start from starting anything.
	Disabled bool
	// Switch is the variable that holds that setting.
	Switch string
	// Missing is a file for want of which start starts nothing; empty if none.
	Missing string
	// LeavesEarly says that the script exits before it looks at its argument, so
	// that its exit code is no answer to status.
	LeavesEarly bool

	// Sourced lists the existing files that it runs as shell code, shared libraries included.
	Sourced []string
	// Unresolved says that the daemon or the pidfile depends on what a command
	// prints. They then hold the script's own fallback, or nothing, until Refine.
	Unresolved bool
	// PidfileSure says that Pidfile is spelt out, whatever else is Unresolved.
	PidfileSure bool

	shell []string // the #! line's program and options
	files Files    // kept for Refine and RunBy
}

// Analyse learns what the init script at name, which holds content, manages.
func Analyse(files Files, name string, content []byte) (*Script, error) {
	return analyse(files, name, content, nil)
}

func analyse(files Files, name string, content []byte, seen *trace) (*Script, error) {
	s := &Script{Path: name, Name: path.Base(name), files: files}
	s.Provides, s.Requires = headerField(content, "Provides"), Requires(content)
	s.shell, s.Flavour = shebang(content)
	if s.Flavour == NotShell {
		s.HasStatus = bytes.Contains(content, []byte("status"))
		return s, nil
	}
	file, err := Parse(name, content)
	if err != nil {
		return nil, err
	}
	text := string(content)
	s.Confines = mentions(text, func(word string) bool { return slices.Contains(confiners, word) })
	s.OwnStatus = s.Flavour == OpenRC && statusFunction().Match(content)
	e := &evaluator{disk: newDisk(files), script: s, trace: seen, guesses: map[string]bool{}}
	e.mentionsJava = mentions(text, isJavaWord)
	e.conclude(e.followActions(file))
	return s, nil
}

var statusFunction = lazy.Regexp(`(?m)^\s*status\s*\(\)`)

var confiners = strings.Fields("chroot unshare firejail bwrap nsenter docker podman runc")

// mentions reports whether a script has such a word outside its comments.
func mentions(text string, wanted func(word string) bool) bool {
	separates := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for line := range strings.Lines(text) {
		code, _, _ := strings.Cut(line, "#")
		for word := range strings.FieldsFuncSeq(code, separates) {
			if wanted(word) {
				return true
			}
		}
	}
	return false
}

// RunBy returns the program whose process the daemon is, if the daemon is a
// script or a jar: Interpreter, or what its #! line names. It may lack a folder.
func (s *Script) RunBy() string {
	if s.Interpreter != "" || s.Daemon == "" {
		return s.Interpreter
	}
	content, _ := s.files.ReadFile(s.Daemon, MaxSize) // unread, it is taken for a binary
	return daemon.ParseShebang(content).Interpreter()
}

// RunsJVM reports whether start surely or likely leaves a JVM running, though nothing may single that out.
func (s *Script) RunsJVM() bool { return s.Java.Likely && (s.Daemon != "" || s.Interpreter != "") }

// Retitles reports whether the daemon is a script that rewrites its own command line.
func (s *Script) Retitles() bool {
	content, _ := s.files.ReadFile(s.Daemon, MaxSize) // unread, it is taken to keep its title
	return daemon.Retitles(content)
}

// Parse returns a script's syntax tree, whose offsets are those of content.
func Parse(name string, content []byte) (*syntax.File, error) {
	if len(content) > MaxSize {
		return nil, fmt.Errorf("%s: larger than %d bytes", name, MaxSize)
	}
	if bytes.HasPrefix(content, []byte(byteOrderMark)) {
		content = append([]byte("   "), content[len(byteOrderMark):]...)
	}
	if !utf8.Valid(content) {
		content = asUTF8(content)
	}
	// The parser and the evaluator recurse once for each level.
	if tooDeep(content) {
		return nil, fmt.Errorf("%s: brackets are nested more than %d deep", name, maxNesting)
	}
	// Scripts for sh often stray into bash, but a few are valid only as POSIX.
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(bytes.NewReader(content), "")
	if err != nil {
		var posixErr error
		if file, posixErr = syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(bytes.NewReader(content), ""); posixErr != nil {
			line, _, _ := strings.Cut(err.Error(), ":") // the rest of the message can quote a secret
			return nil, fmt.Errorf("%s: shell syntax error at line %s", name, line)
		}
	}
	return file, nil
}

const (
	byteOrderMark = "\xef\xbb\xbf"
	maxNesting    = 1000
)

// asUTF8 turns each byte of another encoding, as in an author's name, into one control character.
func asUTF8(content []byte) []byte {
	content = bytes.Clone(content)
	for i, r := range string(content) {
		if r == utf8.RuneError && !bytes.HasPrefix(content[i:], []byte(string(r))) {
			content[i] = 0x1a
		}
	}
	return content
}

func tooDeep(content []byte) bool {
	depth := 0
	for _, c := range content {
		switch c {
		case '(', '{':
			if depth++; depth > maxNesting {
				return true
			}
		case ')', '}':
			depth = max(depth-1, 0)
		}
	}
	return false
}
