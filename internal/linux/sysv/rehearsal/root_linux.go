package rehearsal

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/host"
)

const (
	// workshop is where the new root is put together: a folder that every host
	// has, and in which nothing that we need can lie.
	workshop = "/proc/fs"
	newRoot  = workshop + "/root"
	// room is all that a script can write to one file system of the sandbox.
	room = "size=256m"
	// maxMounts bounds the work on a host with a mount for every container or user.
	maxMounts = 64
)

// remoteOrSpecial are file systems that may hang, or that hold no program's files.
// They appear only if the script, its daemon or the system itself is on them.
var remoteOrSpecial = strings.Fields("autofs nfs nfs4 cifs smb3 ceph 9p afs lustre fuse fuseblk nsfs proc sysfs devtmpfs rpc_pipefs")

// A rootBuilder makes a copy of a file tree that can be written to, and leaves
// the original alone. Overlays also keep the host's Unix sockets out of reach,
// which read-only binds would not.
type rootBuilder struct {
	plan   *plan
	mounts map[string]string // file system types, by mount point
	// fresh are the folders that start out empty, and writable those that must take new files.
	fresh, writable []string
	layers          int
}

// enterDisposableRoot moves this process, in its new namespaces, onto a copy of the plan's root.
func enterDisposableRoot(p *plan) error {
	unix.Umask(0)
	defer unix.Umask(0o022)
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	b := &rootBuilder{plan: p}
	for _, dir := range []string{"/proc", "/sys", "/dev", "/run", "/var/run", "/var/lock"} {
		b.fresh = append(b.fresh, p.System[dir])
	}
	b.writable = append([]string{p.System["/tmp"], p.System["/var/tmp"]}, b.fresh...)
	for _, file := range p.replaced() {
		b.writable = append(b.writable, path.Dir(file))
	}
	for _, step := range []func() error{
		b.readMounts,
		func() error { return mountEmpty(workshop) },
		func() error { return os.Mkdir(newRoot, 0o755) },
		func() error { return b.mirror("/") },
		b.mountFresh,
		pivot,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	raiseLoopback()
	return nil
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s: %w", strings.TrimSpace(kind+" "+path.Join("/", strings.TrimPrefix(target, newRoot))), err)
	}
	return nil
}

func mountEmpty(target string) error {
	return mount("tmpfs", target, "tmpfs", unix.MS_NODEV, "mode=755,"+room)
}

func (b *rootBuilder) original(name string) string { return path.Join(b.plan.Root, name) }

