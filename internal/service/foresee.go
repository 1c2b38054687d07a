package service

import (
	"context"
	"fmt"
	"path"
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
	// effects are what else it would do, unless reachErr says why that is unknown.
	effects  []Effect
	reachErr error
	// needsNoBacking says that it is the user's own choice, or only advice.
	needsNoBacking bool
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
	p.needsNoBacking = asked || fix.Risk == finding.Manual
	p.effects, p.reachErr = s.reach(ctx, p)
	for _, object := range []func(context.Context, plan) *finding.Fix{
		s.startWouldFail, s.declarationInDoubt, s.endsAnothers, s.startsSecondCopy, s.workUnderWay, s.harmsAnother,
	} {
		if advice := object(ctx, p); advice != nil {
			return *advice
		}
	}

	var sentences []string
	if s.Maintenance != "" {
		sentences, fix.NeedsID = []string{s.Maintenance, "Somebody may be at work on this host."}, p.starts()
	}
	sentences = append(sentences, fix.Detail, wordEffects(p.effects))
	if p.starts() && p.interrupts() {
		if err := s.Outlook(ctx, svc).Test.Err; err != nil {
			sentences = append(sentences, "Its settings have changed, and were not tested: "+err.Error()+".")
		}
	}
	fix.Detail = strings.Join(slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" }), " ")
	return fix
}

// instead returns the advice that takes a fix's place.
func instead(title, format string, args ...any) *finding.Fix {
	return new(finding.Advice(title, fmt.Sprintf(format, args...)))
}

// startWouldFail objects to the end of what still serves, for the sake of a start that cannot be counted on.
func (s *Survey) startWouldFail(ctx context.Context, p plan) *finding.Fix {
	svc := p.of
	serves := svc.Actual.State != Changing && len(svc.Main)+len(s.Workers(svc)) > 0
	endsItself := serves && p.interrupts()
	rival := slices.IndexFunc(p.effects, func(e Effect) bool { return e.Action == finding.Stop })
	if !p.starts() || !endsItself && rival < 0 {
		return nil
	}
	why := s.Obstacle(ctx, svc)
	if why == "" && !serves { // no running daemon vouches for its settings
		why = s.TestSettings(ctx, svc).Rejection.Clause
	}
	switch {
	case why == "":
		return nil
	case endsItself:
		return instead("Make sure that "+svc.Title+" can start, and leave its processes alone until then",
			"It may still be serving, and a new start might not bring it back: %s.", why)
	}
	return instead("Make sure that "+svc.Title+" can start first",
		"Its start would stop %s, and might then fail: %s.", p.effects[rival].Name, why)
}

// declarationInDoubt objects to a fix that rests on a declaration which may be none.
func (*Survey) declarationInDoubt(_ context.Context, p plan) *finding.Fix {
	d := p.of.Declared
	if d == nil || p.needsNoBacking {
		return nil
	}
	takesDown := p.interrupts() && !p.starts() || p.does(finding.Disable)
	if d.Trust == declared.Hearsay || d.Trust == declared.MayBeDryRun && takesDown {
		return instead("Run the manager, or declare the service in the config file", "%s", d.Doubt())
	}
	return nil
}

// endsAnothers objects to the end of a process that is not proven to be the service's.
func (s *Survey) endsAnothers(_ context.Context, p plan) *finding.Fix {
	for _, pid := range p.ends {
		if !s.owns(p.of, pid) {
			return instead(fmt.Sprintf("Find out what started PID %d, and stop it from there", pid),
				"It runs the program of %s, but may be another instance, with settings of its own.", p.of.Title)
		}
	}
	// With no pidfile to go by, a script's stop looks for its program by name.
	svc := p.of.Starts()
	byName := svc.Script != nil && !slices.ContainsFunc(svc.Candidates, func(c Candidate) bool { return c.Tracked })
	if pid := svc.namesake(); pid != 0 && byName && p.does(finding.Stop, finding.Restart) {
		return instead("End only the service's own daemon, by hand",
			"PID %d runs the same program for something else, and the script's stop might end that too.", pid)
	}
	return nil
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

// startsSecondCopy objects to a start beside workers that may in truth be the daemon, or that share its data.
func (s *Survey) startsSecondCopy(_ context.Context, p plan) *finding.Fix {
	if !p.starts() || len(p.ends) > 0 || p.of.OwnUnit() != nil {
		return nil // systemd knows which process is a unit's main one
	}
	if workers := s.Workers(p.of); len(workers) > 0 {
		return instead("End what is left of "+p.of.Title+", and then start it",
			"PID %d has outlived its master, and a start would put a second daemon beside it.", workers[0].PID)
	}
	return nil
}

func (s *Survey) workUnderWay(_ context.Context, p plan) *finding.Fix {
	for _, w := range s.Work {
		if (p.starts() || p.interrupts()) && (!w.Overdue || w.upgrades(p.of)) {
			return instead("Wait for "+w.What+" to end, and scan again",
				"hostmend starts and stops nothing meanwhile: a service may be down for its data to be converted.")
		}
	}
	return nil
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

// harmsAnother objects to a plan that would put another service against
// its declaration, or restart one that cannot start.
func (s *Survey) harmsAnother(ctx context.Context, p plan) *finding.Fix {
	title := p.of.Title
	if p.reachErr != nil {
		return instead("See what else depends on "+title+", and then do this by hand",
			"hostmend cannot tell what else would be started or stopped: %v.", p.reachErr)
	}
	for _, e := range p.effects {
		for _, other := range s.Whole(ctx).Services {
			// An instance does the work of the unit that groups it.
			servesIt := e.Action == finding.Stop && path.Ext(e.Name) == ".service" && systemd.IsPart(e.Name, other.Name)
			if other.ID == p.of.ID || !other.Is(e.Name) && !servesIt {
				continue
			}
			if d := other.Declared; d != nil && goesAgainst(e.Action, d) {
				return instead("Decide between "+title+" and "+d.Name+", and declare them to match",
					"To %s %s would also %s %s, against what is declared (%s).",
					p.acts[0].Action, title, e.Action, e.Name, d.Origin)
			}
			if e.Action != finding.Restart {
				continue
			}
			if why := s.Whole(ctx).Obstacle(ctx, other); why != "" {
				return instead("Make sure that "+e.Name+" can start first",
					"It would be restarted with %s, and might not come back: %s.", title, why)
			}
		}
	}
	return nil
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

// wordEffects gives effects as sentences: "This also stops a.service, b.service."
func wordEffects(effects []Effect) string {
	var sentences []string
	worstFirst := []finding.Action{finding.Stop, finding.Restart, finding.Start, finding.Disable, finding.Enable}
	for _, action := range worstFirst {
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
