package guard

import (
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
	allow = verdict(unix.SECCOMP_RET_ALLOW)
	// notify hands a call to this process. A listener's filter has its own action in this one's place.
	notify        = verdict(unix.SECCOMP_RET_TRACE)
	notifyForeign = verdict(unix.SECCOMP_RET_TRACE | foreignMark)
)

// foreignMark tells a tracer that a call is of another architecture, whose numbers differ.
const foreignMark = 1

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

func ifAnyBit(arg, bits uint32) program {
	return slices.Concat(loadArg(arg), when(unix.BPF_JSET, bits, notify), allow)
}

func ifWriting(flagsArg uint32) program { return ifAnyBit(flagsArg, writingFlags) }

// compile builds the filter for a level. ownAddress is where this program makes its system calls.
//
// The filtered thread is one of Go's, and makes trapped calls at moments
// when nobody can answer them: the runtime preempts other threads with SIGURG,
// the child calls setsid, chdir and execve while the thread is suspended in
// vfork, and both call ptrace to hand the child to its tracer. Those must pass.
func compile(level level, ownAddress uint64) program {
	allowOwn := slices.Concat(
		load(addressOffset), when(unix.BPF_JEQ, uint32(ownAddress),
			load(addressOffset+4), when(unix.BPF_JEQ, uint32(ownAddress>>32), allow)),
		load(numberOffset))
	p := slices.Concat(
		load(archOffset),
		program{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch, Jt: 1}}, notifyForeign,
		load(numberOffset),
		when(unix.BPF_JSET, x32Bit, notify),
		when(unix.BPF_JGT, newestCall, refuse(unix.ENOSYS)),
		when(unix.BPF_JEQ, unix.SYS_TGKILL,
			loadArg(0), when(unix.BPF_JEQ, uint32(os.Getpid()), loadArg(2), when(unix.BPF_JEQ, uint32(unix.SIGURG), allow)),
			load(numberOffset)),
		when(unix.BPF_JEQ, unix.SYS_SETSID, allowOwn),
		when(unix.BPF_JEQ, unix.SYS_CHDIR, allowOwn),
		when(unix.BPF_JEQ, unix.SYS_EXECVE, allowOwn),
		when(unix.BPF_JEQ, unix.SYS_PTRACE, allowOwn),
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

// install puts a filter on the calling thread alone. Both seccomp(2) and
// prctl(2) do that, given two numbers and the program.
func install(call, first, second uintptr, p program) (int, error) {
	code := unix.SockFprog{Len: uint16(len(p)), Filter: &p[0]}
	result, _, errno := unix.Syscall(call, first, second, uintptr(unsafe.Pointer(&code)))
	// Giving up new privileges is a last resort, since it also stops sudo and SELinux transitions.
	if errno == unix.EACCES && unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == nil {
		result, _, errno = unix.Syscall(call, first, second, uintptr(unsafe.Pointer(&code)))
	}
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	return int(result), nil
}

// A rule is what the guard does about one system call.
type rule struct {
	// filter decides from the arguments whether to trap the call. Nil always does.
	filter program
	// looksUp marks a call that finds files. The level "lookups" always traps it.
	looksUp bool
	answer  func(*call) error
}

// x32Bit marks the calls of amd64's 32-bit ABI.
const x32Bit = 0x40000000

// newestCall is file_setattr, of Linux 6.17. Later calls might change the host
// in ways that the rules do not know, so they seem not to exist.
const newestCall = 469
