package guard

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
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
	groups []int
	status unix.WaitStatus
	ended  bool
}

// found starts the family's first process, which must lead a new session.
func (f *family) found(start func() (int, error)) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		return 0, unix.ECANCELED
	}
	pid, err := start()
	if err == nil {
		f.leader, f.groups = pid, []int{pid}
		f.status = unix.WaitStatus(unix.SIGKILL) // stands if it can never be reaped
	}
	return pid, err
}

func (f *family) addGroup(group int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.groups, group) {
		f.groups = append(f.groups, group)
	}
}

func (f *family) hasGroup(group int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Contains(f.groups, group)
}

func (f *family) has(pid int) bool {
	group, err := unix.Getpgid(pid)
	return err == nil && f.hasGroup(group)
}

// end kills and reaps whatever is still alive after the grace. It returns the
// first process's exit code, and whether anything had to be killed.
func (f *family) end(grace time.Duration) (code int, killed bool) {
	if killed = !f.sweepUntilGone(0, grace); killed && !f.sweepUntilGone(unix.SIGKILL, killPatience) {
		go f.sweepUntilGone(unix.SIGKILL, time.Hour)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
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
	for _, group := range f.groups {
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
	return reaped, alive
}

// findStrays adds the groups of adopted orphans that have the family's session
// or its mark. The kernel gives orphans to the main thread.
func (f *family) findStrays() {
	children, _ := os.ReadFile(procPath(os.Getpid(), "task", strconv.Itoa(os.Getpid()), "children"))
	for field := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(field)
		child, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		stat, err := child.Stat()
		if err != nil || slices.Contains(f.groups, stat.PGRP) {
			continue
		}
		if environment, _ := child.Environ(); stat.Session == f.leader || slices.Contains(environment, f.mark) {
			f.groups = append(f.groups, stat.PGRP)
		}
	}
}

func procPath(pid int, elem ...string) string {
	return "/proc/" + strconv.Itoa(pid) + "/" + strings.Join(elem, "/")
}
