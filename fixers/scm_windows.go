package fixers

import (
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
