package launchd

import (
	"slices"

	"github.com/hostmend/hostmend/internal/macos/plist"
)

// KeepAlive says when launchd starts a job again that has ended. Any one
// condition is enough; see launchd.plist(5). NetworkState is not among them:
// launchd no longer acts on it.
type KeepAlive struct {
	Always bool
	// AfterSuccess and AfterFailure are SuccessfulExit, true and false.
	AfterSuccess, AfterFailure bool
	// AfterCrash and UnlessCrashed are Crashed, true and false.
	AfterCrash, UnlessCrashed bool
	// Paths is PathState: whether each must exist, or must not.
	Paths map[string]bool
	// Jobs is OtherJobEnabled: whether each label must be loaded, or must not.
	Jobs map[string]bool
	// AfterDemand holds the conditions back until something else has started the job.
	AfterDemand bool
}

func parseKeepAlive(keys plist.Dict) KeepAlive {
	if keys["LaunchOnlyOnce"] == true {
		return KeepAlive{}
	}
	switch value := keys["KeepAlive"].(type) {
	case bool:
		return KeepAlive{Always: value}
	case plist.Dict:
		return KeepAlive{
			AfterSuccess: value["SuccessfulExit"] == true, AfterFailure: value["SuccessfulExit"] == false,
			AfterCrash: value["Crashed"] == true, UnlessCrashed: value["Crashed"] == false,
			Paths: flags(value["PathState"]), Jobs: flags(value["OtherJobEnabled"]),
			AfterDemand: value["AfterInitialDemand"] == true,
		}
	}
	return KeepAlive{Always: keys["OnDemand"] == false}
}

func flags(value any) map[string]bool {
	dict, _ := value.(plist.Dict)
	all := map[string]bool{}
	for key, flag := range dict {
		all[key] = flag == true
	}
	return all
}

// WatchesExit reports whether any way of ending starts the job again, which marks it as meant to stay up.
func (k KeepAlive) WatchesExit() bool {
	return k.Always || k.AfterSuccess || k.AfterFailure || k.AfterCrash || k.UnlessCrashed
}

// RestartsAfter reports whether the way in which a job ended is enough to start it again.
func (k KeepAlive) RestartsAfter(status Status) bool {
	switch {
	case k.Always:
		return true
	case status == 0:
		return k.AfterSuccess || k.UnlessCrashed
	case status.Crashed():
		return k.AfterFailure || k.AfterCrash
	}
	return k.AfterFailure || k.UnlessCrashed
}

// Holds reports whether a job must have a process now, however it last ended.
func (k KeepAlive) Holds(exists, loaded func(string) bool) bool {
	for path, want := range k.Paths {
		if exists(path) == want {
			return true
		}
	}
	for label, want := range k.Jobs {
		if loaded(label) == want {
			return true
		}
	}
	return k.Always
}

// A Status is how a job last ended: its exit code, or its signal negated.
type Status int

// The statuses that mean the same of every job.
const (
	// SpawnFailed is EX_CONFIG, which launchd gives a job that it could not start.
	SpawnFailed Status = 78
	// CommandNotFound is what a shell and env exit with.
	CommandNotFound Status = 127
)

// Crashed reports whether it is SIGILL, SIGTRAP, SIGABRT, SIGEMT, SIGFPE, SIGBUS, SIGSEGV or SIGSYS.
func (s Status) Crashed() bool { return slices.Contains([]Status{4, 5, 6, 7, 8, 10, 11, 12}, -s) }

// Failed is false of SIGTERM, SIGKILL and the like, with which a job is stopped from outside.
func (s Status) Failed() bool { return s > 0 || s.Crashed() }
