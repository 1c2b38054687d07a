package packages

import (
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

var (
	// The kernel cuts a name at 15 bytes.
	dpkgTools = strings.Fields("dpkg apt apt-get aptitude unattended-upgr packagekitd")
	rpmTools  = strings.Fields("rpm yum dnf dnf-3 dnf5 dnf-automatic zypper packagekitd")
	dpkgLocks = []string{dpkgFolder + "/lock", dpkgFolder + "/lock-frontend"}
	rpmLocks  = []string{"/var/lib/rpm/.rpm.lock", "/usr/lib/sysimage/rpm/.rpm.lock"}
)

// Installs reports whether p is a package manager while the packages are locked for a change.
func Installs(h *host.Host, p host.Process) bool {
	locked := func(file string) bool { return h.Files.Locked(h.System(file)) }
	return slices.Contains(dpkgTools, p.Name) && slices.ContainsFunc(dpkgLocks, locked) ||
		slices.Contains(rpmTools, p.Name) && slices.ContainsFunc(rpmLocks, locked)
}

// UnfinishedFiles returns the paths of the packages that dpkg has begun with and not finished.
// They have no leading /usr, since /lib and /usr/lib are one.
func UnfinishedFiles(h *host.Host) map[string]bool {
	files := map[string]bool{}
	all, _ := ReadDpkg(h) // without it nothing is known to be unfinished
	for _, p := range all {
		if p.Unfinished == "" {
			continue
		}
		for _, file := range dpkgFiles(h, p.Name) {
			files[strings.TrimPrefix(file, "/usr")] = true
		}
	}
	return files
}
