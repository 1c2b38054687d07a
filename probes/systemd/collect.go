package systemd

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// facts are what is judged of one unit.
type facts struct {
	*service.Service
	// result takes what is made of it.
	result *finding.Result
	uptime time.Duration
	// realPidfile is where the daemon writes, if that is known and is not PIDFile=.
	realPidfile string
	folder      runFolder
	// generator says that this systemd makes units from init scripts.
	generator bool
	dropIns   dropInFolder

	// filesChanged says that its own files are newer than systemd's last reload.
	filesChanged bool
	// triggers are the active units that start it on demand; known only if it is declared.
	triggers []string
	// timer is a declared timer or path unit that starts it.
	timer string

	// These are known only for a unit that has failed, or that may be looping.

	// privileged says that the journal is not closed to us.
	privileged bool
	journal    systemd.Journal
	loop       systemd.Loop
	cause      failure.Cause

	// These are known only for a unit that ought to be started.

	// obstacle is a unit that keeps it inactive, and needsErr why that is unknown.
	obstacle *systemd.Unit
	needsErr error
	// conditional says that it has a Condition…=, an Assert…= or an ExecCondition=.
	conditional bool
	// abandoned says that systemd gave up its start in this boot. Cycle then has the units that were ordered
	// after each other, or is empty if a dependency failed, and stillCycle says that they still are.
	abandoned, stillCycle bool
	cycle                 []string
	refusal               systemd.Refusal
	// unmet is the condition that fails, and conditionsMet says that none does any more.
	unmet         systemd.Condition
	conditionsMet bool
}

type collector struct {
	*service.Survey
	// due holds the units that ought to be started.
	due       map[*systemd.Unit]bool
	leftovers []*service.Pidfile

	// These cost more, and are not always needed.
	madeAtBoot func() map[string]bool
	mentions   func() systemd.Mentions
	needs      func() (systemd.Needs, error)
	abandoned  func() systemd.Abandoned
}

func newCollector(ctx context.Context, survey *service.Survey) *collector {
	h := survey.Host
	c := &collector{Survey: survey, due: map[*systemd.Unit]bool{}}
	c.findDue()
	c.leftovers = lists.Where(survey.Pidfiles, func(p *service.Pidfile) bool { return p.Service == nil })
	c.madeAtBoot, c.mentions = sync.OnceValue(c.findMadeAtBoot), sync.OnceValue(c.findMentions)
	c.needs = sync.OnceValues(func() (systemd.Needs, error) { return systemd.ShowNeeds(ctx, h, slices.Collect(maps.Keys(c.due))) })
	c.abandoned = sync.OnceValue(func() systemd.Abandoned { return systemd.ReadAbandoned(ctx, h) })
	return c
}

// findDue takes an enabled unit that is inactive for due only if it may be waiting for one that has failed or is missing.
func (c *collector) findDue() {
	anyFailed, found := false, map[string]bool{}
	for _, svc := range c.Services {
		if svc.Unit.Found() {
			anyFailed, found[svc.Unit.ID] = anyFailed || svc.Unit.Failed() && !svc.Unit.Plumbing(), true
		}
	}
	isMissing := func(name string) bool { return path.Ext(name) == ".service" && !found[name] }
	for _, svc := range c.Services {
		if svc.Unit == nil || svc.Unit.Active() {
			continue
		}
		expected := svc.Wants() == declared.Running || svc.Outside
		mayBeHeldUp := anyFailed || slices.ContainsFunc(svc.Unit.Requires, isMissing)
		if waiting := mayBeHeldUp && svc.Boot.Starts; expected || waiting {
			c.due[svc.Unit] = true
		}
	}
}

func (c *collector) collect(ctx context.Context, svc *service.Service) facts {
	unit := svc.Unit
	f := facts{Service: svc, uptime: c.Table.Uptime}
	if !unit.Found() {
		f.generator = slices.ContainsFunc([]string{"/usr/lib", "/lib"}, func(lib string) bool {
			_, err := c.Host.Files.Stat(c.Host.System(lib + "/systemd/system-generators/systemd-sysv-generator"))
			return err == nil
		})
		return f
	}
	if unit.PIDFile != "" && svc.Pidfile() != nil {
		f.realPidfile, f.folder = c.realPidfile(svc), c.runFolder(svc, path.Dir(svc.Pidfile().Path))
	}
	if dir := c.ownFolder(svc); f.folder.name == "" && dir != "" {
		f.folder = c.runFolder(svc, dir)
	}
	f.timer = c.declaredTrigger(unit.TriggeredBy)
	if svc.Actual.Proof != "" || unit.PIDFile != "" || f.folder.name != "" {
		f.dropIns = c.dropInFolder(unit)
	}
	if c.collectAbandonment(ctx, &f); c.due[unit] || f.abandoned {
		c.collectObstacles(ctx, &f)
	}
	if unit.Unloadable() && (svc.Wants() != "" || svc.Boot.Starts) {
		f.refusal = systemd.ReadJournal(ctx, c.Host, unit).Refusal(c.Host, unit)
	}
	if svc.Wants() != "" && len(unit.TriggeredBy) > 0 {
		f.triggers = c.armedTriggers(ctx, svc)
	}
	if unit.NeedsReload {
		f.filesChanged = systemd.Installed(c.Host).ChangedSince(c.Host, unit.ID, systemd.LastReload(c.Host))
	}
	c.collectFailure(ctx, &f)
	return f
}

