package guard

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

// A transport is how trapped calls reach this process. The rules are the same for both.
type transport int

const (
	byNotification transport = iota // seccomp_unotify(2), from Linux 5.9: the faster
	byPtrace                        // ptrace(2) with SECCOMP_RET_TRACE, from Linux 3.8
)

// A suspended thread waits for the answer to a trapped call. These are the things
// that each transport does to it in its own way, or answers with errors.ErrUnsupported.
type suspended interface {
	// stillWaiting fails if the thread has gone, so that its ID may be a stranger's.
	stillWaiting() error
	// open gives the thread a new descriptor for a file.
	open(file string, flags int) (int, error)
	// replace makes the thread's descriptor theirs a copy of ours.
	replace(theirs, ours int) error
	// autobind gives the socket of a trapped bind(2) an abstract address. See unix(7).
	autobind()
	// exit ends the thread's process with code 0, once the call is answered with errProceed.
	exit() error
}

// Available returns nil, or why this kernel cannot give the guard. Only the first call costs anything.
func Available() error {
	_, err := bestTransport()
	return err
}

var bestTransport = sync.OnceValues(func() (transport, error) {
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
	if _, err := tryNotification(); err == nil {
		return byNotification, nil
	}
	if err := tryPtrace(); err != nil {
		return 0, fmt.Errorf("the guard needs seccomp filters, with user notification or ptrace, and neither works here: %w", err)
	}
	return byPtrace, nil
})
