package guard

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/parallel"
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

// respond ends a call with a value, an error number or errProceed.
func (l listener) respond(id uint64, value int, err error) {
	r := response{id: id}
	switch {
	case err == nil:
		r.value = int64(value)
	case errors.Is(err, errProceed):
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	default:
		r.errno = -int32(errnoOf(err))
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

// A notified thread is one that a listener holds.
type notified struct {
	listener listener
	notification
}

func (n notified) stillWaiting() error {
	_, err := n.listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id))
	return err
}

func (n notified) open(file string, flags int) (int, error) {
	fd, err := unix.Open(file, flags|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	_ = unix.SetNonblock(fd, flags&unix.O_NONBLOCK != 0)
	return n.listener.give(n.id, fd, anyDescriptor, flags)
}

func (n notified) replace(theirs, ours int) error {
	_, err := n.listener.give(n.id, ours, theirs, 0)
	return err
}

func (n notified) autobind() {
	process, err := unix.PidfdOpen(identify(int(n.thread)).process, 0)
	if err != nil {
		return
	}
	defer unix.Close(process)
	if socket, err := unix.PidfdGetfd(process, int(int32(n.args[0])), 0); err == nil {
		defer unix.Close(socket)
		_ = unix.Bind(socket, &unix.SockaddrUnix{})
	}
}

// exit is beyond a listener, which can answer a call but not turn it into another.
func (notified) exit() error { return errors.ErrUnsupported }

// filterForNotification puts the filter on this thread, and answers the calls
// of its children on behalf of whichever watch is current.
func filterForNotification(level level, current *atomic.Pointer[watch]) error {
	ownAddress, err := tryNotification()
	if err != nil {
		return err
	}
	fd, err := installWithListener(compile(level, ownAddress))
	if err != nil {
		return err
	}
	// Caller and listener take turns, so they may as well share a processor (Linux 6.6).
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	parallel.Go(func() {
		defer unix.Close(fd) // from then on, every trapped call fails
		if crash := parallel.Catch(func() { listener(fd).serve(current) }); crash != nil {
			current.Load().crashed(crash)
		}
	})
	return nil
}

func (l listener) serve(current *atomic.Pointer[watch]) {
	for {
		n, ok := l.receive()
		if !ok {
			return
		}
		c := &call{
			watch: current.Load(), suspended: notified{l, n},
			thread: int(n.thread), number: uintptr(n.number), args: n.args, foreign: n.arch != auditArch,
		}
		if c.watch == nil {
			l.respond(n.id, 0, unix.ENOSYS)
		} else if err := c.answer(); !errors.Is(err, errAborted) {
			l.respond(n.id, c.result, err)
		}
	}
}

// installWithListener puts a filter on the calling thread alone, and returns its listener.
func installWithListener(p program) (int, error) {
	p = slices.Clone(p)
	for i, instruction := range p {
		if instruction == notify[0] || instruction == notifyForeign[0] {
			p[i].K = unix.SECCOMP_RET_USER_NOTIF
		}
	}
	// Without SPEC_ALLOW, kernels before 5.16 slow a filtered process with Spectre defences.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	// This (Linux 5.19) keeps a signal from restarting a call that is being answered.
	fd, err := install(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, p)
	if errors.Is(err, unix.EINVAL) {
		return install(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, p)
	}
	return fd, err
}

// tryNotification traps one call of our own, and returns the address that it came from.
var tryNotification = sync.OnceValues(trapOwnCall)

func trapOwnCall() (uint64, error) {
	trial := slices.Concat(load(numberOffset), when(unix.BPF_JEQ, unix.SYS_GETSID, notify), allow)
	var fd int
	err := onDisposableThread(func() (err error) {
		fd, err = installWithListener(trial)
		return err
	}, func() { _, _, _ = unix.Syscall(unix.SYS_GETSID, 0, 0, 0) })
	if err != nil {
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
	if err := (&call{thread: int(n.thread)}).read(n.address, make([]byte, 1)); err != nil {
		return 0, os.NewSyscallError("process_vm_readv", err)
	}
	return n.address, nil
}
