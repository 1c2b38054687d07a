package finding

import (
	"fmt"
	"strings"
	"time"
)

// StartWindowsService starts or resumes a service, and sees that it stays up.
type StartWindowsService struct {
	Name     string
	LastLife LastLife
}

// Preview implements [Step].
func (s StartWindowsService) Preview() Preview {
	return Preview{Kind: "start-windows-service", Text: "Start " + s.Name + " through the service manager, and see that it stays up"}
}

// StopWindowsService stops a service, and no other.
type StopWindowsService struct{ Name string }

// Preview implements [Step].
func (s StopWindowsService) Preview() Preview {
	return Preview{Kind: "stop-windows-service", Text: "Stop " + s.Name + " through the service manager"}
}

// SetStartType changes when a Windows service starts. It starts and stops nothing.
type SetStartType struct {
	Name string
	// From and To are sc.exe's words: "auto", "delayed-auto", "demand" or "disabled".
	From, To string
}

// Preview implements [Step].
func (s SetStartType) Preview() Preview {
	return Preview{Kind: "set-start-type", Text: "Change the start type of " + s.Name + " from " + s.From + " to " + s.To}
}

// EndStuckService ends the process of a Windows service that never finishes starting or stopping.
type EndStuckService struct {
	Name string
	// Start tells the process from a later one with its PID.
	PID   int
	Start uint64
}

// Preview implements [Step].
func (s EndStuckService) Preview() Preview {
	return Preview{
		Kind: "end-stuck-service",
		Text: fmt.Sprintf("Watch %s for a sign of progress, and if there is none, end its process %d", s.Name, s.PID),
	}
}

// A Property is one of an install's properties. Its value may be a password:
// it is shown on screen only, and not even there if it is Secret.
type Property struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Secret bool   `json:"-"`
}

// InstallPerMachine installs a product for the machine, from a proven copy of
// its package.
type InstallPerMachine struct {
	// Name and Code are the product's. The package must have that code.
	Name, Code string
	// Source is the declared package, a staged copy of it, or one that the
	// administrator named.
	Source     string
	Properties []Property
	// Replace is the SID of the user who runs the fix, whose own install is
	// removed first. Empty removes nothing.
	Replace string
}

// Preview implements [Step].
func (s InstallPerMachine) Preview() Preview {
	p := Preview{
		Kind: "install-per-machine", Path: s.Source,
		Text: "Copy and check " + s.Source + ", then install " + s.Name + " for the machine",
		Command: []string{"msiexec.exe", "/qn", "/norestart", "/l*v", "LOG", "/i", "COPY", "ALLUSERS=1",
			"MSIRESTARTMANAGERCONTROL=Disable"},
	}
	if s.Replace != "" {
		p.Text = "Copy and check " + s.Source + ", remove your own install of " + s.Name + " (msiexec /x " + s.Code + "), then install it for the machine"
	}
	var shown []string
	for _, property := range s.Properties {
		p.Command = append(p.Command, property.Name+"=***")
		if property.Secret {
			property.Value = "***"
		}
		shown = append(shown, property.Name+"="+property.Value)
	}
	if len(shown) > 0 {
		p.ScreenOnly = "with " + strings.Join(shown, " ")
	}
	return p
}

// StageFile copies a file from a share into a folder of its own, which only
// administrators may write. A package's cabinets come along.
type StageFile struct {
	From, To string
	// Size and Modified are the file's, so that one changed since the preview is refused.
	Size     int64
	Modified time.Time
	// Reader is the SID of an agent's account other than LocalSystem, which may read the copy.
	Reader string
}

// Preview implements [Step].
func (s StageFile) Preview() Preview {
	return Preview{Kind: "stage-file", Path: s.To, Text: "Copy " + s.From + " to " + s.To + ", and compare SHA-256"}
}

// TryAsService reads the first byte of a path as a built-in account, through a
// temporary service.
type TryAsService struct {
	Path string
	// Account is "LocalSystem", "NetworkService" or "LocalService", and SID is its SID.
	Account, SID string
}

// Preview implements [Step].
func (s TryAsService) Preview() Preview {
	return Preview{
		Kind: "try-as-service", Path: s.Path,
		Text: "Run this program once as a temporary service under " + s.Account + ", to read " + s.Path + "; then remove the service",
	}
}
