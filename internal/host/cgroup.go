package host

import (
	"path"
	"strings"
)

// UnitOf returns the system's unit that a control group belongs to; "" if none. That is the first
// below the slices: what lies deeper is the unit's own business, such as a user's or a container's units.
func UnitOf(cgroup string) string {
	for name := range strings.SplitSeq(cgroup, "/") {
		switch path.Ext(name) {
		case ".service", ".scope", ".socket", ".mount", ".swap":
			return strings.TrimPrefix(name, "_") // with which systemd avoids the names of the kernel's files
		}
	}
	return ""
}
