package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/plain"
)

func cannotCheck(result *finding.Result, subject, reason string, err error) {
	result.Blocked(subject, fmt.Sprintf("%s: %v", reason, host.Cause(err)), err)
}

func (f facts) judgeRun(result *finding.Result) {
	l := f.run
	who := daemon.Stranger
	if l.holder != nil && l.holder.PID == l.pid { // or else the number is one of its threads'
		who = daemon.PuppetAgent(f.os, *l.holder)
	}
	contained := func(p host.Process) bool {
		return l.pid > 0 && p.InnerPID == l.pid && daemon.PuppetAgent(f.os, p) == daemon.Sure
	}
	switch {
	case who == daemon.Hidden:
		cannotCheck(result, l.path, "its holder cannot be inspected", fs.ErrPermission)
	case who == daemon.Sure:
		f.judgeLiveRun(result)
	case slices.ContainsFunc(f.table.All(), contained):
		result.CannotCheck(l.path, fmt.Sprintf("an agent has PID %d inside a container, and may be the holder", l.pid),
			"run hostmend in that container")
	case who == daemon.Lookalike:
		stale := lists.Add(&result.Findings, f.stale(l, finding.Error, finding.Disruptive))
		stale.Summary = "The run lock names a process that is no agent but looks like one to Puppet, so every run is skipped."
		stale.Seen = "a run is in progress: the holder's name passes Puppet's own test"
	case l.holderMayBeAgent():
		result.CannotCheck(l.path, fmt.Sprintf("PID %d is %s, which may be an agent under another name", l.pid, daemon.Describe(*l.holder)),
			"if it is not, remove the lock")
	default:
		stale := lists.Add(&result.Findings, f.stale(l, finding.Warning, finding.Safe))
		stale.Summary = "The run lock was left by a Puppet run that did not finish."
		stale.Evidence = append(stale.Evidence, "A current agent clears it at its next run; an old one skips every run while any process has that PID.")
	}
}

func (f facts) judgeUpgrade(result *finding.Result) {
	l := f.upgrade
	if l.holder != nil && daemon.Named(*l.holder, "powershell", "pwsh", "cmd") {
		result.Healthy(l.path, fmt.Sprintf("an upgrade of the agent is in progress (PID %d)", l.pid))
		return
	}
	stale := lists.Add(&result.Findings, f.stale(l, finding.Warning, finding.Safe))
	stale.Summary = "An upgrade of the agent left its lock behind, so every later upgrade fails."
	stale.Seen = "an upgrade is in progress: the lock exists"
	if slices.ContainsFunc(f.table.All(), func(p host.Process) bool { return daemon.Named(p, "msiexec") }) {
		stale.Fixes = []finding.Fix{finding.Advice("Wait for Windows Installer to finish",
			"msiexec is running, and may be this upgrade. Without the lock a second installer could start beside it. "+
				"The installer's service stays for about ten minutes after its work: scan again then.")}
	}
}

// holderMayBeAgent reports whether the holder could have written the lock, whatever it is
// called. An agent writes its own PID, and stays a Ruby for as long as it runs.
func (l lock) holderMayBeAgent() bool {
	return l.holder != nil && daemon.RunsRuby(*l.holder) && !daemon.StartedAfter(*l.holder, l.age)
}

func (f facts) stale(l lock, severity finding.Severity, risk finding.Risk) finding.Finding {
	stale := lockStale.On(l.path, severity)
	stale.Seen, stale.Wrong = "a run is in progress: the lock exists", finding.Seen
	switch {
	case l.pid == 0:
		stale.Actual = "no holder: the lock holds no PID"
	case !f.live:
		stale.Actual = fmt.Sprintf("no holder: the lock names PID %d, and this system is not running", l.pid)
	case l.holder == nil:
		stale.Actual = fmt.Sprintf("no holder: PID %d has ended", l.pid)
	default:
		stale.Actual = fmt.Sprintf("no holder: PID %d is now %s", l.pid, daemon.Describe(*l.holder))
	}
	if l.age > 0 {
		stale.Evidence = append(stale.Evidence, "The lock was written "+plain.Roughly(l.age)+" ago.")
	}
	stale.Fixes = []finding.Fix{l.removal("Remove the stale lock", risk, finding.RemovePidfile{Path: l.path, Was: finding.DigestOf(l.content)})}
	return stale
}

// removal is the fix that takes a lock away, or advice if it is behind another user's link.
func (l lock) removal(title string, risk finding.Risk, step finding.Step) finding.Fix {
	if l.untrusted != nil {
		return finding.Advice(title+" by hand", fmt.Sprintf("hostmend does not follow its path: %v.", l.untrusted))
	}
	return finding.Fix{Title: title, Risk: risk, Undoable: true, Steps: finding.Steps{step}}
}

func (f facts) judgeDisabled(result *finding.Result) {
	l := f.disabled
	when := ""
	if l.age >= 0 {
		when = " " + plain.Roughly(l.age) + " ago"
	}
	note := lists.Add(&result.Findings, disabled.On(l.path, finding.Note))
	note.Summary = fmt.Sprintf("The Puppet agent was disabled%s; %s.", when, service.DisabledFor(l.content))
	note.Seen, note.Actual = "administratively disabled: every run is skipped", "nothing that is declared is being enforced"
	enable := l.removal("Enable the agent", finding.Disruptive, finding.RemoveFile{Path: l.path, Was: finding.DigestOf(l.content)})
	enable.Detail = cmp.Or(enable.Detail, "Ask whoever disabled it first: the next run undoes whatever was changed by hand meanwhile.")
	note.Fixes = []finding.Fix{enable}
}

func readLock(h *host.Host, path string) lock {
	l := lock{path: path}
	if resolved, err := h.Files.ResolveTrusted(path); err == nil {
		l.path = resolved
	} else {
		l.untrusted = err
	}
	info, err := h.Files.Stat(l.path)
	if err == nil {
		l.age = h.Since(info.ModTime())
		l.content, err = h.Files.ReadFile(l.path, service.PidfileLimit)
	}
	if l.present = err == nil; !errors.Is(err, fs.ErrNotExist) {
		l.err = err
	}
	return l
}

// readHeld reads a lock and looks at the process that it names. A run may start
// or end in between, so a lock with no holder counts only if it stays the same.
func readHeld(ctx context.Context, h *host.Host, path string) lock {
	l := readLock(h, path).withHolder(h)
	if l.present && l.holder == nil {
		h.LookAgain(ctx, time.Second, func() bool {
			before := l.content
			l = readLock(h, path).withHolder(h)
			unwritten := l.pid == 0 && l.age.Abs() < time.Second // the agent creates the file first, and writes to it second
			steady := bytes.Equal(before, l.content) && !unwritten
			return !l.present || l.holder != nil || steady
		})
	}
	return l
}

func (l lock) withHolder(h *host.Host) lock {
	if pids, err := service.ParsePIDs(l.content); err == nil {
		l.pid = pids[0]
		if p, err := h.Process(l.pid); err == nil && !p.Zombie {
			l.holder = &p
		} else if !errors.Is(err, host.ErrGone) {
			l.holderErr = err
		}
	}
	return l
}
