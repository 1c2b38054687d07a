package fixers

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
)

// LacksRights reports whether Apply would refuse fix because this user is not
// root. It changes nothing and runs nothing, so it can be asked of every fix.
func (f *Fixer) LacksRights(ctx context.Context, fix finding.Fix) bool {
	at := site{host: f.host, stateDir: f.journal.stateDir, say: func(string) {}}
	return !host.Privileged() && slices.ContainsFunc(fix.Steps, func(step finding.Step) bool {
		return errors.Is(rightsFor(ctx, at, step), fs.ErrPermission)
	})
}

// rightsFor prepares a step, or where that is slow or asks the system, checks its rights alone.
func rightsFor(ctx context.Context, at site, step finding.Step) error {
	control := func(job finding.LaunchdJob) error {
		return mayControl(at, launchd.Target{Domain: launchd.Domain(job.Domain), Label: job.Label})
	}
	switch step := step.(type) {
	case finding.InstallPerMachine:
		return fs.ErrPermission
	case finding.RestartUnit, finding.StartUnit, finding.ReloadUnit:
		return mayCommandInit(at)
	case finding.StartJob:
		return control(step.LaunchdJob)
	case finding.StopJob:
		return control(step.LaunchdJob)
	case finding.RestartJob:
		return control(step.LaunchdJob)
	case finding.RemovePidfile:
		return removeFile(step.Path, step.Was).prepare(ctx, at)
	}
	_, a, err := plan(step)
	if err != nil {
		return err
	}
	return a.prepare(ctx, at)
}
