// Package daemon tells which process is a service's daemon, by one ordered table of
// signs (signs.go).
//
// No one sign is enough. An interpreted daemon's executable is its interpreter,
// a title can be rewritten, a name is cut to 15 bytes, an upgrade replaces the
// binary under a live process, and a wrapper script runs something else entirely.
package daemon

import (
	"bytes"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// wrapperLimit is how much of a script is read to see what it launches.
const wrapperLimit = 256 << 10

// A program is what is known of the file that a daemon is started from.
type program struct {
	path     string // as it was named
	resolved string
	name     string
	// interpreter is its #! program's family, such as "python"; empty for a binary.
	interpreter string
	// data marks a file that is given to an interpreter and has no #! line: a jar.
	data bool
	// launches is set for a shell script.
	launches launches
	// disguises is set for any script.
	disguises disguises
}

func read(files *host.Files, name string) *program {
	p := &program{path: name, resolved: name, name: base(name)}
	if name == "" {
		return p
	} else if !isAbs(name) {
		if name = lookUp(files, name); name == "" {
			return p
		}
	} else if resolved, err := files.Resolve(name); err == nil {
		p.resolved = resolved
	}
	p.data = slices.Contains([]string{".jar", ".war", ".py", ".rb", ".pl", ".js", ".php", ".sh"}, path.Ext(name))
	file, err := files.Open(name)
	if err != nil {
		return p
	}
	defer file.Close()
	head := make([]byte, shebangLimit)
	n, _ := file.Read(head) // unread, it is matched as a binary
	if p.interpreter = interpreterOf(head[:n]); p.interpreter == "" {
		return p
	}
	rest, _ := io.ReadAll(io.LimitReader(file, wrapperLimit)) // what was read is still worth a look
	text := slices.Concat(head[:n], rest)
	if p.interpreter == "sh" {
		p.launches = readLaunches(text)
	}
	p.disguises = p.readDisguises(text)
	return p
}

// interpreterOf returns the family of the program that a #! line names; "" if there is none.
func interpreterOf(text []byte) string { return family(ParseShebang(text).Interpreter()) }

// lookUp finds a bare name as an init script's shell would; "" if it does not.
func lookUp(files *host.Files, name string) string {
	for dir := range strings.SplitSeq(host.SystemPath, ":") {
		if _, err := files.Stat(path.Join(dir, name)); err == nil {
			return path.Join(dir, name)
		}
	}
	return ""
}

// utilities can be left running as a service, but have many other uses.
var utilities = strings.Fields("sleep tail cat watch inotifywait socat nc ncat netcat ssh autossh rsync tcpdump ping")

// IsUtility reports whether a program is one that only its arguments make a daemon.
func IsUtility(file string) bool { return slices.Contains(utilities, base(file)) }

var interpreterName = lazy.Regexp(`^(python|pypy|perl|ruby|php|node|lua|luajit|tclsh|java|mono|dotnet|sh|bash|dash|` +
	`ash|ksh|mksh|zsh)(js|w)?[-0-9.]*$`)

// family gives one name to the versions of an interpreter, and to all shells.
// Any other program keeps its name.
func family(file string) string {
	name := strings.ToLower(base(file))
	switch match := interpreterName().FindStringSubmatch(name); {
	case match == nil:
		return name
	case strings.HasSuffix(match[1], "sh") && match[1] != "tclsh":
		return "sh"
	default:
		return match[1]
	}
}

// IsInterpreter reports whether a program only runs what it is given, as python and sh do.
func IsInterpreter(file string) bool {
	return interpreterName().MatchString(strings.ToLower(base(file)))
}

// base is the last element of a Unix or Windows path, the latter in lower case and without ".exe".
func base(file string) string {
	name := file[strings.LastIndexAny(file, `/\`)+1:]
	if stem, ok := strings.CutSuffix(strings.ToLower(name), ".exe"); ok {
		return stem
	}
	return name
}

func isAbs(file string) bool { return strings.ContainsAny(file, `/\`) }

// cut shortens a name as Linux does. macOS keeps one byte more.
func cut(name string) string { return name[:min(len(name), 15)] }

// shebangLimit is as much of a #! line as Linux reads.
const shebangLimit = 256

// A Shebang is the words of a #! line. It is empty for a file that has none.
type Shebang []string

// ParseShebang reads the start of a file.
func ParseShebang(content []byte) Shebang {
	line, _, _ := bytes.Cut(content[:min(len(content), shebangLimit)], []byte("\n"))
	if command, ok := bytes.CutPrefix(line, []byte("#!")); ok {
		return strings.Fields(string(command))
	}
	return nil
}

// ReadShebang reads a host's file. One that cannot be read has none.
func ReadShebang(files *host.Files, name string) Shebang {
	file, err := files.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, shebangLimit))
	return ParseShebang(start)
}

// Command returns the interpreter and its options, without an env(1) before them.
func (s Shebang) Command() []string {
	for i, word := range s {
		if path.Base(word) != "env" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return s[i:]
		}
	}
	return nil
}

// Interpreter returns the program that runs the file, which may lack a folder; "" if there is none.
func (s Shebang) Interpreter() string {
	if command := s.Command(); command != nil {
		return command[0]
	}
	return ""
}
