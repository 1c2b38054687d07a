package scm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/eventlog"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

func because(word finding.Because, clause, advice, detail string) failure.Cause {
	return failure.Cause{Because: word, Clause: clause, Advice: finding.Advice(advice, detail)}
}

// failure gives what keeps a service from starting now, or else why it last failed.
// The error is that of a log which might have told more.
func (i *Init) failure(s *scm.Service) (failure.Cause, error) {
	if cause := i.inTheWay(s); cause.Known() {
		return cause, nil
	}
	last, err := i.lastFailure(s)
	if !last.Exit.Failed() && !throttled(s) {
		return failure.Cause{}, err
	}
	var cause failure.Cause
	switch last.Exit.Code {
	case scm.LogonFailed, scm.AccountInvalid:
		cause = logonRefused(s, last)
	case scm.DependencyFailed, scm.DependencyDeleted:
		cause = i.neededFailed(s, last)
	default:
		cause = i.programFailed(s, last)
	}
	if cause.Known() && !last.Time.IsZero() {
		cause.Clause += "; " + last.String()
		if s.Changed.After(last.Time) && !cause.Over {
			cause.Clause, cause.Over = cause.Clause+"; but its settings have been changed since", true
		}
	}
	return cause, err
}

// throttled reports whether NSSM is waiting to restart a program that ends at once. It calls that paused.
func throttled(s *scm.Service) bool { return s.State == scm.Paused && s.Wrapped.Program != "" }

// inTheWay returns what the host shows now that no start would get past.
func (i *Init) inTheWay(s *scm.Service) failure.Cause {
	for _, file := range s.TriedFirst() {
		if info, err := i.stat(file); err == nil && !info.IsDir() {
			return because(finding.ProgramMissing,
				"the path of its program has no quotes, so Windows runs "+file+" in its place",
				"Put quotes round "+s.Program+" in its ImagePath",
				fmt.Sprintf("Keep its arguments, which `%s` shows. Find out who put %s there: it may be an attack.",
					quote.Command("windows", "sc.exe", "qc", s.Name), file))
		}
	}
	for _, program := range []string{s.Program, i.wrapped(s).Program} {
		if i.missing(program) && i.missing(program+".exe") { // Windows would add that
			return because(finding.ProgramMissing, program+" does not exist",
				"Install or repair the package that brings "+program, "")
		}
	}
	for _, name := range follow(s.Name, i.stoppedNeeds) {
		if n := i.named(name); n.Start == scm.Disabled || errors.Is(n.Err, scm.ErrNoSuchService) {
			return because(finding.DependencyFailed, "it needs "+n.Name+", which is disabled or does not exist",
				"Fix the service that it needs first", "")
		}
	}
	return failure.Cause{}
}

func logonRefused(s *scm.Service, last eventlog.Failure) failure.Cause {
	cause := because(finding.PermissionDenied, "its account, "+s.LogsOnAs()+", could not log on",
		"Fix its logon, and then start it",
		`The account must exist, have the right "Log on as a service", and still have the password that the service `+
			"was given. Each failed start counts towards a lockout.")
	if last.Logon != 0 {
		cause.Clause += ": error " + scm.Exit{Code: last.Logon}.String()
	}
	switch {
	case last.Logon == scm.LogonNotGranted:
		cause.Advice = finding.Advice(`Give `+s.LogsOnAs()+` the right "Log on as a service", and then start it`,
			"It is in secpol.msc, under User Rights Assignment. If the account had it before, Group Policy has "+
				"taken it away, and will again: add the account to that policy.")
	case last.Logon == scm.NoSuchUser, last.Exit.Code == scm.AccountInvalid:
		cause.Because = finding.UserMissing
	}
	return cause
}

// neededFailed blames the deepest of the services that it needs and that have failed.
func (i *Init) neededFailed(s *scm.Service, last eventlog.Failure) failure.Cause {
	stopped := follow(s.Name, i.stoppedNeeds)
	for _, name := range slices.Backward(stopped) {
		needed := i.named(name)
		own := i.inTheWay(needed)
		if failed, _ := i.lastFailure(needed); own.Known() || failed.Exit.Failed() { // it is the log that was just read
			cause := because(finding.DependencyFailed,
				fmt.Sprintf("it needs %s, which failed: %s", needed.Name,
					cmp.Or(own.Clause, "error "+failed.Exit.String())),
				"Fix "+needed.Name+" first",
				"`"+quote.Command("windows", "hostmend", "why", needed.Name)+"` says more.")
			cause.Untested = !own.Known() && failed.Exit.Code != scm.LogonFailed // each try counts towards a lockout
			return cause
		}
	}
	if last.Needed == "" {
		return failure.Cause{Because: finding.DependencyFailed}
	}
	cause := because(finding.DependencyFailed, "it needs "+last.Needed+", which did not start",
		"Fix the service that it needs first", "")
	cause.Over, cause.Untested = len(stopped) == 0, true
	return cause
}

