package patch

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
)

const (
	// marker opens the comment on every edit that adds a check.
	marker = "# Added by hostmend"
	// earlierFunction is what the first release added to a script.
	earlierFunction = "hostmend_status"

	// scriptWidth is that of an edit's lines. commandWidth leaves room for a manifest's quoting.
	scriptWidth, commandWidth = 100, 76
	// CommandIndent begins a status command's further lines, to suit an attribute in a manifest.
	CommandIndent = "    "
)

// A check is the least shell code that tells whether one script's daemon runs. If it
// does not, the check exits as the LSB says: 1 dead with a pidfile, 3 stopped, 4 unknown.
type check struct {
	*script.Script
	// variables says to use the script's own names for the paths, so that the
	// check follows a later change of setting.
	variables bool
	// byHelper says to leave the test to the script's Helper.
	byHelper bool
}

// checks returns those that are worth rehearsing for a script, the plainest first.
func checks(s *script.Script) (list []check) {
	// The helpers go by the executable. That of a script is its interpreter, and
	// that of another user's process is hidden from root in a container.
	if s.Helper != "" && (check{Script: s}).compiled() && s.User == "" {
		list = append(list, check{Script: s, variables: true, byHelper: true})
	}
	list = append(list, check{Script: s, variables: true})
	if s.DaemonVariable+s.PidfileVariable != "" {
		list = append(list, check{Script: s}) // in case the variables are not set by then
	}
	return list
}

func (c check) usesPidfile() bool { return c.Pidfile != "" && !c.PidfileDoubtful }

// knowsProgram reports whether the daemon's process runs Daemon, and not something that this launches.
func (c check) knowsProgram() bool { return c.Daemon != "" && !c.Launcher && !c.Java.Identifies() }

func (c check) compiled() bool { return c.knowsProgram() && c.Via == "" && c.RunBy() == "" }

func (c check) value(variable, literal string) string {
	if c.variables && variable != "" {
		return `"$` + variable + `"`
	}
	return quote.Shell(literal)
}

func (c check) program() string { return c.value(c.DaemonVariable, c.Daemon) }
func (c check) pidfile() string { return c.value(c.PidfileVariable, c.Pidfile) }

// A test passes if any of its commands does. Otherwise the check exits with its code.
type test struct {
	anyOf []string
	code  string
}

const (
	dead, stopped, unknown = "1", "3", "4"
	// itsOwn is the code of the command that failed.
	itsOwn = "$?"
)

func (c check) tests() []test {
	switch {
	case c.byHelper:
		return []test{{[]string{c.helperCall()}, itsOwn}}
	case c.usesPidfile():
		return []test{
			{[]string{"[ -e " + c.pidfile() + " ]"}, stopped},
			{[]string{"procdir=/proc/$(awk '{ print +$1; exit }' " + c.pidfile() + ")"}, unknown},
			{c.signs(), dead},
		}
	case c.knowsProgram() && c.RunBy() == "":
		return []test{{[]string{"pidof " + c.program() + " >/dev/null"}, stopped}}
	}
	return []test{{[]string{"pgrep -f " + quote.Shell(c.searchPattern()) + " >/dev/null"}, stopped}}
}

func (c check) helperCall() string {
	helper, pidfile, program := "start-stop-daemon --status", " --pidfile ", " --exec "
	if c.Helper == script.Checkproc {
		helper, pidfile, program = "checkproc", " -p ", " "
	}
	if c.usesPidfile() {
		helper += pidfile + c.pidfile()
	}
	return helper + program + c.program()
}

// signs are the commands that succeed if the process of $procdir is the daemon. A zombie passes none.
func (c check) signs() (signs []string) {
	name := path.Base(c.Daemon)
	var given []string // words of which its command line may have one
	switch {
	case c.Java.Identifies():
		given = append(given, c.Java.Mark())
	case c.RunsJVM():
		signs, given = append(signs, hasName("java")), append(given, c.Name)
	case !c.knowsProgram():
		return []string{`grep -qs . "$procdir/cmdline"`} // which program it should be is not known
	case c.RunBy() == "":
		// The name outlasts an upgrade and any user may read it; the executable outlasts a change of name.
		signs = append(signs, hasName(name), `[ "$procdir/exe" -ef `+c.program()+" ]")
	default:
		pattern := fmt.Sprintf("%s.*%s |^%[2]s", c.interpreter(), literal(name))
		signs = append(signs, `tr '\0' ' ' 2>/dev/null <"$procdir/cmdline" | grep -qE `+quote.Shell(pattern))
		if c.Retitles() {
			signs = append(signs, `readlink "$procdir/exe" | grep -qF `+quote.Shell("/"+c.interpreter()))
		}
	}
	if c.Via != "" {
		given = append(given, path.Base(c.Via))
	}
	if c.PidfileNamesParent { // a subshell has the script's command line, and su the daemon's
		given = append(given, c.Name)
		if c.Daemon != "" && !strings.Contains(name, c.Name) {
			given = append(given, name)
		}
	}
	if len(given) > 0 {
		grep := []string{"grep -qsF"}
		for _, word := range given {
			grep = append(grep, "-e", quote.Shell(word))
		}
		signs = append(signs, strings.Join(grep, " ")+` "$procdir/cmdline"`)
	}
	return signs
}

