package chef

import (
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
)

// windowsProperties are those of windows_service alone.
type windowsProperties struct {
	StartupType  string `json:"startup_type"`
	DelayedStart bool   `json:"delayed_start"`
	RunAsUser    string `json:"run_as_user"`
}

var startupTypes = map[string]declared.Enable{
	"automatic": declared.Enabled, "manual": declared.Manual, "disabled": declared.Disabled,
}

// configure adds what an action on a Windows service declares, beyond its state.
func (w windowsProperties) configure(s *declared.Service, name, action string) {
	s.Account = w.RunAsUser
	enable := startupTypes[w.StartupType]
	if enable == "" || !slices.Contains([]string{"configure", "configure_startup"}, action) {
		return
	}
	if enable == declared.Enabled && w.DelayedStart && action == "configure" {
		enable = declared.Delayed
	}
	s.Name, s.Enable = name, enable
}
