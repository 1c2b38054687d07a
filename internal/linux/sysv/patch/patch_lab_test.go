//go:build lab && linux

package patch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

func load(t *testing.T, name string) (*script.Script, []byte) {
	t.Helper()
	content, err := os.ReadFile(name)
	must(t, err)
	s, err := script.Analyse(host.Running(time.Minute).Files, name, content)
	must(t, err)
	if s.Unresolved {
		program, args := s.TraceCommand()
		trace, _ := exec.Command(program, args...).CombinedOutput() // whatever status answers
		s.Refine(trace)
	}
	return s, content
}

// mend applies the proposed repair to a script on the disposable host.
func mend(t *testing.T, name string, faulty ...rehearsal.State) {
	t.Helper()
	s, content := load(t, name)
	p, err := Propose(t.Context(), s, content, func(ctx context.Context, content []byte) (rehearsal.Result, error) {
		return rehearsal.Run(ctx, rehearsal.Subject{Script: name, Content: content, Timeout: time.Minute})
	}, faulty...)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	t.Logf("%s: %s", s.Name, p.Title)
	must(t, os.WriteFile(name, p.Content, 0o755))
	if again, _ := load(t, name); again.Daemon != s.Daemon || again.Pidfile != s.Pidfile || !again.HasStatus {
		t.Errorf("the repaired script reads as %+v", again)
	}
}

func replace(t *testing.T, name, from, to string) {
	t.Helper()
	content, err := os.ReadFile(name)
	must(t, err)
	if !bytes.Contains(content, []byte(from)) {
		t.Fatalf("%s has no %q", name, from)
	}
	must(t, os.WriteFile(name, bytes.Replace(content, []byte(from), []byte(to), 1), 0o755))
}

// answersRightly puts a service in each state for real, outside any rehearsal.
func answersRightly(t *testing.T, service lab.Service, status func() int) {
	t.Helper()
	for _, state := range rehearsal.States {
		if _, applies := service.Codes[lab.State(state)]; applies {
			_, reset := service.Put(t, lab.State(state))
			if code := status(); !state.Right(code, service.Pidfile != "") {
				t.Errorf("%s, %s: exit %d", service.Name, state, code)
			}
			reset()
		}
	}
}

func TestLabDebianLiarsGetAProvenRepair(t *testing.T) {
	if !(lab.Host{Layers: lab.DebianPackages}).Enter(t) {
		return
	}
	// Beyond those that never say stopped, one of each other kind of fault and of script.
	others := " anacron apache-htcacheclean beanstalkd haproxy memcached opendkim postgrey supervisor xinetd "
	for _, service := range lab.DebianServices() {
		if strings.Contains(service.Notes, "zero-when-stopped") || strings.Contains(service.Notes, "no-status-action") ||
			strings.Contains(others, " "+service.Name+" ") {
			mend(t, service.Path())
			answersRightly(t, service, func() int { return service.Status(t) })
			if owner, _ := Owner(t.Context(), host.Running(time.Minute), service.Path()); owner != (Package{service.Package, true}) {
				t.Errorf("%s belongs to %+v", service.Name, owner)
			}
		}
	}
}

func TestLabAScriptThatIsSwitchedOffGetsARepair(t *testing.T) {
	if !(lab.Host{Layers: lab.DebianPackages}).Enter(t) {
		return
	}
	must(t, os.WriteFile("/etc/default/atftpd", []byte("USE_INETD=true\n"), 0o644))
	must(t, os.WriteFile("/etc/default/varnishncsa", nil, 0o644))
	for _, service := range lab.DebianServices() {
		if service.Name == "atftpd" || service.Name == "varnishncsa" {
			if code := service.Status(t); code != 0 {
				t.Fatalf("%s exits %d before the repair", service.Name, code)
			}
			mend(t, service.Path())
			answersRightly(t, service, func() int { return service.Status(t) })
		}
	}
}

func TestLabStatusCommandAnswersRightly(t *testing.T) {
	if !(lab.Host{Layers: lab.DebianPackages}).Enter(t) {
		return
	}
	for _, service := range lab.DebianServices() {
		if len(service.Codes) == 0 {
			continue
		}
		s, _ := load(t, service.Path())
		command, err := StatusCommand(s)
		if _, declined := errors.AsType[Declined](err); declined && s.Unresolved {
			continue
		}
		must(t, err)
		answersRightly(t, service, func() int { code, _ := exitCode(t, "-c", command); return code })
	}
}

func TestLabRewrittenTitlesAreStillSeen(t *testing.T) {
	if !(lab.Host{}).Enter(t) {
		return
	}
	for _, program := range []string{
		"#!/usr/bin/perl\n$0 = 'master process'; $| = 1; print qq(ready\\n); <STDIN>;\n",
		"#!/usr/bin/env ruby\n$0 = 'worker: idle'; puts 'ready'; STDOUT.flush; STDIN.read\n",
		"#!/usr/bin/env ruby\nputs 'ready'; STDOUT.flush; STDIN.read\n",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(dir+"/appd", []byte(program), 0o755))
		must(t, os.WriteFile(dir+"/app.pid", fmt.Append(nil, start(t, dir+"/appd", "").Process.Pid), 0o644))
		command, err := StatusCommand(analyse(t, fmt.Sprintf("case $1 in start) start_daemon %s/appd;; stop) killproc -p %[1]s/app.pid appd;; esac", dir)))
		must(t, err)
		if code, _ := exitCode(t, "-c", command); code != 0 {
			t.Errorf("exit %d for\n%s", code, program)
		}
	}
}

func TestLabARepairedScriptStillDefersToSystemd(t *testing.T) {
	if !(lab.Host{}).Enter(t) {
		return
	}
	puppet := lab.Service{Name: "puppet"}
	replace(t, puppet.Path(), `status_of_proc -p "${PIDFILE}" `, "status_of_proc ")
	mend(t, puppet.Path())
	must(t, os.MkdirAll("/run/systemd/system", 0o755))
	must(t, os.WriteFile("/usr/bin/systemctl", []byte("#!/bin/sh\ncase $* in *' status '*) exit 42 ;; esac\n"), 0o755))
	if code := puppet.Status(t); code != 42 {
		t.Errorf("status exits %d, not what systemctl did", code)
	}
}
