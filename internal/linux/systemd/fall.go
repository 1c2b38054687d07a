package systemd

import (
	"path"
	"time"
)

// This file tells how a unit came to be down.

// ShortLife is how soon after its start a daemon's end counts as a failure to start.
const ShortLife = 10 * time.Second

// Fell reports whether the unit is down by its own doing.
func (u *Unit) Fell() bool {
	switch {
	case u.AwaitsRestart(), u.HitStartLimit():
		return true
	case u.WasStopped(), u.Brief && u.Plumbing():
		return false
	case u.Inactive():
		endsByDesign := u.OnDemand() || u.RemainAfterExit || u.Type == "oneshot"
		return u.EndedByItself() && !endsByDesign
	}
	return u.Failed()
}

// EndedByItself reports whether an inactive unit's daemon exited unasked. A signal
// that leaves a unit inactive is one that asks a daemon to end.
func (u *Unit) EndedByItself() bool {
	return u.Exited > 0 && u.Exit.Ended && u.Exit.Signal == 0 && !u.WasStopped()
}

// EndedWell reports whether the main process, and not just a command that launched it, exited 0.
func (u *Unit) EndedWell() bool { return u.Exited > 0 && u.Exit == CleanExit }

// StartFailed reports whether the unit fell during its last start, or so soon that another would go the same way.
func (u *Unit) StartFailed() bool {
	killed := u.Killed() && u.Restarts == 0 // from outside, so its age says nothing
	diedYoung := u.Life() < ShortLife && !killed && !u.stopFailed()
	return u.Fell() && (u.NeverCameUp() || u.HitStartLimit() || diedYoung)
}

// NeverCameUp reports whether a unit that fell did so before it was up.
func (u *Unit) NeverCameUp() bool {
	// While it is being restarted, the times are those of the next start.
	lastStartFailed := !u.CameUp() && !u.AwaitsRestart() && !u.HitStartLimit()
	return u.Entered == 0 || u.NeverRan() || lastStartFailed || u.FailedCommand.Starts()
}

// stopFailed reports whether nothing is known to have gone wrong but the unit's stop command.
func (u *Unit) stopFailed() bool { return u.Exited == 0 && u.FailedCommand.Step == Stop }

// Ending words how the unit fell, as a clause: "it ended with exit status 7".
func (u *Unit) Ending() string {
	switch {
	case u.FailedCommand.Starts():
		return u.FailedCommand.String()
	case u.stopFailed():
		return "its daemon is gone, and " + u.FailedCommand.String()
	case u.Result == "timeout":
		return "it ran out of time"
	case u.Result == "watchdog":
		return "it stopped answering systemd's watchdog"
	case u.Result == "resources":
		return "systemd could not set it up"
	case u.Result == "service-start-limit-hit":
		return "the service that it starts has hit its start limit"
	}
	return "it ended with " + u.LastExit()
}

// LastExit words how the daemon ended, as far as systemd knows.
func (u *Unit) LastExit() string {
	if u.Exit.Failed() || u.EndedWell() {
		return u.Exit.String()
	}
	return "the result " + u.Result
}

// Lack words a unit as the obstacle of another: "needs db.service, which has failed".
func (u *Unit) Lack() string {
	state := "is " + u.State()
	switch {
	case !u.Found():
		state = "does not exist"
	case u.Unloadable():
		state = "systemd cannot load"
	case u.LoadState == "masked":
		state = "is masked"
	case u.Failed():
		state = "has failed"
	case path.Ext(u.ID) == ".device":
		state = "has not appeared"
	}
	return "needs " + u.ID + ", which " + state
}
