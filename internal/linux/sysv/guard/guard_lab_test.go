//go:build lab && linux && (amd64 || arm64)

package guard_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
	"github.com/hostmend/hostmend/internal/testkit/lab"
	"github.com/hostmend/hostmend/internal/testkit/oldkernel"
)

// underBothTransports runs a test on two disposable hosts, of which the second imitates Linux 3.10.
func underBothTransports(t *testing.T, host lab.Host, test func(*testing.T)) {
	for name, traced := range map[string]bool{"notification": false, "ptrace": true} {
		t.Run(name, func(t *testing.T) {
			if !host.Enter(t) {
				return
			}
			if traced {
				must(t, oldkernel.Imitate("3.10"))
			}
			must(t, guard.Available())
			if guard.UsesPtrace() != traced {
				t.Fatal("the guard chose the other transport")
			}
			test(t)
		})
	}
}

func TestLabGuardedCodesEqualUnguardedOnes(t *testing.T) {
	for _, state := range lab.States {
		t.Run(string(state), func(t *testing.T) {
			t.Parallel()
			underBothTransports(t, lab.Host{Layers: lab.DebianPackages}, func(t *testing.T) {
				services := slices.DeleteFunc(lab.DebianServices(), func(s lab.Service) bool { return s.Daemon == "" })
				staged := map[string]bool{}
				for _, s := range services {
					if !staged[s.Daemon] { // two packages have an ntpd
						staged[s.Daemon] = true
						s.Put(t, state)
					}
				}

				unchanged := lab.Unchanged(t)
				results := map[string]guard.Result{}
				for _, s := range services {
					results[s.Name] = run(t, guard.Command{Path: s.Path(), Args: []string{"status"}, Env: []string{path}})
				}
				unchanged("a guarded status")

				for _, s := range services {
					guarded := results[s.Name]
					var before []string
					for _, effect := range guarded.Effects {
						before = append(before, attributes(effect.Path))
					}
					if want := s.Status(t); guarded.Code != want {
						t.Errorf("%s exits %d under the guard, and %d without:\n%s", s.Name, guarded.Code, want, guarded.Output)
					}
					for i, effect := range guarded.Effects {
						if unfounded := effect.Kind != guard.Signal && attributes(effect.Path) == before[i]; unfounded {
							t.Errorf("%s is accused of %+v, which it does not do", s.Name, effect)
						}
					}
				}
				for name, want := range map[lab.State]map[string]guard.EffectKind{
					lab.Foreign: {"xinetd": guard.Signal},
					lab.Stale:   {"memcached": guard.Remove},
				}[state] {
					if effects := results[name].Effects; len(effects) != 1 || effects[0].Kind != want {
						t.Errorf("%s has the effects %+v, want one %s", name, effects, want)
					}
				}
			})
		})
	}
}

func attributes(path string) string {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return fmt.Sprint(err, stat.Mode, stat.Uid, stat.Gid, stat.Size, stat.Mtim)
}

func TestLabScriptsChangeUser(t *testing.T) {
	for name, host := range map[string]lab.Host{"every capability": {}, "few capabilities": {Systemd: true}} {
		t.Run(name, func(t *testing.T) {
			underBothTransports(t, host, func(t *testing.T) {
				pid, check := stranger(t)
				defer check()
				must(t, os.WriteFile("/etc/secret", []byte("secret"), 0o600))
				// As nobody, these must fail just as they would without the guard, and so be no effects.
				script := fmt.Sprintf(`id -un; kill %d 2>/dev/null || echo no signal; (exec 3<>/etc/secret) 2>/dev/null || echo no secret
				rm -f /etc/secret 2>/dev/null || echo no removal; f=$(mktemp) && echo x >/tmp/own && cat /tmp/own $f; exit 3`, pid)
				for _, wrapper := range []string{
					`su -s /bin/sh -c "$1" nobody`,
					`runuser -u nobody -- sh -c "$1"`,
					`start-stop-daemon --start --quiet --chuid nobody --pidfile /run/none --startas /bin/sh -- -c "$1"`,
				} {
					result := run(t, shell(wrapper, script))
					const want = "nobody\nno signal\nno secret\nno removal\nx\n"
					if effects := describe(result.Effects, ""); result.Code != 3 || string(result.Output) != want || effects != "write tmp/own (new)" {
						t.Errorf("%s: exit %d, effects %q, output:\n%s", wrapper, result.Code, effects, result.Output)
					}
				}
			})
		})
	}
}

