package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/service/selftest"
	"github.com/hostmend/hostmend/internal/service/setup"
)

// An Outlook is what the host shows of a service's next start.
type Outlook struct {
	// Cause is why that would fail; zero if nothing shows that it would.
	Cause failure.Cause
	// Test is zero if its settings needed none, or if none is known.
	Test Test
}

// A Test is what came of a daemon's test of its own settings.
type Test struct {
	// By names the test's program; empty if none is known.
	By     string
	Passed bool
	// Rejection is zero unless it failed.
	Rejection failure.Cause
	// Err says why it could not be run, or why its answer is none.
	Err error
}

// foresight keeps what is worked out once for all who ask.
type foresight struct {
	reading, searching, looking sync.Once
	settings, all               *setup.Files
	outlook                     Outlook
}

// Settings returns those that a service reads. The caller must not change them.
func (s *Survey) Settings(svc *Service) *setup.Files {
	svc.foresight.reading.Do(func() {
		subject := svc.testSubject()
		l := setup.Launch{Name: svc.Name, Program: svc.Program()}
		l.CommandLine = strings.Join(slices.Concat([]string{l.Program}, svc.Args, subject.Process.Args), " ")
		if unit := svc.OwnUnit(); unit != nil {
			l.Definition = unit.Definition()
		} else if svc.Script != nil {
			l.Definition = []string{svc.Script.Path}
		}
		svc.foresight.settings = setup.InForce(s.Host, l, subject.UsualFiles()...)
	})
	return svc.foresight.settings
}

// AllSettings returns every file that may configure a service. That costs more than [Survey.Settings].
func (s *Survey) AllSettings(ctx context.Context, svc *Service) *setup.Files {
	svc.foresight.searching.Do(func() { svc.foresight.all = setup.Of(ctx, s.Host, s.Settings(svc).Launch) })
	return svc.foresight.all
}

// Started returns when the oldest of a service's processes did; zero if it has none.
func (s *Survey) Started(svc *Service) time.Time {
	if p := svc.oldest(); p.PID != 0 && s.Table != nil {
		return s.Table.Taken.Add(-p.Age)
	}
	return time.Time{}
}

func (s *Service) oldest() (oldest host.Process) {
	for _, p := range slices.Concat(s.Main, s.Leftover) {
		if oldest.PID == 0 || p.Age > oldest.Age {
			oldest = p
		}
	}
	return oldest
}

func (s *Service) testSubject() selftest.Subject {
	return selftest.Subject{
		Process: s.oldest(), Program: s.Program(), Args: s.Args, Unit: s.OwnUnit(), Script: s.Script,
	}
}

// ReloadFailed reports whether the init system has it on record that the last reload of what runs now failed.
func (s *Service) ReloadFailed() bool {
	return s.Unit.Found() && s.Unit.Active() && s.Unit.ReloadFailed
}

// Outlook looks for what would make a Linux service's next start fail.
func (s *Survey) Outlook(ctx context.Context, svc *Service) Outlook {
	svc.foresight.looking.Do(func() {
		o := &svc.foresight.outlook
		if s.Host.OS != "linux" || !s.Host.Live() {
			return
		}
		if o.Cause = s.missingForStart(ctx, svc); o.Cause.Known() || svc.oldest().PID == 0 {
			return
		}
		if test, known := selftest.Find(s.Host, svc.testSubject()); known && s.mayDiffer(ctx, svc) {
			o.Test = s.runTest(ctx, svc, test)
			o.Cause = o.Test.Rejection
		}
	})
	return svc.foresight.outlook
}

// missingForStart returns what a start needs, and the host no longer has.
func (s *Survey) missingForStart(ctx context.Context, svc *Service) failure.Cause {
	unit := svc.OwnUnit()
	if sc := svc.Script; sc != nil {
		next := failure.Attempt{User: sc.User}
		if p := svc.oldest(); svc.Removed && (svc.Uninstalled() || p.ExeReplaced) { // or the path may have been misread
			next.Program = svc.Program()
		}
		return failure.Foresee(s.Host, next)
	} else if unit == nil {
		return failure.Cause{}
	}
	if cause := failure.Foresee(s.Host, unit.NextAttempt()); !cause.Known() || !unit.Brief {
		return cause
	}
	if shown, _ := systemd.Show(ctx, s.Host, unit.ID); len(shown) == 1 { // its file was only a hint
		return failure.Foresee(s.Host, shown[0].NextAttempt())
	}
	return failure.Cause{}
}

// mayDiffer reports whether a start would meet other settings, or another program, than the last one did.
func (s *Survey) mayDiffer(ctx context.Context, svc *Service) bool {
	if svc.ReloadFailed() || s.refreshFailed(svc) || svc.oldest().ExeReplaced {
		return true
	}
	files := s.Settings(svc)
	if len(files.Settings) == 0 {
		files = s.AllSettings(ctx, svc)
	}
	_, changed := files.LastChanged()
	return changed.After(s.Started(svc)) || slices.ContainsFunc(files.Certificates(), func(named setup.Setting) bool {
		info, err := s.Host.Files.Stat(named.Value)
		return errors.Is(err, fs.ErrNotExist) || err == nil && host.ChangeTime(info).After(s.Started(svc))
	})
}

