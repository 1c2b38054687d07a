package systemd

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/check"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// Read implements [service.Init]. It takes systemd's word, unless the host shows otherwise.
func (i *Init) Read(ctx context.Context, svc *service.Service) {
	s, unit := i.survey, svc.Unit
	if unit == nil && i.files.Has(svc.Title+".service") && strings.HasSuffix(svc.Title, "@") {
		svc.Actual = service.Reading{State: service.Idle, Says: "a template, which runs only as its instances"}
		return
	}
	if !unit.Found() {
		i.scripts.Read(ctx, svc)
		if svc.Boot.Enabled = ""; s.InitErr != nil && svc.Shows == service.Unknown {
			svc.Actual = service.Unsure(s.InitErr)
		}
		return
	}
	s.Ask(ctx, svc)
	if svc.Own == nil && asksUnusedScript(svc) && s.Concerns(svc) {
		svc.Own = check.AnswerOf(*s.AskScript(ctx, svc))
	}
	i.readBoot(ctx, svc)
	svc.Seen, svc.Kind, svc.Failure = seen(svc), kindOf(svc), i.failure(ctx, svc)

	switch {
	case unit.Changing() && !unit.AwaitsRestart(), unit.Queued:
		svc.Actual, svc.Leftover = service.InMotion, nil
	case unit.Active():
		i.readActive(ctx, svc)
	default:
		i.readInactive(svc)
	}
}

// seen returns what the service's manager makes of the state of its unit.
func seen(svc *service.Service) service.Reading {
	unit, d := svc.Unit, svc.Declared
	starting := unit.ActiveState == "activating" && d != nil && managers.Of(d.Manager).Traits().TakesActivating
	if unit.Active() || starting {
		return service.Running.Because("systemd says %s", unit.State())
	}
	return service.Stopped.Because("systemd says %s", unit.State())
}

// asksUnusedScript reports whether the manager runs a script that systemd passes over for a unit.
// One that loads the system's functions is left out, as those hand status to systemd.
func asksUnusedScript(svc *service.Service) bool {
	if svc.UnusedScript == nil || svc.Unfit != nil || !svc.Check.AsksScript {
		return false
	}
	return !slices.ContainsFunc(svc.UnusedScript.Sourced, func(file string) bool {
		return strings.HasSuffix(file, "functions")
	})
}

func kindOf(svc *service.Service) service.Kind {
	if sc := svc.Starts().Script; svc.Unit.Type == "oneshot" || sc != nil && sc.OneShot {
		return service.OneShot
	}
	return service.Daemon
}

// enables reads UnitFileState as `systemctl is-enabled` gives it. A static or indirect unit is neither.
var enables = map[string]declared.Enable{
	"enabled": declared.Enabled, "disabled": declared.Disabled, "linked": declared.Disabled, "masked": declared.Masked,
}

func (i *Init) readBoot(ctx context.Context, svc *service.Service) {
	unit := svc.Unit
	svc.Boot = service.Boot{
		By: unit.ID, Trigger: strings.Join(unit.TriggeredBy, ", "),
		Starts: unit.StartsAtBoot(i.links), Enabled: enables[unit.UnitFileState], Dormant: unit.ConditionFailed ||
			unit.Failed() && unit.Plumbing(),
	}
	svc.Boot.Cycle = i.cycles[unit.ID]
	if unit.Generated() && svc.Script != nil && svc.Boot.Enabled != declared.Masked {
		i.scripts.ReadBoot(svc) // systemd goes by the script's links
	} else if svc.Boot.Starts && (unit.Active() || svc.Declared != nil) && i.survey.Concerns(svc) {
		svc.Boot.Lapse = i.files.Lapse(ctx, i.host, unit.ID, i.links()[unit.ID])
		svc.Boot.Starts = svc.Boot.Lapse == systemd.Lapse{}
	}
}

// failure returns why a unit has fallen; zero if it has not.
func (i *Init) failure(ctx context.Context, svc *service.Service) failure.Cause {
	if !svc.Unit.Fell() || !i.survey.Concerns(svc) {
		return failure.Cause{}
	}
	cause, known := i.failures.Load(svc.Unit)
	if !known {
		attempt := i.survey.Attempt(systemd.ReadJournal(ctx, i.host, svc.Unit).LastAttempt(svc.Unit))
		attempt.RanWell = systemd.RanWell(ctx, i.host, svc.Unit)
		cause = failure.Diagnose(i.host, i.survey.Listeners, attempt)
		i.failures.Store(svc.Unit, cause)
	}
	return cause.(failure.Cause)
}

func (i *Init) readActive(ctx context.Context, svc *service.Service) {
	unit := svc.Unit
	svc.Main = service.Processes(slices.DeleteFunc(slices.Clone(svc.Candidates), func(c service.Candidate) bool {
		return !c.Tracked && !unit.Holds(c.Cgroup)
	}))
	switch {
	case unit.RemainAfterExit && svc.Shows == service.Changing:
		svc.Actual = service.InMotion
	case len(svc.Main) > 0:
		svc.Actual = service.RunningAs(svc.Main)
	case unit.RemainAfterExit:
		i.readRemaining(ctx, svc)
	default:
		svc.Actual = service.Running.Because("the unit is %s", unit.State())
	}
	if svc.Actual.State != service.Stopped {
		svc.Leftover = nil
	}
	if svc.Actual.State == service.Idle && svc.Wants() == declared.Running {
		i.readInstances(svc)
	}
}

