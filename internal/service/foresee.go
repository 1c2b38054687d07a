package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
)

// A plan is what one fix would do to services and processes.
type plan struct {
	// of is the service that the fix is for.
	of   *Service
	acts []Effect
	ends []int // PIDs
}

func planOf(svc *Service, fix finding.Fix) plan {
	p := plan{of: svc}
	if fix.Advises != "" {
		p.acts = []Effect{{string(svc.ID), fix.Advises}}
	}
	for _, step := range fix.Steps {
		switch step := step.(type) {
		case finding.Control:
			action, name := step.Controls()
			p.acts = append(p.acts, Effect{name, action})
		case finding.EndProcess:
			p.ends = append(p.ends, step.PID)
		}
	}
	return p
}

func (p plan) does(actions ...finding.Action) bool {
	return slices.ContainsFunc(p.acts, func(e Effect) bool { return slices.Contains(actions, e.Action) })
}

// A reload counts as a restart: some daemons end when they are given settings that they reject.
func (p plan) starts() bool { return p.does(finding.Start, finding.Restart, finding.Reload) }

// interrupts reports whether it ends something that may be serving.
func (p plan) interrupts() bool {
	return len(p.ends) > 0 || p.does(finding.Stop, finding.Restart, finding.Reload)
}

// Foresee returns a fix for svc as it may be offered. One that could leave the host worse off becomes
// advice that says why; any other comes to say what else it reaches. Asked says that the user has
// chosen this very action, and so does not need a declaration to back it.
func (s *Survey) Foresee(ctx context.Context, svc *Service, fix finding.Fix, asked bool) finding.Fix {
	p := planOf(svc, fix)
	if len(p.acts)+len(p.ends) == 0 {
		return fix
	}
	if advice, ok := s.startWouldFail(ctx, p); ok {
		return advice
	}
	if fix.Risk == finding.Manual {
		return fix
	}
	if advice, ok := p.wishUnproven(); ok && !asked {
		return advice
	}
	for _, objection := range []func(plan) (finding.Fix, bool){s.notItsOwn, s.wouldDouble, s.somebodyAtWork} {
		if advice, ok := objection(p); ok {
			return advice
		}
	}

	effects, err := s.reach(ctx, p)
	if err != nil {
		return finding.Advice("See what else depends on "+svc.Title+", and then do this by hand",
			fmt.Sprintf("hostmend cannot tell what else %q would start or stop: %v.", fix.Title, err))
	}
	if advice, ok := s.harmsAnother(ctx, p, effects); ok {
		return advice
	}
	fix.Detail = strings.TrimSpace(fix.Detail + " " + tell(effects))
	if p.starts() && p.interrupts() {
		if err := s.Outlook(ctx, svc).Test.Err; err != nil {
			fix.Detail = strings.TrimSpace(fix.Detail + " Its settings have changed since it started, and were not tested: " + err.Error() + ".")
		}
	}
	if s.Maintenance != "" && p.starts() {
		fix.Detail = strings.TrimSpace(s.Maintenance + " Somebody may be at work on this host. " + fix.Detail)
		fix.NeedsID = true
	}
	return fix
}

// startWouldFail objects to the end of what still serves, for the sake of a start that cannot be counted on.
func (s *Survey) startWouldFail(ctx context.Context, p plan) (finding.Fix, bool) {
	svc := p.of
	serves := svc.Actual.State != Changing && len(svc.Main)+len(s.Workers(svc)) > 0
	if !serves || !p.starts() || !p.interrupts() {
		return finding.Fix{}, false
	}
	why := s.Obstacle(ctx, svc)
	if why == "" {
		return finding.Fix{}, false
	}
	return finding.Advice("See that "+svc.Title+" can start, and leave what runs of it alone until then",
		"It may still be serving, and a new start might not bring it back: "+why+"."), true
}

