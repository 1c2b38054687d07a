package service

import (
	"errors"
	"fmt"

	"github.com/hostmend/hostmend/internal/declared"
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
var ErrMayHaveLostDaemon = errors.New("whether it is a one-shot or has lost a daemon cannot be told")

// InMotion is the reading of a service that is being started or stopped.
var InMotion = Reading{State: Changing, Says: "starting or stopping just now"}
