package guard

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// This file shows a command its own pretended changes, and traces it.

// maxTrace bounds each list in a Trace.
const maxTrace = 1000

// lookUp leaves a call that only looks to the kernel, unless the name crosses a pretended change.
func (c *call) lookUp(n name, answer func(place) error) error {
	if c.overlay.empty() && !c.tracing {
		return errProceed
	}
	p, err := c.find(n)
	missing := c.tracing && p.path != "" && !p.exists()
	if missing && len(c.trace.Missing) < maxTrace && !slices.Contains(c.trace.Missing, p.path) {
		c.trace.Missing = append(c.trace.Missing, p.path)
	}
	switch {
	case !p.diverted:
		return errProceed
	case err != nil:
		return err
	case !p.exists():
		return unix.ENOENT
	}
	return answer(p)
}

func (c *call) stat(n name, into uint64) error {
	return c.lookUp(n, func(p place) error { return c.write(into, bytesOf(&p.stat)) })
}

func (c *call) statx() error {
	return c.lookUp(c.at(0).with(c.int(2)), func(p place) error {
		var stat unix.Statx_t
		if err := unix.Statx(unix.AT_FDCWD, p.file, unix.AT_SYMLINK_NOFOLLOW, c.int(3), &stat); err != nil {
			return err
		}
		return c.write(c.args[4], bytesOf(&stat))
	})
}

func (c *call) access(n name, access uint32) error {
	return c.lookUp(n, func(p place) error {
		if access&unix.X_OK != 0 && !p.is(unix.S_IFDIR) && p.stat.Mode&0o111 == 0 {
			return unix.EACCES // even for root
		}
		return c.allowed(p, access)
	})
}

func (c *call) readlink(n name, into uint64, size int) error {
	return c.lookUp(n.itself(), func(p place) error {
		target, err := os.Readlink(p.file)
		if err != nil {
			return err
		}
		c.result = min(len(target), max(size, 0))
		return c.write(into, []byte(target[:c.result]))
	})
}

// noAttributes answers for the extended attributes of something pretended: ls and cp ask.
func (c *call) noAttributes(n name) error {
	return c.lookUp(n, func(place) error { return unix.EOPNOTSUPP })
}

// chdir cannot move the caller into a pretended folder, so it remembers where
// the caller believes itself to be.
func (c *call) chdir() error {
	if c.overlay.empty() {
		return errProceed
	}
	var believed pretendedFolder
	err := c.lookUp(c.plain(0), func(p place) error {
		if !p.is(unix.S_IFDIR) {
			return unix.ENOTDIR
		}
		actual, err := c.procLink("cwd")
		believed = pretendedFolder{believed: p.path, actual: actual.path}
		return err
	})
	if err == nil || errors.Is(err, errProceed) {
		c.folders[c.caller().process] = believed
	}
	return err
}
