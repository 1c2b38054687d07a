//go:build lab && linux

package safety

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// unsure wants no warning, and exactly these subjects unchecked, each with a reason.
func (a *admin) unsure(report finding.Report, subjects ...string) {
	a.Helper()
	var got []string
	for _, u := range report.Unchecked {
		a.Logf("%s: %s (%s)", u.Subject, u.Reason, u.Remedy)
		got = append(got, u.Subject)
	}
	slices.Sort(got)
	if report.Reaches(finding.Warning) || !slices.Equal(slices.Compact(got), slices.Sorted(slices.Values(subjects))) {
		a.Errorf("unchecked: %q, want %q; findings: %+v", got, subjects, report.Findings)
	}
}

// healthy leaves the host with one service that runs, and one that does not.
func (a *admin) healthy() {
	a.sh("rm -f /etc/init.d/*")
	a.service("up", "/opt/up/bin/upd", "/run/up.pid", honest)
	a.service("down", "/opt/down/bin/downd", "/run/down.pid", honest)
	a.start("up", "/run/up.pid")
}

func TestLabAScanWithAHungMountEnds(t *testing.T) {
	for name, tt := range map[string]struct {
		mount, setUp string
		unsure       []string
		// hangs is a service whose status really waits on the mount, as a manager would.
		hangs string
	}{
		"under run": {mount: "/run/nfs", unsure: []string{"/run/nfs"}},
		"behind links in run": {
			mount: "/mnt/nfs", setUp: "for n in a b c d e f; do ln -s /mnt/nfs/$n /run/$n.pid; done",
			unsure: []string{"/run/a.pid", "/run/b.pid", "/run/c.pid", "/run/d.pid", "/run/e.pid", "/run/f.pid"},
		},
		"under a stopped daemon":  {mount: "/opt/down", hangs: "down"},
		"under a running program": {mount: "/opt/up", hangs: "up"},
		"under the journal":       {mount: "/var/lib/hostmend"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !plainHost.Enter(t) {
				return
			}
			a := newAdmin(t)
			a.state = "/var/lib/hostmend"
			a.healthy()
			a.sh("mkdir -p " + tt.mount + "; " + tt.setUp)
			lab.HangMount(t, tt.mount)

			const limit = 2 * time.Second
			began := time.Now()
			if flags := fmt.Sprint("--timeout ", limit); tt.hangs == "" {
				a.unsure(a.scan(min(len(tt.unsure), 1)*3, "", flags), tt.unsure...)
			} else if found := a.scan(1, "", flags).Findings; len(found) != 1 || found[0].ID != "init-status-hangs:"+tt.hangs {
				t.Errorf("it found %+v", found)
			}
			// Reading may wait once, and a script once; the rest is room for a busy machine.
			if took := time.Since(began); took > 5*limit {
				t.Errorf("it took %v", took)
			}
			if tt.mount == a.state {
				a.exits(1, "echo 4194311 >/run/down.pid; hostmend fix --safe --yes --timeout 1s", "Nothing was changed", "no answer")
			}
		})
	}
}

func TestLabAScanWithFewRightsSaysWhatItCannotSee(t *testing.T) {
	if !plainHost.Enter(t) {
		return
	}
	const (
		nobody    = "setpriv --reuid 65534 --regid 65534 --clear-groups"
		container = "setpriv --inh-caps -all --bounding-set -all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap," +
			"+net_bind_service,+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap"
	)
	a := newAdmin(t)
	a.healthy()
	a.service("theirs", "/usr/sbin/theirsd", "/run/theirs/theirs.pid", honest)
	a.sh(`mkdir -m 700 /run/theirs; sed -i 's/--background/& --chuid daemon/' /etc/init.d/theirs`)
	a.start("theirs", "/run/theirs/theirs.pid")

	private := []string{"/run/theirs", "/run/theirs/theirs.pid", "theirs", "/var/cache/puppet", "/var/lib/puppet", "locks"}
	blind := []string{"/run/theirs/theirs.pid", "/run/up.pid", "down", "theirs", "up"}
	for _, tt := range []struct {
		name, wrapper string
		unsure        []string
	}{
		{"root", "", nil},
		{"an ordinary user", nobody, append(private, "up")},
		{"hidepid", `unshare -m sh -c 'mount -t proc -o hidepid=2 proc /proc && exec "$@"' - ` + nobody, append(private, "up", "down", "/run/up.pid", "/run/down.pid")},
		{"a container's root", container, []string{"theirs", "up"}},
		{"no proc", `unshare -m sh -c 'mount -t tmpfs none /proc && exec "$@"' -`, blind},
		{"another PID namespace's proc", "unshare -pf", blind},
	} {
		t.Run(tt.name, func(t *testing.T) {
			a := &admin{t, a.dir, a.state}
			a.unsure(a.scan(min(len(tt.unsure), 1)*3, tt.wrapper, ""), tt.unsure...)
		})
	}
}

