package host

import (
	"errors"
	"io/fs"
	"os"
)

// Self is the process that scans, and its rights.
type Self struct {
	PID int
	// Owner is its effective user and group; -1 on Windows.
	Owner
	// Privileged says that it is root, or elevated.
	Privileged bool
}

func thisProcess() Self {
	return Self{PID: os.Getpid(), Owner: Owner{UID: os.Geteuid(), GID: os.Getegid()}, Privileged: Privileged()}
}

// Obstructed reports whether err is of a kind that the user can clear away.
func Obstructed(err error) bool { return Self{}.Remedy(err) != "" }

// Remedy says how to get past err, for a "not checked" line; "" if nothing is known to.
func (s Self) Remedy(err error) string {
	switch {
	case errors.Is(err, fs.ErrPermission) && s.Privileged:
		return "run it where root has all its rights (in a container: CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH)"
	case errors.Is(err, fs.ErrPermission):
		return Elevate
	case errors.Is(err, ErrNoAnswer):
		return "look for a hung mount or daemon, or raise --timeout"
	case errors.Is(err, ErrUntrusted):
		return "review it, then let root alone write it"
	}
	return ""
}
