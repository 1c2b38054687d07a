package finding

import (
	"fmt"
	"path"
	"time"
)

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
	verb, state, change := "disable", "off", "del"
	if s.Enable {
		verb, state, change = "enable", "on", "add"
	}
	switch path.Base(s.Tool) {
	case "update-rc.d":
		return []string{s.Tool, s.Name, verb}
	case "chkconfig":
		return []string{s.Tool, s.Name, state}
	case "rc-update":
		return []string{s.Tool, change, s.Name, "default"}
	}
	return []string{s.Tool, verb, "--", s.Name}
}

// Preview implements [Step].
func (s SetBoot) Preview() Preview {
	text := "Keep " + s.Name + " from starting at boot"
	if s.Enable {
		text = "Have " + s.Name + " start at boot"
	}
	return Preview{Kind: "set-boot", Text: text, Command: s.Command()}
}

// LastLife is how a daemon's previous run went. A start is called fixed only when it has
// outlasted a run that died. The zero value is a daemon that was stopped, or never ran.
type LastLife struct {
	// Died says that the run ended though nobody had stopped it.
	Died bool
	// Lasted is how long it had run by then; zero if that is not known.
	Lasted time.Duration
}

// EndProcess ends one process: it is asked to, and then made to. That cannot be undone.
type EndProcess struct {
	// PID and Start identify it. Once another process has the PID, this one has ended.
	PID   int
	Start uint64
	// Name is for the preview. Nothing is ever signalled by name.
	Name string
	// Patience is how long it is first given to finish by itself.
	Patience time.Duration
	// Gently only asks: a daemon may have data to save.
	Gently bool
	// Restarted says that its end is part of a restart, which an undo leaves as it is.
	Restarted bool
	// NoWait only asks, and goes on at once: a shell runs its trap only when its command has ended.
	NoWait bool
	// Lock, if not empty, is a file that names the process. If that is left
	// behind with the content LockWas, it is removed once the process is gone.
	Lock    string
	LockWas Digest
}

// Preview implements [Step].
func (s EndProcess) Preview() Preview {
	text := fmt.Sprintf("End process %d (%s), by force if it does not go", s.PID, s.Name)
	if s.Gently {
		text = fmt.Sprintf("Ask process %d (%s) to end, and wait for it", s.PID, s.Name)
	}
	if s.NoWait {
		text = fmt.Sprintf("Ask process %d (%s) to end", s.PID, s.Name)
	}
	if s.Patience > 0 {
		text = fmt.Sprintf("Give process %d (%s) %s to finish, and only then end it", s.PID, s.Name, s.Patience)
	}
	if s.Lock != "" {
		text += "; remove " + s.Lock + " if it leaves that behind"
	}
	return Preview{Kind: "end-process", Text: text, Path: s.Lock}
}
