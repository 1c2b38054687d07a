package service

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

const (
	// searchDepth reaches /run/a/b/c/x.pid. What lies deeper is containers' own trees.
	searchDepth = 4
	// searchLimit bounds the folders that are read.
	searchLimit = 50_000
)

// elsewhere are the folders of /run that hold other things' state: users'
// sessions, mounted media, containers and the kernel's devices.
var elsewhere = []string{
	"user", "media", "mount", "udev", "systemd", "credentials", "initramfs", "netns", "host", "shm",
	"docker", "containerd", "containers", "crio", "crun", "runc", "libpod", "k3s", "lxc", "lxcfs", "snapd", "schroot",
}

// findPidfiles returns the *.pid files under /run and /var/run, each once.
func findPidfiles(h *host.Host) (found []string, unread []finding.Unchecked) {
	folders := 0
	var search func(dir string, depth int)
	search = func(dir string, depth int) {
		if folders++; folders == searchLimit {
			unread = append(unread,
				Unchecked(dir, fmt.Errorf("the search for pidfiles stopped at its limit of %d folders", searchLimit)))
		}
		if folders >= searchLimit {
			return
		}
		files, err := h.Files.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			unread = append(unread, Unchecked(dir, err))
		}
		for _, file := range files {
			switch name := file.Name(); {
			case !file.IsDir() && strings.HasSuffix(name, ".pid"):
				found = append(found, path.Join(dir, name))
			case depth == 1 && slices.Contains(elsewhere, name):
			case file.IsDir() && depth < searchDepth:
				search(path.Join(dir, name), depth+1)
			}
		}
	}
	for _, dir := range RunFolders(h) {
		search(dir, 1)
	}
	return found, unread
}

// RunFolders returns where h keeps pidfiles, and which it empties at boot.
func RunFolders(h *host.Host) []string {
	if h.OS == "windows" {
		return nil
	}
	var folders []string
	for _, dir := range []string{h.System("/run"), h.System("/var/run")} {
		if resolved, err := h.Files.Resolve(dir); err == nil {
			dir = resolved
		}
		folders = append(folders, dir)
	}
	return slices.Compact(folders)
}
