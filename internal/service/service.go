// Package service decides how each of a host's services stands: what was declared, what its
// manager sees, and what is true. A scan does that once, and the probes explain what it finds.
//
// Below it is a package for each init system, which implements [Init].
package service

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/service/check"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// A Service is one that is installed, or declared, or both.
type Service struct {
	// ID is the init system's own name for it, and never changes.
	ID finding.ServiceID
	// Spec has its Name, which is the script's or else the unit's without ".service",
	// and what is known of its daemon.
	daemon.Spec
	// Title is the declared name, or else the Name. It heads the service's row.
	Title string
	// Aliases are its other names. They may repeat.
	Aliases []string

	// Declarations are all that name it, and Declared is the one that counts; nil if there is none.
	Declarations []*declared.Service
	Declared     *declared.Service
	// Check is how the manager of Declared asks after it.
	Check declared.Check
	// Configured is its entry among the config file's pidfiles; nil if it has none.
	Configured *declared.Pidfile

	// Script is the init script that starts it, and UnusedScript one that the init system passes
	// over. These, and its Unit, Job or Windows service, are nil where it has none.
	Script, UnusedScript *script.Script
	Unit                 *systemd.Unit
	Job                  *inventory.Job
	Windows              *scm.Service
	// Wraps is the other service whose script its unit runs, and WrappedBy the reverse.
	Wraps     *Service
	WrappedBy []*Service
	// Near is what may have been meant, for one that is declared and not installed.
	Near NearName

	// Defined says that a Linux host's init system has a definition of its own for it, such as a unit.
	Defined bool
	// ShipsUnit says that it has a unit file, whether or not systemd runs here.
	ShipsUnit bool
	// Unfit says why its script must not be run; nil if it may be.
	Unfit error
	// Args are what the main program is started with; empty if none or unknown.
	// They are matched against, and never shown.
	Args []string
	// Removed says that the main program is not installed.
	Removed bool
	// MainPID is the process that the init system watches; 0 if it watches none.
	MainPID int

	Sighting
	Standing

	pidfilePaths []string
	answers      *answers
	foresight    *foresight
}

// A Standing is how a service stands at one moment. [Init.Read] decides it.
type Standing struct {
	// Seen is what the manager's own check says, and Actual what is true.
	Seen, Actual Reading
	Kind         Kind
	// Main are its daemons, without their workers.
	Main []host.Process
	// Leftover are the workers and sessions of a dead master. None of them is in Main.
	Leftover []host.Process
	// Outside says that its daemon runs, but not under the init system.
	Outside bool
	// Suspended says that a signal or a debugger keeps all of Main from going on.
	Suspended bool
	// DownParts are those of its instances that should run, and do not.
	DownParts []*Service
	// Loose are pidfiles that it seems to own, though nothing says so.
	Loose []*Pidfile
	// Failure is why its last start failed; zero if no failure is on record.
	Failure failure.Cause
	Boot    Boot

	// Status is what its script answered, and Own what came of the check that its
	// manager was given in place of the usual one. Each is nil if it was not made.
	Status *check.Status
	Own    *check.Answer

	// Unfinished is what an upgrade or a run that is under way has yet to put right.
	Unfinished finding.Aspect
	// Awaits names that upgrade or run.
	Awaits string
}

// A Kind says whether a service keeps a process.
type Kind int

// The kinds.
const (
	UnknownKind Kind = iota
	Daemon           // it runs until it is stopped
	OneShot          // it does its work and ends
)

// Boot is what starts a service.
type Boot struct {
	// By is its unit, script or job, and Trigger what starts it on demand; empty if nothing does.
	By, Trigger string
	// Starts says that a boot starts it, whether or not that is for a manager to change.
	Starts bool
	// Enabled is what `enable` is held against; empty where that has no meaning, or is unknown.
	Enabled declared.Enable
	// Dormant says that a start does nothing, on purpose: it is switched off, or is for other hosts.
	Dormant bool
	// Lapse says why a unit that passes for enabled is not started; zero for any other.
	Lapse systemd.Lapse
	// Cycle has the units of an ordering cycle that it is in, itself first; nil if there is none.
	Cycle []string
}

// A NearName is an installed service that a missing one may have been meant to be.
type NearName struct {
	// Name is what to declare; empty if nothing comes near.
	Name string
	// Why says how the two are related, as a sentence.
	Why string
}

