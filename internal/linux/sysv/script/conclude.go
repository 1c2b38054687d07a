package script

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/linux/sysv/getopt"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// conclude fills in the script from what its actions agree on.
func (e *evaluator) conclude(s actions) {
	script := e.script
	if e.exhausted() {
		script.HasStatus, script.Unresolved = true, true // for all that is known
		script.IgnoresAction = !s.asIs.readArgument && !s.asIs.sourcesUnread
		return
	}
	if e.trace != nil {
		e.trace.addTo(e, s.status)
	} else if e.setsUnknownName {
		script.Unresolved = true
	}
	e.concludeActions(s)

	e.vars = s.vars
	var launches []launch
	if !e.concludeSupervised(s) {
		launches = e.concludeDaemons(s)
	}
	e.concludePidfiles(s, launches)
	e.concludeControl(s)
	e.concludeOneShot(s)
	e.concludeJava(s, launches)
	script.DaemonVariable, script.PidfileVariable = s.variable(script.Daemon, "DAEMON"), s.variable(script.Pidfile, "PID")
	if s.blocked {
		script.Unresolved = script.Unresolved && s.asIs.dispatched // or a trace would not get past that condition either
		e.concludeBlockers(s.start.blockers)
	}
}

// concludeActions tells which actions the script has, and how they go about their work.
func (e *evaluator) concludeActions(s actions) {
	script, start, stop, status := e.script, s.start, s.stop, s.status
	script.HasStatus = status.dispatched || s.asIs.dispatched || status.sourcesUnread
	switch {
	case script.HasStatus:
	case start.dispatched:
		script.IgnoresAction = status.takenForStart || s.asIs.started()
	default:
		script.IgnoresAction = status.changesHost
		script.HasStatus = !status.changesHost && !status.readArgument
	}
	mayStart := start.dispatched || start.changesHost || start.sourcesUnread
	script.OnlyStatus = status.dispatched && !mayStart && script.Flavour == Plain
	script.LeavesEarly = !s.asIs.comparedAction && !s.asIs.dispatched && status.comparedAction
	script.StopSignals = stop.signals || len(stop.watched)+len(stop.pidfiles) > 0
	script.StopIdle = !script.StopSignals && stop.count()+len(stop.launches) == 0 && !stop.sourcesUnread
	script.SearchesArgs = status.readsArgs
	script.TrustsPidfile = len(status.pidfiles)+len(status.mentioned) > 0 && !status.seesProcesses && len(status.launches) == 0
	script.Helper = cmp.Or(status.helper, stop.helper, start.helper)
}

func (e *evaluator) concludeOneShot(s actions) {
	script := e.script
	if script.Control != "" {
		return
	}
	mayHaveMore := script.Unresolved || s.start.sourcesUnread
	script.OneShot = !s.launched() && len(script.Daemons)+len(script.Pidfiles) == 0 && !mayHaveMore

	// A command that stop and status never mention is a one-off job, not the daemon.
	detaches := slices.ContainsFunc(s.start.launches, func(l launch) bool { return l.detached })
	mayEnd := script.Launcher || script.Daemon != "" && !detaches
	followedUp := script.Pidfile != "" || s.looksForProcess() || len(s.stop.launches) > 0
	if mayEnd && !followedUp {
		script.Daemon, script.Daemons, script.Launcher, script.OneShot = "", nil, false, true
	}
}

// variable returns the name of a variable that holds value, if possible one with hint in it.
func (s actions) variable(value, hint string) string {
	var names []string
	for name, v := range s.vars {
		if value != "" && v.text == value && s.statusVars[name].text == value {
			names = append(names, name)
		}
	}
	hinted := lists.Where(names, func(name string) bool { return strings.Contains(strings.ToUpper(name), hint) })
	if len(hinted) > 0 {
		names = hinted
	}
	slices.Sort(names)
	return first(names)
}

var (
	switchName = lazy.Regexp(`(?i)enable|disable|start|^run|run$|activ|boot|daemon$|standalone|inetd`)
	// optionLike is what becomes of an option that is taken for a path, as where the variable before it is empty.
	optionLike = lazy.Regexp(`/-|=/`)
	offValues  = set("no false off none disabled")
)

