package scm

import (
	"fmt"
	"slices"

	"golang.org/x/sys/windows/registry"
)

// readKey adds what only qualifies a service, so what cannot be read is left out. Wine
// has none of this in QueryServiceConfig2, and a wrapper's settings are nowhere else.
func (s *Service) readKey() {
	const startsIt = 1 // SERVICE_TRIGGER_ACTION_SERVICE_START
	path := `System\CurrentControlSet\Services\` + s.Name
	withKey(path, func(key registry.Key) {
		delayed, _, _ := key.GetIntegerValue("DelayedAutostart")
		actions, _, _ := key.GetBinaryValue("FailureActions")
		s.Delayed, s.RebootsOnFailure = s.Start == Automatic && delayed == 1, reboots(actions)
		if info, err := key.Stat(); err == nil {
			s.Changed = info.ModTime()
		}
	})
	for n := 0; !s.Triggered; n++ {
		var action uint64
		withKey(fmt.Sprintf(`%s\TriggerInfo\%d`, path, n), func(key registry.Key) {
			action, _, _ = key.GetIntegerValue("Action")
		})
		if s.Triggered = action == startsIt; action == 0 {
			break
		}
	}
	withKey(path+`\Parameters`, func(key registry.Key) {
		if program := expanded(key, "Application"); program != "" {
			logs := []string{expanded(key, "AppStderr"), expanded(key, "AppStdout")}
			s.Wrapped = Wrapped{Program: program, Arguments: expanded(key, "AppParameters"), Logs: slices.Compact(logs)}
		}
	})
}

// withKey calls read with a key below HKLM, if it can be opened.
func withKey(path string, read func(registry.Key)) {
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE); err == nil {
		defer key.Close()
		read(key)
	}
}

// expanded returns a value with its variables filled in, or "".
func expanded(key registry.Key, name string) string {
	value, _, _ := key.GetStringValue(name)
	value, _ = registry.ExpandString(value)
	return value
}
