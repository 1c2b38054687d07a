package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/puppet"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/text/plain"
)

const (
	// missedRuns is how many intervals may pass with no run.
	missedRuns = 3
	// firstRun is how long a daemon that has just started is given to finish a run.
	firstRun = 10 * time.Minute
)

// An agent is how Puppet's is set up to run.
type agent struct {
	cron     []declared.CronJob
	triggers []trigger
	// idle is the time since its last run; 0 if none is known.
	idle time.Duration
	// excused says that it is disabled or in the middle of a run, which the agent probe judges.
	excused bool
	// unwanted is the declaration that its daemon is to be stopped, if that is checked by its pidfile.
	unwanted *declared.Service
	// terminated says that a signal ended its last run.
	terminated bool
	// lapsed is an expired credential that it needs; nil if there is none.
	lapsed *declared.Credential
}

// A trigger is something that should start runs.
type trigger struct {
	what  string
	every time.Duration
	// due says that it has been in place for long enough to have started one.
	due bool
}

func collectAgent(scan *probe.Scan) (a agent) {
	h, state := scan.Host, scan.Declared
	if h.OS != "windows" {
		a.cron = puppet.CronJobs(h, state.Agent)
	}
	if run := state.RunOf(declared.Puppet); run != nil {
		a.terminated = run.Fault == declared.Terminated
	}
	underSystemd, wanted := h.OS == "linux" && systemd.Boots(h), true
	for i, s := range state.Services {
		if s.Manager == declared.Puppet && slices.Contains([]string{"puppet", "pe-puppet"}, s.Key()) && s.Ensure == declared.Stopped {
			wanted = false
			asksScript := !underSystemd || puppet.Manager{}.Check(s, true).AsksScript
			if h.OS == "linux" && asksScript && s.Status == "" && !s.NoStatus {
				a.unwanted = &state.Services[i]
			}
		}
	}

	if h.Live() && !state.Agent.Ran.IsZero() {
		a.collectTriggers(scan, underSystemd, wanted)
	}
	for _, c := range state.Agent.Credentials {
		// A run that has been made all the same was `puppet apply`, which may be all that this host uses.
		ranSince := state.Agent.Ran.After(c.Expires) && state.Agent.Ran.After(c.Written)
		needed := !ranSince || state.Agent.HasServer || len(a.triggers) > 0
		if a.lapsed == nil && h.Live() && h.Since(c.Expires) > 0 && needed {
			a.lapsed = &c
		}
	}
	return a
}

// collectTriggers finds what should start runs. Wanted is false if the daemon is declared stopped.
func (a *agent) collectTriggers(scan *probe.Scan, underSystemd, wanted bool) {
	h, state := scan.Host, scan.Declared
	a.idle = h.Since(state.Agent.Ran)
	for _, lock := range []string{state.Agent.DisabledLock, state.Agent.RunLock} {
		_, err := h.Files.Stat(lock)
		a.excused = a.excused || err == nil
	}
	table, err := scan.Processes()
	if err != nil {
		return // the other probes say so
	}
	var links systemd.Links
	if underSystemd {
		links = systemd.ReadLinks(h)
	}
	every := state.Agent.RunInterval
	if i := slices.IndexFunc(table.All(), isDaemon); i >= 0 {
		p := table.All()[i]
		a.triggers = append(a.triggers, trigger{fmt.Sprintf("its daemon, PID %d", p.PID), puppet.DurationFlag(p.Args, "runinterval", every), p.Age > firstRun})
	} else if wanted && links.Has("puppet.service") {
		a.triggers = append(a.triggers, trigger{"puppet.service, which is enabled but is not running", every, table.Uptime > firstRun})
	}
	if links.Has("puppet.timer") {
		a.triggers = append(a.triggers, trigger{"puppet.timer", 24 * time.Hour, table.Uptime > 24*time.Hour}) // few are set to less than daily
	}
	for _, job := range a.cron {
		if job.Every > 0 {
			a.triggers = append(a.triggers, trigger{fmt.Sprintf("%s:%d", job.File, job.Line), job.Every, table.Uptime > job.Every})
		}
	}
}

