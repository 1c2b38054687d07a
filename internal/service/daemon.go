package service

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/host"
)

// sight works out whether a service's daemon runs, once its pidfiles are identified.
func (o *observer) sight(svc *Service) {
	if !o.Host.Live() {
		return
	}
	if svc.Doubt = o.TableErr; svc.Doubt != nil {
		return
	}
	for _, p := range svc.Pidfiles {
		if p.Condition == Alive {
			svc.Candidates = append(svc.Candidates, Candidate{Process: p.Process, Match: p.Sign.Match, Tracked: true})
		}
	}
	if len(svc.Candidates) == 0 {
		o.search(svc)
	}
	for i, c := range svc.Candidates {
		svc.Launching = svc.Launching || o.index.MayStillExec(c.Process)
		if svc.Unit != nil {
			svc.Candidates[i].Cgroup = o.Host.Kernel.Cgroup(c.PID)
		}
	}
	o.settleUnproven(svc)

	undecided := slices.IndexFunc(svc.Pidfiles, func(p *Pidfile) bool {
		return p.Condition == Undecided || p.Doubtful() && len(svc.Candidates) == 0
	})
	launching := slices.IndexFunc(svc.Pidfiles, func(p *Pidfile) bool { return p.Condition == Starting })
	switch {
	case o.changing(svc):
		svc.Shows = Changing
	case undecided >= 0:
		svc.Doubt = cmp.Or(svc.Pidfiles[undecided].Err, errors.New(svc.Pidfiles[undecided].Why))
	case launching >= 0:
		svc.Doubt = fmt.Errorf("%s, and %w", svc.Pidfiles[launching].Why, ErrNotLaunched)
	case len(svc.Candidates) > 0:
		svc.Shows = Running
	case o.Table.Partial:
		svc.Doubt = fmt.Errorf("/proc hides other users' processes: %w", fs.ErrPermission)
	case len(svc.Orphans) > 0:
		svc.Shows = Stopped
	case svc.KeepsNoDaemon():
	case o.unrecognisable(svc):
		svc.Doubt = ErrUnrecognisable
	default:
		if svc.Doubt = o.disguised(svc); svc.Doubt == nil {
			svc.Shows = Stopped
		}
	}
}

// ErrNotLaunched says that a launcher has waited for longer than any start should last.
var ErrNotLaunched = errors.New("it has still not started the daemon")

// changing reports whether a service is being started or stopped just now.
func (o *observer) changing(svc *Service) bool {
	switch {
	case o.scriptIsBusy(svc), svc.Unit != nil && svc.Unit.Changing():
		return true
	case len(svc.Candidates) == 0 && slices.ContainsFunc(o.launchers, svc.Launches):
		return true
	}
	return slices.ContainsFunc(svc.Pidfiles, func(p *Pidfile) bool { return p.Condition == Starting && p.Process.Age < daemon.StartLimit })
}

// scriptIsBusy reports whether a service's script is at work. What `daemon PROGRAM &` leaves
// behind is not: that subshell only waits for the daemon.
func (o *observer) scriptIsBusy(svc *Service) bool {
	if svc.Script == nil {
		return false
	}
	return slices.ContainsFunc(o.busy[svc.Script.Path], func(p host.Process) bool {
		leftBehind := p.Parent == 1 && p.Session != p.PID
		return !leftBehind || !slices.ContainsFunc(svc.Candidates, func(d Candidate) bool {
			return o.Table.Below(d.Process, p.PID)
		})
	})
}

// settleUnproven decides against a pidfile's process once the daemon proper has been
// found apart from it, as when a script notes the PID of the logger in its pipeline.
func (o *observer) settleUnproven(svc *Service) {
	p := svc.Pidfile()
	programUnsure := svc.Guessed || svc.Launcher
	if p == nil || programUnsure || !errors.Is(p.Err, ErrUnproven) {
		return
	}
	if slices.ContainsFunc(svc.Candidates, func(d Candidate) bool {
		return d.Match == daemon.Sure && !d.Tracked && !d.Foreign
	}) {
		p.Err = nil
		p.judge(daemon.Sign{Match: daemon.Doubtful, Says: "not the daemon, which runs apart from it"})
	}
}

// KeepsNoDaemon reports whether there is no process to look for.
func (s *Service) KeepsNoDaemon() bool {
	return len(s.Programs)+len(s.Pidfiles) == 0 && (s.Script == nil || s.Script.OneShot)
}

// ErrDisguised says that a process which nothing else accounts for could be a service's daemon.
var ErrDisguised = errors.New("may be its daemon under another name")

// disguised returns ErrDisguised, with the process, or nil.
func (o *observer) disguised(svc *Service) error {
	for _, p := range o.index.UnderOtherNames(&svc.Spec) {
		unexplained := !o.Checker.Spawned(o.Table, p) && !o.belongsToAnother(svc, p)
		if unexplained && o.signOfSearched(svc, p).Match != daemon.Lookalike {
			return fmt.Errorf("PID %d, %s, %w", p.PID, daemon.Describe(p), ErrDisguised)
		}
	}
	return nil
}

