package scm

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// startTypes has the start type that each value of `enable` asks for.
var startTypes = map[declared.Enable]scm.StartType{
	declared.Enabled: scm.Automatic, declared.Delayed: scm.Automatic, declared.Manual: scm.Manual, declared.Disabled: scm.Disabled,
}

// DeclaredStartType returns false if `enable` is not declared.
func DeclaredStartType(svc *service.Service) (scm.StartType, bool) {
	if svc.Declared == nil {
		return 0, false
	}
	start, ok := startTypes[svc.Declared.Enable]
	return start, ok
}

// SetStartType is the step that changes when a service starts.
func SetStartType(s *scm.Service, to scm.StartType) finding.Step {
	return finding.SetStartType{Name: s.Name, From: s.Start.String(), To: to.String()}
}

// Control implements [service.Init].
func (i *Init) Control(svc *service.Service, action finding.Action) finding.Fix {
	switch s := svc.Windows; {
	case s == nil:
	case errors.Is(s.Err, scm.ErrNoSuchService):
		return finding.Advice("Install it, or declare it by its service name", "That is the name which `sc.exe query state= all` shows.")
	case action == finding.Start:
		return start(svc)
	case action == finding.Stop:
		return i.stop(s)
	case action == finding.Enable:
		return service.Undoable("", SetStartType(s, scm.Automatic))
	case action == finding.Disable:
		return service.Undoable("", SetStartType(s, scm.Disabled))
	}
	return finding.Fix{}
}

// start never enables a service that no declaration wants enabled.
func start(svc *service.Service) finding.Fix {
	s := svc.Windows
	step := finding.StartWindowsService{Name: s.Name, LastLife: finding.LastLife{Died: s.Exit.Failed()}}
	switch wanted, isDeclared := DeclaredStartType(svc); {
	case s.Start != scm.Disabled || s.State == scm.Paused:
		return service.Undoable("Undo stops it again.", step)
	case isDeclared && wanted != scm.Disabled:
		return service.Undoable("It is disabled, and is declared not to be. Undo stops and disables it again.", SetStartType(s, wanted), step)
	}
	return finding.Advice("Declare "+svc.Title+" enabled, or stopped",
		"It is disabled, which somebody may have done on purpose, and Windows starts no disabled service.")
}

func (i *Init) stop(s *scm.Service) finding.Fix {
	switch dependents := follow(s.Name, i.neededBy); {
	case len(dependents) > 0:
		return finding.Advice("Stop the services that need it first",
			"Windows does not stop it while these run: "+strings.Join(dependents, ", ")+".")
	case !s.Stoppable:
		return finding.Advice("Disable it, and reboot when that suits you", "It does not accept an order to stop.")
	}
	return service.Undoable("Undo starts it again.", finding.StopWindowsService{Name: s.Name})
}

// Obstacle implements [service.Init].
func (i *Init) Obstacle(_ context.Context, svc *service.Service) string {
	switch s := svc.Windows; {
	case s == nil:
	case s.Start == scm.Disabled:
		return "it is disabled"
	case i.onSystemDisks(s.Program) && missing(i.survey.Host, s.Program):
		return s.Program + " does not exist"
	}
	return ""
}

// Reach implements [service.Init]. Windows starts what a service needs, and stops nothing along with one.
func (i *Init) Reach(_ context.Context, name string, action finding.Action) (effects []service.Effect, _ error) {
	if action != finding.Start {
		return nil, nil
	}
	for _, needed := range follow(name, i.stoppedNeeds) {
		effects = append(effects, service.Effect{Name: needed, Action: finding.Start})
	}
	return effects, nil
}

// neededBy names the services that run, and need this one.
func (i *Init) neededBy(name string) (names []string) {
	for _, svc := range i.survey.Services {
		s := svc.Windows
		if s != nil && s.State != scm.Stopped && slices.ContainsFunc(s.Needs, func(n string) bool { return strings.EqualFold(n, name) }) {
			names = append(names, s.Name)
		}
	}
	return names
}

func (i *Init) stoppedNeeds(name string) (names []string) {
	for _, needed := range i.named(name).Needs {
		if s := i.named(needed); s.State == scm.Stopped {
			names = append(names, s.Name)
		}
	}
	return names
}

// follow returns the other services that next leads to from the first, to the end.
func follow(first string, next func(string) []string) []string {
	names := []string{first}
	for n := 0; n < len(names); n++ {
		for _, name := range next(names[n]) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names[1:]
}