// Obstacle says why a service's next start cannot be counted on, once what
// runs of it now has ended, as a clause; "" if nothing speaks against it.
func (s *Survey) Obstacle(ctx context.Context, svc *Service) string {
	if cause := svc.Failure; cause.Known() && !cause.Over && !svc.FailedOverItself() {
		return "its last start failed: " + cause.Clause
	}
	switch outlook := s.Outlook(ctx, svc); {
	case outlook.Cause.Known():
		return outlook.Cause.Clause
	case outlook.Test.Passed:
	case svc.ReloadFailed():
		return "its last reload failed"
	case s.refreshFailed(svc):
		return "the last run failed to reload or restart it"
	}
	return s.init.Obstacle(ctx, svc)
}

// FailedOverItself reports whether its last start failed only because its own processes held its port or its lock.
func (s *Service) FailedOverItself() bool {
	if s.Failure.Because != finding.PortTaken && s.Failure.Because != finding.LockHeld {
		return false
	}
	return !slices.ContainsFunc(s.Failure.Holders, func(p host.Process) bool { return !s.Has(p.PID) })
}

// Has reports whether a process is among the service's main ones or its leftovers.
func (s *Service) Has(pid int) bool {
	return slices.ContainsFunc(slices.Concat(s.Main, s.Leftover), func(p host.Process) bool { return p.PID == pid })
}

// refreshFailed reports whether the manager's last run could not have the daemon that runs now take its new settings.
func (s *Survey) refreshFailed(svc *Service) bool {
	d := svc.Declared
	if d == nil || len(svc.Main) == 0 {
		return false
	}
	run := s.Declared.RunOf(d.Manager)
	failed := slices.ContainsFunc(d.Events, func(e declared.Event) bool { return e.Failed && e.Property == "" })
	return failed && run != nil && svc.Main[0].Age > s.Host.Since(run.Time)
}

// wishUnproven objects to a fix that rests on a declaration which may be none.
func (p plan) wishUnproven() (finding.Fix, bool) {
	d := p.of.Declared
	if d == nil {
		return finding.Fix{}, false
	}
	takesDown := p.interrupts() && !p.starts() || p.does(finding.Disable)
	if d.Trust == declared.Hearsay || d.Trust == declared.MayBeDryRun && takesDown {
		return finding.Advice("Run the manager, or declare the service in the config file", d.Doubt()), true
	}
	return finding.Fix{}, false
}

// notItsOwn objects to the end of a process that is not proven to be the service's.
func (s *Survey) notItsOwn(p plan) (finding.Fix, bool) {
	for _, pid := range p.ends {
		if !s.owns(p.of, pid) {
			return finding.Advice(fmt.Sprintf("See whose PID %d is, and end it as it was started", pid),
				"It runs the program of "+p.of.Title+", but may be another instance, with settings of its own."), true
		}
	}
	// With no pidfile to go by, a script's stop looks for its program by name.
	svc := p.of.Starts()
	byName := svc.Script != nil && !slices.ContainsFunc(svc.Candidates, func(c Candidate) bool { return c.Tracked })
	if pid := svc.namesake(); pid != 0 && byName && p.does(finding.Stop, finding.Restart) {
		return finding.Advice("End only the service's own daemon, by hand",
			fmt.Sprintf("PID %d runs the same program for something else, and the script's stop might end that too.", pid)), true
	}
	return finding.Fix{}, false
}

// namesake returns a process on this host that runs the service's program, and may not be its daemon; 0 if none.
func (s *Service) namesake() int {
	for _, l := range s.Lookalikes {
		if !l.Contained() {
			return l.PID
		}
	}
	if i := slices.IndexFunc(s.Candidates, func(c Candidate) bool { return c.Foreign }); i >= 0 {
		return s.Candidates[i].PID
	}
	return 0
}

// owns reports whether a process is in the service's unit or its pidfile, or runs just as the service would start it.
func (s *Survey) owns(svc *Service, pid int) bool {
	in := host.UnitOf(s.Host.Kernel.Cgroup(pid))
	if svc.Unit != nil && in == svc.Unit.ID {
		return true
	}
	i := slices.IndexFunc(svc.Candidates, func(c Candidate) bool { return c.PID == pid })
	if i < 0 {
		return svc.Has(pid) && !strings.HasPrefix(in, "user@")
	}
	c := svc.Candidates[i]
	return c.Tracked || !c.Foreign && !svc.givesOwnFiles(c.Process)
}

