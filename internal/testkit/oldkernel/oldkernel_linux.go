//go:build amd64 || arm64

// Package oldkernel makes the system calls that an older Linux lacks fail as they would there.
//
// It is an imitation: /proc, overlayfs and the order of ptrace's stops are still the running kernel's.
package oldkernel

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Releases are the kernels of RHEL 7, RHEL 8 and Ubuntu 20.04.
var Releases = []string{"3.10", "4.18", "5.4"}

type filter = []unix.SockFilter

var filters = map[string]filter{
	"3.10": slices.Concat(
		// glibc has registered the first thread by now, and ends the program if it cannot register the next.
		filter{load(0), skipUnless(unix.BPF_JEQ, unix.SYS_RSEQ, 1), answer(unix.SECCOMP_RET_ALLOW)},
		newestCall(unix.SYS_FINIT_MODULE),
		invalid(unix.SYS_CLONE, 0, unix.BPF_JSET, unix.CLONE_NEWUSER),
		invalid(unix.SYS_PRCTL, 0, unix.BPF_JGT, unix.PR_GET_TID_ADDRESS),
		invalid(unix.SYS_WAITID, 0, unix.BPF_JEQ, unix.P_PIDFD),
		invalid(unix.SYS_WAITID, 3, unix.BPF_JSET, unix.WALL|unix.WCLONE|unix.WNOTHREAD)),
	"4.18": slices.Concat(
		newestCall(unix.SYS_RSEQ),
		invalid(unix.SYS_SECCOMP, 1, unix.BPF_JGT, 7),
		invalid(unix.SYS_WAITID, 0, unix.BPF_JEQ, unix.P_PIDFD)),
	"5.4": slices.Concat(
		newestCall(unix.SYS_CLONE3),
		invalid(unix.SYS_SECCOMP, 1, unix.BPF_JGT, 15),
		invalid(unix.SYS_IOCTL, 1, unix.BPF_JEQ, unix.SECCOMP_IOCTL_NOTIF_ADDFD)),
}

// Imitate puts this process and all that it starts on one of Releases, for good.
// It must come before the first child, since package os asks the kernel only once what it can do.
func Imitate(release string) error {
	f, ok := filters[release]
	if !ok {
		return fmt.Errorf("there is no imitation of Linux %q", release)
	}
	f = append(slices.Clone(f), answer(unix.SECCOMP_RET_ALLOW))
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	install := func() unix.Errno {
		_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
		return errno
	}
	errno := install()
	if errno == unix.EACCES && unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == nil {
		errno = install()
	}
	if errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}

func newestCall(number uint32) filter {
	return filter{load(0), skipUnless(unix.BPF_JGT, number, 1), answer(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))}
}

// invalid fails a call whose argument passes a test.
func invalid(call, arg uint32, test uint16, value uint32) filter {
	return filter{
		load(0), skipUnless(unix.BPF_JEQ, call, 3),
		load(16 + 8*arg), skipUnless(test, value, 1), answer(unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)),
	}
}

// load takes a word of struct seccomp_data.
func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func skipUnless(test uint16, value uint32, instructions uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: instructions}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}
