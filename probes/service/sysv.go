package service

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// describeScript goes by the process table, and takes the script's word only where that is silent.
func (l *linuxHost) describeScript(ctx context.Context, r *record, svc *service.Service) {
	sc := svc.Script
	r.actual, r.doubt = svc.Actual(), svc.Doubt
	r.state = map[service.State]state{service.Running: running, service.Stopped: stopped, service.Changing: changing}[svc.State]
	if sc == nil { // only the config file knows it, by its pidfile
		r.processes = processesOf(svc.Daemons)
		return
	}
	r.startedBy = sc.Path
	l.readBoot(r, svc.Name)
	dormant := svc.State != service.Running && (svc.Removed || sc.Disabled)
	isBootDaemon := r.startsAtBoot && !sc.OneShot && !dormant
	if !isBootDaemon && !l.askedAfter(r) {
		r.state, r.doubt = finished, nil
		return
	}

	if sc.HasStatus || r.wants() != "" {
		l.askScript(ctx, r, svc)
	}
	r.processes = processesOf(svc.Daemons)
	l.readUnclaimedPidfiles(r, svc)
	if len(r.processes) > 0 {
		r.ports = l.sockets().below(r.processes)
	}
	if orphans := orphansOf(svc); len(orphans) > 0 && r.state == running {
		l.findOrphanedListeners(r, orphans)
	}
	if r.state == stopped && r.startsAtBoot && l.booting() {
		r.state, r.actual = changing, "not started yet: the host is booting"
	}
	if r.state == stopped && r.declared() != nil {
		l.readFailedStart(r, svc)
	}
	l.offerScript(r, svc)
}

func (l *linuxHost) askScript(ctx context.Context, r *record, svc *service.Service) {
	status := l.survey.Status(ctx, svc)
	d := r.declared()
	bypassed := d != nil && d.NoStatus
	if !bypassed {
		r.seen = status.SeenBy(d)
	}
	if obstructed := r.doubt != nil && !errors.Is(r.doubt, service.ErrUnrecognisable); r.state != unknown || obstructed {
		return
	}
	switch answer, word := stateOf(status); {
	case bypassed && d.Pattern != "":
		l.searchProcesses(r, d.Pattern)
	case !svc.Script.HasStatus || bypassed:
		r.doubt = cmp.Or(r.doubt, errors.New("it keeps no daemon, and its script is not asked or has no `status`"))
	case !status.Answered():
		r.doubt = cmp.Or(status.Err, host.ErrNoAnswer)
	case r.doubt != nil && l.Host.Self.Privileged && l.survey.WhyStopped(svc, status) != "":
		r.state, r.doubt, r.actual = stopped, nil, l.survey.WhyStopped(svc, status)
	case answer == stopped && r.doubt != nil && l.survey.Mentioned(svc):
		// A process bears its name, so the script may be wrong.
	case answer == stopped && !l.Host.Self.Privileged && l.Host.Prefix == "":
		r.doubt = cmp.Or(r.doubt, errors.New("root may get another answer from its script"))
	default:
		r.state, r.doubt, r.actual = answer, nil, word+", on its script's word"
	}
}

// readUnclaimedPidfiles is for a script that names no pidfile, as PostgreSQL's does not.
// Those in the folder /run/NAME are taken for its own, as far as they agree with its answer.
func (l *linuxHost) readUnclaimedPidfiles(r *record, svc *service.Service) {
	if len(svc.Pidfiles)+len(svc.Daemons) > 0 {
		return
	}
	folder := l.Host.System("/run/" + svc.Name)
	for _, p := range l.survey.Pidfiles {
		switch {
		case p.Service != nil || path.Dir(p.Path) != folder:
		case p.Condition == service.Alive && r.state == running:
			r.processes, r.pidfiles = append(r.processes, p.Process), append(r.pidfiles, p.Path)
		case p.Condition == service.Stale && r.state == stopped:
			r.abandoned = p.Path
		}
	}
}

func processesOf(daemons []service.Daemon) (processes []host.Process) {
	for _, d := range daemons {
		processes = append(processes, d.Process)
	}
	return processes
}

// orphansOf returns a service's processes, if all are workers whose master has died.
func orphansOf(svc *service.Service) []host.Process {
	if slices.ContainsFunc(svc.Daemons, func(d service.Daemon) bool { return !d.Orphan }) {
		return nil
	}
	return processesOf(svc.Daemons)
}

func among(processes []host.Process, p host.Process) bool {
	return slices.ContainsFunc(processes, func(other host.Process) bool { return other.PID == p.PID })
}

