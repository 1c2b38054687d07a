package pidfile

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
)

func judge(f facts) (r finding.Result) {
	svc := f.Service
	switch {
	case svc != nil && svc.Actual.State == service.Changing:
		r.Healthy(f.Path, svc.Name+" is starting or stopping just now")
	case errors.Is(f.Err, service.ErrUnproven):
		r.CannotCheck(f.Path, f.Why, "if that is the daemon, name its program under `pidfiles` in the config file; if not, remove the file")
	case f.Condition == service.Undecided:
		r.Blocked(f.Path, f.Why, f.Err)
	case f.Condition == service.Starting:
		r.CannotCheck(f.Path, f.Why+", and "+service.ErrNotLaunched.Error(), "see what it is waiting for")
	case f.Condition == service.Held, f.Condition == service.Alive:
		r.Healthy(f.Path, f.Why)
	case f.missesDaemon() && svc.Candidates[0].Elsewhere != "":
		r.Found(f.mismatch(svc.Candidates[0].Elsewhere))
	case f.missesDaemon():
		r.Found(f.untracked())
	case f.Database && f.Empty():
		r.Healthy(f.Path, "it is empty, as after a clean shutdown")
	case f.Faulty() && f.daemonMayBeHidden():
		r.Blocked(f.Path, f.Why+", and whether the daemon runs is unknown: "+svc.Doubt.Error(), svc.Doubt)
	case f.Faulty():
		r.Found(f.wrong())
	case f.isOnlyPidfile() && svc.Script != nil && svc.Script.DaemonPidfile != "" && !svc.Removed:
		r.Found(f.mismatch(svc.Script.DaemonPidfile))
	case f.folderIsGone():
		r.Found(f.folderMissing())
	case svc.Doubt != nil && host.Obstructed(svc.Doubt):
		r.Blocked(f.Path, "it is missing, and whether the daemon runs is unknown: "+svc.Doubt.Error(), svc.Doubt)
	case errors.Is(svc.Doubt, service.ErrDisguised):
		r.CannotCheck(f.Path, "it is missing, and "+svc.Doubt.Error(), "if that is the daemon, write its PID into the file")
	case svc.Proven() == service.Stopped:
		r.Healthy(f.Path, "absent, and the daemon is not running")
	default:
		r.Healthy(f.Path, "absent")
	}
	return r
}

// isOnlyPidfile reports whether this is the one pidfile of a service that a script or the
// config file describes. A native unit's is for the systemd probe to miss.
func (f facts) isOnlyPidfile() bool {
	svc := f.Service
	return svc != nil && len(svc.Pidfiles) == 1 && (svc.OwnUnit() == nil || svc.Configured != nil)
}

func (f facts) missesDaemon() bool {
	return (f.isOnlyPidfile() || f.readBySystemd()) && f.Service.Untracked()
}

// readBySystemd reports whether the file was there when a running unit started: systemd waits for a
// forking unit's. It knows the PID by now, but a reload or a log rotation still reads the file.
func (f facts) readBySystemd() bool {
	if f.Service == nil || len(f.Service.Pidfiles) != 1 {
		return false
	}
	unit := f.Service.OwnUnit()
	return unit != nil && unit.Type == "forking" && unit.PIDFile != "" && unit.SubState == "running"
}

// folderIsGone reports whether the folder is gone and nothing is known to make it.
func (f facts) folderIsGone() bool {
	if !f.isOnlyPidfile() || !f.volatile || len(f.folder.missing) == 0 || f.Service.Removed {
		return false
	}
	if sc := f.Service.Script; sc != nil && (sc.MakesPidDir || sc.Disabled || sc.PidfileDoubtful) {
		return false
	}
	if f.Service.ShipsUnit && !f.needsFolder() {
		return false // a packaged daemon that starts as root makes it
	}
	return !f.folder.recreated || f.Service.Wants() == declared.Running
}

// daemonMayBeHidden reports whether the daemon could be among the processes that this user may not see.
func (f facts) daemonMayBeHidden() bool {
	inDoubt := f.Service != nil && f.Service.Doubt != nil
	return inDoubt && !f.allVisible
}

// needsFolder reports whether a start is likely to fail for want of the folder.
// A daemon that starts as root often makes the folder itself; a script's `echo $! >` never does.
func (f facts) needsFolder() bool {
	svc := f.Service
	failed := svc.Declared != nil && slices.ContainsFunc(svc.Declared.Events, func(e declared.Event) bool { return e.To == "running" })
	scriptWrites := svc.Script != nil && svc.Script.WritesPidfile && !svc.ShipsUnit
	return svc.User != nil || svc.Configured != nil || failed || scriptWrites
}

// start begins a finding about the pidfile.
func (f facts) start(rule finding.Rule, severity finding.Severity) finding.Finding {
	svc := f.Service
	if svc == nil {
		found := rule.On(f.Path, finding.Note)
		found.Evidence = []string{"No script, unit or config file claims it."}
		return found
	}
	if svc.Removed && svc.Wants() == "" {
		severity = finding.Note
	}
	found := svc.Finding(rule, f.Path, severity)
	switch {
	case svc.Configured != nil:
		found.Declared = cmp.Or(found.Declared, fmt.Sprintf("the pidfile of %s (%s)", cmp.Or(svc.Program(), "a daemon"), svc.Configured.Origin))
	case svc.OwnUnit() != nil:
		found.Evidence = []string{"It is the PIDFile= of " + svc.Unit.ID + "."}
	case svc.Script != nil:
		found.Evidence = []string{"It is the pidfile of " + svc.Script.Path + "."}
	}
	if f.status != nil {
		found.Seen = f.status.Seen()
		if (f.status.Code == 0) != (svc.Actual.State == service.Running) {
			found.Wrong = finding.Seen
		}
	}
	return found
}

