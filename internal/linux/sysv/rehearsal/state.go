package rehearsal

// A State is a condition of a service.
type State string

// The states.
const (
	Stopped   State = "stopped"
	Stale     State = "stale"
	Foreign   State = "foreign"
	Untracked State = "untracked"
	Running   State = "running"
	Empty     State = "empty"
)

// States lists every State, in the order that they are rehearsed and shown.
var States = []State{Stopped, Stale, Foreign, Untracked, Running, Empty}

// Right reports whether code is a true answer in s, by the LSB's "Init Script Actions".
func (s State) Right(code int, hasPidfile bool) bool {
	switch s {
	case Running:
		return code == 0
	case Stopped:
		return code == 3
	case Stale, Foreign:
		return code == 1 || code == 3
	case Untracked:
		// With a pidfile to go by, a process of the same program may be a one-off run.
		return (code != 0) == hasPidfile
	}
	return code != 0
}

// RightCodes says in words what Right accepts.
func (s State) RightCodes(hasPidfile bool) string {
	switch {
	case s.Right(0, hasPidfile):
		return "0"
	case s == Stopped:
		return "3"
	case s == Stale, s == Foreign:
		return "1 or 3"
	}
	return "not 0"
}

// Meaning describes s in a few words.
func (s State) Meaning() string {
	return map[State]string{
		Stopped:   "no process, no pidfile",
		Stale:     "pidfile of a dead process",
		Foreign:   "pidfile of another process",
		Untracked: "same program, no pidfile",
		Running:   "the daemon runs",
		Empty:     "no process, empty pidfile",
	}[s]
}

func (s State) hasDaemon() bool    { return s == Running || s == Untracked }
func (s State) needsPidfile() bool { return s == Stale || s == Foreign || s == Empty }
