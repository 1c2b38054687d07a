//go:build lab && linux && (amd64 || arm64)

package rehearsal_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
	"github.com/hostmend/hostmend/internal/testkit/lab"
	"github.com/hostmend/hostmend/internal/testkit/oldkernel"
)

func TestLabRehearsalEqualsTheRealCodes(t *testing.T) {
	if !(lab.Host{Layers: lab.DebianPackages}).Enter(t) {
		return
	}
	// A live service must neither leak into a state nor be disturbed.
	for _, service := range lab.DebianServices() {
		if len(service.Codes) > 0 {
			service.Put(t, lab.Running)
		}
	}
	unchanged := lab.Unchanged(t)
	defer unchanged("rehearsal")

	for _, service := range lab.DebianServices() {
		result, err := rehearsal.Run(t.Context(), rehearsal.Subject{Script: service.Path()})
		if refused := errors.Is(err, rehearsal.ErrRefused); refused != (service.Name == "mdadm-waitidle") || err != nil && !refused {
			t.Errorf("%s: error %v", service.Name, err)
		}
		for state, answer := range result.Answers {
			want, measured := service.Codes[lab.State(state)]
			switch {
			case measured && answer.Given() && answer.Code != want:
				t.Errorf("%s, %s: rehearsal gives %d, and the real script %d", service.Name, state, answer.Code, want)
			case measured && !answer.Given() && service.Name != "ssh": // which greps its daemon's output
				t.Errorf("%s, %s: no answer: %s", service.Name, state, answer.Why)
			case !measured && answer.Verdict == rehearsal.Wrong && service.Name != "mdadm": // which exits 0 without /proc/mdstat
				t.Errorf("%s, %s: blamed for %d, though a stand-in cannot satisfy it", service.Name, state, answer.Code)
			}
		}
	}
}

func edit(t *testing.T, name, old, replacement string) {
	t.Helper()
	content, err := os.ReadFile(name)
	must(t, err)
	if !strings.Contains(string(content), old) {
		t.Fatalf("%s lacks %q", name, old)
	}
	must(t, os.WriteFile(name, []byte(strings.ReplaceAll(string(content), old, replacement)), 0o755))
}

// Here /usr/bin/puppet is the real one, a Ruby script, and pidof -x finds its stand-in.
func TestLabPuppetIncident(t *testing.T) {
	for name, fault := range map[string][3]string{
		"script":  {"/etc/init.d/puppet", `status_of_proc -p "${PIDFILE}"`, "status_of_proc"},
		"library": {"/lib/lsb/init-functions", ` && [ ! "$specified" ]; then`, "; then"},
	} {
		t.Run(name, func(t *testing.T) {
			if !(lab.Host{}).Enter(t) {
				return
			}
			puppet := rehearsal.Subject{Script: "/etc/init.d/puppet"}
			wantCodes(t, puppet, "3 1 0! 3 0 3")
			edit(t, fault[0], fault[1], fault[2])
			wantCodes(t, puppet, map[string]string{"script": "3 3 3 0! 0 3", "library": "3 1 0! 0! 0 3"}[name])
		})
	}
}

func TestLabInterpreterTrap(t *testing.T) {
	if !(lab.Host{}).Enter(t) {
		return
	}
	const byExec, byName = "--exec $DAEMON", "--name appd"
	for _, test := range []struct{ daemon, match, want string }{
		{"\x7fELF", byExec, "3 1 1 3 0 4"},
		{"#!/usr/bin/perl", byExec, "3 1 1 3 1! 4"},
		{"#!/usr/bin/perl", byName, "3 1 1 3 0 4"},
		{"#!/usr/bin/env ruby", byName, "3 1 1 3 1! 4"},
		{"\x7fELF", "--user nobody " + byExec, "3 1 1 ? ? 4"},
	} {
		dir, s := checkout(t, "start-stop-daemon --status --pidfile $PIDFILE "+test.match)
		install(t, dir+"/sbin/appd", test.daemon+"\n")
		wantCodes(t, s, test.want)
	}
}

