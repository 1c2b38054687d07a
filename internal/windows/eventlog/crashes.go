package eventlog

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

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
			if named && strings.EqualFold(path, program) && len(e.Param(4)) <= 100 && fileName().MatchString(e.Param(4)) {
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
