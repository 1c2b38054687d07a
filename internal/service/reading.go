package service

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
)

// State is whether a service runs.
type State int

// The states.
const (
	Unknown  State = iota
	Stopped        // and nothing is about to start it
	Running        // whether or not it is well
	Idle           // it needs no process just now, and counts as running: it has done its work, or waits to be called
	Changing       // it is being started or stopped just now
)

func (s State) String() string {
	return [...]string{"unknown", "stopped", "running", "idle", "changing"}[s]
}

// StateOf returns the state that a manager means by a word.
func StateOf(word declared.Ensure) State {
	switch word {
	case declared.Running:
		return Running
	case declared.Stopped:
		return Stopped
	}
	return Unknown
}

// Up reports whether the service counts as running.
func (s State) Up() bool { return s == Running || s == Idle }

// Contradicts reports whether one of the two is up, and the other stopped.
func (s State) Contradicts(other State) bool {
	return s.Up() && other == Stopped || s == Stopped && other.Up()
}

// A Reading is one account of a service's state.
type Reading struct {
	State State
	// Says gives it as reports do: "running: /usr/sbin/appd is PID 812". It is empty if there is no such account.
	Says string
	// Proof is a sentence for a state that the init system would deny; empty otherwise.
	Proof string
	// Err says why the State is Unknown; nil if there is nothing to know.
	Err error
}

// Because returns a reading of s, with its reason.
func (s State) Because(format string, args ...any) Reading {
	return Reading{State: s, Says: s.String() + ": " + fmt.Sprintf(format, args...)}
}

// Unsure returns the reading of a state that err keeps from being known.
func Unsure(err error) Reading { return Reading{Says: "unknown: " + err.Error(), Err: err} }

// ErrMayHaveLostDaemon says that a service which counts as started, and has no process, shows no sign of which it is.
var ErrMayHaveLostDaemon = errors.New("hostmend cannot tell whether it is a one-shot, or its daemon has died")

// InMotion is the reading of a service that is being started or stopped.
var InMotion = Reading{State: Changing, Says: "starting or stopping just now"}

// A Sighting is what pidfiles and the process table show of a service at one moment. It is
// evidence: the service's state is [Standing.Actual].
type Sighting struct {
	// Shows is Unknown if there is no daemon to look for, or if Doubt says why it cannot be told.
	Shows State
	Doubt error
	// Pidfiles are those that it claims, whether or not they exist, the main one first.
	Pidfiles []*Pidfile
	// Candidates are the processes that pass for its daemon, without their children.
	Candidates []Candidate
	// Launching says that one of them is still the wrapper that is to become the daemon proper.
	Launching bool
	// Orphans are the workers and sessions of a master that has died.
	Orphans []host.Process
	// Lookalikes run its program, but are not its daemon.
	Lookalikes []Lookalike
}

// A Candidate is a process that passes for a service's daemon.
type Candidate struct {
	host.Process
	Match daemon.Match
	// Tracked says that the service's pidfile names it.
	Tracked bool
	// Elsewhere is another pidfile that names it, and that no service claims.
	Elsewhere string
	// Foreign says that it was given other arguments than the service gives its daemon.
	Foreign bool
	// Respawned says that it runs below a subshell of its script, which may start it again.
	Respawned bool
	// Cgroup is its control group, if the service has a unit.
	Cgroup string
}

// A Lookalike is a process that a check by name would take for the daemon.
type Lookalike struct {
	host.Process
	// Is says what it is instead: "a one-off run under cron".
	Is string
}

// Processes returns the candidates' own.
func Processes(candidates []Candidate) (processes []host.Process) {
	for _, c := range candidates {
		processes = append(processes, c.Process)
	}
	return processes
}

// RunningAs is the reading of a service that has these main processes.
func RunningAs(main []host.Process) Reading {
	var pids []string
	for _, p := range main {
		pids = append(pids, strconv.Itoa(p.PID))
	}
	return Running.Because("%s is PID %s", daemon.Describe(main[0]), strings.Join(pids, ", "))
}

// Sighted returns the reading that the process table alone gives.
func (s *Service) Sighted() Reading {
	switch {
	case s.Shows == Running:
		return RunningAs(Processes(s.Candidates))
	case s.Shows == Changing:
		return InMotion
	case s.Shows == Unknown && s.Doubt != nil:
		return Unsure(s.Doubt)
	case s.Shows == Unknown && len(s.Programs) > 0:
		return Reading{Says: "the image is not running"}
	case s.Shows == Unknown:
		return Reading{Says: "no daemon of it is known"}
	case len(s.Orphans) > 0:
		return Stopped.Because("its master is dead, and only workers or sessions are left")
	case s.Removed:
		return Stopped.Because("%s is not installed", s.Program())
	case len(s.Lookalikes) > 0:
		return Stopped.Because("PID %d runs %s, but is %s", s.Lookalikes[0].PID, s.DaemonName(), s.Lookalikes[0].Is)
	case s.Supervised != "":
		return Stopped.Because("no supervisor runs a process for it")
	}
	return Stopped.Because("no process is %s", s.DaemonName())
}

// Proven returns the service's state if the process table bears that out, and otherwise Unknown.
// Only such a state can show a check to be wrong.
func (s *Service) Proven() State {
	if s.Actual.State != s.Shows || s.Shows == Changing {
		return Unknown
	}
	return s.Shows
}

// Pidfile returns the main pidfile; nil if the service has none.
func (s *Service) Pidfile() *Pidfile {
	if len(s.Pidfiles) == 0 {
		return nil
	}
	return s.Pidfiles[0]
}

// PidfileOutlived reports whether a pidfile shows that a daemon has been there, and has gone.
func (s *Service) PidfileOutlived() bool {
	return slices.ContainsFunc(s.Pidfiles, func(p *Pidfile) bool {
		return p.Condition == Stale || p.Condition == Reused
	})
}

// Untracked reports whether the daemon runs while its pidfile does not say so.
func (s *Service) Untracked() bool {
	p := s.Pidfile()
	optional := s.Script != nil && s.Script.PidfileDoubtful && s.Configured == nil
	if p == nil || p.Condition == Missing && optional {
		return false
	}
	return s.Proven() == Running && !slices.ContainsFunc(s.Candidates, func(c Candidate) bool { return c.Tracked })
}

// Partial reports whether a service of several daemons runs only some of them.
func (s *Service) Partial() bool {
	return s.Shows == Running && len(s.Candidates) < max(len(s.Programs), len(s.Pidfiles)) && s.OwnUnit() == nil
}

// LostOne reports whether a Partial service's script or pidfiles show that the missing daemon should be there.
func (s *Service) LostOne() bool {
	saysStopped := s.Status.ByCode() == declared.Stopped && !s.Status.HeldBack
	return s.Partial() && (saysStopped || s.PidfileOutlived())
}
