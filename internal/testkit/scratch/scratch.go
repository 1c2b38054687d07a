//go:build linux

// Package scratch builds scratch hosts for tests: real scripts, pidfiles and
// processes under a temporary folder, needing no rights. Only tests import it.
package scratch

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
)

// A Scene is one scratch host. Its methods take paths such as "/run/app.pid" to
// mean that place under Dir, and return the real path.
//
// Its process table is the whole machine's, where a command line may hold any word.
// A pattern that must find nothing there has to contain Dir.
type Scene struct {
	Dir      string
	Host     *host.Host
	Declared declared.State

	t testing.TB
	// Every process of the scene waits on this pipe, and so ends with the test.
	lifeline *os.File
}

// New returns an empty scene.
func New(t testing.TB) *Scene {
	t.Helper()
	// Not t.TempDir: the test's name would be in every path, and so in every process's.
	dir, err := os.MkdirTemp("", "s")
	Must(t, err)
	dir, err = filepath.EvalSymlinks(dir)
	Must(t, err)
	lifeline, cut, err := os.Pipe()
	Must(t, err)
	t.Cleanup(func() { _, _, _ = cut.Close(), lifeline.Close(), os.RemoveAll(dir) })
	for _, folder := range []string{"/run", "/etc/init.d"} {
		Must(t, os.MkdirAll(dir+folder, 0o755))
	}
	return &Scene{Dir: dir, Host: host.Scratch(dir, 6*time.Second), t: t, lifeline: lifeline}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write makes a file, and its folders.
func (s *Scene) Write(path, content string, mode fs.FileMode) string {
	s.t.Helper()
	path = s.Dir + strings.TrimPrefix(path, s.Dir)
	Must(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	// A fork while the file is open would make it "text file busy" to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(s.t, os.WriteFile(path, []byte(content), mode))
	Must(s.t, os.Chmod(path, mode))
	return path
}

// Binary installs a compiled program, which is the shell by another name.
func (s *Scene) Binary(path string) string {
	s.t.Helper()
	shell, err := os.ReadFile("/bin/sh")
	Must(s.t, err)
	return s.Write(path, string(shell), 0o755)
}

// Wait is shell code that lasts as long as the scene.
const Wait = "read line <&3"

// Daemon starts a Binary, with further arguments, and returns its PID.
func (s *Scene) Daemon(binary string, args ...string) int {
	s.t.Helper()
	return s.Start(append([]string{binary, "-c", Wait}, args...)...)
}

// Stranger starts a process that is nobody's daemon.
func (s *Scene) Stranger() int {
	return s.Daemon(s.Binary(fmt.Sprintf("/bin/bystander%d", time.Now().UnixNano())))
}

// Start runs a command as daemons run: with no terminal, and with no parent.
func (s *Scene) Start(command ...string) int {
	s.t.Helper()
	const launch = `"$@" </dev/null >/dev/null 2>&1 & echo $!`
	cmd := exec.Command("/bin/sh", append([]string{"-c", launch, "launcher"}, command...)...)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{s.lifeline}, &syscall.SysProcAttr{Setsid: true}
	out, err := cmd.Output()
	Must(s.t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(out)))
	Must(s.t, err)
	s.Until(func() bool {
		p, err := s.Host.Process(pid)
		return err == nil && len(p.Args) > 0 && !strings.Contains(strings.Join(p.Args, " "), launch) && p.Name != "env"
	})
	return pid
}

// Zombie returns the PID of a process that has ended and has not been reaped.
func (s *Scene) Zombie() int {
	s.t.Helper()
	cmd := exec.Command("/bin/sh", "-c", ":")
	Must(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() })
	s.Until(func() bool { p, _ := s.Host.Process(cmd.Process.Pid); return p.Zombie })
	return cmd.Process.Pid
}

// Dead is a PID above the kernel's limit, which no process ever has.
const Dead = 1<<22 + 7

// Until waits for a condition.
func (s *Scene) Until(done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("the scene never got there")
		}
	}
}

