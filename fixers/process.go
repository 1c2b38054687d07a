package fixers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// A processEnd ends one process. The journal needs to know only whether it came to that.
type processEnd struct {
	Signalled bool `json:"signalled"`
	Restarted bool `json:"restarted,omitempty"`

	step finding.EndProcess
}

func (e *processEnd) prepare(_ context.Context, at site) error {
	if pid := e.step.PID; pid <= 1 || pid == os.Getpid() || e.step.Start == 0 || !at.host.Live() {
		return fmt.Errorf("process %d is not one that hostmend may end", pid)
	}
	err := e.signal(at, syscall.Signal(0)) // which only asks whether we may
	if errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("process %d has ended since the preview; scan again", e.step.PID)
	}
	return err
}

func (e *processEnd) apply(ctx context.Context, at site) error {
	gone, err := e.await(at, e.step.Patience, at.quit)
	for _, signal := range []os.Signal{syscall.SIGTERM, os.Kill} {
		if gone || err != nil {
			break
		}
		if signal == os.Kill && e.step.Gently {
			return fmt.Errorf("process %d was asked to end, and has not yet", e.step.PID)
		}
		e.Signalled, e.Restarted = true, e.step.Restarted
		if err = at.record(); err == nil {
			err = e.signal(at, signal)
		}
		if err == nil || errors.Is(err, os.ErrProcessDone) {
			if e.step.NoWait {
				return nil
			}
			gone, err = e.await(at, at.host.Timeout, nil)
		}
	}
	switch {
	case err != nil:
		return err
	case !gone:
		return fmt.Errorf("process %d does not end even by force: it is waiting in the kernel, as on a hung mount", e.step.PID)
	case e.step.Lock == "":
		return nil
	}
	lock := removeFile(finding.RemoveFile{Path: e.step.Lock, Was: e.step.LockWas})
	if err = lock.prepare(ctx, at); err == nil {
		err = lock.apply(ctx, at)
	}
	if errors.Is(err, errChanged) {
		return nil // the process removed it, and the next may have made its own
	}
	return err
}

// alive reports whether the PID still belongs to the process that was previewed.
func (e *processEnd) alive(at site) (bool, error) {
	p, err := at.host.Process(e.step.PID)
	switch {
	case errors.Is(err, host.ErrGone):
		return false, nil
	case err == nil && p.Start == 0 && !p.Zombie:
		err = fmt.Errorf("process %d: %w", e.step.PID, fs.ErrPermission)
	}
	return p.PID == e.step.PID && p.Start == e.step.Start && !p.Zombie, err
}

// signal takes hold of the process first and confirms it second. Where that
// hold is a pidfd or a handle, as on Linux 5.3 and Windows, no other process
// can get the signal even if the PID is given out again in between.
func (e *processEnd) signal(at site, signal os.Signal) error {
	process, unheld := os.FindProcess(e.step.PID)
	if unheld == nil {
		defer process.Release() //nolint:errcheck // it only closes the hold
	}
	alive, err := e.alive(at)
	switch {
	case err != nil:
	case !alive:
		err = os.ErrProcessDone
	case unheld != nil:
		err = unheld
	case runtime.GOOS != "windows":
		err = process.Signal(signal)
	case signal != syscall.Signal(0):
		err = process.Kill() // Windows has no gentler way
	}
	if err != nil {
		return fmt.Errorf("process %d: %w", e.step.PID, err)
	}
	return nil
}

// await waits for the process to go, which is no child of ours and so must be asked after.
func (e *processEnd) await(at site, limit time.Duration, quit <-chan struct{}) (gone bool, err error) {
	stopped := poll(quit, limit, quickPoll, func() bool {
		var alive bool
		alive, err = e.alive(at) // one that is on its way out can be unreadable for a moment
		gone = err == nil && !alive
		return gone
	})
	return gone, cmp.Or(stopped, err)
}

func (e *processEnd) canUndo(context.Context, site) error { return nil }

func (e *processEnd) revert(_ context.Context, at site) error {
	if e.Signalled {
		at.leave("the process that was told to end is not brought back")
	}
	if e.Signalled && !e.Restarted {
		return errIrreversible
	}
	return nil
}