func (b *rootBuilder) readMounts() error {
	mounts, err := procfs.GetMounts()
	if err != nil {
		return err
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	b.mounts = map[string]string{}
	for _, m := range mounts {
		if point := unescape.Replace(m.MountPoint); host.Within(point, b.plan.Root) {
			kind, _, _ := strings.Cut(m.FSType, ".")
			b.mounts[path.Join("/", strings.TrimPrefix(point, b.plan.Root))] = kind
		}
	}
	return nil
}

// mountsIn lists the mount points below dir that no other such mount holds, shortest first.
func (b *rootBuilder) mountsIn(dir string) (topmost []string) {
	for _, point := range slices.SortedFunc(maps.Keys(b.mounts), func(a, b string) int { return len(a) - len(b) }) {
		if point != dir && host.Within(point, dir) && !within(point, topmost...) {
			topmost = append(topmost, point)
		}
	}
	return topmost
}

// needed reports whether the rehearsal would be worthless without what is at name.
func (b *rootBuilder) needed(name string) bool {
	paths := b.plan.replaced()
	for _, dir := range []string{"/etc", "/bin", "/lib", "/usr", "/var"} {
		paths = append(paths, b.plan.System[dir])
	}
	return slices.ContainsFunc(paths, func(path string) bool { return host.Within(path, name) })
}

// mirror makes a folder appear in the new root, with the mounts below it.
func (b *rootBuilder) mirror(dir string) error {
	inside := b.mountsIn(dir)
	err := b.overlay(dir)
	if err != nil && len(inside) > 0 {
		// In a user namespace no overlay may uncover what a mount hides. So take the folder's entries one by one.
		var entries []fs.DirEntry
		if entries, err = os.ReadDir(b.original(dir)); err == nil {
			err = mountEmpty(newRoot + dir)
		}
		inside = nil
		for _, entry := range entries {
			inside = append(inside, path.Join(dir, entry.Name()))
		}
	}
	if err != nil {
		return err
	}
	for _, name := range inside {
		wanted := b.layers < maxMounts && !slices.Contains(remoteOrSpecial, b.mounts[name])
		replaced := within(name, b.fresh...) || slices.Contains(b.plan.replaced(), name)
		if replaced || !wanted && !b.needed(name) {
			continue
		}
		if err := b.adopt(name); err != nil && b.needed(name) {
			return err
		}
	}
	return nil
}

// adopt makes one entry appear in the new root. Sockets, FIFOs and devices do not.
func (b *rootBuilder) adopt(name string) error {
	info, err := os.Lstat(b.original(name))
	switch {
	case err != nil:
		return err
	case info.IsDir():
		_ = os.Mkdir(newRoot+name, 0o755) // a mount point is there already
		return b.mirror(name)
	case info.Mode().IsRegular():
		return bindReadOnly(b.original(name), newRoot+name)
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(b.original(name))
		return os.Symlink(target, newRoot+name)
	}
	return nil
}

func bindReadOnly(source, target string) error {
	_ = unix.Mknod(target, unix.S_IFREG|0o644, 0) // something to mount on
	if err := mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	// A user namespace must keep the flags that the mount has. Their ST_ and MS_ values are the same.
	var stat unix.Statfs_t
	_ = unix.Statfs(target, &stat)
	kept := uintptr(stat.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	err := mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|kept, "")
	if err != nil && unix.Unmount(target, unix.MNT_DETACH) != nil {
		panic(err) // a file of the host would be left writable
	}
	return err
}

func (b *rootBuilder) overlay(dir string) error {
	lower, err := os.OpenFile(b.original(dir), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer lower.Close()
	b.layers++
	upper := path.Join(workshop, strconv.Itoa(b.layers))
	if err := os.Mkdir(upper+".work", 0o700); err != nil {
		return err
	}
	// An overlay cannot copy up a folder whose owner the user namespace lacks, so these are ours from the start.
	b.prepare(dir, upper, dir)
	for _, writable := range b.writable {
		b.prepare(dir, upper, writable)
	}
	// By descriptor, so that no comma or colon in the name matters.
	options := fmt.Sprintf("lowerdir=/proc/self/fd/%d,upperdir=%s,workdir=%[2]s.work", lower.Fd(), upper)
	if b.plan.Unprivileged && mount("overlay", newRoot+dir, "overlay", unix.MS_NODEV, options+",userxattr") == nil {
		return nil
	}
	return mount("overlay", newRoot+dir, "overlay", unix.MS_NODEV, options)
}

// prepare copies a folder and those above it, empty, into the upper layer of the overlay on top.
func (b *rootBuilder) prepare(top, upper, dir string) {
	if !host.Within(dir, top) {
		return
	}
	if dir != top {
		b.prepare(top, upper, path.Dir(dir))
	}
	var stat unix.Stat_t
	copied := path.Join(upper, strings.TrimPrefix(dir, top))
	if unix.Lstat(b.original(dir), &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR && unix.Mkdir(copied, stat.Mode&0o7777) == nil {
		_ = unix.Chown(copied, int(stat.Uid), int(stat.Gid))
	}
}

// mountFresh gives the new root a kernel view of its own, and nothing of the host's running state.
func (b *rootBuilder) mountFresh() error {
	at := func(dir string) string { return newRoot + b.plan.System[dir] }
	const inert = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	for i, dir := range b.fresh {
		err := os.MkdirAll(newRoot+dir, 0o755)
		if err == nil && !within(dir, b.fresh[:i]...) {
			err = mountEmpty(newRoot + dir)
		}
		if err != nil {
			return err
		}
	}
	if err := mount("proc", at("/proc"), "proc", inert, ""); err != nil {
		return err
	}
	_ = mount("sysfs", at("/sys"), "sysfs", inert, "") // refused in some containers, and seldom missed

	var errs []error
	for _, device := range []string{"/null", "/zero", "/full", "/random", "/urandom", "/tty"} {
		if err := bindReadOnly("/dev"+device, at("/dev")+device); device == "/null" {
			errs = append(errs, err)
		}
	}
	for link, target := range map[string]string{"/fd": "", "/stdin": "/0", "/stdout": "/1", "/stderr": "/2"} {
		errs = append(errs, os.Symlink("/proc/self/fd"+target, at("/dev")+link))
	}
	for _, shared := range []string{at("/dev") + "/shm", at("/run") + "/lock", at("/var/lock"), at("/tmp")} {
		errs = append(errs, os.MkdirAll(shared, 0o755), unix.Chmod(shared, 0o1777))
	}
	return errors.Join(errs...)
}

// pivot leaves the old root behind for good. See "pivot_root(".", ".")" in pivot_root(2).
func pivot() error {
	if err := unix.Chdir(newRoot); err != nil {
		return os.NewSyscallError("chdir", err)
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return os.NewSyscallError("umount", err)
	}
	return os.Chdir("/")
}

// raiseLoopback makes a call to a local port fail as it would on a host with the daemon stopped.
func raiseLoopback() {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(socket)
	if request, err := unix.NewIfreq("lo"); err == nil {
		request.SetUint16(unix.IFF_UP)
		_ = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
}
