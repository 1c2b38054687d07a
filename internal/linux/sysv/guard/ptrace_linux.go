package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/parallel"
)

// tryPtrace sees whether a shell's look for a file can be trapped and read.
var tryPtrace = sync.OnceValue(func() error {
	const missing = "/proc/hostmend"
	launchers.enter()
	defer launchers.leave()
	trial := Command{Path: "/bin/sh", Args: []string{"-c", "test -e " + missing}, Trace: true}
	result, err := attempt(context.Background(), trial, setup{level: lookups, transport: byPtrace}, time.Now().Add(defaultTimeout))
	if err == nil && !slices.Contains(result.Trace.Missing, missing) {
		return errors.New("a traced program's calls cannot be read")
	}
	return err
})

// filterForPtrace puts the filter on this thread, through prctl: Linux 3.10 has no seccomp(2).
func filterForPtrace(level level) error {
	// This file describes the call that reads it, and ends in that call's address. See proc_pid_syscall(5).
	call, err := os.ReadFile(procPath(os.Getpid(), "task", strconv.Itoa(unix.Gettid()), "syscall"))
	if err != nil {
		return err
	}
	text := strings.TrimSpace(string(call))
	ownAddress, err := strconv.ParseUint(text[strings.LastIndexByte(text, ' ')+1:], 0, 64)
	if err != nil {
		return fmt.Errorf("finding this program's system calls: %w", err)
	}
	_, err = install(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, compile(level, ownAddress))
	return err
}

// handToTracer passes a new command from this thread, which cannot answer calls
// since its own are filtered, to another. The command stays stopped in between.
func handToTracer(pid int, w *watch, exited chan<- error) {
	err := detachStopped(pid)
	parallel.Go(func() {
		runtime.LockOSThread() // a tracer is a thread
		defer runtime.UnlockOSThread()
		const options = unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL |
			unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE
		if err == nil {
			err = ptrace(unix.PTRACE_SEIZE, pid, options)
		}
		report := sync.OnceFunc(func() { exited <- os.NewSyscallError("ptrace", err) })
		if err == nil {
			_ = unix.Kill(pid, unix.SIGCONT)
			w.catch((&tracer{watch: w, reportExit: report}).run)
		}
		w.family.endTracing()
		report()
	})
}

// detachStopped lets go of a child that asked to be traced, before it has run any of its program.
func detachStopped(pid int) error {
	if err := awaitStop(pid); err != nil {
		return err
	}
	if err := ptrace(unix.PTRACE_DETACH, pid, uintptr(unix.SIGSTOP)); err != nil {
		return err
	}
	return awaitStop(pid)
}

func awaitStop(pid int) error {
	e, err := wait(pid, unix.WUNTRACED)
	if err == nil && !e.status.Stopped() {
		return unix.ESRCH
	}
	return err
}

func ptrace(request, thread int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(thread), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// An event is a thread's stop or end.
type event struct {
	thread int
	status unix.WaitStatus
}

func wait(target, flags int) (e event, err error) {
	for {
		if e.thread, err = unix.Wait4(target, &e.status, flags|unix.WALL, nil); !errors.Is(err, unix.EINTR) {
			return e, err
		}
	}
}

// A tracer follows one command and all that it starts.
type tracer struct {
	watch *watch
	// reportExit tells, once, that the first process has exited.
	reportExit func()
	// postponed are events that came while a call was being answered.
	postponed []event
	// childChanged receives SIGCHLD, once there is more than one process group to wait for.
	childChanged chan os.Signal
}

// run returns when no process is left.
func (t *tracer) run() {
	defer func() { signal.Stop(t.childChanged) }()
	for e, ok := t.next(); ok; e, ok = t.next() {
		t.handle(e)
		for len(t.postponed) > 0 {
			e, t.postponed = t.postponed[0], t.postponed[1:]
			t.handle(e)
		}
	}
}

// next waits for an event in the family's process groups. A wait for any child
// would also take the children of the rest of this program.
func (t *tracer) next() (e event, ok bool) {
	for {
		groups := t.watch.family.allGroups()
		if len(groups) == 1 {
			e, err := wait(-groups[0], 0)
			return e, err == nil
		}
		if t.childChanged == nil {
			t.childChanged = make(chan os.Signal, 1)
			signal.Notify(t.childChanged, unix.SIGCHLD)
		}
		alive := false
		for _, group := range slices.Concat(groups, groups) { // one pass can miss a process that is changing its group
			e, err := wait(-group, unix.WNOHANG)
			if err == nil && e.thread != 0 {
				return e, true
			}
			alive = alive || err == nil
		}
		if !alive {
			return event{}, false
		}
		<-t.childChanged
	}
}

// handle deals with an event, and lets the thread go on. See "Stopped states" in ptrace(2).
func (t *tracer) handle(e event) {
	if !e.status.Stopped() {
		// With no leftovers, the report comes once tracing has ended, and so nobody waits for that.
		if family := t.watch.family; family.noteExit(e.thread, e.status) && slices.ContainsFunc(family.allGroups(), hasChildIn) {
			t.reportExit()
		}
		return
	}
	request, deliver := unix.PTRACE_CONT, unix.Signal(0)
	switch cause := int(e.status >> 16); {
	case cause == unix.PTRACE_EVENT_SECCOMP:
		if !t.answer(e.thread) {
			return
		}
	case cause == unix.PTRACE_EVENT_STOP && e.status.StopSignal() != unix.SIGTRAP:
		request = unix.PTRACE_LISTEN // stopped by a signal, until SIGCONT
	case cause == 0:
		deliver = e.status.StopSignal()
	}
	_ = ptrace(request, e.thread, uintptr(deliver)) // fails only if it has been killed
}

// answer decides a thread's trapped call, and reports whether the thread may go on.
func (t *tracer) answer(thread int) bool {
	stopped := &tracee{tracer: t, thread: thread}
	mark, err := unix.PtraceGetEventMsg(thread)
	if err != nil || stopped.registers.load(thread) != nil {
		return false
	}
	c := &call{watch: t.watch, suspended: stopped, thread: thread, foreign: mark == foreignMark}
	c.number, c.args = stopped.registers.call()
	switch err := c.answer(); {
	case errors.Is(err, errAborted), stopped.gone:
		return false
	case errors.Is(err, errProceed):
		return true
	case err != nil:
		c.result = -int(errnoOf(err))
	}
	return stopped.registers.storeResult(thread, c.result) == nil
}