func TestLabWhatOnlyRootCanChange(t *testing.T) {
	underBothTransports(t, lab.Host{}, func(t *testing.T) {
		pid, check := stranger(t)
		defer check()
		const state = `hostname; cat /proc/sys/net/ipv4/ip_forward /proc/$1/oom_score_adj /proc/self/mounts`
		before := run(t, shell(state, strconv.Itoa(pid))).Output
		unchanged := lab.Unchanged(t)
		for script, want := range map[string]guard.Effect{
			`kill -TERM -1`:                         {Kind: guard.Signal, PID: -1, Signal: "SIGTERM"},
			`hostname other`:                        {Kind: guard.Reconfigure},
			`mount -n -t tmpfs none /mnt`:           {Kind: guard.Mount, Path: "/mnt", Existed: true},
			`chown nobody /etc/passwd`:              {Kind: guard.ChangeAttributes, Path: "/etc/passwd", Existed: true},
			`mknod /var/run/device c 1 3`:           {Kind: guard.Write, Path: "/run/device"},
			`echo 1 >/proc/sys/net/ipv4/ip_forward`: {Kind: guard.Write, Path: "/proc/sys/net/ipv4/ip_forward", Existed: true},
			`echo 500 >/proc/$1/oom_score_adj`:      {Kind: guard.Write, Path: fmt.Sprintf("/proc/%d/oom_score_adj", pid), Existed: true},
		} {
			if result := run(t, shell(script, strconv.Itoa(pid))); result.Code != 0 || !slices.Equal(result.Effects, []guard.Effect{want}) {
				t.Errorf("%s: exit %d, effects %+v, output %s", script, result.Code, result.Effects, result.Output)
			}
		}
		unchanged("a guarded script")
		if after := run(t, shell(state, strconv.Itoa(pid))).Output; string(after) != string(before) {
			t.Errorf("the kernel's state went from\n%s\nto\n%s", before, after)
		}
	})
}

func TestLabPathsInAChroot(t *testing.T) {
	underBothTransports(t, lab.Host{}, func(t *testing.T) {
		// Without the mounts below it, this root has a /dev of its own.
		must(t, unix.Mount("/", "/mnt", "", unix.MS_BIND, ""))
		must(t, os.RemoveAll("/mnt/dev/null"))
		result := run(t, shell(`: >/dev/null; chroot /mnt sh -c 'echo x >/dev/null'`))
		if want := (guard.Effect{Kind: guard.Write, Path: "/mnt/dev/null"}); !slices.Equal(result.Effects, []guard.Effect{want}) {
			t.Errorf("effects %+v, want %+v; output: %s", result.Effects, want, result.Output)
		}
		if _, err := os.Lstat("/mnt/dev/null"); err == nil {
			t.Error("the script made a file in its chroot")
		}
	})
}

func TestLabGuardNeedsNoPrivilege(t *testing.T) {
	if !(lab.Host{}).Enter(t) {
		return
	}
	plainTests := exec.Command(os.Args[0], "-test.v", "-test.skip=^TestLab|^TestOnOlderKernels$/^[45]")
	plainTests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out := lab.Run(t, plainTests); strings.Contains(out, "SKIP") {
		t.Error(out)
	}
}

func TestLabReadOnlyTemporaryFolder(t *testing.T) {
	underBothTransports(t, lab.Host{}, func(t *testing.T) {
		must(t, unix.Mount("none", "/tmp", "tmpfs", unix.MS_RDONLY, ""))
		if result := run(t, shell(`echo x >/run/new; cat /run/new; : >/tmp/new`)); !strings.HasPrefix(string(result.Output), "x\n") || !strings.Contains(string(result.Output), "Read-only") {
			t.Errorf("got %+v", result)
		}
		must(t, unix.Mount("none", "/dev/shm", "tmpfs", unix.MS_RDONLY, ""))
		if result := run(t, shell(`exit 3`)); result.Code != 3 {
			t.Errorf("got %+v", result)
		}
		if _, err := guard.Run(t.Context(), shell(`echo x >/run/new`)); err == nil {
			t.Error("with nowhere to pretend, a script that writes still gets an answer")
		}
	})
}

func TestLabHungMountEndsAtTheLimit(t *testing.T) {
	underBothTransports(t, lab.Host{}, func(t *testing.T) {
		lab.HangMount(t, "/mnt")
		// The script itself waits in the first, and the guard on its behalf in the second.
		for _, script := range []string{`ls /mnt/x`, `echo x >/mnt/x`} {
			c := shell(script)
			c.Timeout = 200 * time.Millisecond
			if result := run(t, c); !result.TimedOut {
				t.Errorf("%s: got %+v", script, result)
			}
		}
		if result := run(t, shell(`echo x >/dev/null; exit 3`)); result.Code != 3 {
			t.Errorf("afterwards: got %+v", result)
		}
	})
}

func TestLabSystemdIsAskedButNeverActs(t *testing.T) {
	underBothTransports(t, lab.Host{Systemd: true}, func(t *testing.T) {
		const ask = `systemctl show --value -p InvocationID systemd-journald`
		before := run(t, shell(ask))
		if len(before.Output) != 33 || before.Effects != nil {
			t.Fatalf("asking gives %+v", before)
		}
		for script, want := range map[string]string{
			`/bin/systemctl -q restart systemd-journald`:              "systemctl restart systemd-journald",
			`runuser -u nobody -- systemctl restart systemd-journald`: "systemctl restart systemd-journald",
			`sh /usr/sbin/service systemd-journald restart`:           "systemctl restart systemd-journald.service",
			`service systemd-journald restart`:                        "service systemd-journald restart",
			`systemd-run /bin/systemctl restart systemd-journald`:     "systemd-run",
		} {
			if result := run(t, shell(script)); result.Code != 0 || !slices.Equal(result.Effects, []guard.Effect{{Kind: guard.Control, Detail: want}}) {
				t.Errorf("%s: exit %d, effects %+v, output %s", script, result.Code, result.Effects, result.Output)
			}
		}
		if after := run(t, shell(ask)); string(after.Output) != string(before.Output) {
			t.Error("the unit was restarted")
		}
	})
}
