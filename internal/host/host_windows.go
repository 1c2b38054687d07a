package host

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/windows"
)

// NoWait is the open flag that keeps a FIFO or terminal from holding us up.
const NoWait = 0

// Elevate is the remedy for denied access.
const Elevate = "run it from an elevated prompt"

// NeedsElevation is why something is not offered to an ordinary user.
const NeedsElevation = "needs an administrator: run hostmend elevated"

func ownerOf(fs.FileInfo) (Owner, bool) { return Owner{}, false }

// HasACL is about POSIX's lists, which Windows lacks.
func (realDisk) HasACL(string) bool { return false }

// Privileged reports whether hostmend runs as root, or elevated.
func Privileged() bool { return windows.GetCurrentProcessToken().IsElevated() }

// detach keeps the console's Ctrl-C from a command, which may be the middle of a fix.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &windows.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// Locked reports whether some process has a file open in a way that forbids its removal.
func (realDisk) Locked(name string) bool {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return false
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(wide, windows.DELETE, shareAll, nil, windows.OPEN_EXISTING, 0, 0)
	if err == nil {
		_ = windows.CloseHandle(handle) // it was opened only to ask
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

// MayCreate reports whether this user may make a local file. Short of trying, only
// ProgramData is known here: hostmend keeps its folders there for administrators.
func MayCreate(path string) bool {
	return Privileged() || !strings.HasPrefix(strings.ToLower(path), strings.ToLower(os.Getenv("ProgramData"))+`\`)
}
