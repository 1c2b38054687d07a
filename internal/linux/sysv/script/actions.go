package script

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/host"
)

// What the two frameworks do with a script's definitions, as far as it bears
// on daemons and pidfiles: see init-d-script(5) and openrc-run(8).
var (
	initDScript = outline(`
		: "${NAME:=${DAEMON##*/}}" "${PIDFILE:=/var/run/$NAME.pid}"
		[ "$PIDFILE" != none ] || PIDFILE=
		[ ! -r "/etc/default/$NAME" ] || . "/etc/default/$NAME"
		if [ "$DAEMON" = none ]; then DAEMON=; [ "$PIDFILE" != "/var/run/$NAME.pid" ] || PIDFILE=; else [ -x "$DAEMON" ] || exit 0; fi
		case $1 in start | stop | status) call "do_$1" ;; esac`)

	initDDefaults = outline(`
		do_start() { call do_start_prepare; call do_start_cmd; call do_start_cleanup; }
		do_stop() { call do_stop_prepare; call do_stop_cmd; }
		do_start_prepare() { :; }; do_start_cleanup() { :; }; do_stop_prepare() { :; }
		do_start_cmd() {
			[ -z "$DAEMON" ] || start-stop-daemon --start --pidfile "$PIDFILE" --exec "$DAEMON" $START_ARGS -- $DAEMON_ARGS
		}
		do_stop_cmd() { [ -z "$DAEMON" ] || killproc -p "$PIDFILE" "$DAEMON"; }
		do_status() { [ -z "$DAEMON" ] || status_of_proc -p "$PIDFILE" "$DAEMON"; }`)

	openRCSettings = outline(`
		RC_SVCNAME=${0##*/} SVCNAME=${0##*/} RC_SERVICE=$0
		[ ! -e "/etc/conf.d/${RC_SVCNAME%%.*}" ] || . "/etc/conf.d/${RC_SVCNAME%%.*}"
		[ ! -e "/etc/conf.d/$RC_SVCNAME" ] || . "/etc/conf.d/$RC_SVCNAME"
		default_start() {
			[ -n "$command" ] || return 0
			# Under a supervisor, the pidfile names the supervisor.
			[ -z "$supervisor" ] || pidfile=
			eval start-stop-daemon --start --exec $command ${pidfile:+--pidfile $pidfile} \
				${command_user:+--user $command_user} ${command_background:+--make-pidfile} \
				$start_stop_daemon_args -- $command_args $command_args_background
		}
		default_stop() { [ -z "$command$pidfile" ] || [ -n "$supervisor" ] || killproc -p "$pidfile" "${procname:-$command}"; }
		start_pre() { :; }; start() { default_start; }; stop() { default_stop; }; status() { :; }`)

	openRC = outline(`case $1 in start) start_pre; start ;; stop) stop ;; status) status ;; esac`)
)

func outline(text string) func() []*syntax.Stmt {
	return sync.OnceValue(func() []*syntax.Stmt {
		file, err := Parse("outline", []byte(text))
		if err != nil {
			panic(err)
		}
		return file.Stmts
	})
}

// actions holds what start, stop and status were seen to do.
type actions struct {
	start, stop, status *notes
	// asIs is status under the conditions that really hold.
	asIs *notes
	// blocked says that start starts nothing as things stand, so that the notes
	// come from branches that are not taken on this host.
	blocked bool
	// jvmScripts are the start scripts of a Java product, for which stop runs a stop script.
	jvmScripts []launch
	// The variables as start and status left them.
	vars, statusVars map[string]variable
}

// followActions follows the script as things stand, and then ever further afield until start launches something.
func (e *evaluator) followActions(file *syntax.File) actions {
	s := e.followOnce(file)
	s.jvmScripts = e.jvmScripts(s)
	s.asIs, e.script.Sourced = s.status, slices.Clone(e.sourced)
	for e.exploring < everyBranch && !s.launched() {
		e.exploring++
		if explored := e.followOnce(file); explored.launched() || !s.status.comparedAction {
			explored.asIs, explored.blocked = s.asIs, explored.launched()
			s = explored
		}
	}
	return s
}

// launched reports whether start runs something that could be a daemon.
func (s actions) launched() bool {
	if s.start.started() || len(s.controlled()) > 0 || len(s.jvmScripts) > 0 {
		return true
	}
	return len(s.start.launches) > 0 && s.looksForProcess()
}

// looksForProcess reports whether stop or status concern themselves with a process.
func (s actions) looksForProcess() bool { return s.stop.signals || s.stop.count()+s.status.count() > 0 }

// followOnce follows status, stop and start. What comes before the first look at
// the argument is the same for all, and is followed once.
func (e *evaluator) followOnce(file *syntax.File) (s actions) {
	var (
		shared    int // how many statements
		before    state
		functions map[string]*syntax.Stmt
		common    notes
	)
	stmts := file.Stmts
	if e.script.Flavour == OpenRC {
		stmts = slices.Concat(openRCSettings(), stmts, openRC())
	}
	prologue := slices.IndexFunc(stmts, MentionsAction)
	if prologue < 0 {
		prologue = len(stmts)
	}
	for _, e.action = range []string{"status", "stop", "start"} {
		if shared > 0 {
			e.state, e.functions, e.notes = before, maps.Clone(functions), common.clone()
			e.args = []string{e.action}
		} else {
			e.reset()
			if e.run(stmts[:prologue]); !e.notes.readArgument {
				shared, before, functions, common = prologue, e.fork(), maps.Clone(e.functions), *e.notes.clone()
			}
		}
		e.run(stmts[prologue:])
		if e.script.Flavour == InitDScript {
			e.inherit(initDDefaults())
			e.run(initDScript())
		}
		switch e.action {
		case "status":
			s.status, s.statusVars = e.notes, e.fork().vars
		case "stop":
			s.stop = e.notes
		default:
			s.start, s.vars = e.notes, e.vars
		}
	}
	return s
}

// inherit gives a script each of init-d-script's functions that it does not
// define. That is no guess, so it does not wait for other branches to be explored.
func (e *evaluator) inherit(defaults []*syntax.Stmt) {
	for _, stmt := range defaults {
		if decl, ok := stmt.Cmd.(*syntax.FuncDecl); ok {
			name := decl.Name.Value
			e.functions[name] = cmp.Or(e.functions[name], decl.Body)
		}
	}
}

// reset gives the script the bare environment that service(8) does.
func (e *evaluator) reset() {
	e.state = state{args: []string{e.action}, scope: &scope{vars: map[string]variable{
		"PATH": {text: host.SystemPath}, "PWD": {text: "/"}, "UID": {text: "0"}, "EUID": {text: "0"},
	}}}
	e.functions, e.notes = map[string]*syntax.Stmt{}, &notes{}
}

func (c *notes) clone() *notes {
	d := *c
	for _, list := range []*[]string{&d.watched, &d.pidfilePrograms, &d.pidfiles, &d.written, &d.mentioned, &d.removed, &d.folders, &d.required, &d.patterns} {
		*list = slices.Clip(*list)
	}
	d.launches, d.blockers = slices.Clone(c.launches), slices.Clone(c.blockers)
	return &d
}

// MentionsAction reports whether a statement uses $1, $@ or $*, outside any function that it declares.
func MentionsAction(stmt *syntax.Stmt) (found bool) {
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			return false
		case *syntax.ParamExp:
			found = found || node.Param != nil && slices.Contains([]string{"1", "@", "*"}, node.Param.Value)
		}
		return !found
	})
	return found
}
