package host

import (
	"fmt"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func (realDisk) Space(name string) (Space, error) {
	var s unix.Statfs_t
	err := unix.Statfs(name, &s)
	if err == nil && (s.Blocks == 0 || uint32(s.Type) == unix.HUGETLBFS_MAGIC) { // it has no size to run out of
		return Space{Bytes: math.MaxInt64, ReadOnly: s.Flags&unix.ST_RDONLY != 0}, nil
	}
	readOnly := s.Flags&unix.ST_RDONLY != 0 || s.Type == unix.EXT4_SUPER_MAGIC && haltedByError(name)
	return Space{Bytes: s.Bavail * uint64(s.Bsize), NoInodes: s.Files > 0 && s.Ffree == 0, ReadOnly: readOnly}, err
}

// haltedByError reports whether ext4 has stopped writing since the boot. Recent kernels still list it as "rw".
func haltedByError(name string) bool {
	var stat unix.Stat_t
	if unix.Stat(name, &stat) != nil {
		return false
	}
	number := uint64(stat.Dev) //nolint:unconvert // narrower on some architectures
	device, _ := os.Readlink(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(number), unix.Minor(number)))
	last, _ := os.ReadFile("/sys/fs/ext4/" + path.Base(device) + "/last_error_time")
	seconds, _ := strconv.ParseInt(strings.TrimSpace(string(last)), 10, 64)
	if ago := time.Since(time.Unix(seconds, 0)); ago < 0 || ago > uptime() {
		return false
	}
	options, _ := os.ReadFile("/proc/fs/ext4/" + path.Base(device) + "/options")
	return strings.Contains(string(options), "errors=remount-ro")
}