func (l *linuxHost) findOrphanedListeners(r *record, orphans []host.Process) {
	var listeners []host.Listener
	for _, p := range orphans {
		listeners = append(listeners, l.sockets().byTree[p.PID]...)
	}
	r.state, r.actual, r.processes = stopped, "stopped: its master is dead, and only workers or sessions are left", nil
	if r.wants() != "" || r.startsAtBoot {
		r.leftovers, r.ports = l.sockets().leftovers(listeners, func(p host.Process, _ host.Listener) bool { return among(orphans, p) })
	}
}

// readFailedStart takes what the manager's last start printed for the log.
func (l *linuxHost) readFailedStart(r *record, svc *service.Service) {
	for _, e := range r.declared().Events {
		if e.Failed && e.To == string(declared.Running) {
			attempt := failure.Attempt{Log: failure.Lines([]byte(e.Message)), Program: svc.Program(), User: svc.Script.User}
			r.failure = failure.Diagnose(l.Host, l.Listeners, attempt)
			r.failure.Over = true // the run may be days old, so a start is still worth a try
			r.failure.Log = nil   // it may quote the manager's own commands
		}
	}
}

// offerScript gives the fixes of a service that an init script starts.
func (l *linuxHost) offerScript(r *record, svc *service.Service) {
	sc := svc.Script
	switch {
	case l.survey.Systemd:
		r.start = finding.Advice("Give it a unit first", "Started by its script, it would run outside systemd.")
		r.stop, r.enabled = r.start, ""
		return
	case svc.Unfit != nil:
		r.start = finding.Advice("See to "+sc.Path, "hostmend does not run it: "+svc.Unfit.Error()+".")
		r.stop = r.start
		return
	case svc.Removed, sc.Disabled, sc.Missing != "":
		r.start = finding.Advice("See to "+cmp.Or(sc.Switch, sc.Missing, svc.Program()), "That is what keeps the script from starting its daemon.")
	default:
		last := finding.LastLife{Died: slices.ContainsFunc(svc.Pidfiles, (*service.Pidfile).Faulty)}
		r.start = change(finding.RunScript{Path: sc.Path, Action: "start", LastLife: last})
	}
	r.stop = guardStop(svc, change(finding.RunScript{Path: sc.Path, Action: "stop"}))
	if levels := l.runlevels(); levels.tool != "" {
		r.enable, r.disable = setBoot(levels.tool, svc.Name, true), setBoot(levels.tool, svc.Name, false)
	}
}

// guardStop withholds a stop that would go by a pidfile which names a stranger, or every process.
func guardStop(svc *service.Service, stop finding.Fix) finding.Fix {
	for _, p := range svc.Pidfiles {
		if p.Misdirects() || p.Condition == service.Undecided {
			return finding.Advice("See to "+p.Path+", then stop the service", "Its stop action would signal whatever that file names.")
		}
	}
	return stop
}

// booting reports whether init is still working through a runlevel's scripts.
func (l *linuxHost) booting() bool {
	const longestBoot = 10 * time.Minute
	return l.survey.Table != nil && slices.ContainsFunc(l.survey.Table.All(), func(p host.Process) bool {
		return p.Parent == 1 && p.Age < longestBoot && slices.Contains([]string{"rc", "rcS", "openrc"}, p.Name)
	})
}

// runlevels is which scripts init starts at boot.
type runlevels struct {
	// known says that the host has runlevel folders.
	known   bool
	started map[string]bool
	// tool changes the links; empty if none is installed.
	tool string
}

func (l *linuxHost) readRunlevels() runlevels {
	levels := runlevels{started: map[string]bool{}}
	for dir := range strings.FieldsSeq("rcS.d rc2.d rc3.d rc4.d rc5.d runlevels/sysinit runlevels/boot runlevels/default") {
		links, err := l.Host.Files.ReadDir(l.Host.System("/etc/" + dir))
		levels.known = levels.known || err == nil
		for _, link := range links {
			if name := link.Name(); path.Ext(dir) != ".d" {
				levels.started[name] = true // OpenRC's links bear the script's own name
			} else if len(name) > 3 && name[0] == 'S' {
				levels.started[name[3:]] = true
			}
		}
	}
	for tool := range strings.FieldsSeq("/usr/sbin/update-rc.d /sbin/chkconfig /usr/sbin/chkconfig /sbin/rc-update") {
		if _, err := l.Host.Files.Stat(l.Host.System(tool)); err == nil {
			levels.tool = cmp.Or(levels.tool, l.Host.System(tool))
		}
	}
	return levels
}

func (l *linuxHost) readBoot(r *record, script string) {
	switch r.startsAtBoot = l.runlevels().started[script]; {
	case r.enabled == declared.Masked:
	case r.startsAtBoot:
		r.enabled = declared.Enabled
	case l.runlevels().known:
		r.enabled = declared.Disabled
	}
}
