//go:build amd64 || arm64

package guard_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
	"github.com/hostmend/hostmend/internal/testkit/oldkernel"
)

// The test binary makes the calls that no shell does, when it is run with CALL set.
// With OLD_KERNEL set, its tests and benchmarks run under the imitation of that release.
func TestMain(m *testing.M) {
	switch name := os.Getenv("CALL"); {
	case name == "":
		if release := os.Getenv("OLD_KERNEL"); release != "" {
			if err := errors.Join(oldkernel.Imitate(release), guard.Available()); err != nil || !guard.UsesPtrace() {
				log.Fatalf("on Linux %s the guard does not use ptrace: %v", release, err)
			}
		}
		os.Exit(m.Run())
	case name == "guard":
		_, err := guard.Run(context.Background(), shell(os.Args[1]))
		fmt.Println(err)
	case kernelCalls[name].call != nil:
		fmt.Println(kernelCalls[name].call())
	case processCalls[name].call != nil:
		pid, _ := strconv.Atoi(os.Args[1])
		fmt.Println(processCalls[name].call(pid))
	case networkCalls[name] != nil:
		fmt.Println(networkCalls[name](os.Args[1]))
	case name == "read clock":
		_, err := unix.Adjtimex(&unix.Timex{})
		fmt.Println(err)
	case name == "io_uring":
		fmt.Println(raw(unix.SYS_IO_URING_SETUP))
	case name == "x32":
		fmt.Println(raw(0x40000000 | unix.SYS_GETPID))
	case signalCalls[name] != nil:
		pid, _ := strconv.Atoi(os.Args[1])
		fmt.Println(signalCalls[name](pid))
	case os.Chdir(os.Args[1]) == nil:
		fmt.Println(fileCalls[name].call())
	}
	syscall.Exit(0) // os.Exit would write coverage files, which the guard would report
}

