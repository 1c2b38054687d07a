package daemon

import (
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/host"
)

var (
	// serviceSupervisors each keep up the one service whose folder they were given, and work in that folder.
	serviceSupervisors = []string{"runsv", "supervise", "s6-supervise"}
	loggers            = []string{"svlogd", "multilog", "s6-log", "vlogger", "logger"}
)

// Supervisor returns the process of runit, daemontools or s6 that is in charge of a service.
func (ix *Index) Supervisor(svc *Spec) (host.Process, bool) {
	if svc.Supervised == "" {
		return host.Process{}, false
	}
	folder, _ := ix.host.Files.Resolve(svc.Supervised) // unresolved, its name has to do
	for _, name := range serviceSupervisors {
		for _, pid := range ix.byName[name] {
			p, _ := ix.table.Get(pid)
			if len(p.Args) < 2 || path.Base(p.Args[1]) != path.Base(svc.Supervised) {
				continue
			}
			works := ix.host.Kernel.WorkingFolder(pid)
			bothKnown := path.IsAbs(svc.Supervised) && folder != "" && works != ""
			if !bothKnown || works == folder {
				return p, true
			}
		}
	}
	return host.Process{}, false
}

// supervised reports whether p is what the service's supervisor runs for it. runsv runs its logger too.
func (ix *Index) supervised(svc *Spec, p host.Process) bool {
	supervisor, ok := ix.Supervisor(svc)
	if !ok || p.Parent != supervisor.PID || slices.Contains(loggers, p.Name) {
		return false
	}
	return ix.host.Kernel.WorkingFolder(p.PID) != ix.host.Kernel.WorkingFolder(supervisor.PID)+"/log"
}
