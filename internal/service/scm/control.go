package scm

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// A Start says when a service starts.
type Start struct {
	Type    scm.StartType
	Delayed bool
}

func (s Start) String() string { return scm.Service{Start: s.Type, Delayed: s.Delayed}.StartWord() }

// starts has what each value of `enable` asks for.
var starts = map[declared.Enable]Start{
	declared.Enabled: {Type: scm.Automatic}, declared.Delayed: {Type: scm.Automatic, Delayed: true},
	declared.Manual: {Type: scm.Manual}, declared.Disabled: {Type: scm.Disabled},
}

// DeclaredStart returns false if `enable` is not declared. Where a manager is content with a delay, it is kept.
func DeclaredStart(svc *service.Service) (Start, bool) {
	d := svc.Declared
	if d == nil {
		return Start{}, false
	}
	start, ok := starts[d.Enable]
	if d.Enable == declared.Enabled && !managers.Of(d.Manager).Traits().TellsDelayed {
		start.Delayed = svc.Windows.Delayed
	}
	return start, ok
}

// SetStartType is the step that changes when a service starts.
func SetStartType(s *scm.Service, to Start) finding.Step {
	return finding.SetStartType{Name: s.Name, From: s.StartWord(), To: to.String()}
}

// Control implements [service.Init].
func (i *Init) Control(svc *service.Service, action finding.Action) finding.Fix {
	switch s := svc.Windows; {
	case s == nil:
	case errors.Is(s.Err, scm.ErrNoSuchService):
		return finding.Advice("Install it, or declare it by its service name",
			"That is the name which `sc.exe query state= all` shows.")
	case action != finding.Enable && action != finding.Disable && i.installing():
		return finding.Advice("Wait for Windows Installer to finish, and scan again",
			"hostmend starts and stops nothing meanwhile: an upgrade may have stopped the service to "+
				"replace its files.")
	case Stuck(svc) && action == finding.Stop:
		return i.unstick(s)
	case Stuck(svc) && (action == finding.Start || action == finding.Restart):
		fix, then := i.unstick(s), start(svc)
		if fix.Risk != finding.Manual {
			fix.Steps = append(fix.Steps, then.Steps...)
		}
		return fix
	case action == finding.Start:
		return start(svc)
	case action == finding.Stop:
		return i.stop(s)
	case action == finding.Restart:
		return i.restart(svc)
	case action == finding.Enable:
		return service.Undoable("", SetStartType(s, starts[declared.Enabled]))
	case action == finding.Disable:
		return service.Undoable("", SetStartType(s, starts[declared.Disabled]))
	}
	return finding.Fix{}
}

// installing reports whether an install is under way, and has not been for so long that it excuses nothing.
func (i *Init) installing() bool {
	_, busy := i.windows.Installer.Busy()
	return busy && i.survey.Table != nil && slices.ContainsFunc(i.survey.Table.All(), func(p host.Process) bool {
		return strings.EqualFold(p.Name, "msiexec.exe") && p.Age < time.Hour
	})
}

// start never enables a service that no declaration wants enabled.
func start(svc *service.Service) finding.Fix {
	s := svc.Windows
	step := finding.StartWindowsService{Name: s.Name, LastLife: finding.LastLife{Died: s.Exit.Failed()}}
	switch wanted, isDeclared := DeclaredStart(svc); {
	case s.Start != scm.Disabled || s.State == scm.Paused:
		return service.Undoable("Undo stops it again.", step)
	case isDeclared && wanted.Type != scm.Disabled:
		return service.Undoable("It is disabled, and is declared not to be. Undo stops and disables it again.",
			SetStartType(s, wanted), step)
	}
	return finding.Advice("Declare "+svc.Title+" enabled, or stopped",
		"It is disabled, which somebody may have done on purpose, and Windows starts no disabled service.")
}

func (i *Init) restart(svc *service.Service) finding.Fix {
	var steps finding.Steps
	for _, half := range []finding.Fix{i.stop(svc.Windows), start(svc)} {
		if half.Risk == finding.Manual {
			return half
		}
		steps = append(steps, half.Steps...)
	}
	return service.Change(steps...)
}

func (i *Init) stop(s *scm.Service) finding.Fix {
	switch dependents := follow(s.Name, i.neededBy); {
	case len(dependents) > 0:
		return finding.Advice("Stop the services that need it first",
			"Windows does not stop it while these run: "+strings.Join(dependents, ", ")+".")
	case !s.Stoppable:
		return finding.Advice("Disable it, and reboot when that suits you", "It does not accept a request to stop.")
	}
	return service.Undoable("Undo starts it again.", finding.StopWindowsService{Name: s.Name})
}

// Obstacle implements [service.Init].
func (i *Init) Obstacle(_ context.Context, svc *service.Service) string {
	switch s := svc.Windows; {
	case s == nil:
	case s.Start == scm.Disabled:
		return "it is disabled"
	default:
		return i.inTheWay(s).Clause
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
	isIt := func(needed string) bool { return strings.EqualFold(needed, name) }
	for _, svc := range i.survey.Services {
		if s := svc.Windows; s != nil && s.State != scm.Stopped && slices.ContainsFunc(s.Needs, isIt) {
			names = append(names, s.Name)
		}
	}
	return names
}

func (i *Init) stoppedNeeds(name string) (names []string) {
	for _, needed := range i.named(name).Needs {
		if s := i.named(needed); s.State == scm.Stopped || errors.Is(s.Err, scm.ErrNoSuchService) {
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
