package fixers

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/hostmend/hostmend/internal/windows/scm"
)

type windowsServices struct{}

func (windowsServices) query(name string) scm.Service { return scm.Query(name) }

// order asks for one right only: many of Windows' own services refuse an administrator the others.
func (windowsServices) order(name string, from, to scm.State) error {
	control := func(access uint32, command svc.Cmd) error {
		return scm.Open(name, access, func(s *mgr.Service) error {
			_, err := s.Control(command)
			return err
		})
	}
	switch {
	case to == scm.Stopped:
		return control(windows.SERVICE_STOP, svc.Stop)
	case to == scm.Paused:
		return control(windows.SERVICE_PAUSE_CONTINUE, svc.Pause)
	case from == scm.Paused:
		return control(windows.SERVICE_PAUSE_CONTINUE, svc.Continue)
	}
	return scm.Open(name, windows.SERVICE_START, func(s *mgr.Service) error { return s.Start() })
}

func (windowsServices) setStartType(name string, start scm.StartType) error {
	return scm.Open(name, windows.SERVICE_CHANGE_CONFIG, func(s *mgr.Service) error {
		const same = windows.SERVICE_NO_CHANGE
		return windows.ChangeServiceConfig(s.Handle, same, uint32(start), same, nil, nil, nil, nil, nil, nil, nil)
	})
}

func (windowsServices) list() ([]scm.Service, error) { return scm.List() }

func (windowsServices) setDelayed(name string, delayed bool) error {
	var info windows.SERVICE_DELAYED_AUTO_START_INFO
	if delayed {
		info.IsDelayedAutoStartUp = 1
	}
	return scm.Open(name, windows.SERVICE_CHANGE_CONFIG, func(s *mgr.Service) error {
		return windows.ChangeServiceConfig2(s.Handle, windows.SERVICE_CONFIG_DELAYED_AUTO_START_INFO,
			(*byte)(unsafe.Pointer(&info)))
	})
}

func (windowsServices) endProcess(pid int, confirm func() error) error {
	enableDebugPrivilege()
	process, err := windows.OpenProcess(windows.PROCESS_TERMINATE|windows.PROCESS_QUERY_INFORMATION, false, uint32(pid))
	if err != nil {
		return fmt.Errorf("process %d: %w", pid, err)
	}
	defer windows.CloseHandle(process) //nolint:errcheck // nothing was written
	var critical uint32                // Wine does not know the question, and has no such process
	_ = windows.NtQueryInformationProcess(process, windows.ProcessBreakOnTermination, unsafe.Pointer(&critical), 4, nil)
	if critical != 0 {
		return fmt.Errorf("Windows stops if process %d ends", pid) //nolint:staticcheck // it is a name
	}
	if err := confirm(); err != nil {
		return err
	}
	return windows.TerminateProcess(process, 1)
}

// enableDebugPrivilege lets an administrator end another account's process. If it fails, so may that, and says so.
func enableDebugPrivilege() {
	var token windows.Token
	if windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ADJUST_PRIVILEGES, &token) != nil {
		return
	}
	defer token.Close()
	wanted := windows.Tokenprivileges{PrivilegeCount: 1}
	wanted.Privileges[0].Attributes = windows.SE_PRIVILEGE_ENABLED
	if windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr("SeDebugPrivilege"),
		&wanted.Privileges[0].Luid) == nil {
		_ = windows.AdjustTokenPrivileges(token, false, &wanted, 0, nil, nil)
	}
}
