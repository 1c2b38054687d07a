package rehearsal

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

// judge turns what the sandbox saw into answers. A wrong one counts only if nothing but the script can be at fault.
func (p *plan) judge(seen map[State]observation) Result {
	r := Result{Script: p.Script.Name, Pidfile: p.Pidfile.Name, PidfileOptional: p.PidfileOptional, Answers: map[State]Answer{}}
	if len(p.Daemons) > 0 {
		r.Daemon = p.Daemons[0].File.Name
	}
	stopped := seen[Stopped]
	running, ran := seen[Running]
	// A script that gives one answer to both may never have got as far as looking.
	sameAnswer := !ran || running.Failure == "" && running.Code == stopped.Code

	var doubtAll, doubtDaemon string
	if running.Failure == "" && running.Code != 0 {
		doubtDaemon = p.standInFallsShort(running)
	}
	if sameAnswer {
		doubtAll = cmp.Or(p.sandboxFallsShort(stopped), doubtDaemon)
	}
	for _, state := range States {
		o := seen[state]
		doubt := cmp.Or(o.Failure, doubtAll)
		if state.hasDaemon() {
			doubt = cmp.Or(doubt, doubtDaemon)
		}
		if o.Swayed {
			doubt = cmp.Or(doubt, asksDaemon)
		}
		switch ruledOut := p.rulesOut(state); {
		case ruledOut.Verdict != "":
			r.Answers[state] = ruledOut
		case doubt != "":
			r.Answers[state] = Answer{Verdict: Inconclusive, Why: doubt}
		case p.right(state, o.Code):
			r.Answers[state] = Answer{Verdict: Right, Code: o.Code}
		default:
			r.Answers[state] = Answer{Verdict: Wrong, Code: o.Code, Stdout: string(o.Stdout)}
		}
	}
	if sameAnswer && len(r.Lies()) > 0 {
		r.Hint = hint(p.known)
	}
	return r
}

func hint(known *script.Script) string {
	const leaves = "As things are set up here, the script exits before it looks at its action"
	switch {
	case !known.HasStatus:
		return "The script has no status action."
	case !known.LeavesEarly || slices.Contains(known.Daemons, known.Missing): // a missing daemon had a stand-in
		return ""
	case known.Switch != "":
		return leaves + ": see its setting " + known.Switch + "."
	case known.Missing != "":
		return leaves + ": " + known.Missing + " is missing."
	}
	return leaves + "."
}

const asksDaemon = "status runs the daemon's own program, and a stand-in cannot answer for it"

// sandboxFallsShort says why a script might do better outside the sandbox, if it might.
func (p *plan) sandboxFallsShort(o observation) string {
	switch {
	case o.Asked && p.known.HasStatus:
		return asksDaemon
	case p.Unprivileged && mentions(o.Output, "Permission denied", "Operation not permitted", "Invalid argument"):
		return "status was denied something that root would have; rehearse it as root"
	case o.Trace == nil:
		return ""
	}
	for _, missing := range o.Trace.Missing {
		state := strings.Contains(path.Base(missing), "pid") || strings.Contains(missing, "/lock/")
		missingOnPurpose := state || slices.Contains(p.replaced(), missing) || within(missing, "/proc", "/run/systemd")
		if !p.known.HasStatus || missingOnPurpose || !p.host.Live() {
			continue
		}
		if _, err := p.host.Files.Lstat(missing); err == nil {
			return "status looks for " + missing + ", which the sandbox lacks"
		}
	}
	return ""
}

// standInFallsShort says why a script that missed the stand-in might find the real daemon, if it might.
func (p *plan) standInFallsShort(o observation) string {
	switch {
	case !p.known.HasStatus:
		return ""
	case o.Asked:
		return asksDaemon
	case !p.hasDaemon():
		return "the script does not show which program is its daemon"
	case p.JVM != nil:
		return "its daemon is a JVM, of whose command line a stand-in has only a part"
	case p.known.Launcher:
		return p.Daemons[0].File.Name + " only launches the real process, for which there is no stand-in"
	case len(p.Daemons) > 1:
		return "the script has several daemons, and only one stand-in runs"
	case p.OpenRC && !p.known.OwnStatus:
		return "OpenRC does not take the sandbox's record of a start"
	case mentions(o.Output, "not found") || o.Code == 127:
		return "status needs something that is not installed here"
	case bytes.Contains(p.Content, []byte("/dev/tcp/")):
		return "status may call the daemon's port, where a stand-in does not listen"
	case o.Trace == nil:
		return "status does not recognise the stand-in, and this kernel cannot show why"
	}
	for _, words := range o.Trace.Programs {
		if why := p.needsRealDaemon(words); why != "" {
			return why
		}
	}
	for _, missing := range o.Trace.Missing {
		if !within(missing, "/etc", "/usr", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/sys", "/run/systemd", "/selinux") {
			return "status looks for " + missing + ", which a stand-in does not make"
		}
	}
	return p.sandboxFallsShort(o)
}

// plainTools see no difference between a stand-in and the daemon.
var plainTools = strings.Fields(`[ awk basename bash busybox cat chgrp chmod chown consoletype cut dash date dirname echo egrep env
	expr false fgrep gawk getconf getent grep head hostname id init-d-script install kill ln locale logger ls mawk mkdir pidof printf
	readlink realpath rm run-parts runlevel sed sh sleep sort start-stop-daemon stat stty tail test timeout touch tput tr true tty uname wc which xargs`)

func (p *plan) needsRealDaemon(words []string) string {
	name := path.Base(words[0])
	switch {
	case name == "ps", name == "pgrep", name == "pkill":
		return "status reads the daemon's command line with " + name + ", and a stand-in's is not the same"
	case !slices.Contains(plainTools, name):
		return "status asks " + name + ", which a stand-in cannot satisfy"
	case name != "start-stop-daemon":
		return ""
	}
	byUser := slices.ContainsFunc(words, func(word string) bool { return word == "-u" || strings.HasPrefix(word, "--user") })
	if byUser && (p.Unprivileged || p.known.User == "") {
		return "status wants the daemon to run as a user that the stand-in is not"
	}
	return ""
}

func within(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return host.Within(path, dir) })
}

func mentions(output []byte, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(output, []byte(phrase)) })
}