// TestSettings has a service's daemon test its settings as they are now, whether or not they have changed.
func (s *Survey) TestSettings(ctx context.Context, svc *Service) Test {
	if test, known := selftest.Find(s.Host, svc.testSubject()); known && s.Host.OS == "linux" {
		return s.runTest(ctx, svc, test)
	}
	return Test{}
}

// ErrNeedsNetwork says that a test failed for want of what it is not given.
var ErrNeedsNetwork = errors.New("the test needs the network, which hostmend does not give it")

func (s *Survey) runTest(ctx context.Context, svc *Service, test selftest.Test) Test {
	files, result := s.Settings(svc), Test{By: path.Base(test.Words[0])}
	command, err := s.commandFor(svc, test)
	if result.Err = err; err != nil {
		return result
	}
	_, before := files.LastChanged()
	status := s.Checker.Offline(ctx, command)
	log := failure.Lines(status.Output)
	says := func(r *reason.Reason) bool { return slices.ContainsFunc(log, r.In) }
	switch _, after := files.LastChanged(); {
	case !status.Answered():
		result.Err = status.Failure()
	case status.Code == 0:
		result.Passed = true
	case !after.Equal(before):
		result.Err = errors.New("they were being written during the test")
	case says(reason.NoName), says(reason.Refused), says(reason.PortTaken):
		result.Err = ErrNeedsNetwork
	case status.Inexact != "" || status.Code >= 126 && status.Code < 255:
		result.Err = fmt.Errorf("%s did not run to its end under the guard", result.By)
	case len(svc.Main) == 0 && strings.Contains(string(status.Output), "/run/"):
		result.Err = errors.New("the test needs a folder that only a start makes")
	default:
		attempt := failure.Attempt{
			Name: svc.Name, Program: files.Program, CommandLine: files.CommandLine, Definition: files.Definition,
			Declared: s.Declared, User: test.User, Log: log, Reported: finding.ConfigRejected, RanWell: s.Started(svc),
			FailedTest: result.By,
		}
		// Where the guard has stepped in, it may have made the test fail, so that has to say just what is wrong.
		cause := failure.Diagnose(s.Host, s.Listeners, attempt)
		if !cause.Over && (!status.HeldBack || cause.File != "" || cause.Line > 0 || cause.Stands()) {
			result.Rejection = cause
		} else {
			result.Err = fmt.Errorf("%s fails under the guard, and does not say why", result.By)
		}
	}
	return result
}

// commandFor refuses a test that would give another user our rights: settings can load code.
func (s *Survey) commandFor(svc *Service, test selftest.Test) (guard.Command, error) {
	h := s.Host
	command := guard.Command{Path: test.Words[0], Args: test.Words[1:], Env: test.Env, Dir: test.Dir}
	account, known := h.Account(test.User, test.Group)
	switch {
	case !h.Self.Privileged && (!known || account.UID != h.Self.UID):
		return command, fmt.Errorf("the test needs the service's own rights: %w", fs.ErrPermission)
	case !h.Self.Privileged:
		return command, nil
	case test.User != "" && !known:
		return command, fmt.Errorf("its account %s is not in /etc/passwd", test.User)
	case known && account.UID != 0:
		command.As = &guard.Account{UID: account.UID, Groups: account.Groups}
		return command, nil
	case svc.Script != nil && svc.Unfit != nil:
		return command, svc.Unfit
	}
	files := s.Settings(svc)
	for _, file := range slices.Concat(test.Words[:1], files.Definition, files.Settings) {
		if err := h.Files.Trusted(file); err != nil {
			return command, err
		}
	}
	return command, nil
}

// Obstacle says why a service's next start cannot be counted on, once what
// runs of it now has ended, as a clause; "" if nothing speaks against it.
func (s *Survey) Obstacle(ctx context.Context, svc *Service) string {
	if cause := svc.Failure; cause.Known() && !cause.Over && !svc.FailedOverItself() {
		return "its last start failed: " + cause.Clause
	}
	switch outlook := s.Outlook(ctx, svc); {
	case outlook.Cause.Known():
		return outlook.Cause.Clause
	case outlook.Test.Passed:
	case svc.ReloadFailed():
		return "its last reload failed"
	case s.refreshFailed(svc):
		return "the last run failed to reload or restart it"
	}
	return s.init.Obstacle(ctx, svc)
}

// FailedOverItself reports whether its last start failed only because its own processes held its port or its lock.
func (s *Service) FailedOverItself() bool {
	if s.Failure.Because != finding.PortTaken && s.Failure.Because != finding.LockHeld {
		return false
	}
	return !slices.ContainsFunc(s.Failure.Holders, func(p host.Process) bool { return !s.Has(p.PID) })
}

// Has reports whether a process is among the service's main ones or its leftovers.
func (s *Service) Has(pid int) bool {
	return slices.ContainsFunc(slices.Concat(s.Main, s.Leftover), func(p host.Process) bool { return p.PID == pid })
}

// refreshFailed reports whether the manager's last run could not have the daemon that runs now take its new settings.
func (s *Survey) refreshFailed(svc *Service) bool {
	d := svc.Declared
	if d == nil || len(svc.Main) == 0 {
		return false
	}
	run := s.Declared.RunOf(d.Manager)
	failed := slices.ContainsFunc(d.Events, func(e declared.Event) bool { return e.Failed && e.Property == "" })
	return failed && run != nil && svc.Main[0].Age > s.Host.Since(run.Time)
}