func TestLabAPidfileFromAnotherPIDNamespaceIsNoAlarm(t *testing.T) {
	if !plainHost.Enter(t) {
		return
	}
	a := newAdmin(t)
	a.healthy()
	a.sh(`unshare -pf --mount-proc sh -c 'echo 9000 >/proc/sys/kernel/ns_last_pid; /etc/init.d/down start; exec sleep 1d' >/dev/null 2>&1 &`)
	a.until("pidof downd")
	a.unsure(a.scan(3, "", ""), "/run/down.pid", "down")
	a.exits(1, "hostmend fix --yes pidfile-stale:/run/down.pid", "another PID namespace")
	a.exits(3, "hostmend fix --safe --yes")
	a.sh("test -s /run/down.pid")
}

func TestLabWithoutTheGuardNoScriptRunsUnasked(t *testing.T) {
	if !plainHost.Enter(t) {
		return
	}
	a := newAdmin(t)
	a.healthy()
	a.sh("sed -i 's,^status),& touch /run/ran;,' /etc/init.d/up")
	a.withoutSeccomp()
	a.unsure(a.scan(3, "", ""), "down", "up")
	a.exits(3, "hostmend report", "--unguarded")
	a.sh("test ! -e /run/ran")
	a.unsure(a.scan(0, "", "--unguarded"))
	a.sh("test -e /run/ran")
}

// withoutSeccomp makes this kernel look like one that lacks seccomp(2) to all that the test starts.
func (a *admin) withoutSeccomp() {
	runtime.LockOSThread() // the filter is this thread's, and ends with it
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PTRACE, Jt: 1}, // the guard's other way
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SECCOMP, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		a.Fatal(errno)
	}
}

func TestLabAScanLeavesNoTrace(t *testing.T) {
	if !plainHost.Enter(t) {
		return
	}
	a := newAdmin(t)
	a.service("up", "/usr/sbin/upd", "/run/up.pid", `kill -STOP "$(cat $PIDFILE)"; rm $PIDFILE; date >>/var/log/up; chmod 0 $DAEMON`)
	a.service("liar", "/usr/sbin/liard", "/run/liar.pid", "mkdir /run/liar; sleep 1d >/dev/null 2>&1 & "+lying)
	a.service("slow", "/usr/sbin/slowd", "/run/slow.pid", "setsid sleep 1d")
	a.service("stale", "/usr/sbin/staled", "/run/stale.pid", `echo >$PIDFILE; exit 1`)
	a.service("open", "/usr/sbin/opend", "/run/open.pid", "exit 3")
	a.start("up", "/run/up.pid")
	a.sh("echo 4194311 >/run/stale.pid; chmod g+w /etc/init.d/open")
	// user::rwx user:65534:rwx group::r-x mask::rwx other::r-x
	const acl = "\x02\x00\x00\x00" + "\x01\x00\x07\x00\xff\xff\xff\xff" + "\x02\x00\x07\x00\xfe\xff\x00\x00" +
		"\x04\x00\x05\x00\xff\xff\xff\xff" + "\x10\x00\x07\x00\xff\xff\xff\xff" + "\x20\x00\x05\x00\xff\xff\xff\xff"
	a.must(unix.Setxattr("/etc/init.d/open", "system.posix_acl_access", []byte(acl), 0))

	check := lab.Unchanged(t)
	report := a.scan(1, "", "--timeout 3s")
	check("a scan")
	a.exits(0, "hostmend fix --safe --dry-run --timeout 3s", "Remove /run/stale.pid")
	check("a dry run")

	for _, id := range []string{"init-status-side-effect:up", "init-false-running:liar", "init-status-hangs:slow", "pidfile-stale:/run/stale.pid"} {
		if _, ok := report.Find(id); !ok {
			t.Errorf("the scan did not get as far as %s: %+v", id, report.Findings)
		}
	}
	if u, _ := report.Hides("initscript", "open"); !strings.Contains(u.Reason, "another user controls it") {
		t.Errorf("a script that an ACL opens to another user: %+v", u)
	}
}
