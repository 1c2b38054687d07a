package scm

import (
	"cmp"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/windows/eventlog"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// clockSlack is how far apart the times of one thing may lie in two logs, or around a boot, when the clock is set.
const clockSlack = 10 * time.Minute

// lastFailure gives how a service last failed. Its exit code tells that too, but only the log tells of a
// start that never got as far as the program.
func (i *Init) lastFailure(s *scm.Service) (eventlog.Failure, error) {
	events, err := i.managerLog()
	last := eventlog.LastFailure(events, *s)
	// After a clean exit it may have run well since: only a server logs that.
	recentStart := last.AtStart && i.survey.Host.Since(last.Time) < 24*time.Hour
	if last.Time.IsZero() || s.Exit.Code == 0 && !recentStart {
		return eventlog.Failure{Exit: s.Exit}, err
	}
	last.Exit.Code = cmp.Or(last.Exit.Code, s.Exit.Code)
	return last, err
}

// crashAndLog returns a service's crash, and what its program or .NET said, at about the time that it failed.
// A zero time stands for any since the boot.
func (i *Init) crashAndLog(s *scm.Service, failed time.Time) (crash eventlog.Crash, log []string) {
	h, wrapped := i.survey.Host, i.wrapped(s)
	from, to := h.Clock.Now().Add(-i.windows.Accounts.Uptime()-clockSlack), h.Clock.Now()
	if !failed.IsZero() {
		from, to = failed.Add(-clockSlack), failed.Add(clockSlack)
	}
	events, _ := i.crashLog() // that costs only the module's name
	crash = eventlog.CrashOf(events, cmp.Or(wrapped.Program, s.Program), s.Name, from, to)
	for _, file := range slices.Backward(wrapped.Logs) { // so that its errors come last
		if info, err := i.stat(file); err == nil && info.ModTime().After(from) {
			const oneAttempt = 8
			lines := failure.Tail(h, file)
			log = append(log, lines[max(len(lines)-oneAttempt, 0):]...)
		}
	}
	return crash, append(log, failure.Lines([]byte(crash.Report))...)
}

// wrapped returns what a service runs if it is a wrapper: NSSM has that in the registry, and WinSW in a file.
func (i *Init) wrapped(s *scm.Service) scm.Wrapped {
	if s.Wrapped.Program != "" || !i.windows.Shares.OnDisk(s.Program) {
		return s.Wrapped
	}
	settings, _ := i.survey.Host.Files.ReadFile(s.WinSWSettings(), 1<<20) // most programs have none
	return scm.ReadWinSW(s.WinSWSettings(), settings)
}
