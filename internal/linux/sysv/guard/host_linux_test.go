//go:build amd64 || arm64

package guard_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
)

func TestTheInitSystemIsAskedButNeverActs(t *testing.T) {
	dir := scratch(t)
	must(t, os.WriteFile(dir+"/systemctl", []byte("#!/bin/sh\necho ran $1; exit 4\n"), 0o700))
	must(t, os.Symlink("systemctl", dir+"/alias"))
	for _, way := range []string{
		`systemctl`, `"$1/systemctl"`, `"$1/alias"`, `cd "$1"; ./systemctl`, `exec systemctl`, `env A=b systemctl`,
		`timeout 600 systemctl`, `setsid -w systemctl`, `echo app | xargs systemctl`, `bash -c 'systemctl "$@"' bash`,
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			try := func(verb string) guard.Result {
				return run(t, shell(`PATH=/missing:$1:$PATH; `+way+" "+verb+" app", dir))
			}
			if asked := try("is-active"); string(asked.Output) != "ran is-active\n" || asked.Effects != nil {
				t.Errorf("asking: %+v", asked)
			}
			want := guard.Result{HeldBack: true, Effects: []guard.Effect{{Kind: guard.Control, Detail: "systemctl restart app"}}}
			if diff := cmp.Diff(want, try("--no-block restart")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// processCalls change a process, or the group that it leads.
var processCalls = map[string]struct {
	call func(pid int) error
	deed string
}{
	"setpriority":       {func(pid int) error { return unix.Setpriority(unix.PRIO_PROCESS, pid, 19) }, "change the priority of PID"},
	"setpriority group": {func(pid int) error { return unix.Setpriority(unix.PRIO_PGRP, pid, 19) }, "change the priority of process group"},
	"ioprio_set":        {func(pid int) error { return raw(unix.SYS_IOPRIO_SET, 1, pid, 3<<13) }, "change the I/O priority of PID"},
	"prlimit": {func(pid int) error {
		var old unix.Rlimit
		if err := unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 77, Max: 77}, &old); err != nil || old.Max > 77 {
			return err
		}
		return errors.New("the old limit is lost")
	}, "change the limits of PID"},
	"sched_setaffinity": {func(pid int) error {
		var own unix.CPUSet
		return errors.Join(unix.SchedGetaffinity(0, &own), unix.SchedSetaffinity(pid, &own))
	}, "change the CPU affinity of PID"},
	"sched_setattr": {func(pid int) error {
		return unix.SchedSetAttr(pid, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: 19}, 0)
	}, "change the scheduling of PID"},
}

func settings(t *testing.T, pid int) string {
	var limit unix.Rlimit
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, pid)
	must(t, errors.Join(err, unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &limit)))
	ioPriority, _, _ := unix.Syscall(unix.SYS_IOPRIO_GET, 1, uintptr(pid), 0)
	return fmt.Sprint(priority, ioPriority, limit)
}

func TestOnlyItsOwnProcessesCanBeAdjusted(t *testing.T) {
	for name, test := range processCalls {
		if missing(name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			pid, check := stranger(t)
			defer check()
			before := settings(t, pid)
			result := run(t, helper(t, name, strconv.Itoa(pid)))
			if len(result.Effects) != 1 || result.Effects[0].Describe() != fmt.Sprint(test.deed, " ", pid) || string(result.Output) != "<nil>\n" {
				t.Errorf("%s with effects %+v", result.Output, result.Effects)
			}
			if after := settings(t, pid); after != before {
				t.Errorf("the stranger went from %s to %s", before, after)
			}
		})
	}
	pid, check := stranger(t)
	defer check()
	own := run(t, shell(`prlimit --pid $1 >/dev/null; prlimit --pid $$ --nofile=77:77; ulimit -n; renice -n 19 -g $$ >/dev/null; nice`, strconv.Itoa(pid)))
	if string(own.Output) != "77\n19\n" || own.Effects != nil {
		t.Errorf("its own: %s with effects %+v", own.Output, own.Effects)
	}
}

func TestOnlyItsOwnSharedMemoryCanBeRemoved(t *testing.T) {
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 1, unix.IPC_CREAT|0o600)
	must(t, err)
	result := run(t, shell(`own=$(ipcmk -M 1); own=${own##* }; ipcrm -m $own && ipcrm -m $1 && echo $own`, strconv.Itoa(id)))
	if _, err := unix.SysvShmCtl(id, unix.IPC_RMID, nil); err != nil {
		t.Errorf("the host's segment is gone: %v", err)
	}
	if want := []guard.Effect{{Kind: guard.ChangeIPC, Detail: "a shared memory segment"}}; !slices.Equal(result.Effects, want) {
		t.Errorf("effects %+v", result.Effects)
	}
	own, err := strconv.Atoi(strings.TrimSpace(string(result.Output)))
	must(t, err)
	if _, err := unix.SysvShmCtl(own, unix.IPC_STAT, new(unix.SysvShmDesc)); err == nil {
		t.Error("the command's own segment is left")
	}
}

