//go:build lab && linux

package lab

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// debianTable is what status was measured to answer in each state, on Debian 12.
//
//go:embed debian.tsv
var debianTable string

// A State is a condition that a service can be put in.
type State string

// The states, named as the table's columns are.
const (
	Stopped   State = "stopped"   // no process, no pidfile
	Stale     State = "stale"     // the pidfile names a process that has ended
	Foreign   State = "foreign"   // the pidfile names another program's process
	Untracked State = "untracked" // the daemon runs, with no pidfile
	Running   State = "running"   // the daemon runs, and the pidfile names it
	Empty     State = "empty"     // no process, and an empty pidfile
	Removed   State = "removed"   // stopped, and the daemon's program is gone
)

// States lists every State.
var States = []State{Stopped, Stale, Foreign, Untracked, Running, Empty, Removed}

// A Service is an init script with what it is known to manage.
type Service struct {
	Package string
	Name    string
	Pidfile string // empty if it has none
	Daemon  string // empty if it has none
	// Codes holds status's exit code in each state that applies. It is empty
	// for a script that a stand-in daemon cannot satisfy.
	Codes map[State]int
	// Notes is a list of traits, such as "zero-when-stopped,matches-by-name".
	Notes string
}

// Path returns where the script is on the disposable host.
func (s Service) Path() string { return "/etc/init.d/" + s.Name }

// DebianServices lists the scripts that DebianPackages installs.
func DebianServices() []Service {
	var services []Service
	_, rows, _ := strings.Cut(debianTable, "\n")
	for row := range strings.Lines(rows) {
		cell := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
		s := Service{
			Package: cell[0], Name: cell[1], Pidfile: strings.TrimPrefix(cell[2], "-"), Daemon: strings.TrimPrefix(cell[3], "-"),
			Codes: map[State]int{}, Notes: cell[4+len(States)],
		}
		for i, state := range States {
			if code, err := strconv.Atoi(cell[4+i]); err == nil {
				s.Codes[state] = code
			}
		}
		services = append(services, s)
	}
	return services
}

// Put brings a stopped service into state, on the disposable host. It returns
// the PID of the process that it started, if any, and a function that makes the
// service stopped again. That function also runs when the test ends.
func (s Service) Put(t testing.TB, state State) (pid int, reset func()) {
	t.Helper()
	if _, err := os.Stat(insideMark); err != nil {
		t.Fatal("services are staged only on a disposable host")
	}
	var process *exec.Cmd
	switch state {
	case Running, Untracked:
		process = exec.Command(s.Daemon)
		process.Env = []string{"STANDIN_STAYS=1"}
	case Foreign, Stale:
		process = exec.Command("/bin/sleep", "3600")
	case Removed:
		must(t, os.Rename(s.Daemon, s.Daemon+".removed"))
	}
	content := ""
	if process != nil {
		must(t, process.Start())
		pid, content = process.Process.Pid, fmt.Sprintln(process.Process.Pid)
	}
	end := func() {
		if process != nil && process.ProcessState == nil {
			_ = process.Process.Kill()
			_ = process.Wait()
		}
	}
	if state == Stale {
		end()
		pid = 0
	}
	if s.Pidfile != "" {
		must(t, os.MkdirAll(filepath.Dir(s.Pidfile), 0o755))
		if state != Stopped && state != Untracked && state != Removed {
			must(t, os.WriteFile(s.Pidfile, []byte(content), 0o644))
		}
		if state == Foreign { // a stranger got its PID after the file was written
			must(t, os.Chtimes(s.Pidfile, time.Time{}, time.Now().Add(-time.Minute)))
		}
	}

	done := false
	reset = func() {
		if done {
			return
		}
		done = true
		end()
		must(t, os.RemoveAll(s.Pidfile))
		if state == Removed {
			must(t, os.Rename(s.Daemon+".removed", s.Daemon))
		}
	}
	t.Cleanup(reset)
	return pid, reset
}

// Status runs the script's status as service(8) does, unguarded, and returns its exit code.
func (s Service) Status(t testing.TB) int {
	t.Helper()
	if _, err := os.Stat(insideMark); err != nil {
		t.Fatal("init scripts run only on a disposable host")
	}
	status := exec.Command(s.Path(), "status")
	status.Dir, status.Env = "/", []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	if err := status.Run(); status.ProcessState == nil {
		t.Fatal(err)
	}
	return status.ProcessState.ExitCode()
}
