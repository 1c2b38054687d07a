// Package packages reads the package databases of Linux: dpkg's and rpm's.
package packages

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// A Package is one entry of a database.
type Package struct {
	Name, Arch string
	// Version is in full: with its release, and with its epoch unless that is 0.
	Version string
	// Provides are the other names that it answers to.
	Provides []string
	// Versioned are those of them that dpkg gives a version, as in "mta (= 1.0)".
	Versioned []string
	// Conflicts are the names that dpkg will not have beside it, in any version.
	Conflicts []string
	// Held says that it is kept at this version, by a hold or a version lock.
	Held bool
	// Unfinished is dpkg's word for an install that stopped half way; empty if it is whole.
	Unfinished string
}

var (
	// The kernel cuts a name at 15 bytes.
	dpkgTools = strings.Fields("dpkg apt apt-get aptitude unattended-upgr packagekitd")
	rpmTools  = strings.Fields("rpm yum dnf dnf-3 dnf5 dnf-automatic zypper packagekitd")
	dpkgLocks = []string{dpkgFolder + "/lock", dpkgFolder + "/lock-frontend"}
	rpmLocks  = []string{"/var/lib/rpm/.rpm.lock", "/usr/lib/sysimage/rpm/.rpm.lock"}
)

// Installs reports whether p is a package manager while the packages are locked for a change.
func Installs(h *host.Host, p host.Process) bool {
	return slices.Contains(dpkgTools, p.Name) && anyLocked(h, dpkgLocks) ||
		slices.Contains(rpmTools, p.Name) && anyLocked(h, rpmLocks)
}

func anyLocked(h *host.Host, locks []string) bool {
	return slices.ContainsFunc(locks, func(file string) bool { return h.Files.Locked(h.System(file)) })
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

// Services returns the names of the units and init scripts that an installed package ships. A template's ends in "@".
func Services(ctx context.Context, h *host.Host, name string) (names []string) {
	var files []string
	if HasDpkg(h) {
		files = dpkgFiles(h, name)
	} else {
		files = askRPM(ctx, h, "--query", "--list", "--", name)
	}
	for _, file := range files {
		folder, base := path.Split(file)
		if unit, ok := strings.CutSuffix(base, ".service"); ok && strings.HasSuffix(folder, "/systemd/system/") {
			names = append(names, unit)
		} else if strings.HasSuffix(folder, "/init.d/") {
			names = append(names, base)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// dpkgFiles returns the paths that a package has installed.
func dpkgFiles(h *host.Host, name string) (files []string) {
	for _, list := range dpkgLists(h) {
		if list.owner == name {
			files = append(files, strings.Split(strings.TrimSpace(list.read(h)), "\n")...)
		}
	}
	return files
}

// A fileList is where dpkg keeps the paths of one package.
type fileList struct{ owner, name string }

func (l fileList) read(h *host.Host) string {
	content, _ := h.Files.ReadFile(h.System(dpkgFolder+"/info/"+l.name), maxStatus) // unread, it lists nothing
	return string(content)
}

func dpkgLists(h *host.Host) (all []fileList) {
	entries, _ := h.Files.ReadDir(h.System(dpkgFolder + "/info")) // without it no package has any
	for _, entry := range entries {
		if stem, isList := strings.CutSuffix(entry.Name(), ".list"); isList {
			owner, _, _ := strings.Cut(stem, ":") // an architecture may follow
			all = append(all, fileList{owner, entry.Name()})
		}
	}
	return all
}

// Owner returns the package that ships a file, and all the paths that it ships; "" if none is known to.
func Owner(ctx context.Context, h *host.Host, file string) (name string, paths []string) {
	if !HasDpkg(h) {
		lines := askRPM(ctx, h, "-qf", "--nosignature", "--nodigest", "--qf", `%{NAME}\n[%{FILENAMES}\n]`, file)
		if lines == nil {
			return "", nil
		}
		return lines[0], lines[1:]
	}
	// Most packages bear a part of the file's name, and that spares reading the rest.
	hint, all := path.Base(file), dpkgLists(h)
	hint = hint[:min(len(hint), 3)]
	// dpkg may list /lib/x for what is /usr/lib/x, or the other way round.
	short := strings.TrimPrefix(file, "/usr")
	for _, likely := range []bool{true, false} {
		for _, list := range all {
			if strings.Contains(list.owner, hint) != likely {
				continue
			}
			text := list.read(h)
			if strings.Contains(text, "\n"+short+"\n") || strings.Contains(text, "\n/usr"+short+"\n") {
				return list.owner, strings.Split(text, "\n")
			}
		}
	}
	return "", nil
}
