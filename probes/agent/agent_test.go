package agent

import (
	"fmt"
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

func TestAHungRunShowsTheTreeWithoutArguments(t *testing.T) {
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
