package finding

import (
	"path"
	"slices"
	"strings"
)

// An Action is something that an init system does to a service.
type Action string

// The actions.
const (
	Start   Action = "start"
	Stop    Action = "stop"
	Restart Action = "restart"
	Reload  Action = "reload"
	Enable  Action = "enable"
	Disable Action = "disable"
)

// Actions lists them in the order of a menu.
var Actions = []Action{Start, Stop, Restart, Reload, Enable, Disable}

// Order gives the word as it begins a title: "Start".
func (a Action) Order() string { return strings.ToUpper(string(a[:1])) + string(a[1:]) }

// A Control is a step that has an init system act on a service. Every such step must be
// one, as that is how its consequences are foreseen.
type Control interface {
	// Controls returns the action, and the init system's name for the service.
	Controls() (Action, string)
}

// Starts reports whether f starts or restarts a service.
func (f Fix) Starts() bool {
	return slices.ContainsFunc(f.Steps, func(step Step) bool {
		control, ok := step.(Control)
		if !ok {
			return false
		}
		action, _ := control.Controls()
		return action == Start || action == Restart
	})
}

// Controls implements [Control].
func (s StartUnit) Controls() (Action, string) { return Start, s.Unit }

// Controls implements [Control].
func (s StopUnit) Controls() (Action, string) { return Stop, s.Unit }

// Controls implements [Control].
func (s RestartUnit) Controls() (Action, string) { return Restart, s.Unit }

// Controls implements [Control].
func (s ReloadUnit) Controls() (Action, string) { return Reload, s.Unit }

// Controls implements [Control].
func (s RunScript) Controls() (Action, string) { return Action(s.Action), path.Base(s.Path) }

// Controls implements [Control].
func (s SetBoot) Controls() (Action, string) { return enableIf(s.Enable), s.Name }

// Controls implements [Control].
func (s StartJob) Controls() (Action, string) { return Start, s.Domain + "/" + s.Label }

// Controls implements [Control].
func (s RestartJob) Controls() (Action, string) { return Restart, s.Domain + "/" + s.Label }

// Controls implements [Control].
func (s StopJob) Controls() (Action, string) { return Stop, s.Domain + "/" + s.Label }

// Controls implements [Control].
func (s SetOverride) Controls() (Action, string) {
	return enableIf(!s.Disabled), s.Domain + "/" + s.Label
}

// Controls implements [Control].
func (s StartWindowsService) Controls() (Action, string) { return Start, s.Name }

// Controls implements [Control].
func (s StopWindowsService) Controls() (Action, string) { return Stop, s.Name }

// Controls implements [Control].
func (s SetStartType) Controls() (Action, string) {
	return enableIf(strings.HasSuffix(s.To, "auto")), s.Name
}

// Controls implements [Control].
func (s EndStuckService) Controls() (Action, string) { return Stop, s.Name }

func enableIf(yes bool) Action {
	if yes {
		return Enable
	}
	return Disable
}
