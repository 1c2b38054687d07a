package finding

import (
	"slices"
	"time"
)

// A Service is the verdict on one service that is declared, or that starts at boot.
type Service struct {
	Name string `json:"name"`
	// Declared, Seen and Actual are as in a [Finding].
	Declared string  `json:"declared"`
	Seen     string  `json:"seen"`
	Actual   string  `json:"actual"`
	Verdict  Verdict `json:"verdict"`
	// Findings are the IDs of those about it, worst first. The runner fills them
	// in, and sets the Verdict by them and by what was not checked.
	Findings List[string] `json:"findings"`
	// Reason says why the Verdict is [NotChecked].
	Reason string `json:"reason,omitempty"`
	Parts

	// Aliases are its other names: its unit, script, label or display name.
	Aliases []string `json:"aliases,omitempty"`
	// StartedBy says what starts it: "nginx.service, at boot". Empty is unknown.
	StartedBy string `json:"started_by,omitempty"`
	// Processes are its main ones, without their workers.
	Processes []Process `json:"processes,omitempty"`
	// Ports are those that it listens on, as "tcp 127.0.0.1:6379".
	Ports    []string `json:"ports,omitempty"`
	Pidfiles []string `json:"pidfiles,omitempty"`
	// LastRun says what the manager's last run did to it; empty if no run is known.
	LastRun string `json:"last_run,omitempty"`
	// Details is nil except on the page of one service.
	Details *Details `json:"details,omitempty"`

	// Maintenance says that the manager's agent is disabled, and why; empty if it is not.
	Maintenance string `json:"maintenance,omitempty"`

	// ID and Resource are those that findings about it carry.
	ID       ServiceID `json:"-"`
	Resource string    `json:"resource,omitempty"`
	// Down says that it is known not to run, whether or not it should.
	Down bool `json:"-"`
}

// Names returns every subject that a finding or a check about s may have.
func (s Service) Names() []string { return slices.Concat([]string{s.Name}, s.Aliases, s.Pidfiles) }

// A ServiceID is the init system's own name for a service.
type ServiceID string

// A Verdict sums up a service.
type Verdict string

// The verdicts.
const (
	OK         Verdict = "ok"
	Fault      Verdict = "fault"
	NotChecked Verdict = "unchecked"
)

// Verdicts lists them worst first.
var Verdicts = []Verdict{Fault, NotChecked, OK}

// A Process is all that is ever shown of one: its arguments may hold secrets.
type Process struct {
	PID     int    `json:"pid"`
	Program string `json:"program"`
}

// A Source is a file from which declarations or a run were read.
type Source struct {
	// Manager is empty for the config file and --expect, unless they name one.
	Manager string `json:"manager"`
	File    string `json:"file"`
	// Time is that of the run, or else when the file was written.
	Time time.Time `json:"time,omitzero"`
}

// Because is why a start failed. The words are permanent.
type Because string

// The causes of a failed start.
const (
	PortTaken        Because = "port-taken"
	ConfigRejected   Because = "config-rejected"
	LockHeld         Because = "lock-held"
	ProgramMissing   Because = "program-missing"
	UserMissing      Because = "user-missing"
	PermissionDenied Because = "permission-denied"
	DiskFull         Because = "disk-full"
	OutOfMemory      Because = "out-of-memory"
	DependencyFailed Because = "dependency-failed"
	TimedOut         Because = "timed-out"
	ProgramCrashed   Because = "crashed"
	UnknownCause     Because = "unknown"
)

// Parts are the three things that "ok" means of a service. One that has no bearing on it, or that
// a scan with only some probes did not look into, is zero.
type Parts struct {
	// Runs is whether it is in the state that is wanted.
	Runs Part `json:"runs,omitzero"`
	// Works is whether anything on the host shows that it cannot do its work.
	Works Part `json:"works,omitzero"`
	// ComesBack is whether anything shows that a restart or a boot would leave it down.
	ComesBack Part `json:"comes_back,omitzero"`
}

// A Part is the verdict on one of them.
type Part struct {
	Verdict Verdict `json:"verdict"`
	// Finding is the ID of the one that gives a [Fault], and Reason says why it is [NotChecked].
	Finding string `json:"finding,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// String gives "yes", "no: service-frozen:web" or "not checked: …"; "" for the zero Part.
func (p Part) String() string {
	switch p.Verdict {
	case OK:
		return "yes"
	case Fault:
		return "no: " + p.Finding
	case NotChecked:
		return "not checked: " + p.Reason
	}
	return ""
}