// The kernels that are imitated have no seccomp user notification to speak of, so this runs every test under ptrace.
func TestOnOlderKernels(t *testing.T) {
	for _, release := range oldkernel.Releases {
		t.Run(release, func(t *testing.T) {
			run(t, shell("true"))
			tests := exec.Command(os.Args[0], "-test.skip=^TestOnOlderKernels$|^TestLab")
			tests.Env = append(os.Environ(), "OLD_KERNEL="+release, "GOCOVERDIR="+t.TempDir())
			if out, err := tests.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func helper(t *testing.T, call, arg string) guard.Command {
	self, err := os.Executable()
	must(t, err)
	return guard.Command{Path: self, Args: []string{arg}, Env: []string{"CALL=" + call}}
}

func raw(number uintptr, args ...int) error {
	args = append(args, 0, 0, 0)
	if _, _, errno := unix.Syscall(number, uintptr(args[0]), uintptr(args[1]), uintptr(args[2])); errno != 0 {
		return errno
	}
	return nil
}

// missing reports whether this kernel, or its imitation, lacks the call that a case is named for.
func missing(name string) bool {
	number, recent := map[string]uintptr{
		"pidfd": unix.SYS_PIDFD_OPEN, "proc folder": unix.SYS_PIDFD_SEND_SIGNAL, "openat2": unix.SYS_OPENAT2,
		"sched_setattr": unix.SYS_SCHED_SETATTR, "x32": 0x40000000 | unix.SYS_GETPID,
	}[name]
	return recent && os.Getenv("OLD_KERNEL") != "" && errors.Is(raw(number, -1), unix.ENOSYS)
}

var signalCalls = map[string]func(pid int) error{
	"tkill":  func(pid int) error { return raw(unix.SYS_TKILL, pid, int(unix.SIGTERM)) },
	"tgkill": func(pid int) error { return unix.Tgkill(pid, pid, unix.SIGTERM) },
	"sigqueue": func(pid int) error {
		info := unix.Siginfo{Signo: int32(unix.SIGTERM), Code: -1}
		if _, _, errno := unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(pid), uintptr(unix.SIGTERM), uintptr(unsafe.Pointer(&info))); errno != 0 {
			return errno
		}
		return nil
	},
	"pidfd": func(pid int) error {
		fd, _ := unix.PidfdOpen(pid, 0)
		return unix.PidfdSendSignal(fd, unix.SIGTERM, nil, 0)
	},
	"proc folder": func(pid int) error {
		return unix.PidfdSendSignal(open("/proc/"+strconv.Itoa(pid), unix.O_DIRECTORY), unix.SIGTERM, nil, 0)
	},
}

func TestEveryWayToSignalIsHeldBack(t *testing.T) {
	for name := range signalCalls {
		if missing(name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			pid, check := stranger(t)
			result := run(t, helper(t, name, strconv.Itoa(pid)))
			check()
			want := []guard.Effect{{Kind: guard.Signal, PID: pid, Signal: "SIGTERM"}}
			if diff := cmp.Diff(want, result.Effects); diff != "" || string(result.Output) != "<nil>\n" {
				t.Errorf("%s%s", result.Output, diff)
			}
		})
	}
}

func open(name string, flags int) int {
	fd, _ := unix.Open(name, flags, 0o600)
	return fd
}

var fileCalls = map[string]struct {
	call    func() error
	effects string
}{
	"openat2": {func() error {
		_, err := unix.Openat2(open("folder", unix.O_PATH), "inner", &unix.OpenHow{Flags: unix.O_WRONLY | unix.O_TRUNC})
		return err
	}, "write folder/inner"},
	"truncate":          {func() error { return unix.Truncate("link", 1) }, "write file"},
	"read-only O_TRUNC": {func() error { return unix.Close(open("file", unix.O_RDONLY|unix.O_TRUNC)) }, "write file"},
	"read-only O_CREAT": {func() error { return unix.Close(open("new", unix.O_RDONLY|unix.O_CREAT)) }, "write new (new)"},
	"fchmod":            {func() error { return unix.Fchmod(open("file", unix.O_RDONLY), 0o644) }, "change the attributes of file"},
	"futimes":           {func() error { return unix.Futimes(open("file", unix.O_RDONLY), make([]unix.Timeval, 2)) }, "change the attributes of file"},
	"setxattr": {func() error {
		_ = unix.Setxattr("file", "user.note", []byte("x"), 0) // which not every file system can
		return nil
	}, "change the attributes of file"},
	"mmap": {func() error {
		mapped, err := unix.Mmap(open("file", unix.O_RDWR), 0, 4, unix.PROT_WRITE|unix.PROT_READ, unix.MAP_SHARED)
		if err == nil && string(mapped) != "old\n" {
			return errors.New("the content is lost")
		}
		return err
	}, ""},
	"flock": {func() error {
		return unix.Flock(open("blank", unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC), unix.LOCK_EX|unix.LOCK_NB)
	}, ""},
	"F_SETLK": {func() error {
		return unix.FcntlFlock(uintptr(open("blank", unix.O_RDWR)), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	}, ""},
	"F_GETLK": {func() error {
		lock := unix.Flock_t{Type: unix.F_WRLCK}
		if err := unix.FcntlFlock(uintptr(open("blank", unix.O_RDWR)), unix.F_GETLK, &lock); err != nil || lock.Type == unix.F_UNLCK {
			return err
		}
		return unix.EAGAIN
	}, ""},
	"bind, and be answered": {func() error {
		client, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		err := unix.Bind(client, &unix.SockaddrUnix{Name: "client.sock"})
		address, _ := unix.Getsockname(client)
		return errors.Join(err, unix.Chmod("client.sock", 0o666), unix.Sendto(client, []byte("pong"), 0, address))
	}, "write client.sock (new)"},
}

func TestOtherWaysToWriteArePretended(t *testing.T) {
	for name, test := range fileCalls {
		if missing(name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compare(t, func(dir string) guard.Command { return helper(t, name, dir) }, test.effects)
		})
	}
}

func TestADaemonsLockIsSeen(t *testing.T) {
	dir := scratch(t)
	held, err := os.OpenFile(dir+"/blank", os.O_RDWR, 0)
	must(t, err)
	defer held.Close()
	must(t, unix.Flock(int(held.Fd()), unix.LOCK_EX))
	must(t, unix.FcntlFlock(held.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	for _, call := range []string{"flock", "F_SETLK", "F_GETLK"} {
		if result := run(t, helper(t, call, dir)); string(result.Output) != unix.EAGAIN.Error()+"\n" || result.Effects != nil {
			t.Errorf("%s gives %s with effects %v", call, result.Output, result.Effects)
		}
	}
}

func TestOnlyNotificationCanWaitForADaemonsLock(t *testing.T) {
	dir := scratch(t)
	held, err := os.Open(dir + "/blank")
	must(t, err)
	defer held.Close()
	must(t, unix.Flock(int(held.Fd()), unix.LOCK_EX))
	result := run(t, shell(`exec 9>"$1/blank"; flock -w 0.1 9`, dir))
	if traced := guard.UsesPtrace(); result.Code != 1 || (result.Inexact != "") != traced {
		t.Errorf("under ptrace=%v: %+v", traced, result)
	}
}

func TestWhatCannotBeFollowedIsRefused(t *testing.T) {
	if result := run(t, helper(t, "io_uring", "")); string(result.Output) != unix.ENOSYS.Error()+"\n" {
		t.Errorf("io_uring_setup gives %s", result.Output)
	}
	if missing("x32") {
		return
	}
	if _, err := guard.Run(t.Context(), helper(t, "x32", "")); err == nil || !strings.Contains(err.Error(), "32-bit") {
		t.Errorf("a call of another ABI gives the error %v", err)
	}
}
