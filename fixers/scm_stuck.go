package fixers

import (
	"context"
	"fmt"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// lastChance is the least that a stuck service is watched for a sign of life before it is ended.
const lastChance = 30 * time.Second

// A stuckServiceEnd ends the process of a Windows service that never finishes starting or stopping.
type stuckServiceEnd struct {
	Ended bool `json:"ended"`

	step    finding.EndStuckService
	manager serviceManager
}

func (e *stuckServiceEnd) prepare(_ context.Context, at site) error {
	if err := mayCommandServices(at); err != nil {
		return err
	}
	_, err := e.confirm(at)
	return err
}

// confirm sees that the service is still stuck in the same process, and alone there.
func (e *stuckServiceEnd) confirm(at site) (scm.Service, error) {
	all, err := e.manager.list()
	if err != nil {
		return scm.Service{}, err
	}
	if others := scm.SharingWith(all, e.step.Name, e.step.PID); len(others) > 0 {
		return scm.Service{}, fmt.Errorf("process %d also runs the service %s", e.step.PID, others[0])
	}
	s := e.manager.query(e.step.Name)
	p, err := at.host.Process(e.step.PID)
	if s.Err == nil && (!s.State.Pending() || s.PID != e.step.PID || err != nil || p.Start != e.step.Start) {
		return s, fmt.Errorf("%s: %w the preview", e.step.Name, errChanged)
	}
	return s, s.Err
}

func (e *stuckServiceEnd) apply(ctx context.Context, at site) error {
	before, err := e.confirm(at)
	if err != nil {
		return err
	}
	watch := max(before.WaitHint, lastChance)
	at.say(fmt.Sprintf("Watching %s for %s, in case it is only slow", e.step.Name, watch))
	select {
	case <-time.After(watch):
	case <-at.quit:
		return errStopped
	}
	err = e.manager.endProcess(e.step.PID, func() error {
		now, err := e.confirm(at)
		if err != nil {
			return err
		} else if now.ProgressedFrom(before) {
			return fmt.Errorf("%s is making progress, and was left to it", e.step.Name)
		}
		e.Ended = true
		return at.record()
	})
	if err != nil {
		return err
	}
	ended := func() bool { return e.manager.query(e.step.Name).PID != e.step.PID }
	if at.host.LookAgain(ctx, at.host.Timeout, ended); !ended() {
		return fmt.Errorf("process %d was ended by force, but the service manager still lists it", e.step.PID)
	}
	return nil
}

func (e *stuckServiceEnd) canUndo(context.Context, site) error { return nil }

func (e *stuckServiceEnd) revert(context.Context, site) error {
	if e.Ended {
		return errIrreversible
	}
	return nil
}
