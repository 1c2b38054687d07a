package host

import (
	"io"
	"io/fs"
	"os"
)

// A Disk holds files. [Files] adds time limits, an image's root and questions of trust.
type Disk interface {
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	// Open must not wait, even for a FIFO.
	Open(name string) (File, error)
	// Locked reports whether some process, in any PID namespace, has a lock on a regular file.
	Locked(name string) bool
	// HasACL reports whether a file has a POSIX access control list.
	HasACL(name string) bool
	Space(name string) (Space, error)
	// RemoteMount returns the mount point above name, if a server answers for it.
	RemoteMount(name string) string
}

// A File is open for reading.
type File interface {
	fs.File
	io.ReaderAt
	io.Seeker
}

// Metadata is what [fs.FileInfo.Sys] returns for a file that is on no real disk.
type Metadata struct {
	Owner Owner
	// Attribute is the name of an extended attribute that it has.
	Attribute string
}

// OwnerOf returns a file's owner, on systems where that is a number.
func OwnerOf(info fs.FileInfo) (Owner, bool) {
	if given, ok := info.Sys().(Metadata); ok {
		return given.Owner, true
	}
	return ownerOf(info)
}

// realDisk is this machine's own.
type realDisk struct{}

func (realDisk) Stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (realDisk) Lstat(name string) (fs.FileInfo, error)     { return os.Lstat(name) }
func (realDisk) Readlink(name string) (string, error)       { return os.Readlink(name) }
func (realDisk) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }
func (realDisk) RemoteMount(name string) string             { return remoteMount(name) }

func (realDisk) Open(name string) (File, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|NoWait, 0)
	if err != nil {
		return nil, err
	}
	return file, nil
}
