package guard

import (
	"errors"

	"golang.org/x/sys/unix"
)

// A tracee is a thread that ptrace has stopped at a trapped call. A tracer
// cannot give it descriptors, but can have it make one other call in that one's place.
type tracee struct {
	tracer    *tracer
	thread    int
	registers registers // as they were at the trap
	gone      bool
}

// stillWaiting can rely on the thread's ID, which is not used again until the tracer has reaped it.
func (t *tracee) stillWaiting() error {
	if t.gone {
		return unix.ESRCH
	}
	return nil
}

// open fails with errors.ErrUnsupported where the thread cannot reach the file by its name, as in a chroot.
func (t *tracee) open(file string, flags int) (int, error) {
	// The name goes below the stack, clear of what a function may keep there, and is then wiped out again.
	const redZone = 128
	name := append([]byte(file), 0)
	address := uintptr(t.registers.stackPointer()-redZone-uint64(len(name))) &^ 15
	before := make([]byte, len(name))
	if _, err := unix.PtracePeekData(t.thread, address, before); err != nil {
		return 0, errors.ErrUnsupported
	}
	defer func() { _, _ = unix.PtracePokeData(t.thread, address, before) }()
	if _, err := unix.PtracePokeData(t.thread, address, name); err != nil {
		return 0, errors.ErrUnsupported
	}
	workingFolder := int64(unix.AT_FDCWD)
	fd, err := t.callInstead(unix.SYS_OPENAT, uint64(workingFolder), uint64(address), uint64(flags))
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		return 0, errors.ErrUnsupported
	}
	return fd, err
}

func (*tracee) replace(_, _ int) error { return errors.ErrUnsupported }

func (t *tracee) autobind() {
	const familyOnly = 2 // the length of an address with no path
	_, args := t.registers.call()
	_, _ = t.callInstead(unix.SYS_BIND, args[0], args[1], familyOnly)
}

func (t *tracee) exit() error { return t.registers.storeCall(t.thread, unix.SYS_EXIT_GROUP, 0, 0, 0) }

// callInstead has the thread make a call that does not block, and stops it again at that call's end.
func (t *tracee) callInstead(number uintptr, first, second, third uint64) (int, error) {
	if err := t.registers.storeCall(t.thread, number, first, second, third); err != nil {
		return 0, err
	}
	for {
		var now registers
		if ptrace(unix.PTRACE_SYSCALL, t.thread, 0) != nil || !t.awaitCallStop() || now.load(t.thread) != nil {
			t.gone = true
			return 0, unix.ESRCH
		}
		switch result, ended := now.result(); {
		case !ended: // before Linux 4.8, the stop at a call's entry comes after seccomp's
		case result < 0:
			return 0, unix.Errno(-result)
		default:
			return result, nil
		}
	}
}

// awaitCallStop takes other threads' events too: a killed process's end is not reported before theirs.
func (t *tracee) awaitCallStop() bool {
	const callStop = unix.SIGTRAP | 0x80
	for {
		e, ok := t.tracer.next()
		if !ok {
			return false
		}
		if e.thread == t.thread && e.status.StopSignal() == callStop {
			return true
		}
		if t.tracer.postponed = append(t.tracer.postponed, e); e.thread == t.thread {
			return false
		}
	}
}