// belongsToAnother reports whether p, or a process above it, is another service's.
func (o *observer) belongsToAnother(svc *Service, p host.Process) bool {
	if slices.ContainsFunc(o.Services, func(other *Service) bool { return other.Java.Fits(p) }) {
		return true
	}
	return slices.ContainsFunc(slices.AppendSeq([]host.Process{p}, o.Table.Ancestors(p)), func(p host.Process) bool {
		anothersMain := o.mains[p.PID] != nil && o.mains[p.PID] != svc
		return p.PID != 1 && (len(o.named[p.PID]) > 0 || anothersMain)
	})
}

// ErrUnrecognisable says that a service's daemon has nothing to be recognised by.
var ErrUnrecognisable = errors.New("its script does not show which process is its daemon")

// unrecognisable reports whether a service that seems stopped could be running unseen:
// its program is unknown or only a launcher, and some process could be what it launched.
func (o *observer) unrecognisable(svc *Service) bool {
	if slices.ContainsFunc(svc.Pidfiles, func(p *Pidfile) bool { return p.Condition == Held }) {
		return true
	}
	unmarked := daemon.IsUtility(svc.Program()) && len(svc.Args)+len(svc.Pidfiles) == 0
	handsOver := svc.Launcher || o.index.MayRunUnseen(svc.Program())
	recognisable := len(svc.Programs) > 0 && !handsOver && !unmarked
	switch {
	case svc.Uninstalled(), svc.Java.Identifies():
		return false
	case svc.Java.Home != "":
		return o.Mentioned(svc)
	case svc.Supervised != "":
		_, watched := o.index.Supervisor(&svc.Spec)
		return !watched && o.Mentioned(svc) // it may have outlived its supervisor
	case svc.Guessed && (recognisable || svc.Removed):
		return !slices.ContainsFunc(svc.Pidfiles, (*Pidfile).Faulty) && o.Mentioned(svc)
	case recognisable:
		return false
	}
	return len(svc.Pidfiles) == 0 || !svc.Pidfile().Faulty() && o.Mentioned(svc)
}

// Mentioned reports whether some process other than ours suggests a service by its name or its place.
func (s *Survey) Mentioned(svc *Service) bool {
	for p := range s.Others() {
		if svc.Suggests(p) {
			return true
		}
	}
	return false
}

// MentionedOnlyByUs reports whether a service or its program is named in our own
// command line, and in no other process's.
func (s *Survey) MentionedOnlyByUs(svc *Service) bool {
	mentions := func(p host.Process) bool {
		return daemon.Mentions(p, svc.Name) || daemon.Mentions(p, path.Base(svc.Program()))
	}
	return s.Table != nil && slices.ContainsFunc(s.Table.All(), mentions) && !slices.ContainsFunc(slices.Collect(s.Others()), mentions)
}

// withoutWorkers drops those that another of the processes started, or that this scan did.
func (o *observer) withoutWorkers(processes []host.Process) []host.Process {
	listed := make(map[int]bool, len(processes))
	for _, p := range processes {
		listed[p.PID] = true
	}
	return slices.DeleteFunc(processes, func(p host.Process) bool {
		return listed[p.Parent] && p.Parent != 1 || o.Checker.Spawned(o.Table, p)
	})
}

// search looks for a service's daemon without the help of its pidfile.
func (o *observer) search(svc *Service) {
	if svc.OwnUnit() != nil && len(svc.Programs) > 0 {
		if main, ok := o.Table.Get(svc.MainPID); ok && !main.Zombie {
			svc.Candidates = []Candidate{{Process: main, Match: o.match(svc, main)}}
			return
		}
	}
	for _, p := range o.withoutWorkers(o.index.Marked(&svc.Spec)) {
		o.consider(svc, "", p)
	}
	if len(svc.Candidates)+len(svc.Orphans) > 0 {
		return // whatever runs the program is only its launcher
	}
	for _, name := range svc.Programs {
		if _, known := o.masters[name]; !known {
			o.masters[name] = o.withoutWorkers(o.index.Running(name))
		}
		for _, p := range o.masters[name] {
			if svc.OwnUnit() != nil && o.mains[p.PID] != nil {
				continue // hundreds of units may run one program
			}
			if !daemon.IsUtility(p.Name) || o.inUnit(svc, p) || svc.wouldStart(p) {
				o.consider(svc, name, p)
			}
		}
	}
}

// consider adds p to a service's daemons or to its lookalikes. It runs the named program, or is marked as the service's.
func (o *observer) consider(svc *Service, program string, p host.Process) {
	sign := o.signOfSearched(svc, p)
	if sign.Match == daemon.Lookalike {
		svc.Lookalikes = append(svc.Lookalikes, Lookalike{Process: p, Is: sign.Says})
		return
	}
	if o.orphan(svc, p) {
		svc.Orphans = append(svc.Orphans, p)
		return
	}
	parent, _ := o.Table.Get(p.Parent)
	found := Candidate{Process: p, Match: sign.Match, Respawned: svc.IsSubshell(parent)}
	found.Foreign = program != "" && o.foreign(svc, program, p)
	if others := o.named[p.PID]; len(others) > 0 {
		found.Elsewhere = others[0].Path
	}
	svc.Candidates = append(svc.Candidates, found)
}
