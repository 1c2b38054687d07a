package guard

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const writingFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// maxFileSize keeps a command that floods a file from filling the temporary folder's disk.
const maxFileSize = 64 << 20

// harmlessDevices are null, zero, full, random, urandom, tty (the command has
// none) and ptmx. See the kernel's admin-guide/devices.txt.
var harmlessDevices = [][2]uint32{{1, 3}, {1, 5}, {1, 7}, {1, 8}, {1, 9}, {5, 0}, {5, 2}}

func (c *call) open(n name, flags int, mode uint32) error {
	exclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	if exclusive || flags&unix.O_NOFOLLOW != 0 {
		n = n.itself()
	}
	if flags&writingFlags == 0 || flags&unix.O_PATH != 0 {
		return c.lookUp(n, func(p place) error { return c.openExisting(p, flags) })
	}
	p, err := c.find(n)
	switch {
	case errors.Is(err, errUnreadable):
		return c.handOver(os.DevNull, flags)
	case err != nil:
		return err
	case p.is(unix.S_IFCHR) && slices.Contains(harmlessDevices, deviceNumbers(p.stat.Rdev)):
		return errProceed
	case c.private(p):
		c.limitFileSize()
		return errProceed
	case flags&unix.O_TMPFILE == unix.O_TMPFILE: // it has no name, and linkat is trapped
		return errProceed
	case !p.exists() && flags&unix.O_CREAT == 0:
		return unix.ENOENT
	case !p.exists():
		return c.create(p, flags, mode)
	case exclusive:
		return unix.EEXIST
	}
	return c.openExisting(p, flags)
}

func deviceNumbers[T uint32 | uint64](device T) [2]uint32 {
	return [2]uint32{unix.Major(uint64(device)), unix.Minor(uint64(device))}
}

func (c *call) openat2() error {
	var how unix.OpenHow
	if err := c.read(c.args[2], bytesOf(&how)); err != nil {
		return unix.ENOSYS // callers fall back on openat
	}
	if how.Resolve&unix.RESOLVE_IN_ROOT == 0 {
		return c.open(c.at(0), int(how.Flags), uint32(how.Mode))
	}
	if how.Flags&writingFlags == 0 {
		return errProceed
	}
	return unix.ENOSYS
}

func (c *call) create(p place, flags int, mode uint32) error {
	// The mode is set last, since it does not bind the call that creates the file.
	var given error
	err := c.addEntry(p, Write, mode, func(standIn string) error {
		if err := os.WriteFile(standIn, nil, 0o600); err != nil {
			return err
		}
		c.giveToCaller(standIn)
		given = c.handOver(standIn, flags)
		return nil
	})
	return errors.Join(err, given)
}

func (c *call) openExisting(p place, flags int) error {
	access := [...]uint32{unix.R_OK, unix.W_OK, unix.R_OK | unix.W_OK, unix.R_OK | unix.W_OK}[flags&unix.O_ACCMODE]
	if flags&unix.O_TRUNC != 0 {
		access |= unix.W_OK
	}
	switch {
	case flags&unix.O_PATH != 0:
		// Such a descriptor cannot be handed over, but one for reading serves as well.
		return c.handOver(p.file, flags&(unix.O_DIRECTORY|unix.O_CLOEXEC))
	case p.is(unix.S_IFLNK):
		return unix.ELOOP
	case p.is(unix.S_IFDIR) && flags&writingFlags != 0:
		return unix.EISDIR
	case p.is(unix.S_IFSOCK):
		return unix.ENXIO
	case p.is(unix.S_IFIFO) && !p.diverted:
		return errProceed // this is how runit and daemontools are asked
	}
	if err := c.allowed(p, access); err != nil {
		return err
	}
	switch {
	case access&unix.W_OK == 0:
		return c.handOver(p.file, flags)
	case p.is(unix.S_IFIFO) && p.pretended():
		return c.handOver(p.file, flags&^unix.O_ACCMODE|unix.O_RDWR) // we cannot wait for a reader
	case !p.is(unix.S_IFREG):
		c.record(Effect{Kind: Write, Path: p.path, Existed: true})
		return c.handOver(os.DevNull, flags)
	case !p.pretended() && p.stat.Size > maxCopy && flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDWR:
		return c.handOver(p.file, flags&^unix.O_ACCMODE) // a database: reading it matters more
	}
	if flags&unix.O_TRUNC != 0 {
		if err := c.resize(p, 0); err != nil {
			return err
		}
		p, _ = c.overlay.look(p.path)
	}
	standIn, err := c.overlay.copyUp(p)
	if err != nil {
		return err
	}
	return c.handOver(standIn, flags)
}

