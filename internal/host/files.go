package host

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Why a file was not read. Each comes wrapped in an [fs.PathError].
var (
	ErrTooLarge   = errors.New("too large")
	ErrNotRegular = errors.New("not a regular file")
	ErrNoAnswer   = errors.New("no answer within the time limit")
)

// Files reads a host's files by the host's own absolute paths. In an image,
// links resolve inside the image, and errors name paths as the image would.
type Files struct {
	disk    Disk
	self    Owner
	root    string // empty for the running system
	owner   Owner  // of root, who is trusted as an image's root user is
	timeout time.Duration

	mu   sync.Mutex
	hung []hang
	// reaching, if not nil, hears of each name that a walk is about to look at.
	reaching func(name string)
}

func newFiles(root string, timeout time.Duration) *Files {
	return NewFiles(realDisk{}, root, thisProcess().Owner, timeout)
}

// NewFiles returns the files of disk, as the user self sees them. Root is the
// folder in which an image is mounted, or "" for a running system.
func NewFiles(disk Disk, root string, self Owner, timeout time.Duration) *Files {
	return &Files{disk: disk, self: self, root: root, timeout: timeout}
}

// OnDisk returns where this process finds a path that holds no links.
func (f *Files) OnDisk(resolved string) string {
	if f.root == "" {
		return resolved
	}
	return filepath.Join(f.root, filepath.FromSlash(resolved))
}

// Stat describes the file at path, following links.
func (f *Files) Stat(path string) (fs.FileInfo, error) { return at(f, path, true, f.disk.Stat) }

// Lstat describes the file or link at path.
func (f *Files) Lstat(path string) (fs.FileInfo, error) { return at(f, path, false, f.disk.Lstat) }

// Readlink returns what the link at path says.
func (f *Files) Readlink(path string) (string, error) { return at(f, path, false, f.disk.Readlink) }

// ReadDir lists a folder, by name.
func (f *Files) ReadDir(path string) ([]fs.DirEntry, error) { return at(f, path, true, f.disk.ReadDir) }

// Open opens a regular file, for reading as a stream. It never waits on a FIFO
// and never opens a device.
func (f *Files) Open(path string) (File, error) { return at(f, path, true, f.openRegular) }

// Locked reports whether some process, in any PID namespace, has a lock on a file.
func (f *Files) Locked(path string) bool {
	locked, _ := at(f, path, true, func(name string) (bool, error) {
		info, err := f.disk.Stat(name)
		return err == nil && info.Mode().IsRegular() && f.disk.Locked(name), err
	})
	return locked
}

// Remote reports whether a file lies on a server, where other hosts may use it too.
func (f *Files) Remote(path string) bool {
	return len(f.disk.RemoteMount(f.OnDisk(path))) > len(f.root)
}

// ReadFile reads a regular file of at most limit bytes.
func (f *Files) ReadFile(path string, limit int64) ([]byte, error) {
	return at(f, path, true, func(name string) ([]byte, error) {
		file, err := f.openRegular(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return ReadAll(file, name, limit)
	})
}

// ReadAll reads an open file of at most limit bytes.
func ReadAll(file fs.File, name string, limit int64) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var data []byte
	if info.Size() <= limit {
		data = make([]byte, info.Size()+1)
		n, err := io.ReadFull(file, data)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return data[:n], nil
		} else if err != nil {
			return nil, err
		}
		// It is longer than it said, as files in /proc and on pipes are.
		rest, err := io.ReadAll(io.LimitReader(file, limit+1-int64(n)))
		if data = append(data, rest...); err != nil || int64(len(data)) <= limit {
			return data, err
		}
	}
	return nil, &fs.PathError{Op: "read", Path: name, Err: fmt.Errorf("%w: the limit is %s", ErrTooLarge, size(limit))}
}

func size(n int64) string {
	switch {
	case n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}

func (f *Files) openRegular(name string) (File, error) {
	info, err := f.disk.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: ErrNotRegular}
	}
	return f.disk.Open(name)
}

// at calls op with the place on disk of the host's path, within the time limit.
func at[T any](f *Files, path string, follow bool, op func(name string) (T, error)) (T, error) {
	return bounded(f, path, func() (result T, err error) {
		name := path
		if f.root != "" || f.mayLeadToHang(path) {
			if name, err = f.walk(path, follow, nil); err != nil {
				return result, err
			}
		}
		return op(f.OnDisk(name))
	})
}

// mayLeadToHang reports whether a path's links must be followed step by step. Those
// in /proc and /dev are the kernel's own.
func (f *Files) mayLeadToHang(path string) bool {
	return filepath.IsAbs(path) && f.anyHung() && !Within(path, "/proc") && !Within(path, "/dev")
}

// Within reports whether path is dir or lies below it.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	wholeName := rest == "" || os.IsPathSeparator(rest[0]) || strings.HasSuffix(dir, "/")
	return ok && wholeName
}
