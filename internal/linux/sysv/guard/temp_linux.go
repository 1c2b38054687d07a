package guard

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const tempPrefix = "hostmend-status-"

// tempParents are where temporary folders go. On a host in trouble /tmp is often full or read-only.
func tempParents() []string { return []string{os.TempDir(), "/dev/shm"} }

// A tempFolder is locked for as long as it is in use. So one that is not locked
// was left by a process that was killed. Nil is no folder.
type tempFolder struct {
	path string // absolute, without links
	lock int
}

func makeTemp(mode fs.FileMode) (_ *tempFolder, first error) {
	for _, parent := range tempParents() {
		folder, err := makeTempIn(parent)
		if err == nil {
			_ = os.Chmod(folder.path, mode)
			return folder, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func makeTempIn(parent string) (*tempFolder, error) {
	parent, err := filepath.Abs(parent)
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return nil, err
	}
	for {
		path, err := os.MkdirTemp(parent, tempPrefix)
		if err != nil {
			return nil, err
		}
		folder, err := lockTemp(path)
		if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.ENOENT) {
			continue // another scan took it for abandoned before we had the lock
		}
		if err != nil {
			_ = os.Remove(path)
		}
		return folder, err
	}
}

// lockTemp takes a folder that is this user's, is no link, and is not in use.
func lockTemp(path string) (*tempFolder, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err = unix.Fstat(fd, &stat); err == nil && int(stat.Uid) != os.Geteuid() {
		err = unix.EPERM
	}
	if err == nil {
		err = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB)
	}
	if err == nil {
		err = unix.Lstat(path, &stat) // whoever had the lock before may have removed it
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return &tempFolder{path, fd}, nil
}

func (t *tempFolder) name() string {
	if t == nil {
		return ""
	}
	return t.path
}

func (t *tempFolder) remove() {
	if t == nil {
		return
	}
	defer unix.Close(t.lock)
	if os.RemoveAll(t.path) == nil {
		return
	}
	// The command took away its own right to a folder.
	if root, err := os.OpenRoot(t.path); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
	}
	_ = os.RemoveAll(t.path)
}

var removeAbandonedOnce = sync.OnceFunc(func() {
	for _, parent := range tempParents() {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			// Only what os.MkdirTemp could have named: the prefix and a number.
			if number, ok := strings.CutPrefix(entry.Name(), tempPrefix); ok && number != "" && strings.Trim(number, "0123456789") == "" {
				abandoned, _ := lockTemp(filepath.Join(parent, entry.Name()))
				abandoned.remove()
			}
		}
	}
})
