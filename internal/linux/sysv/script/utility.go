package script

import (
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/linux/sysv/script/filter"
)

// Standard commands that are never a service's daemon: those that can change the host, and those that cannot.
var (
	changingCommands = set(`rm rmdir touch chown chgrp chmod ln cp mv mktemp mkfifo mknod logger tee stty hostname mount umount
		modprobe rmmod insmod sysctl restorecon chcon renice ip ifconfig route iptables ip6tables fuser curl wget nc ping dd
		sync tar gzip dpkg dpkg-statoverride rpm systemctl systemd-tmpfiles service invoke-rc.d initctl run-parts mail date`)
	lookingCommands = set(`expr seq yes uniq tput uname getent getconf stat df du mountpoint lsmod selinuxenabled netstat ss lsof
		cmp diff md5sum dpkg-query locale gettext runlevel nproc disown clear test success failure passed warning
		echo_success echo_failure echo_passed echo_warning rc_status rc_reset rc_failed ebegin eend einfo ewarn eerror
		eindent eoutdent vlog_daemon_msg vlog_end_msg`)
)

// external stands in for a command that is not the shell's own.
func (e *evaluator) external(args []string) {
	e.steps++
	name := path.Base(args[0])
	switch {
	case e.exhausted():
	case name == "jps": // the JDK's ps
		e.ps(nil)
		e.code = eitherCode
	case helpers[name] != nil:
		helpers[name](e, args[1:])
		e.notes.changesHost = e.notes.changesHost || name == "killproc" || name == "killall" || name == "pkill"
		e.unknowable()
	case wrappers[name] != nil:
		e.unwrap(name, args[1:])
	case shells[name] && slices.Contains(args, "-c"):
		e.shell(valueOf(args, "-c"))
	case e.launching.alone && idles(name):
		e.launch(launch{}, args)
	case filter.Knows(name):
		e.filter(name, args[1:])
	case e.utility(name, args[1:]):
	case strings.HasPrefix(name, "log_"):
		e.code = eitherCode
	case lookingCommands[name]:
		e.unknowable(args...)
	case changingCommands[name]:
		e.notes.changesHost = true
		for _, arg := range args[1:] {
			if name == "rm" && looksLikePidfile(arg) {
				e.notes.removed = appendNew(e.notes.removed, e.absolute(arg))
			}
		}
		e.unknowable(args...)
	case args[0] == e.script.Path:
		e.unknowable()
	default:
		e.launch(launch{}, args)
		e.unknowable()
	}
}

// idles reports whether a program is a mere step of most scripts, and the daemon of a few.
func idles(program string) bool { return path.Base(program) == "sleep" || path.Base(program) == "tail" }

// unknowable is the outcome of a real command, whose output may derive from inputs.
func (e *evaluator) unknowable(inputs ...string) {
	e.code = eitherCode
	if e.capturing {
		e.print(marksOf(strings.Join(inputs, "")) + "\n")
	}
}

// shell runs text as `sh -c` does.
func (e *evaluator) shell(text string) {
	e.subshell(func() { e.eval(text) })
}

var asYes = strings.NewReplacer("true", "yes", "1", "yes", "on", "yes")

// utility imitates the commands that scripts build paths with, and reports whether name is one.
func (e *evaluator) utility(name string, args []string) bool {
	operands := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	operand := first(operands)
	e.code = 0
	switch {
	case name == "basename" && known(operand):
		base := path.Base(operand)
		if len(operands) > 1 {
			base = strings.TrimSuffix(base, operands[1])
		}
		e.print(base + "\n")
	case name == "dirname" && known(operand):
		e.print(path.Dir(operand) + "\n")
	case name == "readlink" && !slices.Contains(args, "-f") && !slices.Contains(args, "-e"):
		e.usedAsPID(operand)
		e.unknowable()
	case name == "readlink", name == "realpath":
		// Links are out of sight here, so the path stands for whatever it leads to.
		e.usedAsPID(operand)
		e.print(e.absolute(operand) + "\n")
	case name == "id" && slices.Equal(args, []string{"-u"}):
		e.print("0\n")
	case name == "whoami", name == "id" && slices.Contains([]string{"-un", "-nu", "-u-n"}, strings.Join(args, "")):
		e.print("root\n")
	case name == "id", name == "basename", name == "dirname":
		e.unknowable()
	case name == "sleep", name == "usleep":
		e.notes.waits++
	case name == "init_is_upstart":
		e.code = 1
	case name == "rc_exit":
		e.leave("exit", nil, eitherCode)
	case name == "yesno", name == "is_true":
		e.code = e.compare(asYes.Replace(strings.ToLower(operand)), "=", "yes")
	case name == "mkdir", name == "checkpath", name == "install":
		e.notes.changesHost = true
		for _, dir := range operands {
			e.notes.folders = appendNew(e.notes.folders, e.absolute(dir))
		}
	case name == "ls" && len(operands) == len(args):
		e.list(operands)
	case name == "find":
		e.notes.changesHost = e.notes.changesHost || slices.Contains(args, "-delete") || slices.Contains(args, "-exec")
		e.findFiles(args)
	default:
		return false
	}
	return true
}

