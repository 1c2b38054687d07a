package eventlog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// The service manager's events, as netevent.h numbers them.
const (
	startFailed       = 7000
	dependencyFailed  = 7001
	groupFailed       = 7002
	dependencyMissing = 7003
	connectTimeout    = 7009
	hungOnStarting    = 7022
	exitFailed        = 7023
	exitFailedItsOwn  = 7024
	crashedAndRecover = 7031
	crashed           = 7034
	stateChanged      = 7036
	logonFailed       = 7038
	logonNotGranted   = 7041
)

// ServiceManager returns the service manager's events within a span of time, newest first.
func ServiceManager(ctx context.Context, h *host.Host, span time.Duration) ([]Event, error) {
	return Read(ctx, h, "System", span, "Service Control Manager")
}

// A Failure is what the service manager logged of one failed start, or of one end with an error.
type Failure struct {
	// Time is zero if there was none.
	Time time.Time
	// IDs are those of its events, newest first.
	IDs  []int
	Exit scm.Exit
	// AtStart says that it was a start, which leaves no exit code if it never comes to run the program.
	AtStart bool
	// Logon is the error with which its account was refused; 0 if that is unknown.
	Logon uint32
	// Needed is the service or group that it depends on, and that failed or is missing.
	Needed string
	// Waited is how long the service manager waited for its program to answer.
	Waited time.Duration
}

// String gives "the System log has event 7000 and event 7009 at 2026-03-02 11:00 UTC".
func (f Failure) String() string {
	var events []string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(f.IDs))) {
		events = append(events, fmt.Sprint("event ", id))
	}
	return "the System log has " + strings.Join(events, " and ") + " at " + f.Time.UTC().Format("2006-01-02 15:04 MST")
}

// oneAttempt is how far apart the events of one failure may lie.
const oneAttempt = 5 * time.Second

// LastFailure returns a service's last failure, unless the log shows that it has run since.
func LastFailure(events []Event, s scm.Service) (f Failure) {
	for _, e := range events {
		if !e.isAbout(s) {
			continue
		}
		if !f.Time.IsZero() && f.Time.Sub(e.Time) > oneAttempt || e.ID == stateChanged && e.saysRunning() {
			break
		}
		if f.add(e) {
			f.Time, f.IDs = cmp.Or(f.Time, e.Time), append(f.IDs, e.ID)
		}
	}
	return f
}

// isAbout allows for both names: a few events give the service's own, and most its display name.
func (e Event) isAbout(s scm.Service) bool {
	named := e.Param(1)
	if e.ID == connectTimeout {
		named = e.Param(2)
	}
	return named != "" && slices.ContainsFunc([]string{s.Name, s.DisplayName}, func(name string) bool {
		return strings.EqualFold(name, named)
	})
}

// saysRunning goes by the data, "NAME/4" in UTF-16, as the parameter that names the state is translated.
func (e Event) saysRunning() bool { return strings.HasSuffix(e.Binary, "2F0034000000") }

// add takes in an event, and reports whether it tells of a failure. Newer ones have come first, and count for more.
func (f *Failure) add(e Event) bool {
	var exit scm.Exit
	switch e.ID {
	case startFailed, exitFailed:
		exit.Code = e.number(2)
	case dependencyFailed, groupFailed:
		exit.Code, f.Needed = scm.DependencyFailed, e.Param(2)
	case dependencyMissing:
		exit.Code, f.Needed = scm.DependencyDeleted, e.Param(2)
	case connectTimeout:
		exit.Code, f.Waited = scm.NoAnswer, time.Duration(e.number(1))*time.Millisecond
	case hungOnStarting:
		exit.Code = scm.HungOnStarting
	case exitFailedItsOwn:
		exit = scm.Exit{Code: scm.OwnError, Own: e.number(2)}
	case crashed, crashedAndRecover:
		exit.Code = scm.Aborted
	case logonFailed:
		exit.Code, f.Logon = scm.LogonFailed, e.number(3)
	case logonNotGranted:
		exit.Code, f.Logon = scm.LogonFailed, scm.LogonNotGranted
	default:
		return false
	}
	f.Exit = cmp.Or(f.Exit, exit)
	f.AtStart = f.AtStart || !slices.Contains([]int{exitFailed, exitFailedItsOwn, crashed, crashedAndRecover}, e.ID)
	return true
}

const (
	applicationError, faulted = "Application Error", 1000
	dotNet, unhandled         = ".NET Runtime", 1026
)

// Crashes returns the events of programs that crashed within a span of time, newest first.
func Crashes(ctx context.Context, h *host.Host, span time.Duration) ([]Event, error) {
	return Read(ctx, h, "Application", span, applicationError, dotNet)
}

// A Crash is what Windows and .NET logged when one program crashed. The zero Crash is none.
type Crash struct {
	// Module is the file in which it faulted, and Code the exception's.
	Module string
	Code   uint32
	// Exception is the type of the one that .NET found unhandled.
	Exception string
	// Report is all that .NET said. It may hold secrets.
	Report string
}

var (
	fileName      = lazy.Regexp(`^[\w .+\-[:^ascii:]]+$`)
	exceptionType = lazy.Regexp(`\b(?:\w+\.)+\w*Exception\b`)
)

// CrashOf returns the last crash of a program between two times. A service's shared host
// logs under a name of its own, such as "svchost.exe_Spooler", so that is given too.
func CrashOf(events []Event, program, service string, from, to time.Time) (c Crash) {
	name := strings.ToLower(program[strings.LastIndexByte(program, '\\')+1:])
	for _, e := range events {
		switch {
		case name == "" || e.Time.After(to) || e.Time.Before(from):
		case e.Provider == applicationError && e.ID == faulted && c.Module == "":
			logged, path := strings.ToLower(e.Param(1)), cmp.Or(e.Param(11), program)
			named := logged == name+"_"+strings.ToLower(service) || logged == name && name != "svchost.exe"
			if named && strings.EqualFold(path, program) && len(e.Param(4)) <= 100 &&
				fileName().MatchString(e.Param(4)) {
				code, _ := strconv.ParseUint(strings.TrimPrefix(e.Param(7), "0x"), 16, 32) // 0 is unknown
				c.Module, c.Code = e.Param(4), uint32(code)
			}
		case e.Provider == dotNet && e.ID == unhandled && c.Report == "":
			// Its one parameter is the whole report, whose first line ends in the program's name.
			first, _, _ := strings.Cut(e.Param(1), "\n")
			if strings.HasSuffix(strings.ToLower(strings.TrimSpace(first)), " "+name) {
				c.Report, c.Exception = e.Param(1), exceptionType().FindString(e.Param(1))
			}
		}
	}
	return c
}

// exceptions has the commonest codes, from Microsoft's "NTSTATUS Values".
var exceptions = map[uint32]string{
	0xc0000005: "an access violation", 0xc00000fd: "a stack overflow", 0xc0000135: "a missing DLL",
	0xc0000374: "a corrupted heap", 0xc0000409: "a failed safety check, or an abort",
}

// String gives "in ntdll.dll, with exception 0xc0000005 (an access violation)".
func (c Crash) String() string {
	if c.Exception != "" { // the module is then only the one that raises .NET's exceptions
		return "with an unhandled " + c.Exception
	} else if c.Module == "" {
		return "in .NET"
	}
	text := fmt.Sprintf("in %s, with exception %#x", c.Module, c.Code)
	if meaning := exceptions[c.Code]; meaning != "" {
		text += " (" + meaning + ")"
	}
	return text
}
