// Package scm asks Windows' service control manager about its services. It changes
// nothing. Only the system calls need Windows.
package scm

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ErrNoSuchService says that no service has the name.
var ErrNoSuchService = errors.New("there is no such service")

// A Service is how one is set up, and how it stands now.
type Service struct {
	Name, DisplayName string
	State             State
	Start             StartType
	// Delayed says that an automatic start comes a while after the boot.
	Delayed bool
	// Triggered says that some event starts it, such as a device's arrival or a client's call.
	Triggered bool
	// Account is the one that it logs on as, as the manager spells it.
	Account string
	// Program has none of its arguments, which may hold secrets.
	Program string
	PID     int
	// Stoppable says that it accepts an order to stop just now.
	Stoppable bool
	// Needs names the services that it cannot start without.
	Needs []string
	// Exit is how it last ended, or failed to start, since the boot.
	Exit Exit
	// Err says why no more than its name is known.
	Err error
}

// A State is a service's. The values are SERVICE_STATUS's.
type State uint32

// The states.
const (
	Stopped State = iota + 1
	Starting
	Stopping
	Running
	Resuming
	Pausing
	Paused
)

func (s State) String() string {
	if s < Stopped || s > Paused {
		return fmt.Sprintf("in state %d", uint32(s))
	}
	return [...]string{"stopped", "starting", "stopping", "running", "resuming", "pausing", "paused"}[s-1]
}

// A StartType says when a service starts. The values are CreateService's; those below Automatic are for drivers.
type StartType uint32

// The start types.
const (
	Automatic StartType = iota + 2
	Manual
	Disabled
)

// AtBoot reports whether the boot starts such a service.
func (t StartType) AtBoot() bool { return t <= Automatic }

// String gives the word that sc.exe takes after start=.
func (t StartType) String() string {
	return [...]string{"boot", "system", "auto", "demand", "disabled"}[min(t, Disabled)]
}

// An Exit is a service's last exit code.
type Exit struct {
	// Code is a Win32 error. Own is the service's own code, if Code is [OwnError].
	Code, Own uint32
}

// The exit codes that say more than that something went wrong.
const (
	FileNotFound      = 2
	PathNotFound      = 3
	AccessDenied      = 5
	NoAnswer          = 1053
	AccountInvalid    = 1057
	OwnError          = 1066
	Aborted           = 1067
	DependencyFailed  = 1068
	LogonFailed       = 1069
	DependencyDeleted = 1075
	NeverStarted      = 1077
)

// meanings follows Microsoft's "System Error Codes".
var meanings = map[uint32]string{
	FileNotFound:      "a file was not found",
	PathNotFound:      "a folder was not found",
	AccessDenied:      "access was denied",
	NoAnswer:          "it did not answer the service manager in time",
	AccountInvalid:    "its account does not exist",
	Aborted:           "its process ended unexpectedly",
	DependencyFailed:  "a service that it needs did not start",
	LogonFailed:       "its account could not log on",
	DependencyDeleted: "a service that it needs does not exist",
	NeverStarted:      "it has not been started since the boot",
}

// Failed reports whether the service ended with an error.
func (e Exit) Failed() bool { return e.Code != 0 && e.Code != NeverStarted }

// String gives "1067 (its process ended unexpectedly)".
func (e Exit) String() string {
	if e.Code == OwnError {
		return fmt.Sprintf("%d (an error of its own, %d)", e.Code, e.Own)
	} else if meaning := meanings[e.Code]; meaning != "" {
		return fmt.Sprintf("%d (%s)", e.Code, meaning)
	}
	return fmt.Sprint(e.Code)
}

var unquotedProgram = regexp.MustCompile(`(?i)^(.*?\.(?:exe|sys))(?:\s|$)`)

// ProgramOf returns the program in a service's command line, or "" where
// it cannot be told from the arguments.
func ProgramOf(command string) string {
	if rest, quoted := strings.CutPrefix(command, `"`); quoted {
		if program, _, closed := strings.Cut(rest, `"`); closed {
			return program
		}
		return ""
	}
	// With no quotes the path may hold spaces, but no switch and no second path.
	match := unquotedProgram.FindStringSubmatch(command)
	if match == nil || strings.Count(match[1], ":") > 1 || strings.Contains(match[1], " -") || strings.Contains(match[1], " /") {
		return ""
	}
	return match[1]
}

// Pending reports whether the service is on its way from one state to another.
func (s State) Pending() bool {
	return slices.Contains([]State{Starting, Stopping, Resuming, Pausing}, s)
}
