package guard

import (
	"errors"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A program is classic BPF over struct seccomp_data. See seccomp(2).
type program = []unix.SockFilter

// Offsets in struct seccomp_data. An argument's is that of its low half.
const (
	numberOffset  = 0
	archOffset    = 4
	addressOffset = 8
	argsOffset    = 16
)

var (
	allow  = verdict(unix.SECCOMP_RET_ALLOW)
	notify = verdict(unix.SECCOMP_RET_USER_NOTIF)
)

func verdict(action uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func refuse(errno unix.Errno) program { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func loadArg(n uint32) program { return load(argsOffset + 8*n) }

// when runs then if the loaded word passes the test, and skips it otherwise.
func when(test uint16, operand uint32, then ...program) program {
	body := slices.Concat(then...)
	return append(program{{Code: unix.BPF_JMP | test | unix.BPF_K, K: operand, Jf: uint8(len(body))}}, body...)
}

func unlessZero(arg uint32) program {
	return slices.Concat(loadArg(arg), when(unix.BPF_JEQ, 0, allow), notify)
}

func ifOneOf(arg uint32, values ...uint32) program {
	p := loadArg(arg)
	for _, value := range values {
		p = append(p, when(unix.BPF_JEQ, value, notify)...)
	}
	return append(p, allow...)
}

func ifWriting(flagsArg uint32) program {
	return slices.Concat(loadArg(flagsArg), when(unix.BPF_JSET, writingFlags, notify), allow)
}

// compile builds the filter for a level. ownAddress is where this program makes its system calls.
//
// The filtered thread is one of Go's, and makes trapped calls at moments
// when the supervisor's goroutine may be unable to run: the runtime preempts
// other threads with SIGURG, and the child calls setsid, chdir and execve
// while the thread is suspended in vfork. Those must pass, or the process would deadlock.
func compile(level level, ownAddress uint64) program {
	allowOwn := slices.Concat(
		load(addressOffset), when(unix.BPF_JEQ, uint32(ownAddress),
			load(addressOffset+4), when(unix.BPF_JEQ, uint32(ownAddress>>32), allow)),
		load(numberOffset))
	p := slices.Concat(
		load(archOffset),
		program{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch, Jt: 1}}, notify,
		load(numberOffset),
		when(unix.BPF_JSET, x32Bit, notify),
		when(unix.BPF_JGT, newestCall, refuse(unix.ENOSYS)),
		when(unix.BPF_JEQ, unix.SYS_TGKILL,
			loadArg(0), when(unix.BPF_JEQ, uint32(os.Getpid()), loadArg(2), when(unix.BPF_JEQ, uint32(unix.SIGURG), allow)),
			load(numberOffset)),
		when(unix.BPF_JEQ, unix.SYS_SETSID, allowOwn),
		when(unix.BPF_JEQ, unix.SYS_CHDIR, allowOwn),
		when(unix.BPF_JEQ, unix.SYS_EXECVE, allowOwn),
	)
	for number, rule := range rules {
		filter := rule.filter
		if filter == nil || level == lookups && rule.looksUp {
			filter = notify
		}
		p = append(p, when(unix.BPF_JEQ, uint32(number), filter)...)
	}
	return append(p, allow...)
}

// install puts the filter on the calling thread alone, and returns its listener.
func install(p program) (int, error) {
	code := unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]}
	// The second flag (Linux 5.19) keeps a signal from restarting a call that is being answered.
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	// Without this, kernels before 5.16 slow a filtered process with Spectre defences.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	for restricted := false; ; {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&code)))
		switch {
		case errno == 0:
			return int(fd), nil
		case errors.Is(errno, unix.EINVAL) && flags&unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV != 0:
			flags &^= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
		case errors.Is(errno, unix.EACCES) && !restricted:
			// Only as a last resort, since it also stops sudo and SELinux transitions.
			restricted = true
			if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
				return 0, os.NewSyscallError("prctl", err)
			}
		default:
			return 0, os.NewSyscallError("seccomp", errno)
		}
	}
}
