package fixers

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// serviceSettles is how long a Windows service has to stay up to count as started.
const serviceSettles = 3 * time.Second

// A serviceManager is Windows'. Its orders return before the service has obeyed.
type serviceManager interface {
	query(name string) scm.Service
	// order has a service go from its present state to another.
	order(name string, from, to scm.State) error
	setStartType(name string, start scm.StartType) error
	setDelayed(name string, delayed bool) error
	list() ([]scm.Service, error)
	// endProcess takes hold of a process, so that its PID cannot pass to another, and ends it if confirm agrees.
	endProcess(pid int, confirm func() error) error
}

func mayCommandServices(at site) error {
	if !at.host.Self.Privileged {
		return fmt.Errorf("only an administrator may change a service: %w", fs.ErrPermission)
	}
	return nil
}

// A serviceStateChange starts or stops a Windows service, and is taken back by the opposite.
type serviceStateChange struct {
	Name string `json:"name"`
	// From and To are SERVICE_STATUS's numbers.
	From scm.State `json:"from"`
	To   scm.State `json:"to"`

	manager serviceManager
	watch
}

func startWindowsService(step finding.StartWindowsService) *serviceStateChange {
	last := watch{last: step.LastLife}
	return &serviceStateChange{Name: step.Name, To: scm.Running, manager: windowsServices{}, watch: last}
}

func stopWindowsService(step finding.StopWindowsService) *serviceStateChange {
	return &serviceStateChange{Name: step.Name, To: scm.Stopped, manager: windowsServices{}}
}

func (c *serviceStateChange) prepare(_ context.Context, at site) error {
	s := c.manager.query(c.Name)
	if c.From = s.State; s.State.Pending() {
		c.From = scm.Stopped // there is no way back to being stuck
	}
	return cmp.Or(mayCommandServices(at), s.Err)
}

func (c *serviceStateChange) apply(ctx context.Context, at site) error {
	if err := c.reach(ctx, at, c.To); err != nil || c.To != scm.Running {
		return err
	}
	c.held = c.needed(min(serviceSettles, at.host.Timeout/2))
	pauseFor(ctx, at, c.held)
	if s := c.manager.query(c.Name); s.Err != nil {
		return s.Err
	} else if s.State != scm.Running {
		return fmt.Errorf("%s started, but did not stay up: its exit code is %s", c.Name, s.Exit)
	}
	return nil
}

// reach waits for whatever the service is doing to end, gives the order, and waits for that.
func (c *serviceStateChange) reach(ctx context.Context, at site, wanted scm.State) error {
	s, err := c.steady(ctx, at)
	if err != nil || s.State == wanted {
		return err
	}
	if err := c.manager.order(c.Name, s.State, wanted); err != nil {
		return fmt.Errorf("the service manager could not have %s %s: %w", c.Name, wanted, err)
	}
	at.host.LookAgain(ctx, serviceSettles, func() bool { return c.manager.query(c.Name).State != s.State })
	if s, err = c.steady(ctx, at); err == nil && s.State != wanted {
		return fmt.Errorf("%s is %s, and its exit code is %s", c.Name, s.State, s.Exit)
	}
	return err
}

// steady waits until the service is not on its way from one state to another.
func (c *serviceStateChange) steady(ctx context.Context, at site) (s scm.Service, _ error) {
	settled := func() bool {
		s = c.manager.query(c.Name)
		return s.Err != nil || !s.State.Pending()
	}
	if !settled() {
		at.host.LookAgain(ctx, jobLimit, settled)
	}
	if s.State.Pending() {
		return s, fmt.Errorf("%s is still %s after %s", c.Name, s.State, jobLimit)
	}
	return s, s.Err
}

func (c *serviceStateChange) canUndo(_ context.Context, at site) error {
	return cmp.Or(mayCommandServices(at), c.manager.query(c.Name).Err)
}

// revert only starts a service that was paused and has been stopped.
func (c *serviceStateChange) revert(ctx context.Context, at site) error {
	if c.From == scm.Paused && c.manager.query(c.Name).State == scm.Stopped {
		return c.reach(ctx, at, scm.Running)
	}
	return c.reach(ctx, at, c.From)
}

// A startTypeChange sets when a Windows service starts.
type startTypeChange struct {
	Name string `json:"name"`
	// From and To are sc.exe's words.
	From string `json:"from"`
	To   string `json:"to"`

	manager serviceManager
}

func setStartType(step finding.SetStartType) *startTypeChange {
	return &startTypeChange{Name: step.Name, From: step.From, To: step.To, manager: windowsServices{}}
}

func (c *startTypeChange) prepare(_ context.Context, at site) error {
	return c.expect(at, "the preview", c.From)
}

func (c *startTypeChange) canUndo(_ context.Context, at site) error {
	return c.expect(at, "the fix", c.To, c.From)
}

func (c *startTypeChange) apply(context.Context, site) error {
	if err := c.set(c.To); err != nil {
		return err
	}
	return c.setDelay(c.To)
}

// revert leaves the delay alone unless the step names one: older journals say "auto" of a delayed start too.
func (c *startTypeChange) revert(context.Context, site) error {
	if err := c.set(c.From); err != nil || c.From != scm.DelayedAuto && c.To != scm.DelayedAuto {
		return err
	}
	return c.setDelay(c.From)
}

func (c *startTypeChange) setDelay(word string) error {
	delayed := word == scm.DelayedAuto
	if delayed == c.manager.query(c.Name).Delayed {
		return nil
	}
	if err := c.manager.setDelayed(c.Name, delayed); err != nil {
		return fmt.Errorf("the service manager would not change the delay of %s: %w", c.Name, err)
	}
	return nil
}

func (c *startTypeChange) expect(at site, since string, types ...string) error {
	if err := mayCommandServices(at); err != nil {
		return err
	}
	s := c.manager.query(c.Name)
	if s.Err == nil && !slices.Contains(types, s.Start.String()) && !slices.Contains(types, s.StartWord()) {
		return fmt.Errorf("the start type of %s: %w %s", c.Name, errChanged, since)
	}
	return s.Err
}

func (c *startTypeChange) set(word string) error {
	for start := range scm.Disabled + 1 {
		if start.String() == strings.TrimPrefix(word, "delayed-") {
			return c.manager.setStartType(c.Name, start)
		}
	}
	return fmt.Errorf("%q is not a start type", word)
}

// lastChance is the least that a stuck service is watched for a sign of life before it is ended.
const lastChance = 30 * time.Second

// A stuckServiceEnd ends the process of a Windows service that never finishes starting or stopping.
type stuckServiceEnd struct {
	Ended bool `json:"ended"`

	step    finding.EndStuckService
	manager serviceManager
}

func endStuckService(step finding.EndStuckService) *stuckServiceEnd {
	return &stuckServiceEnd{step: step, manager: windowsServices{}}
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
			return fmt.Errorf("%s is making progress, so its process was not ended", e.step.Name)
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