// reported has the causes that an exit code gives by itself.
var reported = map[uint32]finding.Because{
	scm.AccessDenied: finding.PermissionDenied, scm.AddressInUse: finding.PortTaken, scm.DiskFull: finding.DiskFull,
	scm.OutOfMemory: finding.OutOfMemory, scm.BadProgram: finding.ProgramMissing,
	scm.NoAnswer: finding.TimedOut, scm.HungOnStarting: finding.TimedOut,
}

// programFailed goes by what the program said, then by its crash, and last by its exit code.
func (i *Init) programFailed(s *scm.Service, last eventlog.Failure) failure.Cause {
	crash, log := i.crashAndLog(s, last.Time)
	if last.Exit.Code == scm.AddressInUse || last.Exit == (scm.Exit{Code: scm.OwnError, Own: scm.AddressInUse}) {
		// Windows' words for that code.
		log = append(log, "Only one usage of each socket address is normally permitted.")
	}
	wrapped := i.wrapped(s)
	cause := failure.Diagnose(i.survey.Host, i.survey.Listeners, failure.Attempt{
		Log: log, Reported: reported[last.Exit.Code], CommandLine: s.CommandLine + " " + wrapped.Arguments,
	})
	own := i.pathAtFault(s, cause.Log)
	switch {
	case own.Known() && (!cause.Known() || cause.Because == own.Because):
		own.Log, own.Said = cause.Log, cause.Said
		return own
	case cause.Known():
		cause.Advice = cause.Advice.WithSnippet("", "") // its commands are for Unix
		return cause
	case crash != eventlog.Crash{}:
		own = because(finding.ProgramCrashed, "its program crashed "+crash.String(), "Report the crash to its vendor",
			"The Application log has the whole report. "+
				"If the module is another vendor's, such as a virus scanner's, update that.")
	case cause.Because == finding.TimedOut:
		own = because(finding.TimedOut, "it did not report to the service manager in time",
			"Run its program by hand, to see what it waits for",
			"It may be slow at boot, which a delayed start mends. A program that was not written as a service always "+
				"fails so, and needs a wrapper.")
		if last.Waited > 0 {
			own.Clause = fmt.Sprintf("it did not report to the service manager within %s", last.Waited)
		}
	default:
		return cause
	}
	own.Log, own.Said, own.Untested = cause.Log, cause.Said, true
	return own
}

// stat looks at a path, unless that may ask another host.
func (i *Init) stat(path string) (fs.FileInfo, error) {
	if !i.windows.Shares.OnDisk(path) {
		return nil, errors.ErrUnsupported
	}
	return i.survey.Host.Files.Stat(path)
}

// missing reports whether a file is known not to be there.
func (i *Init) missing(path string) bool {
	_, err := i.stat(path)
	return unc.NotThere(err)
}

// windowsPath takes spaces only in the names of folders, and in a file's name up to its extension.
var windowsPath = lazy.Regexp(`\b[A-Za-z]:\\(?:[^\\:*?"'<>|]+\\)*(?:[\pL\pN_ -]+(?:\.\w+)+|[\pL\pN_-]+)`)

// pathAtFault tests a path that the log complains of against the disk, as package failure does a Unix one.
// It shows only a path whose folder exists.
func (i *Init) pathAtFault(s *scm.Service, log []string) (cause failure.Cause) {
	for _, line := range slices.Backward(log) {
		file := windowsPath().FindString(line)
		switch _, folderErr := i.stat(file[:strings.LastIndexByte(file, '\\')+1]); {
		case folderErr != nil:
			continue
		case reason.Denied.In(line):
			cause = because(finding.PermissionDenied, "its account, "+s.LogsOnAs()+", was denied "+file,
				"Give "+s.LogsOnAs()+" access to "+file, "icacls shows who has it now.")
			cause.Untested = true
		case reason.NoFile.In(line) && i.missing(file):
			cause = because(finding.ConfigRejected, "it needs "+file+", which does not exist",
				"Create "+file+", or correct the setting that names it", "")
		default:
			continue
		}
		cause.File = file
		return cause
	}
	return cause
}
