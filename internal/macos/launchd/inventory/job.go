package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// A Job is one label in one domain that is installed, or declared, or both.
type Job struct {
	launchd.Target
	// In holds the overrides of its domain.
	In *Domain
	// File is nil for a label that is only declared, or that an app registered.
	File *File
	// Bundled is the file inside an app from which a declared label can be registered.
	Bundled  string
	Declared Declaration
	// Misplaced marks an agent that is looked for in the system domain, and
	// Displaced the same agent's job for a user.
	Misplaced, Displaced bool

	OnDisk, InMemory Setting
	// Listed is valid if Loaded.
	launchd.Listed
	Loaded bool
	// Service is launchd's own account, asked for only where the list leaves a question.
	Service    *launchd.Service
	ServiceErr error
	// OwnCheck is nil unless the declaration has one, and the Mac is running.
	OwnCheck *OwnCheck
	// Failure is the cause, where its State is one that has Failed, or its LastRunFailed.
	Failure failure.Cause
	// Spawn is what launchd's own log says of that failure, and SpawnErr why that log was not read.
	Spawn    launchd.Spawn
	SpawnErr error
	// Stale says how launchd's copy of the job differs from its file; nil if it does not.
	Stale []string
	// Foreign says that launchd loaded it from another file than File.
	Foreign bool
	// Detached is nil unless it is a daemon that has left the process which launchd watches.
	Detached *Detached
	// Orphaned says that the file it was loaded from is gone, and no other has its label.
	Orphaned bool
	// OutdatedBy is a file of the job's that is newer than its process.
	OutdatedBy string
	// Blocked says that it is switched off under Login Items.
	Blocked bool

	live bool
	// keptAlive says that its KeepAlive calls for a process now, however the last one ended.
	keptAlive bool
	// diedAgain says that its newest process was seen to end as soon as the earlier ones.
	diedAgain bool
}

// A Setting is whether a job may be loaded, by one account. Empty is unknown.
type Setting string

// The settings.
const (
	Enabled  Setting = "enabled"
	Disabled Setting = "disabled"
)

func (j *Job) readSettings() {
	in := func(overrides launchd.Overrides) Setting {
		switch {
		case overrides == nil:
			return ""
		case overrides.Disables(j.Label, j.File != nil && j.File.Disabled):
			return Disabled
		}
		return Enabled
	}
	j.OnDisk, j.InMemory = in(j.In.Disk), in(j.In.Memory)
}

// Setting is the one in force: a running launchd goes by its memory.
func (j *Job) Setting() Setting { return cmp.Or(j.InMemory, j.OnDisk) }

// Drifted reports whether the store on disk and launchd's memory disagree.
func (j *Job) Drifted() bool { return j.OnDisk != "" && j.InMemory != "" && j.OnDisk != j.InMemory }

// HasRow reports whether an override disables it, and not its own file.
func (j *Job) HasRow() bool { return j.In.Memory[j.Label] || j.In.Disk[j.Label] }

// Conditional reports whether nothing but a condition in its file says if it is enabled.
func (j *Job) Conditional() bool {
	_, overridden := j.In.Disk[j.Label]
	decided := overridden || j.HasRow() || j.Loaded
	return j.File != nil && j.File.Conditional && !decided
}

// ApplesOwn reports whether it is Apple's business, and nobody else's.
func (j *Job) ApplesOwn() bool { return !j.Declared.Exists() && launchd.IsApples(j.Label) }

// Reachable reports whether its domain exists now, and said what it has loaded.
func (j *Job) Reachable() bool { return j.In.Loaded[j.Domain] != nil }

// ShouldLoad reports whether its file is one that launchd loads here, for all that can be told.
func (j *Job) ShouldLoad() bool {
	return j.File != nil && !j.Displaced && j.File.Loadable() && !j.File.Selective
}

// ID is that of its service.
func (j *Job) ID() finding.ServiceID { return finding.ServiceID(j.String()) }

// A State is where a job stands.
type State int

// The states. From Running on, the job is loaded; from SpawnFailed on, it has failed.
const (
	Offline    State = iota // on an image
	Unanswered              // launchd did not say
	NoSession               // its user is not logged in
	NotLoaded
	Outside // running, with no process that launchd watches
	Running
	Idle       // with no process, and none is called for
	Restarting // just ended, and about to start again
	SpawnFailed
	Looping
	Stalled  // its file calls for a process, and launchd starts none
	Ended    // failed, with nothing to start it again
	Vanished // it put itself in the background, and no process is left
)

// Failed reports whether a loaded job lacks the process that it should have.
func (s State) Failed() bool { return s >= SpawnFailed }