// wrong is the finding for a file that exists and names no daemon.
func (f facts) wrong() finding.Finding {
	var found finding.Finding
	switch f.Condition {
	case service.Stale:
		found = f.start(stale, finding.Warning)
		found.Summary = fmt.Sprintf("%s has outlived its process: %s.", f.Path, f.Why)
	case service.Reused:
		found = f.start(reused, finding.Error)
		found.Summary = fmt.Sprintf("%s names an unrelated process, which `stop` would signal: %s.", f.Path, f.Why)
		if f.Doubtful() {
			found.Severity = min(found.Severity, finding.Warning)
			found.Summary = fmt.Sprintf("%s seems to name an unrelated process: %s.", f.Path, f.Why)
		}
	default:
		found = f.start(invalid, finding.Warning)
		found.Summary = fmt.Sprintf("%s is no usable pidfile: %s.", f.Path, f.Why)
	}
	found.Actual = f.Why
	if f.Service != nil && f.Service.Actual.State == service.Stopped {
		found.Actual = "stopped: " + f.Why
	}
	if found.Seen == "" && len(f.PIDs) > 0 {
		found.Seen, found.Wrong = fmt.Sprintf("running: the pidfile says PID %d", f.PIDs[0]), finding.Seen
	}
	if f.Condition == service.Reused {
		found.Evidence = append(found.Evidence, fmt.Sprintf("PID %d is %s.", f.Process.PID, f.Sign.Says))
	}
	found.Evidence = append(found.Evidence, lookalikes(f.Service)...)
	if !f.volatile && f.Condition != service.Invalid && filepath.VolumeName(f.Path) == "" {
		found.Evidence = append(found.Evidence, "It lies outside /run, so it survives a reboot or a container's restart. Under /run it would not.")
	}
	if svc := f.Service; svc != nil && svc.Pidfiles[slices.IndexFunc(svc.Pidfiles, (*service.Pidfile).Faulty)] != f.Pidfile {
		found.Explains = 0 // each of a service's files needs a fix of its own
	}
	found.Fixes = []finding.Fix{f.removal()}
	return found
}

func lookalikes(svc *service.Service) (evidence []string) {
	if svc == nil {
		return nil
	}
	for _, l := range svc.Lookalikes[:min(5, len(svc.Lookalikes))] {
		evidence = append(evidence, fmt.Sprintf("PID %d runs the same program, but is %s.", l.PID, l.Is))
	}
	return evidence
}

func (f facts) untracked() finding.Finding {
	found := f.start(untracked, finding.Error)
	about := "is missing"
	if f.Condition != service.Missing {
		about = "is wrong (" + f.Why + ")"
	}
	name := f.Service.Name
	if f.Service.Program() != "" && !f.Service.Java.Likely {
		name = path.Base(f.Service.Program())
	}
	found.Summary = fmt.Sprintf("%s is running, but %s %s, so `stop` would miss it and `start` would make a second.",
		name, f.Path, about)
	if f.readBySystemd() {
		found.Severity = finding.Warning
		found.Summary = fmt.Sprintf("%s is running, but %s %s, so whatever signals it by that file will miss it.", f.Service.Unit.ID, f.Path, about)
	}
	found.Seen = cmp.Or(found.Seen, "the pidfile "+about)
	found.Evidence = append(found.Evidence, lookalikes(f.Service)...)
	found.Fixes = []finding.Fix{f.adoption()}
	return found
}

// mismatch is the finding for a daemon that writes, or is told to write, to theirs.
func (f facts) mismatch(theirs string) finding.Finding {
	svc := f.Service
	severity := finding.Note
	if svc.Actual.State == service.Running || svc.Wants() == declared.Running {
		severity = finding.Warning
	}
	found := f.start(pathMismatch, severity)
	found.Summary = fmt.Sprintf("The daemon writes its PID to %s, but is looked for in %s.", theirs, f.Path)
	where := "the config file"
	if svc.Script != nil {
		where = svc.Script.Path + " or its defaults file"
	}
	found.Fixes = []finding.Fix{finding.Advice("Make the two paths the same", fmt.Sprintf(
		"Either set the pidfile to %s in %s, which takes effect at once, or have the daemon write %s and restart it. "+
			"Do not start it again before that: there would be two.", theirs, where, f.Path))}
	if svc.Actual.State != service.Running {
		found.Explains = 0
	}
	return found
}

func (f facts) folderMissing() finding.Finding {
	svc, dir := f.Service, path.Dir(f.Path)
	severity := finding.Note
	if f.needsFolder() && svc.Wants() != declared.Stopped {
		severity = finding.Warning
	}
	found := f.start(folderMissing, severity)
	found.Summary = fmt.Sprintf("%s is gone and no start seems to create it, "+
		"so the daemon may fail to write its pidfile.", dir)
	found.Actual = dir + " does not exist"
	found.Fixes = []finding.Fix{f.recreation()}
	return found
}
