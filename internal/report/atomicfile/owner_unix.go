//go:build unix

package atomicfile

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// keepOwner does what the user may: only root can give a file away.
func keepOwner(file *os.File, old fs.FileInfo) {
	was := old.Sys().(*syscall.Stat_t)
	if file.Chown(int(was.Uid), int(was.Gid)) != nil {
		_ = file.Chown(-1, int(was.Gid))
	}
}

// refuseOthersLinks keeps another user from choosing where root writes.
func refuseOthersLinks(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	for end := 1; end <= len(path); end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		info, err := os.Lstat(path[:end])
		if err == nil && info.Mode()&fs.ModeSymlink != 0 && info.Sys().(*syscall.Stat_t).Uid != 0 {
			return fmt.Errorf("%s is another user's link, which root does not follow: name the file itself", path[:end])
		}
	}
	return nil
}
