//go:build unix

package inventory

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/host"
)

func hasAttribute(opened host.File, name string) bool {
	file, onDisk := opened.(*os.File)
	if !onDisk {
		return false
	}
	_, err := unix.Fgetxattr(int(file.Fd()), name, nil)
	return err == nil
}
