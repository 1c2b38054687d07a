package host

import (
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
)

// remoteMount returns the mount point above path, if a server answers for it.
func remoteMount(path string) string {
	var home procfs.MountInfo
	for _, m := range mounts() {
		if len(m.MountPoint) >= len(home.MountPoint) && Within(path, m.MountPoint) {
			home = *m
		}
	}
	for _, kind := range []string{"nfs", "fuse", "cifs", "smb", "ceph", "9p", "afs", "lustre", "virtiofs"} {
		if strings.HasPrefix(home.FSType, kind) && home.MountPoint != "/" {
			return home.MountPoint
		}
	}
	return ""
}

var lastMounts struct {
	sync.Mutex
	read time.Time
	list []*procfs.MountInfo
}

// mounts returns the mount table as it was at most a second ago: every stale pidfile asks for it.
func mounts() []*procfs.MountInfo {
	lastMounts.Lock()
	defer lastMounts.Unlock()
	if time.Since(lastMounts.read) > time.Second {
		lastMounts.list, _ = procfs.GetMounts() // without /proc, none is known to be remote
		lastMounts.read = time.Now()
	}
	return lastMounts.list
}
