package finding

// AddDropIn adds settings to a unit in a new file, has systemd read it, and sees
// that they are then in effect.
type AddDropIn struct {
	Unit string
	// Path is UNIT.d/NAME.conf. NewFolder says that UNIT.d has to be made.
	Path      string
	NewFolder bool
	Content   string
	// Settings are Content's, as `systemctl show` gives them: "RemainAfterExit=no".
	Settings []string
}

// Preview implements [Step].
func (s AddDropIn) Preview() Preview {
	return Preview{
		Kind: "add-drop-in", Path: s.Path, Text: "Create " + s.Path + " and reload systemd",
		Diff: Diff(s.Path, "", s.Content), Command: []string{"systemctl", "daemon-reload"},
	}
}

// StartUnit starts a unit that is not active, and sees that it stays up.
type StartUnit struct {
	Unit     string
	LastLife LastLife
}

// Preview implements [Step].
func (s StartUnit) Preview() Preview {
	return systemctl(Start, s.Unit, "Clear any failure of "+s.Unit+", start it, and see that it stays up")
}

// StopUnit stops a unit, and with it those that cannot run without it.
type StopUnit struct{ Unit string }

// Preview implements [Step].
func (s StopUnit) Preview() Preview { return systemctl(Stop, s.Unit, "Stop "+s.Unit) }

// RestartUnit starts a unit afresh, whatever its state, and sees that it stays up.
type RestartUnit struct {
	Unit     string
	LastLife LastLife
}

// Preview implements [Step].
func (s RestartUnit) Preview() Preview {
	return systemctl(Restart, s.Unit, "Clear any failure of "+s.Unit+", restart it, and see that it stays up")
}

// ReloadUnit has a running unit read its settings again, and sees that it stays up.
type ReloadUnit struct{ Unit string }

// Preview implements [Step].
func (s ReloadUnit) Preview() Preview {
	return systemctl(Reload, s.Unit, "Reload "+s.Unit+", and see that it stays up")
}

func systemctl(action Action, unit, text string) Preview {
	verb := string(action)
	return Preview{Kind: verb + "-unit", Text: text, Command: []string{"systemctl", verb, "--", unit}}
}

// ReloadSystemd has systemd read its units, and generate those of init scripts, again.
type ReloadSystemd struct{}

// Preview implements [Step].
func (ReloadSystemd) Preview() Preview {
	return Preview{Kind: "reload-systemd", Text: "Have systemd read its units again", Command: []string{"systemctl", "daemon-reload"}}
}
