package scm

import (
	"errors"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// failure gives what keeps a stopped service from starting now, or else what its last exit code says.
func (i *Init) failure(s *scm.Service) failure.Cause {
	if s.State != scm.Stopped {
		return failure.Cause{}
	}
	because := func(word finding.Because, clause, advice, detail string) failure.Cause {
		return failure.Cause{Because: word, Clause: clause, Advice: finding.Advice(advice, detail)}
	}
	unusable := slices.IndexFunc(s.Needs, func(name string) bool {
		n := i.named(name)
		return errors.Is(n.Err, scm.ErrNoSuchService) || n.Start == scm.Disabled && n.State == scm.Stopped
	})
	switch {
	case i.onSystemDisks(s.Program) && missing(i.survey.Host, s.Program):
		return because(finding.ProgramMissing, s.Program+" does not exist", "Install or repair the package that brings "+s.Program, "")
	case unusable >= 0:
		return because(finding.DependencyFailed, "it needs "+i.named(s.Needs[unusable]).Name+", which is disabled or does not exist", "See to what it needs first", "")
	case s.Exit.Code == scm.LogonFailed, s.Exit.Code == scm.AccountInvalid:
		word := map[uint32]finding.Because{scm.LogonFailed: finding.PermissionDenied, scm.AccountInvalid: finding.UserMissing}[s.Exit.Code]
		return because(word, "its account, "+account(s)+", could not log on", "Mend its logon, and then start it",
			`The account must exist, have the right "Log on as a service", and still have the password that the service was given. Each failed start counts towards a lockout.`)
	case s.Exit.Code == scm.DependencyFailed:
		return failure.Cause{Because: finding.DependencyFailed}
	case s.Exit.Code == scm.AccessDenied:
		return failure.Cause{Because: finding.PermissionDenied}
	case s.Exit.Failed():
		return failure.Cause{Because: finding.UnknownCause}
	}
	return failure.Cause{}
}

// onSystemDisks reports whether a path can be looked at without asking another host.
func (i *Init) onSystemDisks(path string) bool {
	parsed, _ := unc.Parse(path) // what is no Windows path has no drive
	return parsed.Drive != "" && i.windows.Shares.Drive(parsed.Drive).Kind == unc.Disk
}

// missing allows for Windows' adding ".exe" to a program's name.
func missing(h *host.Host, program string) bool {
	return !slices.ContainsFunc([]string{program, program + ".exe"}, func(path string) bool {
		_, err := h.Files.Stat(path)
		return !unc.NotThere(err)
	})
}