// Status actions for [Scene.Service].
const (
	// Honest checks that the pidfile's process is the daemon.
	Honest = `[ -e "$PIDFILE" ] || exit 3; grep -qs "$DAEMON" "/proc/$(tr -dc 0-9 <"$PIDFILE")/cmdline" || exit 1`
	// Trusting only checks that the pidfile's process exists, as most scripts do.
	Trusting = `[ -e "$PIDFILE" ] || exit 3; kill -0 "$(cat "$PIDFILE")" 2>/dev/null || exit 1`
)

// A Service is an init script with its daemon and pidfile.
type Service struct{ Name, Script, Daemon, Pidfile string }

// Service installs a stopped service whose daemon is a Binary. An empty status
// leaves that action out.
func (s *Scene) Service(name, status string) Service {
	s.t.Helper()
	svc := Service{Name: name, Daemon: s.Binary("/usr/sbin/" + name + "d"), Pidfile: s.Dir + "/run/" + name + ".pid"}
	svc.Script = s.Script(svc, status)
	return svc
}

// Script writes a service's init script.
func (s *Scene) Script(svc Service, status string) string {
	s.t.Helper()
	if status != "" {
		status = "status)\n\t" + status + "\n\t;;\n"
	}
	return s.Write("/etc/init.d/"+svc.Name, fmt.Sprintf(`#!/bin/sh
DAEMON=%s
PIDFILE=%s
[ -x "$DAEMON" ] || exit 0
case "$1" in
start)
	start-stop-daemon --start --pidfile "$PIDFILE" --exec "$DAEMON" -- -c '%s'
	;;
stop)
	start-stop-daemon --stop --pidfile "$PIDFILE"
	;;
%s*)
	echo "Usage: $0 {start|stop}" >&2
	exit 2
esac
`, svc.Daemon, svc.Pidfile, Wait, status), 0o755)
}

// Track writes a PID into a service's pidfile.
func (s *Scene) Track(svc Service, pid int) { s.Write(svc.Pidfile, fmt.Sprintln(pid), 0o644) }

// Reuse leaves a service an old pidfile, whose number a stranger has got since. It returns that number.
func (s *Scene) Reuse(svc Service) int {
	pid := s.Stranger()
	s.Track(svc, pid)
	Must(s.t, os.Chtimes(svc.Pidfile, time.Time{}, time.Now().Add(-time.Hour)))
	return pid
}

// Declare adds a declaration by Puppet, unless d names another manager.
func (s *Scene) Declare(d declared.Service) {
	if d.Manager == "" {
		d.Origin = declared.Origin{Manager: declared.Puppet, Resource: "Service[" + d.Name + "]", Title: d.Name, File: "site.pp", Line: 12}
	}
	s.Declared.Services = append(s.Declared.Services, d)
}

// Scan runs one probe.
func (s *Scene) Scan(p probe.Probe) finding.Result {
	return p.Run(s.t.Context(), probe.NewScan(s.Host, &s.Declared, probe.Options{}))
}

// Verdict sums up all that a result says of one subject, as in
// "warning pidfile-stale (safe)", "unchecked" or "healthy".
func Verdict(r finding.Result, subject string) string {
	var said []string
	for _, f := range r.Findings {
		if f.Subject == subject {
			risk := finding.Manual
			if fix, ok := f.Recommended(); ok {
				risk = fix.Risk
			}
			said = append(said, fmt.Sprintf("%s %s (%s)", f.Severity, f.Rule, risk))
		}
	}
	for _, u := range r.Unchecked {
		if u.Subject == subject {
			said = append(said, "unchecked")
		}
	}
	for _, c := range r.Checked {
		if c.Subject == subject && said == nil {
			said = append(said, "healthy")
		}
	}
	for _, c := range r.Skipped {
		if c.Subject == subject && said == nil {
			said = append(said, "skipped")
		}
	}
	return strings.Join(said, ", ")
}
