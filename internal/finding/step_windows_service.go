package finding

import "fmt"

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
