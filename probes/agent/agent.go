// Package agent looks at the Puppet agent itself: whether anything keeps it from
// running, and whether it keeps making a change that no other probe explains.
package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
)

// Probe is the agent probe.
var Probe = probe.Probe{
	Name:   "agent",
	Title:  "Puppet's locks, hung runs and endless changes",
	Stage:  finding.MendManager,
	Rules:  []finding.Rule{runHung, lockStale, disabled, changeUnexplained},
	Run:    run,
	Review: unexplained,
}

var (
	runHung = finding.Rule{
		Code:  "agent-run-hung",
		Title: "A Puppet run is stuck, and no other can start",
		Explanation: `The run lock is held by a real agent, and both the process and the lock are
older than the agent's runtimeout (or than a day, where runtimeout is 0). Every
later run logs "already in progress" and skips, while the agent's service looks
healthy. The usual cause is a command that never returns, in an exec or in
postrun_command, which runtimeout does not always interrupt.

Removing the lock does not help: the daemon goes on waiting for the stuck run,
and a run from cron would overlap with it. The fix ends the stuck command, so
that the run can finish and report, and ends the run itself only if it then
does not. That cannot be undone. To keep it from coming back, give the command
a time limit.`,
	}
	lockStale = finding.Rule{
		Code:  "agent-lock-stale",
		Title: "One of the agent's locks outlived its process",
		Explanation: `The run lock names a process that is gone, or a PID that now belongs to
something else: a run was killed, or the host went down during one. A current
agent clears such a lock at its next run, unless that other process looks like
Puppet to it. An old agent takes any live PID for a run in progress, and never runs again.

On Windows the puppet_agent module keeps a second lock, puppet_agent_upgrade.pid.
One left by a failed upgrade makes every later upgrade fail. It is removed only
while no installer is running.

The fix removes the lock, keeping a backup. The other process is never signalled.`,
	}
	disabled = finding.Rule{
		Code:  "agent-disabled",
		Title: "The agent is disabled",
		Explanation: `Somebody ran "puppet agent --disable", so no run happens and nothing that is
declared is enforced. That is usually deliberate, so this is a note, with the
reason that was given and how long ago.

Neither "fix --safe" nor the guided repair enables the agent. Naming this
finding's ID does, and undo disables it again with the same reason.`,
	}
	changeUnexplained = finding.Rule{
		Code:  "agent-change-unexplained",
		Title: "Every run makes the same change, and no finding says why",
		Explanation: `Each of the last three runs changed a resource (or both in the same way, where only
two are kept), or the last run had to correct it, and no other finding accounts for
that. Its declaration differs each time, as with a time in a template; or something
undoes the change between runs; or the manager misreads the resource.

It is a warning if a run of the last day restarted a service for it, and otherwise
a note. Earlier runs are read from stored reports, from Puppet's lines in the journal
or syslog, or from a log that is given with --last-run. It needs a scan with every probe.`,
	}
)

func run(ctx context.Context, scan *probe.Scan) (result finding.Result) {
	switch err := scan.Declared.AgentErr; {
	case scan.Declared.Agent != nil:
		return judge(collect(ctx, scan))
	case err != nil:
		cannotCheck(&result, "locks", "the agent's state cannot be read", err)
	default:
		result.Skip("", "no state of a Puppet or OpenVox agent was found")
	}
	return result
}

func judge(f facts) (result finding.Result) {
	for _, l := range []struct {
		lock
		absent string
		judge  func(*finding.Result)
	}{
		{f.run, "no run is in progress", f.judgeRun},
		{f.disabled, "the agent is enabled", f.judgeDisabled},
		{f.upgrade, "no upgrade of the agent is in progress", f.judgeUpgrade},
	} {
		switch {
		case l.path == "":
		case l.err != nil:
			cannotCheck(&result, l.path, "it cannot be read", l.err)
		case !l.present:
			result.Healthy(l.path, l.absent)
		case l.holderErr != nil:
			cannotCheck(&result, l.path, "its holder cannot be inspected", l.holderErr)
		default:
			l.judge(&result)
		}
	}
	return result
}

// facts are all that judging needs.
type facts struct {
	os   string
	live bool
	// run, disabled and upgrade are the locks. Upgrade has no path but on Windows.
	run, disabled, upgrade lock
	// table is read only if a lock is there. If it cannot be, the lock has a holderErr.
	table *host.Processes
	// runTimeout is puppet.conf's, and patience what a fix gives a freed run.
	runTimeout, patience time.Duration
	// self is hostmend's own PID.
	self int
}

// A lock is a file whose presence is what counts.
type lock struct {
	path    string
	present bool
	err     error
	content []byte
	// age is by the clock, so it may be negative, and alone proves nothing.
	age time.Duration
	// untrusted says why no fix may touch path; nil if one may.
	untrusted error

	// pid is 0 if the content is no PID. Holder is nil if that is so, if no
	// process has it, or if holderErr says why that is not known.
	pid       int
	holder    *host.Process
	holderErr error
}

func collect(ctx context.Context, scan *probe.Scan) facts {
	h, agent := scan.Host, scan.Declared.Agent
	f := facts{
		os: h.OS, live: h.Live(), self: h.Self.PID, runTimeout: agent.RunTimeout, patience: 3 * h.Timeout,
		run: readHeld(ctx, h, agent.RunLock), disabled: readLock(h, agent.DisabledLock),
	}
	if h.OS == "windows" { // on other systems the upgrade script clears its own
		f.upgrade = readHeld(ctx, h, source.Join(h, agent.StateDir, "puppet_agent_upgrade.pid"))
	}
	if f.run.present || f.upgrade.present {
		var err error
		f.table, err = scan.Processes()
		f.run.holderErr, f.upgrade.holderErr = cmp.Or(f.run.holderErr, err), cmp.Or(f.upgrade.holderErr, err)
	}
	return f
}