// handOver opens a file and makes the descriptor the call's result.
func (c *call) handOver(file string, flags int) error {
	const kept = unix.O_ACCMODE | unix.O_APPEND | unix.O_DIRECTORY | unix.O_CLOEXEC | unix.O_NONBLOCK
	if flags&unix.O_ACCMODE != unix.O_RDONLY {
		c.limitFileSize()
	}
	var err error
	c.result, err = c.suspended.open(file, flags&kept|unix.O_NOFOLLOW|unix.O_NOCTTY)
	if errors.Is(err, errors.ErrUnsupported) {
		c.inexact = "it was denied a file that the guard could not pretend to open"
		return unix.EACCES
	}
	return err
}

func (c *call) limitFileSize() {
	// This fails, as it should, where the limit is lower already.
	_ = unix.Prlimit(c.thread, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: maxFileSize, Max: maxFileSize}, nil)
}

func (c *call) truncate(n name, size int64) error {
	p, err := c.findExisting(n)
	switch {
	case err != nil:
		return err
	case p.is(unix.S_IFDIR):
		return unix.EISDIR
	case !p.is(unix.S_IFREG) || size < 0:
		return unix.EINVAL
	}
	if err := c.allowed(p, unix.W_OK); err != nil {
		return err
	}
	return c.resize(p, size)
}

func (c *call) resize(p place, size int64) error {
	if p.stat.Size == size {
		return nil
	}
	p.stat.Size = min(p.stat.Size, size) // copy no more than stays
	standIn, err := c.overlay.copyUp(p)
	if err != nil {
		return err
	}
	c.overlay.set(p, standIn, Write)
	return unix.Truncate(standIn, size)
}

// lockedOriginal opens the real file behind the stand-in that a call wants to
// lock, if isHeld finds it locked: a daemon's lock is on the real file.
func (c *call) lockedOriginal(isHeld func(original int) bool) (original int, held bool) {
	if c.overlay.empty() {
		return 0, false
	}
	p, err := c.find(c.descriptor())
	isStandIn := err == nil && p.is(unix.S_IFREG) && p.pretended()
	if !isStandIn || !c.overlay.changes[p.path].existed {
		return 0, false
	}
	if original, err = unix.Open(p.path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0); err != nil {
		return 0, false
	}
	if held = isHeld(original); !held {
		unix.Close(original)
	}
	return original, held
}

func (c *call) flock() error {
	original, held := c.lockedOriginal(func(original int) bool {
		return errors.Is(unix.Flock(original, c.int(1)|unix.LOCK_NB), unix.EWOULDBLOCK)
	})
	if !held {
		return errProceed
	}
	defer unix.Close(original)
	if c.int(1)&unix.LOCK_NB != 0 {
		return unix.EWOULDBLOCK
	}
	// The caller waits for the real file, which takes the descriptor's place, read-only.
	if p, _ := c.find(c.descriptor()); c.allowed(p, unix.R_OK) == nil && c.suspended.replace(c.int(0), original) == nil {
		return errProceed
	}
	c.inexact = "it was refused a lock that it would have waited for"
	return unix.EWOULDBLOCK
}

func (c *call) recordLock() error {
	var lock unix.Flock_t
	original, held := c.lockedOriginal(func(original int) bool {
		return c.read(c.args[2], bytesOf(&lock)) == nil &&
			unix.FcntlFlock(uintptr(original), unix.F_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
	})
	if !held {
		return errProceed
	}
	unix.Close(original)
	if command := c.int(1); command == unix.F_GETLK || command == unix.F_OFD_GETLK {
		return c.write(c.args[2], bytesOf(&lock))
	}
	return unix.EAGAIN
}
