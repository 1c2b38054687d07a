package systemd

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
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
	// starts is the service whose daemon the unit starts: its own, unless it runs another's script.
	starts *service.Service
	// wrappers are the other units that run its script.
	wrappers []*systemd.Unit
	uptime   time.Duration
	// populated says that the unit's control group has a process in it.
	populated bool
	// status is the answer of the script that the unit runs; nil if it was not asked.
	status *service.Status
	// launchesDaemon says that the script of a hand-written unit reads as if it did.
	launchesDaemon bool
	// realPidfile is where the daemon writes, if that is known and is not PIDFile=.
	realPidfile string
	folder      runFolder
	// downInstances are the units of the template of its name, NAME@….service, that should run and do not.
	downInstances []*systemd.Unit
	// generator says that this systemd makes units from init scripts.
	generator bool
	dropIns   dropInFolder

	// startsAtBoot says that it is enabled, or that something else wants it.
	startsAtBoot bool
	// filesChanged says that its own files are newer than systemd's last reload.
	filesChanged bool
	// triggers are the active units that start it on demand; known only if it is declared.
	triggers []string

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
	conditional    bool
	programMissing bool
}

type collector struct {
	host      *host.Host
	survey    *service.Survey
	declared  *declared.State
	listeners func() ([]host.Listener, error)
	// due holds the units that ought to be started.
	due       map[*systemd.Unit]bool
	leftovers []*service.Pidfile
	// wrapped maps a hand-written unit to the service whose script it runs.
	wrapped map[*systemd.Unit]*service.Service

	// These cost more, and are not always needed.
	populated  func() map[string]bool
	wanted     func() map[string]bool
	madeAtBoot func() map[string]bool
	mentions   func() systemd.Mentions
	needs      func() (systemd.Needs, error)
}

func newCollector(ctx context.Context, scan *probe.Scan, survey *service.Survey) *collector {
	h := scan.Host
	c := &collector{
		host: h, survey: survey, declared: scan.Declared, listeners: scan.Listeners,
		due: map[*systemd.Unit]bool{}, wrapped: map[*systemd.Unit]*service.Service{},
		wanted: sync.OnceValue(func() map[string]bool { return systemd.Wanted(h) }),
	}
	c.populated = sync.OnceValue(c.findPopulated)
	for _, svc := range survey.Services {
		if svc.OwnUnit() == nil {
			continue
		}
		if other := survey.Wrapped(svc.Unit); other != nil && other.Script != nil {
			c.wrapped[svc.Unit] = other
		}
	}
	c.findDue()
	c.leftovers = slices.DeleteFunc(slices.Clone(survey.Pidfiles), func(p *service.Pidfile) bool { return p.Service != nil })
	c.madeAtBoot, c.mentions = sync.OnceValue(c.findMadeAtBoot), sync.OnceValue(c.findMentions)
	c.needs = sync.OnceValues(func() (systemd.Needs, error) { return systemd.ShowNeeds(ctx, h, slices.Collect(maps.Keys(c.due))) })
	return c
}

// findPopulated returns the units that have a process.
func (c *collector) findPopulated() map[string]bool {
	populated := map[string]bool{}
	for _, group := range c.host.Cgroups(c.survey.Table) {
		for unit := range strings.SplitSeq(group, "/") {
			populated[unit] = true
		}
	}
	return populated
}

// findDue takes an enabled unit that is inactive for due only if it may be waiting for one that has failed or is missing.
func (c *collector) findDue() {
	anyFailed, found := false, map[string]bool{}
	for _, svc := range c.survey.Services {
		if svc.Unit.Found() {
			anyFailed, found[svc.Unit.ID] = anyFailed || svc.Unit.Failed(), true
		}
	}
	isMissing := func(name string) bool { return path.Ext(name) == ".service" && !found[name] }
	for _, svc := range c.survey.Services {
		if svc.Unit == nil || svc.Unit.Active() {
			continue
		}
		expected := svc.Wants() == declared.Running || svc.State == service.Running
		mayBeHeldUp := anyFailed || slices.ContainsFunc(svc.Unit.Requires, isMissing)
		if waiting := mayBeHeldUp && c.startsAtBoot(svc.Unit); expected || waiting {
			c.due[svc.Unit] = true
		}
	}
}