// collectFailure reads the journal of a unit that has failed or may be looping, and finds the cause.
func (c *collector) collectFailure(ctx context.Context, f *facts) {
	unit := f.Unit
	if !unit.Fell() && !f.awaitsPidfile() && !f.startHangs() && !f.mayBeLooping() {
		return
	}
	f.journal, f.privileged = systemd.ReadJournal(ctx, c.Host, unit), c.Host.Self.Privileged
	if f.loop, f.cause = f.journal.Loop(), f.Failure; !unit.Fell() {
		attempt := c.Attempt(f.journal.LastAttempt(unit))
		attempt.RanWell = systemd.RanWell(ctx, c.Host, unit)
		f.cause = failure.Diagnose(c.Host, c.Listeners, attempt)
	}
}

// mayBeLooping reports whether the unit has only just started, and may have been restarted often.
func (f facts) mayBeLooping() bool {
	unit := f.Unit
	young := unit.Active() && f.uptime-unit.Entered < systemd.LongestPeriod
	if !young && !unit.Changing() {
		return false
	}
	if unit.Before235 {
		return unit.Respawns // only its journal counts the restarts
	}
	return unit.Restarts > 2
}

// collectObstacles learns what stands in the way of a start.
func (c *collector) collectObstacles(ctx context.Context, f *facts) {
	unit := f.Unit
	needs, err := c.needs()
	if !c.due[unit] {
		needs, err = systemd.ShowNeeds(ctx, c.Host, []*systemd.Unit{unit})
	}
	if f.needsErr = err; unit.Inactive() {
		f.obstacle = needs.Obstacle(unit)
	}
	if f.conditional = unit.Conditional(c.Host); unit.ConditionFailed || unit.AssertFailed {
		f.unmet, f.conditionsMet = unit.Unmet(c.Host)
	}
}

// collectAbandonment asks the journal about a unit that should have been started, and never was.
func (c *collector) collectAbandonment(ctx context.Context, f *facts) {
	unit := f.Unit
	if !f.Boot.Starts && f.Wants() == "" || !unit.NeverStarted() {
		return
	}
	if unit.Brief && (!unit.RemainAfterExit || unit.Conditional(c.Host)) {
		return // most hosts have such one-shots, and nothing shows that one is missed
	}
	f.cycle, f.abandoned = c.abandoned()[unit.ID]
	if f.abandoned && unit.Brief { // it may have run since
		shown, _ := systemd.Show(ctx, c.Host, unit.ID)
		f.abandoned = len(shown) == 1 && shown[0].NeverStarted()
	}
	f.stillCycle = f.abandoned && len(f.cycle) > 0 && systemd.StillCycle(ctx, c.Host, f.cycle)
}

// declaredTrigger returns a timer or a path unit that starts a unit, and that is wanted; "" if there is none.
func (c *collector) declaredTrigger(triggers []string) string {
	for _, d := range c.Declared.Services {
		wanted := d.Ensure == declared.Running || d.Ensure == "" && d.Enable == declared.Enabled
		if wanted && path.Ext(d.Name) != ".socket" && slices.Contains(triggers, d.Name) {
			return d.Name
		}
	}
	return ""
}

// armedTriggers returns those of a service's triggers that are active, and that no manager is about to stop.
func (c *collector) armedTriggers(ctx context.Context, svc *service.Service) (armed []string) {
	triggers, _ := systemd.Show(ctx, c.Host, svc.Unit.TriggeredBy...) // the service probe still tells the symptom
	for _, trigger := range triggers {
		stopsIt := func(d declared.Service) bool { return d.Name == trigger.ID && d.Ensure == declared.Stopped }
		if trigger.Active() && !slices.ContainsFunc(c.Declared.Services, stopsIt) {
			armed = append(armed, trigger.ID)
		}
	}
	return armed
}
