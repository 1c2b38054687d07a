package agent

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared/puppet"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/plain"
)

const (
	// unlimited stands in for a runtimeout of 0: no run is meant to take a day.
	unlimited = 24 * time.Hour
	// maxRows bounds the process tree that is shown.
	maxRows = 30
)

func (f facts) judgeLiveRun(result *finding.Result) {
	l, agent := f.run, *f.run.holder
	timeout := f.timeoutOf(agent)
	limit, allowed := timeout, "runtimeout is "+plain.Roughly(timeout)
	if timeout == 0 {
		limit, allowed = unlimited, "runtimeout is 0, which sets no limit"
	}
	// The process may have slept for its splay or a certificate before it took the
	// lock, and the lock's age is only as good as the clock. So both must be old.
	age := agent.Age
	if l.age >= 0 {
		age = min(age, l.age)
	}
	if age <= limit+min(limit/10, time.Minute) { // an agent takes a moment to abort a run itself
		result.Healthy(l.path, fmt.Sprintf("a run has been in progress for %s (PID %d); %s", plain.Roughly(age), agent.PID, allowed))
		return
	}

	tree := f.treeOf(agent, limit/2)
	hung := lists.Add(&result.Findings, runHung.On(l.path, finding.Error))
	hung.Summary = fmt.Sprintf("A Puppet run has been stuck for %s, and no other can start.", plain.Roughly(age))
	hung.Declared, hung.Seen, hung.Wrong = allowed, "a run is already in progress, so each new one is skipped", finding.Actual
	hung.Actual = fmt.Sprintf("the agent, PID %d, has held the lock for %s", agent.PID, plain.Roughly(age))
	if stuck := lists.Where(tree[1:], func(m member) bool { return m.stuck }); len(stuck) > 0 {
		hung.Actual += fmt.Sprintf(", and waits for %s (PID %d)", stuck[0].Name, stuck[0].PID)
	}
	hung.Tables = []finding.Table{tree.table()}
	hung.Fixes = []finding.Fix{f.ending(tree), preventing(timeout)}
}

// timeoutOf prefers a --runtimeout that the run, or the daemon that forked it, was given.
func (f facts) timeoutOf(agent host.Process) time.Duration {
	args := agent.Args
	if parent, ok := f.table.Get(agent.Parent); ok && daemon.PuppetAgent(f.os, parent) == daemon.Sure {
		args = slices.Concat(args, parent.Args)
	}
	return puppet.DurationFlag(args, "runtimeout", f.runTimeout)
}

// A tree is the agent and its descendants, each before its children.
type tree []member

type member struct {
	host.Process
	depth int
	// lasted marks one that has run for long, and stuck one of those whose children have not.
	lasted, stuck bool
}

func (f facts) treeOf(agent host.Process, lasting time.Duration) tree {
	children := map[int][]host.Process{}
	for _, p := range f.table.All() {
		if !p.Zombie && !daemon.Named(p, "conhost") { // every console program of Windows has one
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	var t tree
	var add func(p host.Process, depth int)
	add = func(p host.Process, depth int) {
		at, own := len(t), children[p.PID]
		delete(children, p.PID) // the table is not read in one instant, so it could hold a loop
		lasted := p.Age >= lasting
		t = append(t, member{p, depth, lasted, lasted})
		for _, child := range own {
			if child.Start >= p.Start && child.PID != p.PID { // Windows keeps the PID of a parent that has ended
				t[at].stuck = t[at].stuck && child.Age < lasting
				add(child, depth+1)
			}
		}
	}
	add(agent, 0)
	return t
}

func (t tree) table() finding.Table {
	table := finding.Table{Title: "The run's processes", Header: []string{"process", "PID", "running for"}}
	for i, m := range t {
		if i < maxRows || m.stuck {
			name := strings.Repeat("  ", min(m.depth, maxRows)) + daemon.Describe(m.Process)
			table.Rows = append(table.Rows, finding.Row{Cells: []string{name, strconv.Itoa(m.PID), plain.Roughly(m.Age)}, Wrong: m.stuck})
		}
	}
	return table
}

func (f facts) ending(t tree) finding.Fix {
	agent := t[0]
	switch {
	case agent.PID == 1:
		return finding.Advice("Restart the container", "The agent is its PID 1, which hostmend never signals.")
	case slices.ContainsFunc(t, func(m member) bool { return m.PID == f.self }):
		return finding.Advice("Run hostmend from outside this run", "hostmend was started by the run that is stuck, so it would end itself.")
	}
	fix := finding.Fix{Title: "End the stuck run", Risk: finding.Disruptive, Detail: "This cannot be undone. The next run takes up what this one left unfinished."}
	last := finding.EndProcess{PID: agent.PID, Start: agent.Start, Name: "the Puppet run"}
	installing := slices.ContainsFunc(t, func(m member) bool {
		return daemon.Named(m.Process,
			"dpkg", "apt", "apt-get", "rpm", "yum", "dnf", "zypper", "msiexec", "installer", "choco")
	})
	// A stuck command comes after those that wait for it. Ended in that order, no script goes on to its next
	// line or starts its command again. But a package manager has to see its child fail, and tidy up.
	commands := lists.Where(t[1:], func(m member) bool { return m.stuck || m.lasted && !installing })
	if installing {
		fix.Detail += " A package is being installed, and may be left half done: check it afterwards (on Debian, dpkg --configure -a)."
	}
	var scripts finding.Steps // which are asked first, and waited for last
	for _, m := range commands {
		fix.Title, last.Patience = "End the stuck command, so that the run can finish", f.patience
		end := finding.EndProcess{PID: m.PID, Start: m.Start, Name: m.Name}
		if !m.stuck && daemon.IsInterpreter(m.Exe) {
			scripts = slices.Insert(scripts, 0, finding.Step(finding.EndProcess{PID: m.PID, Start: m.Start, Name: m.Name, Patience: f.patience}))
			end.NoWait = true
		}
		fix.Steps = append(fix.Steps, end)
	}
	fix.Steps = append(fix.Steps, scripts...)
	if f.run.untrusted == nil {
		last.Lock, last.LockWas = f.run.path, finding.DigestOf(f.run.content)
	}
	fix.Steps = append(fix.Steps, last)
	return fix
}

func preventing(timeout time.Duration) finding.Fix {
	advice := finding.Advice("Give the command a time limit",
		"In an exec, set timeout to something other than 0. In prerun_command and postrun_command, which runtimeout does not "+
			"always interrupt, put timeout(1) in front of the command.")
	if timeout == 0 {
		advice.Detail += " And give the whole run one, in puppet.conf:"
		return advice.WithSnippet("ini", "[agent]\nruntimeout = 1h")
	}
	return advice
}
