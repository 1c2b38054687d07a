//go:build lab && linux

package lab

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// HangMount mounts, on the disposable host, a file system that never answers: FUSE with no server.
func HangMount(t testing.TB, dir string) {
	t.Helper()
	if _, err := os.Stat(insideMark); err != nil {
		t.Fatal("a mount is hung only on a disposable host")
	}
	// The host's own /dev has no FUSE device, and takes no new ones.
	must(t, unix.Mount("none", dir, "tmpfs", 0, ""))
	must(t, unix.Mknod(dir+"/fuse", unix.S_IFCHR|0o600, int(unix.Mkdev(10, 229))))
	device, err := unix.Open(dir+"/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { unix.Close(device) })
	must(t, unix.Mount("hung", dir, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", device)))
}
