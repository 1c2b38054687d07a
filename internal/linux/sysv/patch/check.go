package patch

import (
	"fmt"
	"path"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// A check is shell code that exits as LSB's status should: 0 running, 1 dead
// with a pidfile, 3 stopped, 4 unknown. It needs only POSIX sh, readlink and
// /proc as Linux 2.6 has it.
//
// It does not lean on start-stop-daemon, whose --exec calls an interpreted
// daemon dead and whose --name fails on a `#!/usr/bin/env` line, nor on
// pidofproc, which believes any live PID.
type check struct {
	*script.Script
	// variables says to use the script's own names for the paths, so that the
	// check follows a later change of setting.
	variables bool
}

// A line is one command of a check, and the reason for it.
type line struct{ code, reason string }

func (c check) usesPidfile() bool { return c.Pidfile != "" && !c.PidfileDoubtful }

func (c check) value(variable, literal string) string {
	if c.variables && variable != "" {
		return "$" + variable
	}
	return quote.Shell(literal)
}

func (c check) lines() []line {
	lines := []line{{code: "PATH=/usr/sbin:/usr/bin:/sbin:/bin"}}
	add := func(code, reason string) { lines = append(lines, line{code, reason}) }
	if !c.Launcher {
		add("daemon="+c.value(c.DaemonVariable, c.Daemon), "")
		add(`name=${daemon##*/} real=$(readlink -f "$daemon")`, "")
	}
	if c.usesPidfile() {
		add("pidfile="+c.value(c.PidfileVariable, c.Pidfile), "")
		add(`[ -e "$pidfile" ] || exit 3`, "")
		add(`[ -r "$pidfile" ] || exit 4`, "")
		add(`for pid in $(tr -c 0-9 ' ' <"$pidfile"); do`, "")
	} else {
		// The kernel keeps 15 characters of a name.
		add(`for pid in $(grep -lsF -e "$(printf %.15s "$name")" /proc/[0-9]*/cmdline /proc/[0-9]*/stat | cut -d/ -f3); do`, "")
	}
	for _, sign := range c.signs() {
		add("\t"+sign.code, sign.reason)
	}
	add("done", "")
	if c.usesPidfile() {
		add("exit 1", "")
	} else {
		add("exit 3", "")
	}
	return lines
}

// signs are the commands that exit 0 if process $pid is the daemon. Where the
// pidfile vouches for the process, weaker signs will do than in a search.
func (c check) signs() []line {
	signs := []line{
		{`args=$(tr '\000' ' ' 2>/dev/null <"/proc/$pid/cmdline")`, ""},
		{`[ -n "$args" ] || continue`, "gone, or a zombie"},
	}
	if c.Launcher {
		return append(signs, line{"exit 0", "which program it should be is not known"})
	}
	add := func(reason, format string, args ...any) {
		signs = append(signs, line{fmt.Sprintf(format, args...), reason})
	}
	add("the program, even if upgraded since", `case $(readlink "/proc/$pid/exe") in "${real:-$daemon}" | "${real:-$daemon}"*" (deleted)") exit 0 ;; esac`)
	add("its name, or a title made of it", `case /${args%%%%[ :]*} in */"$name") exit 0 ;; esac`)
	if runBy := c.RunBy(); runBy != "" {
		interpreter := quote.Shell(strings.TrimRight(path.Base(runBy), "0123456789."))
		// An init script often has its daemon's name, and the same interpreter.
		file := `" $daemon "`
		if c.usesPidfile() || c.Interpreter != "" {
			file = `[\ /]"$name "`
		}
		add("an interpreter running it", `case $args in *%s*%s*) exit 0 ;; esac`, interpreter, file)
		if c.usesPidfile() {
			add("that interpreter, under another title", `tr '\000' '\n' 2>/dev/null <"/proc/$pid/cmdline" | head -n1 | grep -qx '[^ ]*'%[1]s'[0-9a-z.]*' || { readlink "/proc/$pid/exe" | grep -qF /%[1]s && exit 0; }`, interpreter)
		}
	}
	if c.WritesPidfile && c.usesPidfile() {
		add("a subshell that this script left running", `case $args in *%[1]s" start " | *%[1]s" restart ") exit 0 ;; esac`, quote.Shell(c.Name))
	}
	if c.Via != "" && c.usesPidfile() {
		add("the program that starts it", `case " $args" in *[\ /]%s[\ :]*) exit 0 ;; esac`, quote.Shell(path.Base(c.Via)))
	}
	return signs
}

// checkName is the function that a repaired script gains.
const checkName = "hostmend_status"

// function returns the check as a function with a subshell for a body, so that
// it changes none of the script's variables.
func (c check) function() string {
	var b strings.Builder
	b.WriteString("# Added by hostmend. Exits 0 if the daemon runs, 1 if it is dead with a pidfile, 3 if it is stopped.\n")
	b.WriteString(checkName + "() (\n")
	for _, l := range c.lines() {
		if l.reason != "" {
			l.code += " # " + l.reason
		}
		b.WriteString("\t" + l.code + "\n")
	}
	b.WriteString(")\n\n")
	return b.String()
}

// StatusCommand returns one line of sh that answers as the script's status
// should, for a manifest's `status =>`. The error says why there can be none.
func StatusCommand(s *script.Script) (string, error) {
	if err := checkable(s); err != nil {
		return "", err
	}
	var b strings.Builder
	for _, l := range (check{Script: s}).lines() {
		b.WriteString(strings.TrimSpace(l.code))
		if !strings.HasSuffix(l.code, "; do") {
			b.WriteByte(';')
		}
		b.WriteByte(' ')
	}
	return strings.TrimSuffix(b.String(), "; "), nil
}

// checkable returns why no check can be written for a script, or nil.
func checkable(s *script.Script) error {
	switch {
	case s.OneShot:
		return Declined("it starts no daemon")
	case len(s.Daemons) > 1:
		return Declined("it starts several daemons, and only its author can say which must run")
	case len(s.Pidfiles) > 1:
		return Declined("it starts several instances, and only its author can say which must run")
	case s.Daemon == "":
		return Declined("which daemon it starts could not be worked out")
	case s.Unresolved:
		return Declined("its daemon or pidfile depends on what a command prints")
	case s.DaemonPidfile != "":
		return Declined("the script and the daemon use different pidfiles; make them agree first")
	case s.Launcher && !(check{Script: s}).usesPidfile():
		return Declined("it has no pidfile and runs only a launcher, so the real process cannot be recognised")
	case daemon.IsUtility(s.Daemon) && !(check{Script: s}).usesPidfile():
		return Declined("it has no pidfile, and its program has many other uses, so a search by name would find those too")
	}
	return nil
}
