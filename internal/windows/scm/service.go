// Package scm asks Windows' service control manager about its services. It changes
// nothing. Only the system calls need Windows.
package scm

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"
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
	// CommandLine has them. It is searched, and never shown.
	CommandLine string
	// Unquoted says that its command line has no quotes round the program.
	Unquoted bool
	Wrapped  Wrapped
	// Template says that it never runs itself: Windows starts a copy of it for each user.
	Template bool
	// RebootsOnFailure says that Windows is to reboot if its process ends unasked.
	RebootsOnFailure bool
	// Changed is when its settings were last written; zero if unknown.
	Changed time.Time
	// PID may be wrong while it starts or stops, so compare that process with Program.
	PID int
	// While it starts or stops, it promises to raise CheckPoint within each WaitHint.
	CheckPoint uint32
	WaitHint   time.Duration
	// Stoppable says that it accepts an order to stop just now.
	Stoppable bool
	// Needs names the services that it cannot start without.
	Needs []string
	// Exit is how it last ended, or failed to start, since the boot.
	Exit Exit
	// Err says why no more than its name, and perhaps its PID, is known.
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
	OutOfMemory       = 8
	DiskFull          = 112
	BadProgram        = 193
	NoAnswer          = 1053
	AccountInvalid    = 1057
	OwnError          = 1066
	Aborted           = 1067
	DependencyFailed  = 1068
	LogonFailed       = 1069
	HungOnStarting    = 1070
	DependencyDeleted = 1075
	NeverStarted      = 1077
	NoSuchUser        = 1317
	WrongPassword     = 1326
	PasswordExpired   = 1330
	AccountDisabled   = 1331
	LogonNotGranted   = 1385
	AccountLocked     = 1909
	AddressInUse      = 10048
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
	OutOfMemory:       "there was not enough memory",
	DiskFull:          "the disk is full",
	BadProgram:        "its program is not one that Windows can run",
	HungOnStarting:    "it hung while starting",
	NoSuchUser:        "the account does not exist",
	WrongPassword:     "the name or the password is wrong",
	PasswordExpired:   "the password has expired",
	AccountDisabled:   "the account is disabled",
	LogonNotGranted:   `it lacks the right "Log on as a service"`,
	AccountLocked:     "the account is locked out",
	AddressInUse:      "an address that it listens on is in use",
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
	if e.Code > 0xFFFF { // an HRESULT, which is known by its hexadecimal form
		return fmt.Sprintf("%#x", e.Code)
	}
	return fmt.Sprint(e.Code)
}

// reboots reports whether a key's FailureActions hold SC_ACTION_REBOOT. The value is a
// SERVICE_FAILURE_ACTIONS of five numbers, and then a type and a delay for each action.
func reboots(value []byte) bool {
	const header, action, reboot = 20, 8, 2
	for at := header; at+action <= len(value); at += action {
		if binary.LittleEndian.Uint32(value[at:]) == reboot {
			return true
		}
	}
	return false
}

// LogsOnAs returns the Account, which the service manager may leave out if it is LocalSystem.
func (s Service) LogsOnAs() string { return cmp.Or(s.Account, "LocalSystem") }

// StartWord gives the word that sc.exe takes after start=, which for a delayed start is [DelayedAuto].
func (s Service) StartWord() string {
	if s.Delayed {
		return DelayedAuto
	}
	return s.Start.String()
}

// DelayedAuto is sc.exe's word for an automatic start that is delayed.
const DelayedAuto = "delayed-auto"

// ProgressedFrom reports whether the service has moved on since an earlier look.
func (s Service) ProgressedFrom(earlier Service) bool {
	return s.State != earlier.State || s.PID != earlier.PID || s.CheckPoint != earlier.CheckPoint
}

// SharingWith names the other services that run in the process of one.
func SharingWith(all []Service, name string, pid int) (others []string) {
	for _, s := range all {
		if s.PID == pid && pid != 0 && !strings.EqualFold(s.Name, name) {
			others = append(others, s.Name)
		}
	}
	return others
}

// Pending reports whether the service is on its way from one state to another.
func (s State) Pending() bool { return s == Starting || s == Stopping || s == Resuming || s == Pausing }