func (e *evaluator) list(names []string) {
	for _, name := range names {
		info, err := e.stat(e.absolute(name))
		switch {
		case volatile(e.absolute(name)):
			e.unknowable()
		case err != nil:
			e.code = 2
		case info.IsDir():
			entries, _ := e.readDir(e.absolute(name))
			for _, entry := range entries {
				e.print(entry.Name() + "\n")
			}
		default:
			e.print(name + "\n")
		}
	}
}

// findFiles knows `find DIR -name PATTERN` and -regex, in a folder without subfolders that matter.
func (e *evaluator) findFiles(args []string) {
	name, regex := valueOf(args, "-name"), valueOf(args, "-regex")
	plain := !slices.ContainsFunc(args, func(arg string) bool {
		return arg == "!" || strings.HasPrefix(arg, "-") && !slices.Contains([]string{"-name", "-regex", "-type", "-maxdepth", "-print"}, arg)
	})
	if !plain || name+regex == "" || volatile(args[0]) {
		e.unknowable()
		return
	}
	var found strings.Builder
	entries, _ := e.readDir(e.absolute(args[0]))
	for _, entry := range entries {
		if name == "" || matches(name, entry.Name()) {
			found.WriteString(path.Join(args[0], entry.Name()) + "\n")
		}
	}
	e.input = new(found.String())
	e.filter("grep", []string{"-E", "-e", regex})
}

func (e *evaluator) filter(name string, args []string) {
	f, err := filter.Parse(name, args)
	if mayWrite := name == "sed" || name == "xargs"; mayWrite && err != nil {
		e.notes.changesHost = true
	}
	input, code := unknown, 0
	if e.input != nil {
		input = *e.input
	}
	if len(f.Files) > 0 {
		input = ""
	}
	for _, file := range f.Files {
		if strings.HasPrefix(file, "/proc/") {
			e.usedAsPID(file)
		}
		text, readCode := e.content(file)
		if input, code = input+text, max(code, readCode); len(input) > MaxSize {
			input = unknown
		}
	}
	isGrep, listsProcesses := strings.HasSuffix(name, "grep"), strings.HasPrefix(input, processList)
	switch {
	case name == "xargs" && slices.Contains(args, "kill"):
		e.notes.signals = true
		e.usedAsPID(input)
	case listsProcesses && isGrep:
		e.usedAsPID(args...)
		e.searchProcesses(input, grepPattern(args))
		return
	case listsProcesses && strings.HasSuffix(name, "awk") && awkPattern(args) != "":
		e.searchProcesses(input, awkPattern(args))
		return
	case isGrep && e.isCommandLine(input):
		e.watch(programIn(grepPattern(args)), "")
		e.notes.patterns = appendNew(e.notes.patterns, grepPattern(args))
	}
	if err != nil || !known(input) || !known(strings.Join(args, "")) {
		e.unknowable(input)
		return
	}
	e.cost += 4 + len(input)/bytesPerStep
	out, ok, err := f.Run(input)
	if err != nil {
		e.unknowable()
		return
	}
	e.print(out)
	e.code = max(code, codeOf(ok))
}

// valueOf returns the argument that follows option; empty if there is none.
func valueOf(args []string, option string) string {
	if at := slices.Index(args, option); at >= 0 {
		return first(args[at+1:])
	}
	return ""
}
