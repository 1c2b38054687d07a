// Package host is all that a scan may learn of a machine: its files, processes and
// sockets, the answers of its commands, its clock, and the scan's own rights. Each is
// a small interface, so a test can describe a host in place of building one.
// Everything here gives up within the host's time limit.
package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// DefaultTimeout is the time limit for one check.
const DefaultTimeout = 10 * time.Second

// A Host is the running machine, or an image of one that is not running.
type Host struct {
	Name string
	// OS is "linux", "darwin" or "windows": the image's own, for an image.
	OS    string
	Files *Files
	// Timeout is the limit for one check.
	Timeout time.Duration
	// Prefix moves the system's well-known folders; see [Host.System].
	Prefix string
	// Run runs one of the system's own programs; see [Command].
	Run func(ctx context.Context, limit time.Duration, program string, args ...string) (Answer, error)
	// Status asks for a URL; see [StatusOf].
	Status func(ctx context.Context, limit time.Duration, url string) (int, error)

	Kernel  Kernel
	Sockets Sockets
	Guard   Guard
	Clock   Clock
	Self    Self
}

// Running returns the machine that hostmend runs on.
func Running(timeout time.Duration) *Host {
	name, _ := os.Hostname() // a report with no name is still a report
	h := &Host{
		Name: name, OS: runtime.GOOS, Files: newFiles("", timeout), Timeout: timeout, Run: Command, Status: StatusOf,
		Kernel: realKernel{}, Sockets: realKernel{}, Guard: realGuard{}, Clock: wallClock{}, Self: thisProcess(),
	}
	if h.OS == "darwin" {
		h.Sockets = Lsof(h)
	}
	return h
}

// Scratch returns a running host whose init scripts, pidfiles and settings lie
// under dir, among this machine's real processes. Dir must hold no links.
func Scratch(dir string, timeout time.Duration) *Host {
	h := Running(timeout)
	h.Name, h.Prefix = "scratch", dir
	return h
}

// Image returns the Linux or macOS system that is mounted at dir.
func Image(dir string, timeout time.Duration) (*Host, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = newFiles("", timeout).Resolve(root)
	}
	if err != nil {
		return nil, fmt.Errorf("--root: %w", err)
	}
	info, err := newFiles("", timeout).Stat(root)
	if err != nil {
		return nil, fmt.Errorf("--root: %w", err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("--root: %s is not a folder", dir)
	}
	// A Mac's own Data volume is mounted in /System/Volumes, and has the same /private.
	if isOurs(root, "/") || isOurs(root, "/private/var") {
		// Taken for an image, every live daemon's pidfile would look stale.
		return nil, fmt.Errorf("--root: %s is the running system; leave --root out", dir)
	}

	h := Running(timeout)
	h.Name, h.OS, h.Files = filepath.Base(root), "linux", newFiles(root, timeout)
	h.Files.owner, _ = OwnerOf(info)
	for _, sign := range []string{
		"/System/Library", "/Library/LaunchDaemons", "/Library/LaunchAgents", "/private/var",
		"/var/db/com.apple.xpc.launchd", "/var/db/launchd.db",
	} {
		if _, err := h.Files.Lstat(sign); err == nil {
			h.OS = "darwin"
		}
	}
	if name, err := h.Files.ReadFile("/etc/hostname", 256); err == nil && len(strings.Fields(string(name))) == 1 {
		h.Name = strings.TrimSpace(string(name))
	}
	return h, nil
}

// isOurs reports whether a folder under root is the running system's folder of that name.
func isOurs(root, folder string) bool {
	theirs, theirErr := os.Lstat(filepath.Join(root, folder))
	ours, ourErr := os.Stat(folder)
	return theirErr == nil && ourErr == nil && os.SameFile(theirs, ours)
}

// Live reports whether h is running, and so has processes and answers queries.
func (h *Host) Live() bool { return h.Files.root == "" }

// Root returns where an image is mounted, or "" for a running host.
func (h *Host) Root() string { return h.Files.root }

// System returns where h keeps a well-known path, such as "/etc/init.d".
func (h *Host) System(path string) string { return h.Prefix + path }
