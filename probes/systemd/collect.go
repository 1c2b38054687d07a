package systemd

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service"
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
	// failedInstances are the failed units of the template of its name: NAME@….service.
	failedInstances []string
	// generator says that this systemd makes units from init scripts.
	generator bool
	dropIns   dropInFolder

	// These are known only for a unit that ought to be started.

	// obstacle is a unit that keeps it from starting, and needsErr why that is unknown.
	obstacle *systemd.Unit
	needsErr error
	// conditional says that it has a Condition…=, an Assert…= or an ExecCondition=.
	conditional    bool
	programMissing bool
}

type collector struct {
	host   *host.Host
	survey *service.Survey
	// populated holds the units that have a process.
	populated map[string]bool
	leftovers []*service.Pidfile
	// wrapped maps a hand-written unit to the service whose script it runs.
	wrapped map[*systemd.Unit]*service.Service

	// These cost more, and are rarely needed.
	madeAtBoot func() map[string]bool
	mentions   func() systemd.Mentions
	needs      func() (systemd.Needs, error)
}

func newCollector(ctx context.Context, h *host.Host, survey *service.Survey) *collector {
	c := &collector{host: h, survey: survey, populated: map[string]bool{}, wrapped: map[*systemd.Unit]*service.Service{}}
	for _, p := range survey.Table.All() {
		if !p.Kernel && !p.Zombie {
			for unit := range strings.SplitSeq(h.Kernel.Cgroup(p.PID), "/") {
				c.populated[unit] = true
			}
		}
	}
	var due []*systemd.Unit
	for _, svc := range survey.Services {
		if svc.Unit == nil {
			continue
		}
		if svc.OwnUnit() != nil {
			if other := survey.Wrapped(svc.Unit); other != nil && other.Script != nil {
				c.wrapped[svc.Unit] = other
			}
		}
		if isDue(svc) {
			due = append(due, svc.Unit)
		}
	}
	c.leftovers = slices.DeleteFunc(slices.Clone(survey.Pidfiles), func(p *service.Pidfile) bool { return p.Service != nil })
	c.madeAtBoot, c.mentions = sync.OnceValue(c.findMadeAtBoot), sync.OnceValue(c.findMentions)
	c.needs = sync.OnceValues(func() (systemd.Needs, error) { return systemd.ShowNeeds(ctx, h, due) })
	return c
}

// isDue reports whether a unit is not active, though it is declared so or its daemon runs.
func isDue(svc *service.Service) bool {
	return !svc.Unit.Active() && (svc.Wants() == declared.Running || svc.State == service.Running)
}

func (c *collector) collect(ctx context.Context, svc *service.Service) facts {
	unit := svc.Unit
	f := facts{Service: svc, starts: svc, uptime: c.survey.Table.Uptime, populated: c.populated[unit.ID] || unit.MainPID != 0}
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
		f.failedInstances = c.failedInstances(svc)
	}
	suspect := f.starts.State != service.Running || svc.Partial()
	if unit.Active() && suspect && f.scripted() && f.starts.Script.HasStatus && !f.oneShot() {
		f.status = new(c.survey.Status(ctx, f.starts))
	}
	if f.vacant() && !unit.Generated() {
		sc := c.survey.Launcher(unit)
		f.launchesDaemon = sc != nil && (sc.Daemon != "" || sc.Interpreter != "") && !sc.OneShot && !sc.Tool
	}
	if unit.PIDFile != "" && svc.Pidfile() != nil {
		f.realPidfile, f.folder = c.realPidfile(svc), c.runFolder(svc)
	}
	if suspect || unit.PIDFile != "" {
		f.dropIns = c.dropInFolder(unit)
	}
	if isDue(svc) {
		c.collectProspects(&f)
	}
	return f
}

func (c *collector) failedInstances(svc *service.Service) (failed []string) {
	for _, other := range c.survey.Services {
		if u := other.Unit; u != nil && u.ActiveState == "failed" && other.Declared == nil && strings.HasPrefix(u.ID, svc.Name+"@") {
			failed = append(failed, u.ID)
		}
	}
	return failed
}

// collectProspects learns what stands in the way of a start.
func (c *collector) collectProspects(f *facts) {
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
