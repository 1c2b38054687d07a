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

// RestartUnit starts a unit afresh, whatever its state, and sees that it stays up.
type RestartUnit struct {
	Unit     string
	LastLife LastLife
}

// Preview implements [Step].
func (s RestartUnit) Preview() Preview {
	return Preview{
		Kind: "restart-unit", Text: "Clear any failure of " + s.Unit + ", restart it, and see that it stays up",
		Command: []string{"systemctl", "restart", "--", s.Unit},
	}
}

// ReloadUnit has a running unit read its settings again, and sees that it stays up.
type ReloadUnit struct{ Unit string }

// Preview implements [Step].
func (s ReloadUnit) Preview() Preview {
	return Preview{
		Kind: "reload-unit", Text: "Reload " + s.Unit + ", and see that it stays up",
		Command: []string{"systemctl", "reload", "--", s.Unit},
	}
}

// ReloadSystemd has systemd read its units, and generate those of init scripts, again.
type ReloadSystemd struct{}

// Preview implements [Step].
func (ReloadSystemd) Preview() Preview {
	return Preview{Kind: "reload-systemd", Text: "Have systemd read its units again", Command: []string{"systemctl", "daemon-reload"}}
}
