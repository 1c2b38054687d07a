package scene

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/winapi"
)

type windowsService struct {
	scm.Service
	lifetime
	driver bool
}

// readServices reads lines of the form "NAME STATE START-TYPE ATTRIBUTES...".
func (s *Scene) readServices(_, content string) error {
	const usualProgram = `C:\Windows\service.exe`
	s.disk.add(usualProgram, nil)
	return eachLine(content, 3, func(fields []string, a *attributes) {
		service := scm.Service{
			Name: fields[0], State: named(a, fields[1], scm.Paused), Start: named(a, fields[2], scm.Disabled),
			DisplayName: a.text("display"), Account: a.text("account"), Program: cmp.Or(a.text("program"), usualProgram), PID: a.number("pid", 0),
			Delayed: a.flag("delayed"), Triggered: a.flag("trigger"), Stoppable: !a.flag("unstoppable"), Needs: a.list("needs"),
			Exit: scm.Exit{Code: uint32(a.number("exit", 0)), Own: uint32(a.number("own-exit", 0))},
		}
		service.Unquoted, service.RebootsOnFailure, service.Template = a.flag("unquoted"), a.flag("reboots"),
			a.flag("template")
		service.CheckPoint, service.WaitHint = uint32(a.number("checkpoint", 0)), a.duration("hint", 0)
		service.Wrapped = scm.Wrapped{Program: a.text("wraps"), Logs: a.list("log")}
		service.CommandLine = a.text("arguments")
		service.Changed = Start.Add(-a.duration("age", 30*24*usualAge))
		if a.flag("denied") {
			service = scm.Service{Name: service.Name, Err: fs.ErrPermission}
		}
		s.windows.services = append(s.windows.services, windowsService{service, a.lifetime(), a.flag("driver")})
	})
}

// named returns the value, up to last, that prints as word.
func named[T ~uint32](a *attributes, word string, last T) T {
	for value := range last + 1 {
		if fmt.Sprint(value) == word {
			return value
		}
	}
	a.mistakes = append(a.mistakes, fmt.Errorf("there is no state or start type %q", word))
	return 0
}

func (s *Scene) servicesAPI() winapi.Services {
	return winapi.Services{
		List: func() (all []scm.Service, _ error) {
			for _, service := range s.windows.services {
				if service.covers(&s.clock) && !service.driver {
					all = append(all, service.Service)
				}
			}
			return all, nil
		},
		Query: func(name string) scm.Service {
			i := slices.IndexFunc(s.windows.services, func(w windowsService) bool { return w.covers(&s.clock) && strings.EqualFold(w.Name, name) })
			if i < 0 {
				return scm.Service{Name: name, Err: scm.ErrNoSuchService}
			}
			return s.windows.services[i].Service
		},
	}
}
