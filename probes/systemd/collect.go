package systemd

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// facts are what is judged of one unit.
type facts struct {
	*service.Service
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

	// obstacle is a unit that keeps it from starting, and needsErr why that is unknown.
	obstacle *systemd.Unit
	needsErr error
	// conditional says that it has a Condition…=, an Assert…= or an ExecCondition=.
	conditional bool
	// abandoned is nil unless systemd gave up its start.
	abandoned *abandonment
	refusal   systemd.Refusal
	// unmet is the condition that fails, and conditionsMet says that none does any more.
	unmet         systemd.Condition
	conditionsMet bool
}

type collector struct {
	host      *host.Host
	survey    *service.Survey
	declared  *declared.State
	listeners func() ([]host.Listener, error)
	// due holds the units that ought to be started.
	due       map[*systemd.Unit]bool
	leftovers []*service.Pidfile

	// These cost more, and are not always needed.
	madeAtBoot func() map[string]bool
	mentions   func() systemd.Mentions
	needs      func() (systemd.Needs, error)
	abandoned  func() systemd.Abandoned
}

func newCollector(ctx context.Context, scan *probe.Scan, survey *service.Survey) *collector {
	h := scan.Host
	c := &collector{
		host: h, survey: survey, declared: scan.Declared, listeners: scan.Listeners,
		due: map[*systemd.Unit]bool{},
	}
	c.findDue()
	c.leftovers = slices.DeleteFunc(slices.Clone(survey.Pidfiles), func(p *service.Pidfile) bool { return p.Service != nil })
	c.madeAtBoot, c.mentions = sync.OnceValue(c.findMadeAtBoot), sync.OnceValue(c.findMentions)
	c.needs = sync.OnceValues(func() (systemd.Needs, error) { return systemd.ShowNeeds(ctx, h, slices.Collect(maps.Keys(c.due))) })
	c.abandoned = sync.OnceValue(func() systemd.Abandoned { return systemd.ReadAbandoned(ctx, h) })
	return c
}

// findDue takes an enabled unit that is inactive for due only if it may be waiting for one that has failed or is missing.
func (c *collector) findDue() {
	anyFailed, found := false, map[string]bool{}
	for _, svc := range c.survey.Services {
		if svc.Unit.Found() {
			anyFailed, found[svc.Unit.ID] = anyFailed || svc.Unit.Failed() && !svc.Unit.Plumbing(), true
		}
	}
	isMissing := func(name string) bool { return path.Ext(name) == ".service" && !found[name] }
	for _, svc := range c.survey.Services {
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
	f := facts{Service: svc, uptime: c.survey.Table.Uptime}
	if !unit.Found() {
		f.generator = c.exists("/usr/lib/systemd/system-generators/systemd-sysv-generator") || c.exists("/lib/systemd/system-generators/systemd-sysv-generator")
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
	if c.collectAbandonment(ctx, &f); c.due[unit] || f.abandoned != nil {
		c.collectObstacles(ctx, &f)
	}
	if unit.Unloadable() && (svc.Wants() != "" || svc.Boot.Starts) {
		f.refusal = systemd.ReadJournal(ctx, c.host, unit).Refusal(c.host, unit)
	}
	if svc.Wants() != "" && len(unit.TriggeredBy) > 0 {
		f.triggers = c.armedTriggers(ctx, svc)
	}
	if unit.NeedsReload {
		f.filesChanged = systemd.Installed(c.host).ChangedSince(c.host, unit.ID, systemd.LastReload(c.host))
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
	f.journal, f.privileged = systemd.ReadJournal(ctx, c.host, unit), c.host.Self.Privileged
	if f.loop, f.cause = f.journal.Loop(), f.Failure; !unit.Fell() {
		attempt := c.survey.Attempt(f.journal.LastAttempt(unit))
		attempt.RanWell = systemd.RanWell(ctx, c.host, unit)
		f.cause = failure.Diagnose(c.host, c.listeners, attempt)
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
		needs, err = systemd.ShowNeeds(ctx, c.host, []*systemd.Unit{unit})
	}
	f.obstacle, f.needsErr = needs.Obstacle(unit), err
	if f.conditional = unit.Conditional(c.host); unit.ConditionFailed || unit.AssertFailed {
		f.unmet, f.conditionsMet = unit.Unmet(c.host)
	}
}

func (c *collector) exists(file string) bool {
	_, err := c.host.Files.Stat(c.host.System(file))
	return err == nil
}
