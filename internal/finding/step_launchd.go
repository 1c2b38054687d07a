package finding

import (
	"fmt"
	"io/fs"
	"time"
)

const launchctl = "/bin/launchctl"

// SetOverride has a running launchd enable or disable a job. It starts and stops nothing.
type SetOverride struct {
	Domain, Label string
	// Was is what launchd holds now, and undo sets again.
	Disabled, Was bool
}

// Preview implements [Step].
func (s SetOverride) Preview() Preview {
	action, target := s.Controls()
	verb := string(action)
	return Preview{
		Kind: "launchctl-" + verb, Text: action.Order() + " " + target, Command: []string{launchctl, verb, target},
	}
}

// A LaunchdJob is a job to load, and what to expect of it then.
type LaunchdJob struct {
	Domain string `json:"domain"`
	Label  string `json:"label"`
	// Plist is the job file, and Was its content at the preview.
	Plist string `json:"plist"`
	Was   Digest `json:"-"`
	// A job that RunsAtLoad must start; one that is KeptAlive must also stay up.
	RunsAtLoad bool `json:"runs_at_load"`
	KeptAlive  bool `json:"kept_alive"`
	// MayFail marks a timed or on-demand job, to which one bad run is no outage.
	MayFail bool `json:"may_fail,omitempty"`
	// ExitTimeout is how long launchd lets it take to stop.
	ExitTimeout time.Duration `json:"exit_timeout"`
}

func (j LaunchdJob) promise() string {
	switch {
	case j.KeptAlive:
		return ", kickstart it if need be, and see that it stays up"
	case j.RunsAtLoad:
		return ", kickstart it if need be, and see that it does not fail"
	}
	return ""
}

// StartJob loads a job, unless it is loaded, and starts it if it is one that runs at once.
type StartJob struct {
	LaunchdJob
	LastLife LastLife
}

// Preview implements [Step].
func (s StartJob) Preview() Preview {
	return Preview{
		Kind: "launchctl-bootstrap", Path: s.Plist, Command: []string{launchctl, "bootstrap", s.Domain, s.Plist},
		Text: fmt.Sprintf("Load %s/%s unless it is loaded%s", s.Domain, s.Label, s.promise()),
	}
}

// RestartJob unloads a job and loads its file again, touching no override.
type RestartJob struct {
	LaunchdJob
	LastLife LastLife
}

// Preview implements [Step].
func (s RestartJob) Preview() Preview {
	target := s.Domain + "/" + s.Label
	return Preview{
		Kind: "launchctl-restart", Path: s.Plist, Command: []string{launchctl, "bootout", target},
		Text: fmt.Sprintf("Unload %s, wait until it is gone, bootstrap %s%s", target, s.Plist, s.promise()),
	}
}

// StopJob unloads a job, touching no override.
type StopJob struct{ LaunchdJob }

// Preview implements [Step].
func (s StopJob) Preview() Preview {
	target := s.Domain + "/" + s.Label
	return Preview{Kind: "launchctl-bootout", Text: "Unload " + target + ", and wait until it is gone", Command: []string{launchctl, "bootout", target}}
}

// EnableInStore enables a job in the override store of an image. It names the
// row and not the new content, so that several jobs can be enabled in one run.
type EnableInStore struct {
	Path, Label string
	// Legacy is the store of macOS 10.6 to 10.9.
	Legacy bool
}

// Preview implements [Step].
func (s EnableInStore) Preview() Preview {
	return Preview{
		Kind: "enable-in-store", Path: s.Path,
		Text: fmt.Sprintf("Set %s to enabled in %s, keeping its format and other rows", s.Label, s.Path),
	}
}

// SetPermissions changes a file's owner and mode.
type SetPermissions struct {
	Path  string
	Was   Digest
	Owner Owner
	Mode  fs.FileMode
}

// Preview implements [Step].
func (s SetPermissions) Preview() Preview {
	return Preview{
		Kind: "set-permissions", Path: s.Path,
		Text: fmt.Sprintf("Give %s the owner %d:%d and mode %04o", s.Path, s.Owner.UID, s.Owner.GID, s.Mode.Perm()),
	}
}

// RemoveAttribute takes one extended attribute off a file.
type RemoveAttribute struct {
	Path string
	Was  Digest
	Name string
}

// Preview implements [Step].
func (s RemoveAttribute) Preview() Preview {
	return Preview{Kind: "remove-attribute", Path: s.Path, Text: "Remove the attribute " + s.Name + " from " + s.Path}
}
