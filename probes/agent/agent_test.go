package agent

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

const day = 24 * time.Hour

// process makes one whose name is that of the first word of its command line.
func process(pid, parent int, age time.Duration, command string) host.Process {
	args := strings.Fields(command)
	return host.Process{
		PID: pid, Parent: parent, Age: age, Start: uint64((1000*day - age) / time.Second),
		Name: args[0][strings.LastIndexAny(args[0], `/\`)+1:], Exe: args[0], Args: args,
	}
}

// heldBy is a Linux host whose run lock, as old as the process, names PID 40.
func heldBy(all ...host.Process) facts {
	f := facts{
		os: "linux", live: true, self: 999, runTimeout: time.Hour, patience: time.Minute, table: host.NewProcesses(all...),
		run: lock{path: "/run.lock", present: true, content: []byte("40"), pid: 40, age: day},
	}
	if p, ok := f.table.Get(40); ok {
		f.run.holder, f.run.age = &p, p.Age
	}
	return f
}

// verdict sums a result up: each finding with its first fix and the PIDs that that ends.
func verdict(f facts) string {
	result := judge(f)
	var words []string
	for _, found := range result.Findings {
		words = append(words, fmt.Sprint(found.Rule, " ", found.Severity, " ", found.Fixes[0].Risk))
		for _, step := range found.Fixes[0].Steps {
			if end, ok := step.(finding.EndProcess); ok {
				words = append(words, fmt.Sprint(end.PID))
			}
		}
	}
	for range result.Unchecked {
		words = append(words, "unchecked")
	}
	for range result.Checked {
		words = append(words, "healthy")
	}
	return strings.Join(words, " ")
}

func with(f facts, change func(*facts)) facts {
	change(&f)
	return f
}

func onWindows(f facts) facts { return with(f, func(f *facts) { f.os = "windows" }) }

func upgrading(all ...host.Process) facts {
	return with(onWindows(heldBy(all...)), func(f *facts) { f.upgrade, f.run = f.run, lock{} })
}

func TestVerdicts(t *testing.T) {
	const (
		stale       = "agent-lock-stale warning safe"
		hung        = "agent-run-hung error disruptive"
		windowsRuby = `C:\Puppet\puppet\bin\ruby.exe`
	)
	agent := func(age time.Duration) host.Process {
		return process(40, 30, age, "/usr/bin/ruby /usr/bin/puppet agent --test")
	}
	forked := process(40, 30, day, "/usr/bin/ruby")
	forked.Args = []string{"puppet agent: applying configuration"}
	contained := process(700, 1, day, "puppet agent")
	contained.InnerPID = 40

	for name, c := range map[string]struct {
		facts
		want string
	}{
		"no lock":                     {facts{run: lock{path: "/run.lock"}}, "healthy"},
		"a run within its time":       {heldBy(agent(59 * time.Minute)), "healthy"},
		"a run that is being aborted": {heldBy(agent(time.Hour + time.Second)), "healthy"},
		"a run that slept first":      {with(heldBy(agent(day)), func(f *facts) { f.run.age = time.Minute }), "healthy"},
		"the clock was stepped on":    {with(heldBy(agent(time.Minute)), func(f *facts) { f.run.age = day }), "healthy"},
		"the clock was stepped back":  {with(heldBy(agent(day)), func(f *facts) { f.run.age = -day }), hung + " 40"},
		"a daemon given longer":       {heldBy(process(30, 1, 9*day, "puppet agent --runtimeout 2d"), forked), "healthy"},
		"a run given less":            {heldBy(process(40, 1, 5*time.Minute, "puppet agent --runtimeout=60")), hung + " 40"},
		"no runtimeout, for hours":    {with(heldBy(agent(9*time.Hour)), func(f *facts) { f.runTimeout = 0 }), "healthy"},
		"no runtimeout, for days":     {with(heldBy(agent(6*day)), func(f *facts) { f.runTimeout = 0 }), hung + " 40"},

		"C07 the forked run ends, not its daemon": {heldBy(process(30, 1, 9*day, "puppet agent"), forked), hung + " 40"},
		"C08 the command ends from the top, so that no script goes on": {
			heldBy(agent(6*day), process(41, 40, 6*day, "/bin/sh -c x"), process(42, 41, 6*day, "git fetch"), process(43, 42, 6*day, "ssh")), hung + " 41 42 43 41 40",
		},
		"a package manager is left to tidy up": {
			heldBy(agent(day), process(41, 40, day, "dpkg"), process(42, 41, day, "postinst")), hung + " 42 40",
		},
		"a command that has only just begun is spared": {
			heldBy(agent(day), process(41, 40, time.Second, "sh"), process(42, 40, day, "ssh")), hung + " 42 40",
		},
		"a loop is stuck, not its latest sleep": {heldBy(agent(day), process(41, 40, day, "sh"), process(42, 41, time.Second, "sleep 5")), hung + " 41 40"},
		"the run started hostmend":              {heldBy(agent(day), process(999, 40, 0, "hostmend")), "agent-run-hung error manual"},
		"Windows, among another's orphans": {
			onWindows(heldBy(process(40, 4, day, windowsRuby), process(41, 40, day, "conhost.exe"), process(42, 40, 2*day, "orphan.exe"))), hung + " 40",
		},

		"a dead holder":                    {heldBy(), stale},
		"C01 the PID went to a stranger":   {heldBy(process(40, 1, day, "/usr/sbin/sshd")), stale},
		"a pager that has Puppet open":     {heldBy(process(40, 1, day, "less /usr/bin/puppet agent")), stale},
		"a stranger that fools Puppet":     {heldBy(process(40, 1, day, "ruby /usr/bin/puppet-lint")), "agent-lock-stale error disruptive"},
		"another of Puppet's commands":     {heldBy(process(40, 1, day, "ruby /usr/bin/puppet apply agent")), "agent-lock-stale error disruptive"},
		"another Ruby on Windows":          {onWindows(heldBy(process(40, 4, day, `C:\Ruby\bin\ruby.exe`))), "agent-lock-stale error disruptive"},
		"a lock behind another's link":     {with(heldBy(), func(f *facts) { f.run.untrusted = host.ErrUntrusted }), "agent-lock-stale warning manual"},
		"a holder that /proc hides":        {with(heldBy(), func(f *facts) { f.run.holderErr = fs.ErrPermission }), "unchecked"},
		"a Ruby that Windows hides":        {onWindows(heldBy(host.Process{PID: 40, Name: "ruby.exe", ExeDenied: true})), "unchecked"},
		"a holder that is in a container":  {heldBy(contained), "unchecked"},
		"a lock that may not be read":      {facts{run: lock{path: "/run.lock", err: fs.ErrPermission}}, "unchecked"},
		"C06 a failed upgrade":             {upgrading(), stale},
		"C06 while an installer is active": {upgrading(process(50, 4, day, "MsiExec.exe")), "agent-lock-stale warning manual"},
		"C06 an upgrade under way":         {upgrading(process(40, 4, time.Minute, "powershell.exe")), "healthy"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := verdict(c.facts); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestC08ShowsTheTreeWithoutArguments(t *testing.T) {
	hung := judge(heldBy(
		process(40, 1, 6*day, "puppet agent"), process(41, 40, 6*day, "/bin/sh -c hunter2"), process(42, 41, 3*time.Hour, "/usr/bin/dpkg hunter2"),
	)).Findings[0]
	want := finding.List[finding.Row]{
		{Cells: []string{"puppet", "40", "6 days"}},
		{Cells: []string{"  /bin/sh", "41", "6 days"}},
		{Cells: []string{"    /usr/bin/dpkg", "42", "3 hours"}, Wrong: true},
	}
	if diff := cmp.Diff(want, hung.Tables[0].Rows); diff != "" {
		t.Error(diff)
	}
	if fix := hung.Fixes[0]; fix.Undoable || !strings.Contains(fix.Detail, "cannot be undone") || !strings.Contains(fix.Detail, "half done") {
		t.Errorf("the fix does not say what it costs: %+v", fix)
	}
	if strings.Contains(fmt.Sprint(hung), "hunter2") {
		t.Errorf("an argument is shown: %+v", hung)
	}
}

func TestADisabledAgentIsANoteWithItsReasonAndAge(t *testing.T) {
	for content, reason := range map[string]string{
		`{"disabled_message":"maintenance"}`: `the reason given is "maintenance"`,
		"":                                   "no reason was given",
		"root:hunter2:19000":                 "no reason was given",
	} {
		f := facts{disabled: lock{path: "/disabled.lock", present: true, content: []byte(content), age: 3 * day}}
		want := "The Puppet agent was disabled 3 days ago; " + reason + "."
		if got := judge(f).Findings[0].Summary; got != want || verdict(f) != "agent-disabled note disruptive" {
			t.Errorf("got %s: %s", verdict(f), got)
		}
	}
}