func (c *collector) startsAtBoot(unit *systemd.Unit) bool {
	return unit.StartsAtBoot(c.wanted)
}

func (c *collector) collect(ctx context.Context, svc *service.Service) facts {
	unit := svc.Unit
	f := facts{Service: svc, starts: svc, uptime: c.survey.Table.Uptime, populated: unit.MainPID != 0 || c.populated()[unit.ID]}
	if !unit.Found() {
		f.generator = c.exists("/usr/lib/systemd/system-generators/systemd-sysv-generator") || c.exists("/lib/systemd/system-generators/systemd-sysv-generator")
		return f
	}
	for wrapper, wrapped := range c.wrapped {
		if wrapper == unit {
			f.starts = wrapped
		} else if wrapped == svc {
			f.wrappers = append(f.wrappers, wrapper)
		}
	}
	if svc.Declared != nil && unit.Type == "oneshot" {
		f.downInstances = c.downInstances(svc)
	}
	suspect := f.starts.State != service.Running || svc.Partial()
	askable := f.scripted() && f.starts.Script.HasStatus && !f.oneShot()
	if unit.Active() && suspect && askable {
		f.status = new(c.survey.Status(ctx, f.starts))
	}
	if f.activeWithoutProcess() && !unit.Generated() {
		sc := c.survey.Launcher(unit)
		startsProgram := sc != nil && (sc.Daemon != "" || sc.Interpreter != "")
		f.launchesDaemon = startsProgram && !sc.OneShot && !sc.Tool
	}
	if unit.PIDFile != "" && svc.Pidfile() != nil {
		f.realPidfile, f.folder = c.realPidfile(svc), c.runFolder(svc)
	}
	if suspect || unit.PIDFile != "" {
		f.dropIns = c.dropInFolder(unit)
	}
	if c.due[unit] {
		c.collectObstacles(&f)
	}
	if svc.Wants() != "" && len(unit.TriggeredBy) > 0 {
		f.triggers = c.armedTriggers(ctx, svc)
	}
	if unit.NeedsReload {
		f.filesChanged = systemd.Installed(c.host).ChangedSince(c.host, unit.ID, systemd.LastReload(c.host))
	}
	f.startsAtBoot = !unit.Brief && c.startsAtBoot(unit)
	c.collectFailure(ctx, &f)
	return f
}

// collectFailure reads the journal of a unit that has failed or may be looping, and finds the cause.
func (c *collector) collectFailure(ctx context.Context, f *facts) {
	unit := f.Unit
	failing := f.fell() || f.awaitsPidfile() || f.startHangs()
	if !failing && !f.mayBeLooping() {
		return
	}
	f.journal, f.privileged = systemd.ReadJournal(ctx, c.host, unit), c.host.Self.Privileged
	f.loop, f.cause = f.journal.Loop(), failure.Diagnose(c.host, c.listeners, f.journal.LastAttempt(unit))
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

func (c *collector) downInstances(group *service.Service) (down []*systemd.Unit) {
	for _, svc := range c.survey.Services {
		u := svc.Unit
		if u == nil || svc.Declared != nil || !strings.HasPrefix(u.ID, group.Name+"@") {
			continue
		}
		excused := u.Type == "oneshot" || u.ConditionFailed || u.Queued
		stopped := u.Inactive() && !excused && c.startsAtBoot(u)
		if u.Failed() || stopped {
			down = append(down, u)
		}
	}
	return down
}

// collectObstacles learns what stands in the way of a start.
func (c *collector) collectObstacles(f *facts) {
	unit := f.Unit
	needs, err := c.needs()
	f.obstacle, f.needsErr = needs.Obstacle(unit), err
	for _, file := range append([]string{unit.FragmentPath}, unit.DropInPaths...) {
		f.conditional = f.conditional || slices.ContainsFunc(systemd.Keys(c.host, file), func(key string) bool {
			return strings.Contains(key, "Condition") || strings.HasPrefix(key, "Assert")
		})
	}
	_, err = c.host.Files.Stat(unit.Program)
	f.programMissing = path.IsAbs(unit.Program) && errors.Is(err, fs.ErrNotExist)
}

func (c *collector) exists(file string) bool {
	_, err := c.host.Files.Stat(c.host.System(file))
	return err == nil
}