func TestLabStandInRunsAsTheDaemonsUser(t *testing.T) {
	if !(lab.Host{}).Enter(t) {
		return
	}
	install(t, "/etc/init.d/app", `#!/bin/sh
case $1 in
start) start-stop-daemon --start --chuid nobody --pidfile /run/app.pid --exec /usr/sbin/appd ;;
status) su -s /bin/sh -c true nobody && start-stop-daemon --status --user nobody --pidfile /run/app.pid --exec /usr/sbin/appd ;;
esac`)
	wantCodes(t, rehearsal.Subject{Script: "/etc/init.d/app"}, "3 1 1 3 0 4")
}

func asNobody(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	return cmd
}

// uncoverProc gives the host a whole /proc, without which a user namespace cannot mount its own.
func uncoverProc(t *testing.T) { must(t, unix.Mount("proc", "/proc", "proc", 0, "")) }

func TestLabPlainTestsRunAsRootAndWithout(t *testing.T) {
	if !(lab.Host{}).Enter(t) {
		return
	}
	uncoverProc(t)
	for _, as := range []func(*exec.Cmd) *exec.Cmd{func(cmd *exec.Cmd) *exec.Cmd { return cmd }, asNobody} {
		if out := lab.Run(t, as(exec.Command(os.Args[0], "-test.v", "-test.skip=^TestLab"))); strings.Contains(out, "SKIP") {
			t.Error(out)
		}
	}
}

func TestLabOnLinux310(t *testing.T) {
	if !(lab.Host{}).Enter(t) {
		return
	}
	must(t, oldkernel.Imitate("3.10"))
	if out := lab.Run(t, exec.Command(os.Args[0], "-test.v", "-test.run=^TestAnswers$")); strings.Contains(out, "SKIP") {
		t.Error(out)
	}
}

// rehearse runs the real command, and wants an exit code and a text in what it prints.
func rehearse(t *testing.T, cmd *exec.Cmd, code int, text string) {
	t.Helper()
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code || !strings.Contains(strings.Join(strings.Fields(string(out)), " "), text) {
		t.Errorf("%v exits %d, want %d and %q:\n%s", cmd.Args, got, code, text, out)
	}
}

func hostmend(args ...string) *exec.Cmd {
	return exec.Command("hostmend", append([]string{"rehearse"}, args...)...)
}

