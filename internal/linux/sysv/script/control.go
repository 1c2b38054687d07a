package script

import (
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
)

// askedForStatus returns the program that status hands its action to, unless it looks for a process itself.
func (s actions) askedForStatus() (launch, bool) {
	at := slices.IndexFunc(s.status.launches, func(l launch) bool {
		return slices.Contains(l.args, "status") || strings.Contains(path.Base(l.program), "status")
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
	return pick(s.start.launches, func(l launch) bool {
		if l.program == asked.program {
			return slices.Contains(l.args, "start")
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
		operands := grammar{short: "wT"}.parse(l.args).operands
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