// readInstances is for a unit that only groups others, as Debian's postgresql and
// postfix do: it stays active whatever becomes of them.
func (i *Init) readInstances(group *service.Service) {
	var down []string
	anyUp := false
	for _, part := range i.survey.Parts(group) {
		u := part.Unit
		if u == nil || path.Ext(u.ID) != ".service" {
			continue
		}
		excused := u.Type == "oneshot" || u.ConditionFailed || u.Queued
		switch anyUp = anyUp || u.Active() || u.Changing(); {
		case part.Declared != nil:
		case u.Failed():
			group.DownParts, down = append(group.DownParts, part), append(down, u.ID+" has failed")
		case u.Inactive() && !excused && u.StartsAtBoot(i.links):
			group.DownParts, down = append(group.DownParts, part), append(down, u.ID+" is stopped")
		}
	}
	if len(down) == 0 {
		return
	}
	group.Actual = service.Reading{State: service.Stopped, Says: "stopped: the unit only groups its instances, and "}
	if anyUp {
		group.Actual = service.Reading{
			State: service.Running, Says: "partly up: the unit only groups its instances, and ",
		}
	}
	group.Actual.Says += strings.Join(down, " and ")
}

func (i *Init) readInactive(svc *service.Service) {
	unit := svc.Unit
	svc.Main = service.Processes(lists.Where(svc.Candidates, func(c service.Candidate) bool { return stray(svc, c) }))
	switch d := svc.Declared; {
	case len(svc.Main) > 0 && svc.Shows == service.Running:
		svc.Actual, svc.Outside, svc.Leftover = service.RunningAs(svc.Main), true, nil
		return
	case svc.Script != nil && svc.Shows == service.Changing && !unit.AwaitsRestart(): // somebody runs it by hand
		svc.Actual, svc.Leftover = service.InMotion, nil
		return
	case svc.Kind == service.OneShot && unit.Inactive() && d != nil && d.Restarted:
		svc.Actual = service.Reading{State: service.Idle, Says: "a one-shot that has done its work"}
	case svc.Shows == service.Stopped && (svc.Script != nil || len(svc.Orphans) > 0):
		// The process table has the better reason.
	default:
		svc.Actual = service.Stopped.Because("the unit is %s", unit.State())
	}
	if svc.Main = nil; svc.Wants() == "" && unit.Inactive() {
		svc.Leftover = nil // it was stopped on purpose, and so is what it left
	} else if svc.Wants() != "" || svc.Boot.Starts {
		svc.Leftover = i.leftovers(svc)
	}
}

// leftovers adds to a service's orphans what it has left in its control group. What its users started
// lies there too, so a process must run the unit's program, or hold the very port that its last start asked for.
func (i *Init) leftovers(svc *service.Service) []host.Process {
	inUnit := i.populated()[svc.Unit.ID]
	if len(inUnit) == 0 {
		return svc.Orphans
	}
	index := daemon.NewIndex(i.host, i.survey.Table)
	askedFor := func(l host.Listener) bool { return l.Address.Port() == svc.Failure.Port }
	left := slices.DeleteFunc(slices.Clone(inUnit), func(p host.Process) bool {
		runsProgram := func(name string) bool { return !daemon.IsUtility(name) && index.Match(name, p) == daemon.Sure }
		return !slices.ContainsFunc(svc.Programs, runsProgram) && !slices.ContainsFunc(i.survey.HeldBy(p), askedFor)
	})
	left = slices.SortedFunc(slices.Values(append(left, svc.Orphans...)), func(a, b host.Process) int {
		return a.PID - b.PID
	})
	return slices.CompactFunc(left, func(a, b host.Process) bool { return a.PID == b.PID })
}

// stray reports whether c is this unit's daemon, though not in it. Many units run
// a program that has other uses, so running the program is not enough.
func stray(svc *service.Service, c service.Candidate) bool {
	unit, in := svc.Unit, host.UnitOf(c.Cgroup)
	holdsWhatItNeeds := slices.ContainsFunc(svc.Failure.Holders, func(p host.Process) bool { return p.PID == c.PID })
	switch {
	case in == unit.ID || c.Cgroup == "" || c.PID == 1:
		return false
	case slices.ContainsFunc(svc.WrappedBy, func(wrapper *service.Service) bool { return wrapper.Unit.ID == in }):
		return svc.Wants() != "" // otherwise nobody asks this unit
	case c.Tracked:
		return true
	case strings.HasPrefix(in, "user@"):
		return false // it is in a user's own unit, whatever that is called
	case c.Match == daemon.Sure && holdsWhatItNeeds:
		return true
	case len(unit.TriggeredBy) > 0:
		return false
	case svc.Script != nil:
		return true
	}
	sameCommand := len(c.Args) > 0 && strings.HasSuffix(strings.Join(c.Args, " "), unit.CommandLine)
	if svc.Declared != nil {
		namesake := c.Match == daemon.Sure && strings.HasPrefix(path.Base(svc.Program()), svc.Name)
		return sameCommand || namesake
	}
	isDaemons := svc.UnusedScript != nil || unit.PIDFile != "" || unit.Local()
	inUse := unit.UnitFileState == "enabled" || unit.Failed()
	return sameCommand && (isDaemons || inUse)
}