// Declare adds a declaration of s. The first one counts.
func (s *Service) Declare(d *declared.Service) {
	s.Declarations, s.Aliases = append(s.Declarations, d), append(s.Aliases, d.Name)
	if s.Declared == nil {
		s.Declared, s.Title = d, d.Name
	}
}

// Names returns all that s is known by, its pidfiles included.
func (s *Service) Names() []string {
	return slices.Concat([]string{s.Title, s.Name, string(s.ID)}, s.Aliases, s.pidfilePaths)
}

// Is reports whether a user, a manager or a finding that gives this name means s.
func (s *Service) Is(name string) bool {
	same := func(own string) bool { return own == name || s.Windows != nil && strings.EqualFold(own, name) }
	return slices.ContainsFunc(s.Names(), same) || s.Declared != nil && s.Declared.Title == name
}

// Wants returns the state that the service was declared to be in; "" if none.
func (s *Service) Wants() declared.Ensure {
	if s.Declared == nil {
		return ""
	}
	return s.Declared.Ensure
}

// AtOdds reports whether its state is known, and is not the declared one.
func (s *Service) AtOdds() bool { return s.Actual.State.Contradicts(StateOf(s.Wants())) }

// Outage reports whether it is declared running, and is down. One that ends by design, or is started on demand, is not.
func (s *Service) Outage() bool {
	endsByDesign := (s.Kind == OneShot || s.Boot.Trigger != "") && s.Failure.Because == ""
	return s.Wants() == declared.Running && s.Actual.State == Stopped && !endsByDesign
}

// Misread reports whether the manager's check is known to be wrong about it just now.
func (s *Service) Misread() bool { return s.Actual.State.Contradicts(s.Seen.State) }

// BootDiffers reports whether it is known not to be enabled, disabled or masked as declared.
func (s *Service) BootDiffers() bool {
	if s.Declared == nil || s.Declared.Enable == "" || s.Boot.Enabled == "" {
		return false
	}
	moreThanDisabled := s.Boot.Enabled == declared.Masked && s.Declared.Enable == declared.Disabled
	return s.Declared.Enable != s.Boot.Enabled && !moreThanDisabled
}

// Due reports whether a boot should leave it running.
func (s *Service) Due() bool { return s.Boot.Starts && !s.Boot.Dormant && s.Kind != OneShot }

// Installed reports whether a Linux host's init system has a script or a definition for it.
func (s *Service) Installed() bool { return s.Script != nil || s.UnusedScript != nil || s.Defined }

// DaemonName says what the service's process is to be.
func (s *Service) DaemonName() string {
	if s.Java.Likely {
		return "its JVM"
	}
	return cmp.Or(s.Program(), "its daemon")
}

// OwnUnit returns the unit that starts it without an init script; nil if none does.
func (s *Service) OwnUnit() *systemd.Unit {
	if s.Script != nil || !s.Unit.Found() || s.Unit.Generated() {
		return nil
	}
	return s.Unit
}

// Starts returns the service whose daemon a start of s brings up: itself, unless it wraps another.
func (s *Service) Starts() *Service { return cmp.Or(s.Wraps, s) }

// Uninstalled reports whether the script itself finds that its program is gone. A path
// that is merely not on disk may have been misread.
func (s *Service) Uninstalled() bool {
	return s.Removed && (s.Script.LeavesEarly || s.Script.Missing != "")
}

// HeldBy returns the missing file or the setting that keeps its script from starting anything; "" if none does.
func (s *Service) HeldBy() string {
	sc := s.Script
	if sc == nil || !s.Removed && !sc.Disabled && sc.Missing == "" {
		return ""
	}
	return cmp.Or(sc.Switch, sc.Missing, s.Program(), sc.Path)
}

// Finding starts a finding about the service, with what was declared and what is true.
func (s *Service) Finding(rule finding.Rule, subject string, severity finding.Severity) finding.Finding {
	f := rule.On(subject, severity)
	f.Actual, f.Service = s.Actual.Says, s.ID
	if d := s.Declared; d != nil {
		f.Declared, f.Resource = d.Says(), d.Resource
	}
	return f
}

// AnyScript returns its init script, whether or not that is used; nil if it has none.
func (s *Service) AnyScript() *script.Script { return cmp.Or(s.Script, s.UnusedScript) }