const (
	// loopRuns is how many starts tell a loop from a mishap.
	loopRuns = 3
	// minimumRuntime is how long launchd expects a process to live.
	minimumRuntime = 10 * time.Second
)

// State works out where j stands.
func (j *Job) State() State {
	switch {
	case !j.live:
		return Offline
	case j.Loaded:
		return j.loadedState()
	case len(j.In.Failed) > 0:
		return Unanswered
	case !j.Reachable():
		return NoSession
	case j.OwnCheck != nil && j.OwnCheck.FoundDaemon:
		return Outside
	}
	return NotLoaded
}

func (j *Job) loadedState() State {
	s := cmp.Or(j.Service, &launchd.Service{})
	switch {
	case j.diedAgain:
		return Looping
	case j.PID > 0:
		return Running
	case j.Detached != nil && j.Detached.Survivor != nil:
		return Outside
	case j.Detached != nil && j.Detached.Strays == 0:
		return Vanished
	case j.Status == launchd.SpawnFailed || s.SpawnFailed:
		return SpawnFailed
	case j.Service == nil:
		return Idle
	case s.Waiting():
		return j.waitingState()
	case j.keptAlive || s.KeptAlive && j.File == nil:
		return Stalled
	case j.File == nil:
		return Idle
	case j.Status == 0 && j.File.RunsAtLoad && s.NeverRan():
		return Stalled
	case j.Status == 0:
		return Idle
	case j.File.KeepAlive.RestartsAfter(j.Status):
		return Stalled
	case j.File.StartsOnDemand() || !j.File.RunsAtLoad && !j.File.KeepAlive.WatchesExit():
		return Idle
	}
	return Ended
}

func (j *Job) waitingState() State {
	switch {
	case j.Service.Runs < loopRuns:
		return Restarting
	case j.Status != 0:
		return Looping
	case j.File == nil:
		return Restarting
	case j.Declared.Running() && j.keptAlive && !j.File.Throttled:
		return Looping
	}
	return Idle // some jobs end well, and let KeepAlive serve as their timer
}

// LastRunFailed reports whether a job that launchd is not restarting, such as a timed one, ended badly the last time.
func (j *Job) LastRunFailed() bool {
	if f := j.File; f != nil && !f.Triggered && f.StartsOnDemand() {
		return false // the path or job that kept it alive is gone, and it may well have failed over that
	}
	atRest := slices.Contains([]State{Idle, Stalled, Ended}, j.State())
	return atRest && (j.Status.Failed() || j.BadSignature())
}

// BadSignature reports whether macOS ended its last process over its code signature or a launch constraint.
func (j *Job) BadSignature() bool {
	return j.Spawn.BadSignature || j.Service != nil && j.Service.BadSignature()
}

// Actual gives the account of what is true: "enabled, running as PID 312".
func (j *Job) Actual() string {
	var words string
	switch state := j.State(); {
	case state == Outside && j.Loaded:
		words = fmt.Sprintf("running in the background as PID %d, where launchd does not watch it",
			j.Detached.Survivor.PID)
	case state == Outside:
		words = "running outside launchd, by its own check"
	case j.File == nil && !j.Loaded:
		words = "with no job file found"
	case state == Offline:
		words = "on an image that is not running"
	case state == Unanswered:
		words = "launchd did not say whether it is loaded"
	case state == NoSession:
		words = "its user is not logged in"
	case state == NotLoaded:
		words = "not loaded"
	case state == Running:
		words = fmt.Sprintf("running as PID %d", j.PID)
	case state == Looping && j.PID == 0:
		words = fmt.Sprintf("no process: launchd is waiting to start it again, last status %d", j.Status)
	case state == Looping:
		words = fmt.Sprintf("ending soon after each start, last status %d", j.Status)
	case j.Status != 0:
		words = fmt.Sprintf("loaded with no process, last status %d", j.Status)
	case state == Idle:
		words = "loaded and idle"
	default:
		words = "loaded with no process"
	}
	return cmp.Or(string(j.Setting()), "override unknown") + ", " + words
}

// HasProcess reports whether it runs now, whether or not launchd watches it.
func (j *Job) HasProcess() bool { return j.PID > 0 || j.State() == Outside }

// Down reports whether it lacks a process that it should have.
func (j *Job) Down() bool {
	switch j.State() {
	case SpawnFailed, Looping, Vanished:
		return true
	case Stalled:
		return j.Declared.Running()
	case Ended:
		failedDaemon := !j.File.Agent && j.LastRunFailed()
		return j.Declared.Running() || j.Declared.Ensure == "" && failedDaemon
	case NotLoaded:
		overrideExplains := j.Setting() == Disabled && !j.Declared.Disabled()
		return j.Declared.Running() && j.ShouldLoad() && !overrideExplains
	}
	return false
}
