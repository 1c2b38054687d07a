package host

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// openFiles lists descriptors by what they lead to: a path, or "socket:[INODE]".
type openFiles map[string][]descriptor

type descriptor struct {
	pid int
	fd  string
}

func descriptors() openFiles {
	open := openFiles{}
	procs, _ := procfs.AllProcs() // without /proc, nobody is seen to hold anything
	for _, p := range procs {
		dir := fmt.Sprintf("/proc/%d/fd/", p.PID)
		entries, _ := os.ReadDir(dir)
		for _, fd := range entries {
			if target, err := os.Readlink(dir + fd.Name()); err == nil && !strings.HasPrefix(target, "/dev/") {
				open[target] = append(open[target], descriptor{pid: p.PID, fd: fd.Name()})
			}
		}
	}
	return open
}

func (realKernel) Holders() Holders { return descriptors().holders }

func (open openFiles) holders(path string) []int {
	var pids []int
	for _, d := range open[path] {
		info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%s", d.pid, d.fd))
		_, flags, _ := strings.Cut(string(info), "flags:\t")
		flags, _, _ = strings.Cut(flags, "\n")
		mode, _ := strconv.ParseUint(flags, 8, 32)
		if mode&unix.O_ACCMODE != unix.O_RDONLY || strings.Contains(string(info), "\nlock:") {
			pids = append(pids, d.pid)
		}
	}
	return slices.Compact(pids)
}

// flocked reports whether /proc/locks lists a file. Trying the lock ourselves
// could turn away a daemon that is just starting.
func flocked(file *os.File) bool {
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return false
	}
	locks, _ := os.ReadFile("/proc/locks")
	device := uint64(stat.Dev) //nolint:unconvert // narrower on some architectures
	return strings.Contains(string(locks), fmt.Sprintf(" %02x:%02x:%d ", unix.Major(device), unix.Minor(device), stat.Ino))
}

func (realKernel) Cgroup(pid int) string { return strings.TrimPrefix(cgroupOf(pid), cgroupRoot()) }

// cgroupRoot is where this system's own groups begin. In a container that may be deep in its host's.
var cgroupRoot = sync.OnceValue(func() string {
	root, isSystemd := strings.CutSuffix(cgroupOf(1), "/init.scope")
	if !isSystemd && path.Ext(root) != ".scope" { // before version 226, systemd sits in the root itself
		return ""
	}
	return root
})

func cgroupOf(pid int) string {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return ""
	}
	groups, _ := proc.Cgroups()
	unified := ""
	for _, group := range groups {
		if slices.Contains(group.Controllers, "name=systemd") && group.Path != "/" {
			return group.Path
		} else if group.HierarchyID == 0 {
			unified = group.Path
		}
	}
	return unified
}

func (realKernel) WorkingFolder(pid int) string {
	dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
	return dir
}

// Shares looks for the file's folder, or one above it, among the process's mounts.
func (realKernel) Shares(pid int, path string) bool {
	ours, _ := procfs.GetMounts()
	theirs, err := procfs.GetProcMounts(pid)
	var home *procfs.MountInfo
	for _, m := range ours {
		if Within(path, m.MountPoint) && (home == nil || len(m.MountPoint) >= len(home.MountPoint)) {
			home = m
		}
	}
	if err != nil || home == nil {
		return true
	}
	inFilesystem := filepath.Join(home.Root, strings.TrimPrefix(path, home.MountPoint))
	return slices.ContainsFunc(theirs, func(m *procfs.MountInfo) bool {
		return m.MajorMinorVer == home.MajorMinorVer && Within(inFilesystem, m.Root)
	})
}
