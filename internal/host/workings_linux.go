package host

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

func (realKernel) Workings(pid int) (w Workings) {
	const mostFiles = 200 // a database has thousands, which all lie on the same few file systems
	dir := fmt.Sprintf("/proc/%d/", pid)
	events, _ := os.ReadFile("/sys/fs/cgroup" + cgroupOf(pid) + "/cgroup.events")
	w.Frozen = strings.Contains(string(events), "frozen 1")

	limits, _ := os.ReadFile(dir + "limits")
	if _, rest, found := strings.Cut(string(limits), "Max open files"); found {
		soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		w.DescriptorLimit, _ = strconv.Atoi(soft)
	}

	open, _ := os.ReadDir(dir + "fd")
	w.Descriptors = len(open)
	for _, fd := range open[:min(len(open), mostFiles)] {
		link := dir + "fd/" + fd.Name()
		file, _ := os.Readlink(link)
		kernels := Within(file, "/dev") || Within(file, "/proc") || Within(file, "/sys")
		if !path.IsAbs(file) || kernels || strings.HasSuffix(file, " (deleted)") || remoteMount(file) != "" {
			continue
		}
		// The link's own mode is that with which the file was opened: see proc_pid_fd(5).
		if opened, err := os.Lstat(link); err != nil || opened.Mode()&0o200 == 0 {
			continue
		}
		// Through the link, it is the file system as the process has it mounted.
		space, spaceErr := realDisk{}.Space(link)
		if info, err := os.Stat(link); err == nil && spaceErr == nil && info.Mode().IsRegular() {
			w.Writes = append(w.Writes, Written{Path: file, Space: space})
		}
	}
	return w
}

func (realKernel) OldLibrary(pid int) string {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	for line := range strings.Lines(string(maps)) {
		mapping, deleted := strings.CutSuffix(line, " (deleted)\n")
		_, file, _ := strings.Cut(mapping, " /")
		// A JVM unpacks libraries into /tmp, and removes them at once.
		top, _, _ := strings.Cut(file, "/")
		installed := slices.Contains([]string{"usr", "lib", "lib64", "opt"}, top)
		if deleted && installed && strings.Contains(path.Base(file), ".so") {
			file, _, _ = strings.Cut(file, ";") // rpm's name for a file that it is about to replace
			return "/" + file
		}
	}
	return ""
}
