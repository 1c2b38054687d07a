package finding

import "path"

// StartUnit starts a unit that is not active, and sees that it stays up.
type StartUnit struct {
	Unit     string
	LastLife LastLife
}

// Preview implements [Step].
func (s StartUnit) Preview() Preview {
	return Preview{
		Kind: "start-unit", Text: "Clear any failure of " + s.Unit + ", start it, and see that it stays up",
		Command: []string{"systemctl", "start", "--", s.Unit},
	}
}

// StopUnit stops a unit, and with it those that cannot run without it.
type StopUnit struct{ Unit string }

// Preview implements [Step].
func (s StopUnit) Preview() Preview {
	return Preview{Kind: "stop-unit", Text: "Stop " + s.Unit, Command: []string{"systemctl", "stop", "--", s.Unit}}
}

// RunScript tells an init script to "start", "stop", "restart" or "reload", or OpenRC's to "zap". Only
// a reload's exit code is believed: the check that follows every fix looks for the daemon.
type RunScript struct {
	Path, Action string
	LastLife     LastLife
}

// Preview implements [Step].
func (s RunScript) Preview() Preview {
	text := "Stop " + path.Base(s.Path) + " with its init script"
	switch s.Action {
	case "start", "restart", "reload":
		text = Action(s.Action).Order() + " " + path.Base(s.Path) + " with its init script, and see that it stays up"
	case "zap":
		text = "Have OpenRC take " + path.Base(s.Path) + " for stopped"
	}
	return Preview{Kind: "run-script", Text: text, Command: []string{s.Path, s.Action}}
}

// SetBoot has a service start at boot, or no longer. It starts and stops nothing.
type SetBoot struct {
	// Tool is the path of systemctl, update-rc.d, chkconfig or rc-update, and Name what that calls the service.
	Tool, Name string
	Enable     bool
}

// Command returns the argument list that does it.
func (s SetBoot) Command() []string {
	either := func(on, off string) string {
		if s.Enable {
			return on
		}
		return off
	}
	switch path.Base(s.Tool) {
	case "update-rc.d":
		return []string{s.Tool, s.Name, either("enable", "disable")}
	case "chkconfig":
		return []string{s.Tool, s.Name, either("on", "off")}
	case "rc-update":
		return []string{s.Tool, either("add", "del"), s.Name, "default"}
	}
	return []string{s.Tool, either("enable", "disable"), "--", s.Name}
}

// Preview implements [Step].
func (s SetBoot) Preview() Preview {
	text := "Keep " + s.Name + " from starting at boot"
	if s.Enable {
		text = "Have " + s.Name + " start at boot"
	}
	return Preview{Kind: "set-boot", Text: text, Command: s.Command()}
}
