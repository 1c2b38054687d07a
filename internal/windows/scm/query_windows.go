package scm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/hostmend/hostmend/internal/windows/win32"
)

// asking keeps two probes from talking to the service manager at once, which
// under Wine now and then leaves both with an invalid handle.
var asking sync.Mutex

// connect asks for no more than any user is given, unlike [mgr.Connect].
func connect(access uint32, use func(*mgr.Mgr) error) error {
	asking.Lock()
	defer asking.Unlock()
	handle, err := windows.OpenSCManager(nil, nil, access)
	if err != nil {
		return fmt.Errorf("opening the service manager: %w", err)
	}
	defer windows.CloseServiceHandle(handle) //nolint:errcheck // nothing is left to be written
	return use(&mgr.Mgr{Handle: handle})
}

// Open calls use with a service, opened with just the access that is asked for.
func Open(name string, access uint32, use func(*mgr.Service) error) error {
	return connect(windows.SC_MANAGER_CONNECT, func(m *mgr.Mgr) error { return open(m, name, access, use) })
}

func open(m *mgr.Mgr, name string, access uint32, use func(*mgr.Service) error) error {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return ErrNoSuchService
	}
	handle, err := windows.OpenService(m.Handle, wide, access)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) || errors.Is(err, windows.ERROR_INVALID_NAME) {
		return ErrNoSuchService
	} else if err != nil {
		return err
	}
	service := &mgr.Service{Name: name, Handle: handle}
	defer service.Close()
	return use(service)
}

// List returns every service but the drivers, and those that are hidden from this user.
func List() (all []Service, err error) {
	err = connect(windows.SC_MANAGER_CONNECT|windows.SC_MANAGER_ENUMERATE_SERVICE, func(m *mgr.Mgr) error {
		all, err = enumerate(m)
		for i, listed := range all {
			if all[i].Err = open(m, listed.Name, queryAccess, all[i].read); all[i].Err != nil {
				all[i].PID = listed.PID
			}
		}
		return err
	})
	// A user's own copies of services go with their session.
	return slices.DeleteFunc(all, func(s Service) bool { return errors.Is(s.Err, ErrNoSuchService) }), err
}

// enumerate returns names and PIDs. [mgr.Mgr.ListServices] asks for all in one buffer,
// which may hold only 256 KiB: a terminal server, with services for each user, has more.
func enumerate(m *mgr.Mgr) (all []Service, _ error) {
	const most = 256 << 10
	buffer := make([]byte, most)
	for resume := uint32(0); ; {
		var needed, count uint32
		err := windows.EnumServicesStatusEx(m.Handle, windows.SC_ENUM_PROCESS_INFO, windows.SERVICE_WIN32,
			windows.SERVICE_STATE_ALL, &buffer[0], most, &needed, &count, &resume, nil)
		for _, e := range unsafe.Slice((*windows.ENUM_SERVICE_STATUS_PROCESS)(unsafe.Pointer(&buffer[0])), count) {
			all = append(all, Service{
				Name: windows.UTF16PtrToString(e.ServiceName), PID: int(e.ServiceStatusProcess.ProcessId),
			})
		}
		if !errors.Is(err, windows.ERROR_MORE_DATA) || count == 0 || resume == 0 {
			return all, err
		}
	}
}

// Query returns one service or driver. Whatever went wrong is in its Err.
func Query(name string) Service {
	s := Service{Name: name}
	s.Err = Open(name, queryAccess, s.read)
	return s
}

// queryAccess is all that [Service.read] needs.
const queryAccess = windows.SERVICE_QUERY_CONFIG | windows.SERVICE_QUERY_STATUS

func (s *Service) read(service *mgr.Service) error {
	err := errors.Join(s.readStatus(service.Handle), s.readConfig(service.Handle))
	if err == nil {
		s.readKey()
	}
	return err
}

func (s *Service) readStatus(service windows.Handle) error {
	var status windows.SERVICE_STATUS_PROCESS
	var needed uint32
	err := windows.QueryServiceStatusEx(service, windows.SC_STATUS_PROCESS_INFO, (*byte)(unsafe.Pointer(&status)), uint32(unsafe.Sizeof(status)), &needed)
	s.State, s.PID, s.Stoppable = State(status.CurrentState), int(status.ProcessId), status.ControlsAccepted&windows.SERVICE_ACCEPT_STOP != 0
	s.Exit = Exit{Code: status.Win32ExitCode, Own: status.ServiceSpecificExitCode}
	if s.State == Stopped {
		s.PID = 0 // whatever it says, that is never valid
	}
	s.CheckPoint, s.WaitHint = status.CheckPoint, time.Duration(status.WaitHint)*time.Millisecond
	const userService, instance = 0x40, 0x80 // SERVICE_USER_SERVICE, SERVICE_USERSERVICE_INSTANCE
	s.Template = status.ServiceType&(userService|instance) == userService
	return err
}

// readConfig stands in for [mgr.Service.Config], which also asks for what Wine lacks.
func (s *Service) readConfig(service windows.Handle) error {
	// The service manager refuses a larger buffer, and never needs one (MS-SCMR 3.1.4.17).
	const most = 8 << 10
	config := new(struct {
		windows.QUERY_SERVICE_CONFIG
		_ [most - unsafe.Sizeof(windows.QUERY_SERVICE_CONFIG{})]byte
	})
	var needed uint32
	if err := windows.QueryServiceConfig(service, &config.QUERY_SERVICE_CONFIG, most, &needed); err != nil {
		return err
	}
	s.DisplayName, s.Account = windows.UTF16PtrToString(config.DisplayName), windows.UTF16PtrToString(config.ServiceStartName)
	s.Start = StartType(config.StartType)
	command := windows.UTF16PtrToString(config.BinaryPathName)
	s.Program, _ = registry.ExpandString(ProgramOf(command)) // empty is unknown
	s.CommandLine, s.Unquoted = command, !strings.HasPrefix(command, `"`)
	for next := config.Dependencies; next != nil && *next != 0; {
		name := windows.UTF16PtrToString(next)
		if name[0] != '+' { // that marks a group
			s.Needs = append(s.Needs, name)
		}
		next = (*uint16)(unsafe.Add(unsafe.Pointer(next), 2*len(windows.StringToUTF16(name))))
	}
	return nil
}

// readKey adds what only qualifies a service, so what cannot be read is left out. Wine
// has none of this in QueryServiceConfig2, and a wrapper's settings are nowhere else.
func (s *Service) readKey() {
	key := win32.Machine.Sub(`System\CurrentControlSet\Services`, s.Name)
	_ = key.Read(func(v win32.Values) {
		actions, _, _ := v.GetBinaryValue("FailureActions")
		s.RebootsOnFailure, s.Changed = reboots(actions), v.Written()
		s.Delayed = s.Start == Automatic && v.IsOne("DelayedAutostart")
	})
	const starts, stops = "1", "2" // SERVICE_TRIGGER_ACTION_SERVICE_START and _STOP
	for n, action := 0, stops; action == stops; n++ {
		action = key.Sub("TriggerInfo", strconv.Itoa(n)).Text("Action")
		s.Triggered = action == starts
	}
	_ = key.Sub("Parameters").Read(func(v win32.Values) {
		if program := v.Expanded("Application"); program != "" {
			logs := []string{v.Expanded("AppStderr"), v.Expanded("AppStdout")}
			s.Wrapped = Wrapped{Program: program, Arguments: v.Expanded("AppParameters"), Logs: slices.Compact(logs)}
		}
	})
}