// kernelCalls are changes that the kernel would refuse as nonsense, so they succeed only if they are held back.
var kernelCalls = map[string]struct {
	call       func() error
	capability int
}{
	"adjtimex": {func() error {
		_, err := unix.Adjtimex(&unix.Timex{Modes: unix.ADJ_TICK})
		return err
	}, unix.CAP_SYS_TIME},
	"SIOCSIFFLAGS": {func() error { return raw(unix.SYS_IOCTL, -1, unix.SIOCSIFFLAGS) }, unix.CAP_NET_ADMIN},
	"syslog":       {func() error { return raw(unix.SYS_SYSLOG, unix.SYSLOG_ACTION_CONSOLE_LEVEL, 0, -1) }, unix.CAP_SYSLOG},
}

func TestKernelSettingsAreHeldBackOrRefused(t *testing.T) {
	var ours [2]unix.CapUserData
	must(t, unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &ours[0]))
	for name, test := range kernelCalls {
		want := guard.Result{Output: []byte(unix.EPERM.Error() + "\n")}
		if ours[test.capability/32].Effective&(1<<(test.capability%32)) != 0 {
			want = guard.Result{Output: []byte("<nil>\n"), HeldBack: true, Effects: []guard.Effect{{Kind: guard.Reconfigure}}}
		}
		want.Stdout = want.Output
		if diff := cmp.Diff(want, run(t, helper(t, name, ""))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTheClockMayBeRead(t *testing.T) {
	if result := run(t, helper(t, "read clock", "")); string(result.Output) != "<nil>\n" || result.Effects != nil {
		t.Errorf("%s with effects %+v", result.Output, result.Effects)
	}
}

// scan runs a script under the guard in another process, with its temporary folders in temp.
func scan(t *testing.T, temp, script string) *exec.Cmd {
	c := helper(t, "guard", script)
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Env = slices.Concat(c.Env, []string{"TMPDIR=" + temp})
	return cmd
}

func TestAKilledScanLeavesNothingForLong(t *testing.T) {
	run(t, shell("true"))
	temp, fifo := t.TempDir(), filepath.Join(t.TempDir(), "alive")
	must(t, unix.Mkfifo(fifo, 0o600))
	// Every process keeps the FIFO open, so it ends when the last of them has.
	killed := scan(t, temp, `echo x >`+fifo+`.new; exec 3>`+fifo+`; stay='echo >&3; exec sleep 600'
		( sh -c "$stay" & ); setsid sh -c "sh -c '$stay' &"; timeout 600 sh -c "$stay" & sleep 600`)
	must(t, killed.Start())
	t.Cleanup(func() { _ = killed.Process.Kill() })
	alive, err := os.Open(fifo)
	must(t, err)
	defer alive.Close()
	must(t, alive.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadFull(alive, make([]byte, 3))
	must(t, err)

	folders := func() []string {
		names, err := filepath.Glob(temp + "/*")
		must(t, err)
		return names
	}
	inUse := folders()
	must(t, scan(t, temp, "true").Run())
	if now := folders(); len(inUse) != 2 || !slices.Equal(now, inUse) {
		t.Errorf("the folders of a running scan went from %q to %q", inUse, now)
	}

	must(t, killed.Process.Kill())
	_ = killed.Wait()
	if _, err := io.ReadAll(alive); err != nil {
		t.Errorf("a process outlives the scan: %v", err)
	}

	precious := scratch(t)
	before := snapshot(t, precious)
	others := []string{temp + "/hostmend-status-1", temp + "/hostmend-status-notes"}
	must(t, errors.Join(os.Symlink(precious, others[0]), os.Mkdir(others[1], 0o700), os.Symlink(precious, inUse[0]+"/link")))
	if os.Geteuid() == 0 {
		others = slices.Insert(others, 1, temp+"/hostmend-status-2")
		must(t, errors.Join(os.Mkdir(others[1], 0o700), os.Chown(others[1], 65534, 65534)))
	}
	must(t, scan(t, temp, "true").Run())
	if diff := cmp.Diff(others, folders()) + cmp.Diff(before, snapshot(t, precious)); diff != "" {
		t.Error(diff)
	}
}