// wouldDouble objects to a start beside workers that may in truth be the daemon, or that share its data.
func (s *Survey) wouldDouble(p plan) (finding.Fix, bool) {
	if !p.starts() || len(p.ends) > 0 || p.of.Unit.Found() && p.of.Script == nil {
		return finding.Fix{}, false // systemd knows which process is a unit's main one
	}
	workers := s.Workers(p.of)
	if len(workers) == 0 {
		return finding.Fix{}, false
	}
	return finding.Advice("End what is left of "+p.of.Title+", and then start it",
		fmt.Sprintf("PID %d seems to have outlived its master, and may still be at work. A start would put a second daemon beside it.",
			workers[0].PID)), true
}

func (s *Survey) somebodyAtWork(p plan) (finding.Fix, bool) {
	for _, w := range s.Work {
		if (p.starts() || p.interrupts()) && (!w.Overdue || w.upgrades(p.of)) {
			return finding.Advice("Wait for "+w.What+" to end, and scan again",
				"hostmend starts and stops nothing meanwhile: a service may be down for its data to be converted."), true
		}
	}
	return finding.Fix{}, false
}

// reach returns what a plan does beyond what it says, each once.
func (s *Survey) reach(ctx context.Context, p plan) (all []Effect, _ error) {
	for _, act := range p.acts {
		effects, err := s.init.Reach(ctx, act.Name, act.Action)
		if err != nil {
			return nil, err
		}
		for _, e := range effects {
			if !slices.Contains(all, e) && !slices.Contains(p.acts, e) {
				all = append(all, e)
			}
		}
	}
	return all, nil
}

// harmsAnother objects to a plan that would put another service against its declaration, or restart one that cannot start.
func (s *Survey) harmsAnother(ctx context.Context, p plan, effects []Effect) (finding.Fix, bool) {
	for _, e := range effects {
		other := s.Find(e.Name)
		if d := s.declarationOf(e.Name, other); d != nil && goesAgainst(e.Action, d) {
			return finding.Advice("Decide between "+p.of.Title+" and "+d.Name+", and declare them to match",
				fmt.Sprintf("To %s %s would also %s %s, against its declaration (%s).", p.acts[0].Action, p.of.Title, e.Action, e.Name, d.Origin)), true
		}
		if other == nil || e.Action != finding.Restart {
			continue
		}
		if why := s.Obstacle(ctx, other); why != "" {
			return finding.Advice("See that "+e.Name+" can start first",
				fmt.Sprintf("It would be restarted with %s, and might not come back: %s.", p.of.Title, why)), true
		}
	}
	return finding.Fix{}, false
}

// declarationOf also knows those of the services that a narrow survey has left out.
func (s *Survey) declarationOf(name string, svc *Service) *declared.Service {
	if svc != nil {
		return svc.Declared
	}
	i := slices.IndexFunc(s.Declared.Services, func(d declared.Service) bool { return systemd.UnitName(d.Name) == name })
	if i < 0 {
		return nil
	}
	return &s.Declared.Services[i]
}

func goesAgainst(action finding.Action, d *declared.Service) bool {
	switch action {
	case finding.Start:
		return d.Ensure == declared.Stopped
	case finding.Stop:
		return d.Ensure == declared.Running
	case finding.Enable:
		return d.Enable == declared.Disabled || d.Enable == declared.Masked
	case finding.Disable:
		return d.Enable == declared.Enabled
	}
	return false
}

// tell words effects as sentences: "This also stops a.service, b.service."
func tell(effects []Effect) string {
	var sentences []string
	for _, action := range []finding.Action{finding.Stop, finding.Restart, finding.Start, finding.Disable, finding.Enable} {
		var names []string
		for _, e := range effects {
			if e.Action == action {
				names = append(names, e.Name)
			}
		}
		if len(names) > 0 {
			sentences = append(sentences, fmt.Sprintf("This also %ss %s.", action, strings.Join(names, ", ")))
		}
	}
	return strings.Join(sentences, " ")
}
