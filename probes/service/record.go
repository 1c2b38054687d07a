package service

import (
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// A record is one service, in words that fit any init system. A source fills in what it knows.
type record struct {
	// name is the declared one, or else the system's. It is the subject of the findings.
	name string
	// aliases are its other names. What other probes say of a subject by one of these, or of
	// one of its pidfiles, counts towards its verdict. They may repeat name.
	aliases []string
	// cause is the [finding.Finding.Cause] of other probes' findings that explain its state.
	cause string
	// declarations are all that name it, the one that counts first.
	declarations []*declared.Service

	state state
	// doubt says why the state is unknown.
	doubt error
	// seen is what the manager's check says, and actual what is true: "stopped: …".
	seen, actual string

	// startsAtBoot says that something starts it at boot, whether or not that is for a manager to change.
	startsAtBoot bool
	// enabled is what `enable` is held against; empty where that has no meaning, or is unknown.
	enabled declared.Enable
	// startedBy is its unit, script or job, and trigger what starts it on demand.
	startedBy, trigger string

	// processes are its main ones, and ports what they and their workers listen on.
	processes []host.Process
	ports     []string
	pidfiles  []string
	// suspended says that its processes were watched, and none of them went on.
	suspended bool

	// leftovers are processes of an earlier run that hold its ports while it is down.
	// No user's session is among them.
	leftovers []host.Process
	// abandoned is a pidfile that shows that it died, and that no other probe holds against it.
	abandoned string
	// failure is the cause of its last start's failure; zero if none is on record.
	failure failure.Cause

	// start, stop, enable and disable are the fixes that do so: see [change]. One
	// that hostmend cannot or should not apply is advice. A zero one is general advice.
	start, stop, enable, disable finding.Fix

	// findings are those that only its own init system can have. [record.finding] begins one.
	findings []finding.Finding
}

// A state is whether a service runs.
type state int

const (
	unknown  state = iota
	stopped        // and nothing is about to start it
	running        // whether or not it is well
	changing       // it is being started or stopped just now
	finished       // it keeps no daemon: it did its work, and counts as running
)

func (r record) names() []string { return append([]string{r.name}, r.aliases...) }

// declared returns the declaration that counts; nil if there is none.
func (r record) declared() *declared.Service {
	if len(r.declarations) == 0 {
		return nil
	}
	return r.declarations[0]
}

// wants returns the declared state; "" if none.
func (r record) wants() declared.Ensure {
	if r.declared() == nil {
		return ""
	}
	return r.declared().Ensure
}

// atOdds reports whether its state is known, and is not the declared one.
func (r record) atOdds() bool {
	switch r.wants() {
	case declared.Running:
		return r.state == stopped
	case declared.Stopped:
		return r.state == running || r.state == finished
	}
	return false
}

// change is the fix that takes some steps. [judge] gives it its title.
func change(steps ...finding.Step) finding.Fix {
	return finding.Fix{Risk: finding.Disruptive, Steps: steps}
}
