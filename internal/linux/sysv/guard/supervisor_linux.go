package guard

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A listener receives the calls that a filter traps. See seccomp_unotify(2).
type listener int

// notification is struct seccomp_notif.
type notification struct {
	id      uint64
	thread  uint32
	_       uint32
	number  uint32
	arch    uint32
	address uint64
	args    [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

func (l listener) ioctl(request uintptr, arg unsafe.Pointer) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(arg))
		if errno == 0 {
			return int(result), nil
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// receive waits for a call. It returns false once nothing carries the filter.
func (l listener) receive() (notification, bool) {
	for {
		fds := []unix.PollFd{{Fd: int32(l), Events: unix.POLLIN}}
		if _, err := unix.Poll(fds, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || fds[0].Revents&(unix.POLLHUP|unix.POLLNVAL) != 0 {
			return notification{}, false
		}
		if fds[0].Revents&unix.POLLIN == 0 {
			continue
		}
		var n notification
		if _, err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); !errors.Is(err, unix.ENOENT) {
			return n, err == nil
		}
	}
}

// errProceed is the answer that has the kernel carry out the call after all.
var errProceed = errors.New("the call is harmless")

// respond ends a call with a value, an error number or errProceed.
func (l listener) respond(id uint64, value int, err error) {
	r := response{id: id}
	errno := unix.EIO
	switch {
	case err == nil:
		r.value = int64(value)
	case errors.Is(err, errProceed):
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	default:
		errors.As(err, &errno)
		r.errno = -int32(errno)
	}
	_, _ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // fails only if the caller has gone
}

// anyDescriptor asks give for the caller's lowest free descriptor.
const anyDescriptor = -1

// give copies our descriptor fd into a caller, as its descriptor number as.
func (l listener) give(id uint64, fd, as, openFlags int) (int, error) {
	request := struct { // struct seccomp_notif_addfd
		id                           uint64
		flags, from, to, targetFlags uint32
	}{id: id, from: uint32(fd), targetFlags: uint32(openFlags & unix.O_CLOEXEC)}
	if as != anyDescriptor {
		request.flags, request.to = unix.SECCOMP_ADDFD_FLAG_SETFD, uint32(as)
	}
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

// A supervisor answers the calls of whichever command its station is running.
type supervisor struct{ watch atomic.Pointer[watch] }

func superviseThisThread(level level) (*supervisor, error) {
	ownAddress, err := tryKernel()
	if err != nil {
		return nil, err
	}
	fd, err := install(compile(level, ownAddress))
	if err != nil {
		return nil, err
	}
	// Caller and supervisor take turns, so they may as well share a processor (Linux 6.6).
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	s := &supervisor{}
	go s.serve(listener(fd))
	return s, nil
}

func (s *supervisor) serve(l listener) {
	defer unix.Close(int(l))
	for {
		n, ok := l.receive()
		if !ok {
			return
		}
		c := &call{notification: n, listener: l, watch: s.watch.Load()}
		if c.watch == nil {
			l.respond(n.id, 0, unix.ENOSYS)
		} else if err := c.answer(); !errors.Is(err, errAborted) {
			l.respond(n.id, c.result, err)
		}
	}
}

// Available returns nil, or why this kernel cannot give the guard. Only the first call costs anything.
func Available() error {
	_, err := tryKernel()
	return err
}

// tryKernel traps one call of our own, and returns the address that it came from.
var tryKernel = sync.OnceValues(func() (uint64, error) {
	if len(rules) == 0 {
		return 0, fmt.Errorf("the guard does not know the system calls of %s", runtime.GOARCH)
	}
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return 0, errors.New("the guard needs /proc, mounted for this PID namespace")
	}
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if scope := strings.TrimSpace(string(scope)); scope == "3" || scope == "2" && os.Geteuid() != 0 {
		return 0, fmt.Errorf("the guard must read a script's memory, which kernel.yama.ptrace_scope=%s forbids", scope)
	}
	address, err := trapOwnCall()
	if err != nil {
		return 0, fmt.Errorf("the guard needs seccomp user notification (Linux 5.9 or later), which is missing, forbidden or taken here: %w", err)
	}
	return address, nil
})

func trapOwnCall() (uint64, error) {
	var fd int
	installed := make(chan error)
	onDisposableThread(func() {
		var err error
		fd, err = install(append(load(numberOffset), append(when(unix.BPF_JEQ, unix.SYS_GETSID, notify), allow...)...))
		installed <- err
		if err == nil {
			_, _, _ = unix.Syscall(unix.SYS_GETSID, 0, 0, 0)
		}
	})
	if err := <-installed; err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	l := listener(fd)
	n, ok := l.receive()
	if !ok {
		return 0, errors.New("no notification came")
	}
	defer l.respond(n.id, 0, errProceed)
	given, err := l.give(n.id, fd, anyDescriptor, unix.O_CLOEXEC)
	if err != nil {
		return 0, os.NewSyscallError("SECCOMP_IOCTL_NOTIF_ADDFD", err)
	}
	unix.Close(given)
	// A container's own filter may forbid this.
	if err := (&call{notification: n}).read(n.address, make([]byte, 1)); err != nil {
		return 0, os.NewSyscallError("process_vm_readv", err)
	}
	return n.address, nil
}
