package guard

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/parallel"
)

const (
	// leftoverGrace lets a child that is on its way out get there: one that the
	// script has just killed, or a filter with output still to pass on.
	leftoverGrace = 100 * time.Millisecond
	// killPatience is how long a result waits for a killed process. One that is
	// stuck on a hung mount takes longer, and is reaped in the background.
	killPatience = 500 * time.Millisecond
)

// A family is a command and all that descends from it.
//
// It is known by its process groups, since the filter reports each new one. As
// this process adopts orphans, any survivor has an ancestor that is a child of
// ours in one of those groups. And a group that holds a child of ours cannot
// have been reused by a stranger, so it is safe to kill.
type family struct {
	// mark is an environment entry that only this family has. It stands in for
	// the filter's reports when there is no filter.
	mark string

	mu     sync.Mutex
	leader int
	groups map[int]killSwitch
	status unix.WaitStatus
	ended  bool
	// traced says that a tracer waits for these processes, so that nobody else may.
	traced bool
}

// start starts the family's first process, which must lead a new session.
func (f *family) start(traced bool, spawn func() (int, error)) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		return 0, unix.ECANCELED
	}
	pid, err := spawn()
	if err == nil {
		f.leader, f.traced, f.groups[pid] = pid, traced, newKillSwitch(pid)
		f.status = unix.WaitStatus(unix.SIGKILL) // stands if it can never be reaped
	}
	return pid, err
}

// addGroup notes a group that a process is about to make, and forgets those that are gone.
func (f *family) addGroup(group int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	gone := func(target int) bool { return errors.Is(unix.Kill(target, 0), unix.ESRCH) }
	for old, killSwitch := range f.groups {
		if gone(old) && gone(-old) {
			killSwitch()
			delete(f.groups, old)
		}
	}
	if f.groups[group] == nil {
		f.groups[group] = newKillSwitch(group)
	}
}

func (f *family) allGroups() []int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.groups))
}

// noteExit takes what a tracer has reaped, and reports whether it was the first process.
func (f *family) noteExit(pid int, status unix.WaitStatus) (leader bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if pid == f.leader {
		f.status = status
	}
	return pid == f.leader
}

func (f *family) endTracing() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.traced = false
}

func (f *family) hasGroup(group int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.groups[group] != nil
}

func (f *family) has(pid int) bool {
	group, err := unix.Getpgid(pid)
	return err == nil && f.hasGroup(group)
}

// end kills and reaps whatever is still alive after the grace. It returns the
// first process's exit code, and whether anything had to be killed.
func (f *family) end(grace time.Duration) (code int, killed bool) {
	if killed = !f.sweepUntilGone(0, grace); killed && !f.sweepUntilGone(unix.SIGKILL, killPatience) {
		parallel.Go(func() { f.sweepUntilGone(unix.SIGKILL, time.Hour) })
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, killSwitch := range f.groups {
		killSwitch()
	}
	if f.status.Signaled() {
		return 128 + int(f.status.Signal()), killed
	}
	return f.status.ExitStatus(), killed
}

func (f *family) sweepUntilGone(signal unix.Signal, patience time.Duration) bool {
	deadline := time.Now().Add(patience)
	for pause := 100 * time.Microsecond; ; {
		reaped, alive := f.sweep(signal)
		switch {
		case reaped:
			// Its children have become ours, perhaps in a group that was swept already.
		case !alive:
			return true
		case time.Now().After(deadline):
			return false
		default:
			time.Sleep(min(pause, time.Until(deadline)))
			pause = min(2*pause, time.Second)
		}
	}
}

func (f *family) sweep(signal unix.Signal) (reaped, alive bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
	if f.mark != "" {
		f.findStrays()
	}
	for group := range f.groups {
		if f.traced {
			if hasChildIn(group) {
				_ = unix.Kill(-group, signal)
			}
			continue
		}
		var status unix.WaitStatus
		switch pid, _ := unix.Wait4(-group, &status, unix.WNOHANG|unix.WALL, nil); {
		case pid == 0:
			alive = true
			_ = unix.Kill(-group, signal)
		case pid > 0:
			reaped = true
			if pid == f.leader {
				f.status = status
			}
		}
	}
	return reaped, alive || f.traced
}

// hasChildIn reports whether a child or tracee of ours is in a group, and reaps nothing.
func hasChildIn(group int) bool {
	return unix.Waitid(unix.P_PGID, group, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

// findStrays adds the groups of adopted orphans that have the family's session
// or its mark. The kernel gives orphans to the main thread.
func (f *family) findStrays() {
	children := readProc(os.Getpid(), "task", strconv.Itoa(os.Getpid()), "children")
	for field := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(field)
		child, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		stat, err := child.Stat()
		if err != nil || f.groups[stat.PGRP] != nil {
			continue
		}
		if environment, _ := child.Environ(); stat.Session == f.leader || slices.Contains(environment, f.mark) {
			f.groups[stat.PGRP] = noKillSwitch
		}
	}
}

// A killSwitch has the kernel kill a process group when this process ends,
// however it ends.
//
// It is a pipe whose two ends ask for signal-driven I/O (fcntl(2)), with SIGKILL
// as the signal and the group as its receiver. Whichever end is closed first
// sets off the other. The kernel remembers the group itself, not its number, so
// a stranger that comes to have the number is safe.
//
// Calling it kills what is left of the group, and closes the pipe.
type killSwitch func()

func noKillSwitch() {}

// newKillSwitch gives noKillSwitch when descriptors have run out.
func newKillSwitch(group int) killSwitch {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return noKillSwitch
	}
	for _, end := range ends {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETOWN, -group) // if the group has gone, nobody is signalled
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
	}
	return sync.OnceFunc(func() {
		unix.Close(ends[0])
		unix.Close(ends[1])
	})
}
