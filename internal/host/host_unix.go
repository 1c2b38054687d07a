//go:build unix

package host

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// NoWait is the open flag that keeps a FIFO or terminal from holding us up.
const NoWait = syscall.O_NONBLOCK | syscall.O_NOCTTY

// Elevate is the remedy for denied access.
const Elevate = "run it as root: sudo hostmend"

// NeedsElevation is why something is not offered to an ordinary user.
const NeedsElevation = "needs root: run sudo hostmend"

func ownerOf(info fs.FileInfo) (Owner, bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return Owner{}, false
	}
	return Owner{UID: int(stat.Uid), GID: int(stat.Gid)}, true
}

func (realDisk) HasACL(name string) bool {
	size, err := unix.Lgetxattr(name, "system.posix_acl_access", nil)
	return err == nil && size > 0
}

// Privileged reports whether hostmend runs as root, or elevated.
func Privileged() bool { return os.Geteuid() == 0 }

// detach keeps the terminal's Ctrl-C and hang-up from a command, which may be
// the middle of a fix.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func (realDisk) Locked(name string) bool {
	file, err := os.OpenFile(name, os.O_RDONLY|NoWait, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	err = syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock)
	return err == nil && lock.Type != syscall.F_UNLCK || flocked(file)
}

// MayCreate reports whether this user may make a local file, and any folders above it.
func MayCreate(path string) bool {
	folder := filepath.Dir(path)
	err := unix.Access(folder, unix.W_OK)
	if errors.Is(err, fs.ErrNotExist) && folder != path {
		return MayCreate(folder)
	}
	return !errors.Is(err, fs.ErrPermission)
}
