package host

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// ErrUntrusted says that another user could change what a path leads to.
var ErrUntrusted = errors.New("another user controls it")

// maxLinks is the kernel's own limit on the links in one path.
const maxLinks = 40

// Resolve returns path with every link followed. The part that does not exist is
// kept as it is.
func (f *Files) Resolve(path string) (string, error) {
	return bounded(f, path, func() (string, error) { return f.walk(path, true, nil) })
}

// ResolveTrusted is like [Files.Resolve], but fails with [ErrUntrusted] at a link
// that another user made or could replace. Use it for any path that a fix will touch.
func (f *Files) ResolveTrusted(file string) (string, error) {
	return bounded(f, file, func() (string, error) {
		return f.walk(file, true, func(name string, info, parent fs.FileInfo) error {
			if info.Mode()&fs.ModeSymlink != 0 && (f.foreign(info) || f.writable(path.Dir(name), parent)) {
				return fmt.Errorf("%s is a link, and %w", name, ErrUntrusted)
			}
			return nil
		})
	})
}

// Trusted fails with [ErrUntrusted] if another user can write the file at path,
// or put another in its place. Nothing is run from such a file.
func (f *Files) Trusted(path string) error {
	_, err := bounded(f, path, func() (string, error) {
		return f.walk(path, true, func(name string, info, _ fs.FileInfo) error {
			if f.writable(name, info) {
				owner, _ := OwnerOf(info)
				return fmt.Errorf("%s is %d:%d with mode %04o, so %w", name, owner.UID, owner.GID, info.Mode().Perm(), ErrUntrusted)
			}
			return nil
		})
	})
	return err
}

// Trusting returns a view of the same files in which one more account counts as root.
func (f *Files) Trusting(account Owner) *Files {
	return &Files{disk: f.disk, self: f.self, root: f.root, owner: account, timeout: f.timeout}
}

// foreign reports whether a file belongs to somebody other than root or us.
func (f *Files) foreign(info fs.FileInfo) bool {
	owner, ok := OwnerOf(info)
	return ok && owner.UID != 0 && owner.UID != f.self.UID && owner.UID != f.owner.UID
}

// writable reports whether somebody else can change a file, or replace what is
// in a folder. A sticky folder lets nobody replace another's entries.
func (f *Files) writable(name string, info fs.FileInfo) bool {
	owner, ok := OwnerOf(info)
	mode := info.Mode()
	switch {
	case !ok:
		return false
	case f.foreign(info):
		return true
	case mode&(fs.ModeSymlink|fs.ModeDevice) != 0, mode.IsDir() && mode&fs.ModeSticky != 0:
		return false
	case mode&0o002 != 0:
		return true
	}
	othersGroup := owner.GID != 0 && owner.GID != f.self.GID
	// With an ACL, the group's bits are the most that it grants to anybody named in it.
	return mode&0o020 != 0 && (othersGroup || f.disk.HasACL(f.OnDisk(name)))
}

// walk resolves name one element at a time, never leaving the root, and shows
// each file on the way to visit, if that is not nil.
func (f *Files) walk(name string, followLast bool, visit func(name string, info, parent fs.FileInfo) error) (string, error) {
	if runtime.GOOS == "windows" && f.root == "" && f.disk == (realDisk{}) {
		return resolveWindows(name)
	}
	done, todo := "/", strings.Split(name, "/")
	for links := 0; len(todo) > 0; {
		next := path.Join(done, todo[0])
		if todo = todo[1:]; next == done {
			continue
		}
		info, err := f.lstat(next)
		if errors.Is(err, fs.ErrNotExist) {
			done = f.inPrivate(next) // a later ".." may come back to what exists
			continue
		} else if err != nil {
			return "", err
		}
		isLink := info.Mode()&fs.ModeSymlink != 0
		if visit != nil {
			var parent fs.FileInfo // only a link's parent is of interest
			if isLink {
				parent, err = f.disk.Lstat(f.OnDisk(done))
			}
			if err == nil {
				err = visit(next, info, parent)
			}
			if err != nil {
				return "", err
			}
		}
		if !isLink || len(todo) == 0 && !followLast {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", &fs.PathError{Op: "resolve", Path: name, Err: syscall.ELOOP}
		}
		target, err := f.disk.Readlink(f.OnDisk(next))
		if err != nil {
			return "", err
		}
		if target = filepath.ToSlash(target); path.IsAbs(target) {
			done = "/"
		}
		todo = append(strings.Split(target, "/"), todo...)
	}
	return done, nil
}

// inPrivate returns where an image has a folder that its root lacks. A Mac's Data
// volume has /private/etc, but the link /etc is on the System volume.
func (f *Files) inPrivate(missing string) string {
	if f.root != "" && slices.Contains([]string{"/etc", "/tmp", "/var"}, missing) && f.isFolder("/private") && f.isFolder("/private"+missing) {
		return "/private" + missing
	}
	return missing
}

// isFolder is false of a link, which could lead out of the image.
func (f *Files) isFolder(name string) bool {
	info, err := f.lstat(name)
	return err == nil && info.IsDir()
}

// resolveWindows leaves links in place: who controls one is a matter of ACLs,
// and a fixer refuses them all.
func resolveWindows(name string) (string, error) { return filepath.Abs(name) }