// concludeBlockers names the setting or the missing file that keeps start from starting anything.
func (e *evaluator) concludeBlockers(blockers []condition) {
	for _, g := range blockers {
		value := e.vars[g.variable].text
		switch {
		case g.missing != "" && e.script.Missing == "":
			e.script.Missing = g.missing
		case e.script.Disabled, path.IsAbs(value):
		case switchName().MatchString(g.variable), offValues[strings.ToLower(value)]:
			e.script.Disabled, e.script.Switch = true, g.variable
		}
	}
}

// acceptPath reports whether a path can be given as an answer. One that rests on a command's output leaves the script Unresolved.
func (e *evaluator) acceptPath(name string) bool {
	if !known(name) || e.isGuess(name) {
		e.script.Unresolved = true
	}
	isSetting := strings.Contains(path.Base(name), "=") && !looksLikePidfile(name) && !e.isFile(name)
	isOption := optionLike().MatchString(name) || isSetting
	isPattern := strings.ContainsAny(name, "*?") || strings.ContainsFunc(name, unicode.IsControl)
	isFile := known(name) && path.IsAbs(name) && name != "/"
	return isFile && !isOption && !isPattern
}

// isGuess reports whether a path came only from guessed values, and not also from a sure one.
func (e *evaluator) isGuess(name string) bool {
	if !e.guesses[name] {
		return false
	}
	for _, v := range e.vars {
		if v.text == name && !v.guess {
			return false
		}
	}
	return true
}

// askedForStatus returns the program that status hands its action to, unless it looks for a process itself.
func (s actions) askedForStatus() (launch, bool) {
	at := slices.IndexFunc(s.status.launches, func(l launch) bool {
		return l.given("status") || strings.Contains(path.Base(l.program), "status")
	})
	if at < 0 || s.status.count() > 0 || !known(s.status.launches[at].program) {
		return launch{}, false
	}
	return s.status.launches[at], true
}

// controlled returns what start runs, if the same product answers status: as with
// `splunk start` and `splunk status`, or bin/start.sh and bin/status.sh.
func (s actions) controlled() []launch {
	asked, ok := s.askedForStatus()
	if !ok {
		return nil
	}
	return lists.Where(s.start.launches, func(l launch) bool {
		if l.program == asked.program {
			return l.given("start")
		}
		beside := path.Dir(l.program) == path.Dir(asked.program) && daemon.Home(l.program) != ""
		return beside && strings.Contains(path.Base(l.program), "start")
	})
}

func (e *evaluator) concludeControl(s actions) {
	if len(s.controlled()) > 0 && e.script.Supervised == "" {
		asked, _ := s.askedForStatus()
		e.script.Control = asked.program
		e.script.Launcher = e.script.Launcher || len(e.script.Daemons) == 1 && !s.looksForProcess()
	}
}

// supervisorClients gives, for each program that talks to runit, daemontools or s6, the one that asks for a state.
var supervisorClients = map[string]string{
	"sv": "sv", "svc": "svstat", "svstat": "svstat", "s6-svc": "s6-svstat", "s6-svstat": "s6-svstat",
}

// concludeSupervised reports whether the script leaves its one service to a supervisor.
func (e *evaluator) concludeSupervised(s actions) bool {
	var client string
	var services []string
	for _, l := range s.start.launches {
		name := path.Base(l.program)
		if supervisorClients[name] == "" {
			continue
		}
		client = path.Join(path.Dir(l.program), supervisorClients[name])
		operands := getopt.Grammar{Short: "wT"}.Parse(l.args).Operands
		if name == "sv" && len(operands) > 0 {
			operands = operands[1:] // its command
		}
		for _, service := range operands {
			if dir := e.vars["SVDIR"].text; dir != "" && !strings.Contains(service, "/") {
				service = dir + "/" + service
			}
			services = appendNew(services, cleanPath(service))
		}
	}
	if len(services) != 1 || !known(services[0]) || s.start.started() {
		return false
	}
	e.script.Control, e.script.Supervised = client, services[0]
	return true
}