func TestLabCommand(t *testing.T) {
	if !(lab.Host{Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	uncoverProc(t)
	const puppet = `"daemon": "/usr/bin/puppet", "pidfile": "/run/puppet/agent.pid", "states": { "empty": 3, "foreign": 0, "running": 0, "stale": 1, "stopped": 3, "untracked": 3 }, "lies": [ "foreign" ]`
	rehearse(t, hostmend("puppet", "--format=json"), 1, puppet)
	rehearse(t, asNobody(hostmend("puppet", "--format=json")), 1, puppet)
	rehearse(t, hostmend("/etc/init.d/puppet"), 1, "! foreign pidfile of another process 0 1 or 3 wrong")

	install(t, "/srv/a, b:c/honest", fmt.Sprintf(template, "/opt/app", honest))
	install(t, "/srv/asks", fmt.Sprintf(template, "/opt/app", "$DAEMON ping"))
	install(t, "/srv/halt", "#!/bin/sh\n")
	install(t, "/srv/korn", "#!/bin/ksh\ncase $1 in status) exit 3;; esac\n")
	relative := asNobody(hostmend("honest", "../halt"))
	relative.Dir = "/srv/a, b:c"
	rehearse(t, relative, 0, "right in every state")
	rehearse(t, hostmend("/srv/asks", "--format=json"), 3, `"running": null`)
	rehearse(t, hostmend("/srv/halt"), 2, "/srv/halt is a shutdown script")
	rehearse(t, hostmend("/srv/korn", "--pidfile=/run/x.pid"), 2, `its interpreter is missing: the first line is "#!/bin/ksh"`)
	rehearse(t, hostmend("puppet", "missing"), 2, "missing: no such script")
}

func TestLabNoSandboxIsExplained(t *testing.T) {
	if !(lab.Host{Systemd: true, Programs: []string{"./cmd/hostmend"}}).Enter(t) { // it lacks CAP_SYS_ADMIN
		return
	}
	rehearse(t, hostmend("puppet"), 3, "no sandbox can be had")
}

func TestLabMountsShowAndTheirContentsAreSafe(t *testing.T) {
	if !(lab.Host{Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	uncoverProc(t)
	for _, dir := range []string{"/opt", "/var/lib", "/var/lib/with space"} {
		must(t, os.MkdirAll(dir, 0o755))
		must(t, unix.Mount("none", dir, "tmpfs", 0, "mode=777"))
		install(t, dir+"/sign", "")
	}
	install(t, "/srv/bound", "bound")
	must(t, os.Chmod("/srv/bound", 0o666))
	must(t, unix.Mount("/srv/bound", "/etc/hostname", "", unix.MS_BIND, ""))
	socket, err := net.Listen("unix", "/opt/control")
	must(t, err)
	defer socket.Close()
	must(t, os.Chmod("/opt/control", 0o777))
	install(t, "/etc/init.d/app", fmt.Sprintf(template, "/opt/app", `
		ls /opt/sign /var/lib/sign "/var/lib/with space/sign" && grep bound /etc/hostname || exit 9
		perl -MIO::Socket::UNIX -e 'exit !IO::Socket::UNIX->new(Peer => "/opt/control")' && exit 8
		mount -t tmpfs none /mnt && exit 7
		echo x >/etc/hostname; echo x >/opt/sign; echo x >/var/lib/new; `+honest))

	unchanged := lab.Unchanged(t)
	rehearse(t, hostmend("app"), 0, "right in every state")
	rehearse(t, asNobody(hostmend("app")), 0, "right in every state")
	unchanged("rehearsal")

	lab.HangMount(t, "/media")
	rehearse(t, hostmend("app"), 0, "right in every state")
}

// The image has no C library at all, a real /var/run, and helpers of its own.
func TestLabForeignImage(t *testing.T) {
	busybox := func(t testing.TB) []string {
		return []string{lab.Cached(t, "busybox", func(dir string) {
			const fetch = `mkdir "$1" && cd "$1" && apt-get download -qq -o APT::Sandbox::User=root busybox-static && dpkg-deb -x *.deb image`
			lab.Run(t, exec.Command("sh", "-c", fetch, "sh", dir))
		})}
	}
	if !(lab.Host{Layers: busybox, Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	uncoverProc(t)
	lab.Run(t, exec.Command("sh", "-c", `cd /image && for tool in sh true false cat pidof; do ln -s /bin/busybox bin/$tool; done`))
	install(t, "/image/var/run/appd.pid", "1\n")
	install(t, "/image/usr/sbin/appd", "#!/bin/sh\n")
	install(t, "/image/etc/rc.d/init.d/functions", `status() { pidof $1 && return; [ -f /var/run/$1.pid ] && return 1; [ -f /var/lock/subsys/app ] && return 2; return 3; }`)
	must(t, os.Symlink("/etc/rc.d/init.d", "/image/etc/init.d"))
	const script = `#!/bin/sh
. /etc/init.d/functions
case $1 in
start) daemon --pidfile /var/run/appd.pid /usr/sbin/appd && touch /var/lock/subsys/app ;;
stop) killproc -p /var/run/appd.pid appd ;;
status) status appd ;;
esac`
	install(t, "/image/etc/rc.d/init.d/app", script)
	install(t, "/srv/checkout/app", script)

	unchanged := lab.Unchanged(t)
	const want = `"empty": 1, "foreign": 1, "running": 0, "stale": 1, "stopped": 3, "untracked": 0`
	for _, name := range []string{"app", "/etc/init.d/app", "/image/etc/init.d/app", "/srv/checkout/app"} {
		rehearse(t, hostmend("--root=/image", "--format=json", name), 1, want)
	}
	rehearse(t, asNobody(hostmend("--root=/image", "--format=json", "app")), 1, want)
	rehearse(t, hostmend("--root=/image", "/etc/init.d/puppet"), 2, "no such file")
	unchanged("rehearsal")
}
