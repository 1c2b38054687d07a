// Package service surveys a host's services: for each, its init script, its
// unit, its pidfile, and which process is its daemon. Three probes judge the one
// survey that a scan makes.
package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

// A Service is known by any of a script, a unit, a declaration and a line of the
// config file. Those that it lacks are nil.
type Service struct {
	// Spec has its name, which is the script's or else the unit's without ".service",
	// and what is known of its daemon.
	daemon.Spec

	// Script is the init script that starts it, and UnusedScript one that the init system passes over.
	Script, UnusedScript *script.Script
	Unit                 *systemd.Unit
	Declared             *declared.Service
	Configured           *declared.Pidfile

	// ShipsUnit says that it has a unit file, whether or not systemd runs here.
	ShipsUnit bool
	// Unfit says why its script must not be run; nil if it may be.
	Unfit error

	// Args are what the main program is started with; empty if none or unknown.
	// They are matched against, and never shown.
	Args []string
	// Removed says that the main program is not installed.
	Removed bool

	pidfilePaths []string
	mainPID      int
	status       *statusOnce
	command      *statusOnce

	Sighting
}

// A Sighting is what the process table says of a service at one moment.
type Sighting struct {
	State State
	// Doubt says why the State is Unknown.
	Doubt error
	// Pidfiles are those that it claims, whether or not they exist, the main one first.
	Pidfiles []*Pidfile
	// Daemons are the processes that are its daemon, without their children.
	Daemons []Daemon
	// Launching says that one of them is still the wrapper that is to become the daemon proper.
	Launching bool
	// Lookalikes run its program, but are not its daemon.
	Lookalikes []Lookalike
}

// State is whether a service's daemon runs.
type State int

// The states.
const (
	Unknown  State = iota // there is no daemon to look for, or it cannot be told
	Stopped               // no process is its daemon
	Running               // one is, whether or not its pidfile says so
	Changing              // it is being started or stopped just now
)

// A Daemon is a process that is a service's daemon.
type Daemon struct {
	host.Process
	Match daemon.Match
	// Tracked says that the service's pidfile names it.
	Tracked bool
	// Elsewhere is another pidfile that names it, and that no service claims.
	Elsewhere string
	// Orphan says that it is a worker whose master has died.
	Orphan bool
	// Foreign says that it was given other arguments than the service gives its daemon.
	Foreign bool
	// Respawned says that it runs below a subshell of its script, which may start it again.
	Respawned bool
	// Cgroup is its control group, on a systemd host.
	Cgroup string
}

// A Lookalike is a process that a check by name would take for the daemon.
type Lookalike struct {
	host.Process
	// Is says what it is instead: "a one-off run under cron".
	Is string
}

// Program returns the main program; "" if unknown.
func (s *Service) Program() string {
	if len(s.Programs) == 0 {
		return ""
	}
	return s.Programs[0]
}

// OwnUnit returns the unit that starts it without an init script; nil if none does.
func (s *Service) OwnUnit() *systemd.Unit {
	if s.Script != nil || !s.Unit.Found() || s.Unit.Generated() {
		return nil
	}
	return s.Unit
}

// Uninstalled reports whether the script itself finds that its program is gone. A path
// that is merely not on disk may have been misread.
func (s *Service) Uninstalled() bool {
	return s.Removed && (s.Script.LeavesEarly || s.Script.Missing != "")
}

// Pidfile returns the main pidfile; nil if the service has none.
func (s *Service) Pidfile() *Pidfile {
	if len(s.Pidfiles) == 0 {
		return nil
	}
	return s.Pidfiles[0]
}

// Untracked reports whether the daemon runs while its pidfile does not say so.
func (s *Service) Untracked() bool {
	p := s.Pidfile()
	optional := s.Script != nil && s.Script.PidfileDoubtful && s.Configured == nil
	if p == nil || p.Condition == Missing && optional {
		return false
	}
	return s.State == Running && !slices.ContainsFunc(s.Daemons, func(d Daemon) bool { return d.Tracked })
}

// Partial reports whether a service of several daemons runs only some of them.
func (s *Service) Partial() bool {
	return s.State == Running && len(s.Daemons) < max(len(s.Programs), len(s.Pidfiles)) && s.OwnUnit() == nil
}

// Wants returns the state that the service was declared to be in; "" if none.
func (s *Service) Wants() declared.Ensure {
	if s.Declared == nil {
		return ""
	}
	return s.Declared.Ensure
}

// Finding starts a finding about the service, with what was declared and what is true.
func (s *Service) Finding(rule finding.Rule, subject string, severity finding.Severity) finding.Finding {
	f := rule.On(subject, severity)
	f.Actual, f.Service = s.Actual(), s.Name
	if d := s.Declared; d != nil {
		f.Declared, f.Resource = d.Says(), d.Resource
	}
	return f
}

// Cause is shared by the findings that come of the daemon not being where its
// pidfile, script or unit says.
func (s *Service) Cause() string { return "service:" + s.Name }

// Actual words the service's true state.
func (s *Service) Actual() string {
	switch {
	case s.State == Running:
		var pids []string
		for _, d := range s.Daemons {
			pids = append(pids, fmt.Sprint(d.PID))
		}
		return fmt.Sprintf("running: %s is PID %s", daemon.Describe(s.Daemons[0].Process), strings.Join(pids, ", "))
	case s.State == Changing:
		return "starting or stopping just now"
	case s.State == Unknown && s.Doubt != nil:
		return "unknown: " + s.Doubt.Error()
	case s.State == Unknown && len(s.Programs) > 0:
		return "the image is not running"
	case s.State == Unknown:
		return "no daemon of it is known"
	case s.Removed:
		return "stopped: " + s.Program() + " is not installed"
	case len(s.Lookalikes) > 0:
		return fmt.Sprintf("stopped: PID %d runs %s, but is %s", s.Lookalikes[0].PID, s.DaemonName(), s.Lookalikes[0].Is)
	case s.Supervised != "":
		return "stopped: no supervisor runs a process for it"
	}
	return "stopped: no process is " + s.DaemonName()
}

// DaemonName says what the service's process is to be.
func (s *Service) DaemonName() string {
	if s.Java.Likely {
		return "its JVM"
	}
	return cmp.Or(s.Program(), "its daemon")
}
