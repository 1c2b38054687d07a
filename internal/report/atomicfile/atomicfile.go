// Package atomicfile saves a file that the user named, so that a reader finds
// the old content or the new and never a part.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// Write replaces the file at path with data. A file that exists keeps its mode
// and owner; a new one gets perm, less the umask. A link stays a link, and its
// target is replaced. A device, pipe or open descriptor is simply written to.
func Write(path string, data []byte, perm fs.FileMode) error {
	if err := write(path, data, perm); err != nil {
		// The inner path may be our temporary file, which means nothing to the user.
		return fmt.Errorf("cannot write %s: %w", path, host.Cause(err))
	}
	return nil
}

func write(path string, data []byte, perm fs.FileMode) error {
	target, err := follow(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return replace(target, data, perm, nil)
	case err != nil:
		return err
	case old.IsDir():
		return errors.New("it is a folder")
	case !old.Mode().IsRegular() || descriptor().MatchString(target):
		return stream(target, data)
	}
	return replace(target, data, 0o600, old)
}

// descriptor matches the names of open files, where /dev/stdout leads.
var descriptor = lazy.Regexp(`^/(dev|proc/\d+)/fd/\d+$`)

// follow returns the file that path leads to, which need not exist yet.
func follow(path string) (string, error) {
	const mostLinks = 40 // as in Linux
	for range mostLinks {
		if err := refuseOthersLinks(path); err != nil {
			return "", err
		}
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(folder, name)
		target, err := os.Readlink(path)
		if err != nil || descriptor().MatchString(path) {
			return path, nil
		}
		if path = target; !filepath.IsAbs(target) {
			path = folder + string(filepath.Separator) + target // Join would take ".." back across a link
		}
	}
	return "", errors.New("too many links")
}

func stream(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

func replace(path string, data []byte, perm fs.FileMode, old fs.FileInfo) error {
	// The name is hidden and has its own ending, so that no collector picks it up.
	temporary := filepath.Join(filepath.Dir(path), ".hostmend-"+rand.Text()+".tmp")
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	err = cmp.Or(fill(file, data, old), file.Close())
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // the first error is the one to report
	}
	return err
}

func fill(file *os.File, data []byte, old fs.FileInfo) error {
	if _, err := file.Write(data); err != nil {
		return err
	}
	if old != nil {
		keepOwner(file, old)
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	return file.Sync()
}
