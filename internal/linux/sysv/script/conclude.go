package script

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// conclude fills in the script from what its actions agree on.
func (e *evaluator) conclude(s survey) {
	script := e.script
	script.HasStatus = s.status.dispatched || s.asIs.dispatched
	if e.exhausted() {
		script.HasStatus, script.Unresolved = true, true // for all that is known
		script.IgnoresAction = !s.asIs.readArgument && !s.asIs.blind
		return
	}
	if e.trace != nil {
		e.trace.addTo(e, s.status)
	}
	script.HasStatus = script.HasStatus || s.status.blind
	script.SearchesArgs = s.status.readsArgs
	script.StopSignals = s.stop.signals || len(s.stop.watched)+len(s.stop.pidfiles) > 0
	script.StopIdle = !script.StopSignals && s.stop.count()+len(s.stop.launches) == 0 && !s.stop.blind
	script.OnlyStatus = s.status.dispatched && !s.start.dispatched && !s.start.works && !s.start.blind && script.Flavour == Plain
	script.LeavesEarly = !s.asIs.comparedAction && !s.asIs.dispatched && s.status.comparedAction
	if !script.HasStatus && !s.start.dispatched {
		script.IgnoresAction = s.status.works
		script.HasStatus = !s.status.works && !s.status.readArgument
	} else if !script.HasStatus {
		script.IgnoresAction = s.status.takenForStart || s.asIs.started()
	}

	e.vars = s.vars
	launches := e.concludeDaemons(s)
	e.concludePidfiles(s, launches)
	script.OneShot = !s.launched() && len(script.Daemons)+len(script.Pidfiles) == 0 && !script.Unresolved && !s.start.blind
	detaches := slices.ContainsFunc(s.start.launches, func(l launch) bool { return l.detached })
	if (script.Launcher || script.Daemon != "" && !detaches) && script.Pidfile == "" && !s.minded() && len(s.stop.launches) == 0 {
		// It runs something that nothing ever stops or looks for: a job.
		script.Daemon, script.Daemons, script.Launcher, script.OneShot = "", nil, false, true
	}
	script.DaemonVariable, script.PidfileVariable = s.variable(script.Daemon, "DAEMON"), s.variable(script.Pidfile, "PID")
	if s.stopped {
		script.Unresolved = false // a trace would stop at the same gate
		e.concludeGates(s.start.gates)
	}
}

// variable returns the name of a variable that holds value, if possible one with hint in it.
func (s survey) variable(value, hint string) string {
	var names []string
	for name, v := range s.vars {
		if value != "" && v.text == value && s.statusVars[name].text == value {
			names = append(names, name)
		}
	}
	if hinted := pick(names, func(name string) bool { return strings.Contains(strings.ToUpper(name), hint) }); len(hinted) > 0 {
		names = hinted
	}
	if len(names) == 0 {
		return ""
	}
	return slices.Min(names)
}

var (
	switchName = regexp.MustCompile(`(?i)enable|disable|start|^run|run$|activ|boot|daemon$|standalone|inetd`)
	offValues  = set("no false off none disabled")
)

func (e *evaluator) concludeGates(gates []gate) {
	for _, g := range gates {
		value := e.vars[g.variable].text
		switch {
		case g.missing != "" && e.script.Missing == "":
			e.script.Missing = g.missing
		case e.script.Disabled, path.IsAbs(value):
		case switchName.MatchString(g.variable), offValues[strings.ToLower(value)]:
			e.script.Disabled, e.script.Switch = true, g.variable
		}
	}
}

// settled reports whether a path is one that can be given as an answer.
func (e *evaluator) settled(name string) bool {
	if !known(name) || e.isGuess(name) {
		e.script.Unresolved = true
	}
	isOption := strings.Contains(name, "/-") || strings.Contains(name, "=") // as where the variable before it is empty
	isPattern := strings.ContainsAny(name, "*?") || strings.ContainsFunc(name, unicode.IsControl)
	return known(name) && path.IsAbs(name) && name != "/" && !isOption && !isPattern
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
