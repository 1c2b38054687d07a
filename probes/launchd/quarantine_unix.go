//go:build unix

package launchd

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/host"
)

// quarantineOf returns the name under which file has the quarantine attribute,
// or "". Linux's drivers for Apple's file systems, and its tar, add a namespace.
func quarantineOf(opened host.File) string {
	file, onDisk := opened.(*os.File)
	if !onDisk {
		return ""
	}
	for _, name := range []string{"com.apple.quarantine", "user.com.apple.quarantine", "osx.com.apple.quarantine"} {
		if _, err := unix.Fgetxattr(int(file.Fd()), name, nil); err == nil {
			return name
		}
	}
	return ""
}