// hasName tests the name that the kernel keeps, of which it has 15 bytes, and the state that follows it.
func hasName(name string) string {
	name = basicSpecial().ReplaceAllString(name[:min(len(name), 15)], `\$0`)
	return "grep -qs " + quote.Shell("("+name+") [^Z]") + ` "$procdir/stat"`
}

var basicSpecial = lazy.Regexp(`[\\[*^$]`)

// literal escapes text for an extended regular expression. A dot matches itself as it is.
func literal(text string) string { return strings.ReplaceAll(regexp.QuoteMeta(text), `\.`, ".") }

func (c check) interpreter() string {
	return literal(strings.TrimRight(path.Base(c.RunBy()), "0123456789."))
}

// searchPattern finds the daemon among command lines. Its brackets keep it from finding a shell that was given it.
func (c check) searchPattern() string {
	interpreter, rest := "java", literal(c.Java.Mark())
	if !c.Java.Identifies() {
		interpreter, rest = c.interpreter(), " "+literal(c.Daemon)
	}
	last := strings.LastIndexFunc(rest, func(r rune) bool { return 'a' <= r && r <= 'z' })
	if last >= 0 {
		rest = rest[:last] + "[" + rest[last:last+1] + "]" + rest[last+1:]
	}
	return interpreter + ".*" + rest + "([^[:alnum:]]|$)"
}

// lines returns the check as part of a script.
func (c check) lines(blanks string) []string {
	say := "echo " + quote.Shell(c.Name+" is not running")
	lines := []string{blanks + marker + ": status must fail unless the daemon really runs."}
	for _, t := range c.tests() {
		failure := "{ " + say + "; exit " + t.code + "; }"
		switch t.code {
		case itsOwn:
			failure = "{ code=$?; " + say + "; exit $code; }"
		case unknown:
			failure = "exit " + unknown
		}
		folded := fold(append(t.anyOf, failure), blanks, scriptWidth)
		if t.code == unknown && len(folded) > 1 {
			folded = []string{blanks + t.anyOf[0]} // not worth a line: the next test fails too
		}
		lines = append(lines, folded...)
	}
	return lines
}

// command returns the check as a command of its own, with the paths written out.
func (c check) command() string {
	c.variables = false
	if c.byHelper && len(c.helperCall()) <= commandWidth {
		return c.helperCall()
	}
	c.byHelper = false
	var lines []string
	for _, t := range c.tests() {
		lines = append(lines, fold(append(t.anyOf, "exit "+t.code), CommandIndent, commandWidth+len(CommandIndent))...)
	}
	return strings.TrimPrefix(strings.Join(lines, "\n"), CommandIndent)
}

// fold joins commands with ||, on as few lines as fit.
func fold(commands []string, blanks string, width int) []string {
	lines := []string{blanks + commands[0]}
	for _, command := range commands[1:] {
		last := &lines[len(lines)-1]
		joined := *last + " || " + command
		if columns := len(joined) + 7*strings.Count(joined, "\t"); columns+len(" ||") <= width {
			*last = joined
			continue
		}
		*last += " ||"
		lines = append(lines, deeper(blanks)+command)
	}
	return lines
}

// StatusCommand returns sh that answers as the script's status should, for a
// manifest's `status =>`. The error says why there can be none.
func StatusCommand(s *script.Script) (string, error) {
	// A supervisor's words count, since its client exits 0 for a service that is down.
	switch err := checkable(s); {
	case s.Supervised != "" && path.Base(s.Control) == "sv":
		return quote.Shell(s.Control, "status", s.Supervised) + " | grep -q ^run:", nil
	case s.Supervised != "":
		return quote.Shell(s.Control, s.Supervised) + ` | grep -qF "up (pid"`, nil
	case err != nil:
		return "", err
	}
	return check{Script: s}.command(), nil
}

// checkable returns why no check can be written for a script, or nil.
func checkable(s *script.Script) error {
	c := check{Script: s}
	switch {
	case s.OneShot:
		return Declined("it starts no daemon")
	case len(s.Daemons) > 1:
		return Declined("it starts several daemons, and only its author can say which must run")
	case len(s.Pidfiles) > 1:
		return Declined("it starts several instances, and only its author can say which must run")
	case s.Unresolved && (s.Daemon != "" || !s.PidfileSure):
		return Declined("its daemon or pidfile depends on what a command prints")
	case s.DaemonPidfile != "":
		return Declined("the script and the daemon use different pidfiles; make them agree first")
	case s.Java.Property != "" && secretName().MatchString(s.Java.Property):
		return Declined("the Java property that identifies its process may be a secret")
	case c.usesPidfile(), s.Java.Identifies():
		return nil
	case s.Daemon == "":
		return Declined("which daemon it starts could not be worked out")
	case s.Launcher:
		return Declined("it has no pidfile and runs only a launcher, so the real process cannot be recognised")
	case daemon.IsUtility(s.Daemon):
		return Declined("it has no pidfile, and its program has many other uses, so a search by name would find those too")
	}
	return nil
}

var secretName = lazy.Regexp(`(?i)^[^=]*(pass|secret|token|key|credential)[^=]*=`)