// isDaemon leaves out a run that the daemon has forked, which calls itself "puppet agent: applying configuration".
func isDaemon(p host.Process) bool {
	line := strings.Join(p.Args, " ") + " "
	oneOff := slices.ContainsFunc([]string{" --onetime ", " --test ", " -t ", " -o "}, func(flag string) bool { return strings.Contains(line, flag) })
	return daemon.PuppetAgent("linux", p) == daemon.Sure && !strings.Contains(line, "agent: ") && !oneOff && !p.Contained()
}

func (a agent) judge(result *finding.Result) {
	a.judgeSelfStop(result)
	late := slices.IndexFunc(a.triggers, func(t trigger) bool {
		return t.due && a.idle > missedRuns*max(t.every, firstRun)
	})
	switch {
	case a.excused:
	case a.lapsed != nil:
		c, found := a.lapsed, lists.Add(&result.Findings, noCatalog.On(string(declared.Puppet), finding.Error))
		if abandoned := len(a.triggers) == 0 && a.idle > longAgo; abandoned {
			found.Severity = finding.Note
		}
		found.Summary, found.Wrong = fmt.Sprintf("No run can get a catalog: %s has expired.", c.What), finding.Actual
		found.Actual = fmt.Sprintf("%s expired on %s", c.File, c.Expires.UTC().Format(time.DateOnly))
		found.Evidence = []string{"The agent then gives up before it writes a report."}
		found.Fixes = []finding.Fix{finding.Advice("Check the clock, then renew "+c.What,
			"Renew it on the CA first. Then move the old file aside, and the next run fetches the new one.")}
	case late >= 0:
		every, idle := plain.Roughly(a.triggers[late].every), plain.Roughly(a.idle)
		found := lists.Add(&result.Findings, overdue.On(string(declared.Puppet), finding.Warning))
		found.Summary = fmt.Sprintf("Puppet is set up to run every %s, and has not run for %s.", every, idle)
		found.Declared, found.Wrong = fmt.Sprintf("a run every %s (%s)", every, a.triggers[late].what), finding.Actual
		found.Actual = "the last run was " + idle + " ago"
		found.Fixes = []finding.Fix{finding.Advice("Try a run by hand",
			"An agent that has no valid certificate gives up before it writes a report. If this run works, look at what should start it.").
			WithSnippet("sh", "puppet agent --test --noop")}
	}
}

func (a agent) judgeSelfStop(result *finding.Result) {
	i := slices.IndexFunc(a.cron, func(job declared.CronJob) bool { return job.TakesPidfile })
	startedElsewhere := len(a.cron) == 0 && a.terminated
	if a.unwanted == nil || i < 0 && !startedElsewhere {
		return
	}
	found := lists.Add(&result.Findings, stopsItself.On(a.unwanted.Name, finding.Warning))
	found.Summary = "A one-off run without --no-daemonize writes the daemon's pidfile, is taken for the daemon, and stops itself half way."
	found.Resource, found.Service = a.unwanted.Resource, finding.ServiceID(a.unwanted.Key())
	found.Declared, found.Seen, found.Wrong = a.unwanted.Says(), "running: during a run, the pidfile names that run", finding.Seen
	found.Actual = "stopped: the process that it finds is the one-off run"
	where := "whatever starts the run"
	if i >= 0 {
		where = fmt.Sprintf("%s:%d", a.cron[i].File, a.cron[i].Line)
		found.Evidence = append(found.Evidence, where+" runs `puppet agent --onetime`, and lets it detach.")
	}
	if a.terminated {
		found.Severity, found.Covers = finding.Error, []string{failed.On(string(declared.Puppet), finding.Note).ID}
		found.Evidence = append(found.Evidence, "The last run ended with: Caught TERM; exiting.")
	}
	found.Fixes = []finding.Fix{finding.Advice("Add --no-daemonize to "+where,
		"A run that stays in the foreground writes no pidfile. If Puppet manages that entry, change it in the manifest.").
		WithSnippet("sh", "puppet agent --onetime --no-daemonize")}
}
