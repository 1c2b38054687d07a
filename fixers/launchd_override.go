package fixers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
)

// An overrideChange has launchd enable or disable a job. The store itself is
// never written: launchd would not notice, and may be saving it.
type overrideChange struct {
	Target   launchd.Target `json:"target"`
	Disabled bool           `json:"disabled"`
	Was      bool           `json:"was"`
}

func setOverride(step finding.SetOverride) *overrideChange {
	return &overrideChange{launchd.Target{Domain: launchd.Domain(step.Domain), Label: step.Label}, step.Disabled, step.Was}
}

func (o *overrideChange) prepare(_ context.Context, at site) error { return mayControl(at, o.Target) }

func (o *overrideChange) apply(ctx context.Context, at site) error { return o.set(ctx, at, o.Disabled) }

func (o *overrideChange) canUndo(_ context.Context, at site) error { return mayControl(at, o.Target) }

func (o *overrideChange) revert(ctx context.Context, at site) error {
	now, err := launchd.Launchctl{Host: at.host}.Overrides(ctx, o.Target.Domain)
	if err == nil && now.Disables(o.Target.Label, o.Was) == o.Was {
		return nil
	}
	if err := o.set(ctx, at, o.Was); err != nil {
		return err
	}
	at.say(fmt.Sprintf("%s is %sd again. Its row stays in the store: no command removes one",
		o.Target, overrideVerb(o.Was)))
	return nil
}

func (o *overrideChange) set(ctx context.Context, at site, disabled bool) error {
	return launchctl(ctx, at, o.Target, overrideVerb(disabled), o.Target.String())
}

func overrideVerb(disabled bool) string {
	if disabled {
		return "disable"
	}
	return "enable"
}

// mayControl says why we cannot change a job.
func mayControl(at site, target launchd.Target) error {
	if _, err := launchd.ParseTarget(target.String()); err != nil {
		return err
	}
	if !at.host.Live() || at.host.OS != "darwin" {
		return errors.New("this is not a running Mac")
	}
	self := at.host.Self
	ours := target.Domain == launchd.GUI(self.UID) || target.Domain == launchd.User(self.UID)
	if !ours && !self.Privileged {
		return fmt.Errorf("%s: %w", target, fs.ErrPermission)
	}
	return nil
}

// launchctl runs a verb that changes a job. Every such call passes here, so that
// none is ever made for a domain alone.
func launchctl(ctx context.Context, at site, target launchd.Target, args ...string) error {
	if err := mayControl(at, target); err != nil {
		return err
	}
	answer, err := at.host.Run(ctx, at.host.Timeout, launchd.Program, args...)
	if err != nil {
		return err
	}
	return launchd.Failure(args[0], answer)
}
