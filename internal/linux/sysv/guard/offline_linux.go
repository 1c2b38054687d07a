package guard

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// This file keeps an offline command from reaching anything but the kernel and the host's accounts.

// accountServices are the places of the sockets through which a program looks users up.
var accountServices = []string{"/var/lib/sss/", "/run/systemd/userdb/", "/run/nslcd/", "/winbindd/"}

// contact answers a call that connects or sends to the address at a place in the caller's memory.
func (c *call) contact(place uint64, size int) error {
	if !c.offline || place == 0 {
		return errProceed
	}
	family, path, err := c.readAddress(place, size)
	switch {
	case err == nil && family == unix.AF_NETLINK:
		return errProceed
	case err != nil || family != unix.AF_UNIX:
		return c.cutOff(unix.ENETUNREACH)
	case slices.ContainsFunc(accountServices, func(place string) bool { return strings.Contains(path, place) }):
		return errProceed
	}
	return unix.ENOENT // as on a host without nscd or syslog
}

func (c *call) sendMessage() error {
	var header struct {
		name uint64
		size uint32
	}
	if c.offline && c.read(c.args[1], bytesOf(&header)) != nil {
		return c.cutOff(unix.ENETUNREACH)
	}
	return c.contact(header.name, int(header.size))
}

// sendMessages has an offline command fall back on single ones.
func (c *call) sendMessages() error {
	if c.offline {
		return unix.ENOSYS
	}
	return errProceed
}

func (c *call) cutOff(errno unix.Errno) error {
	c.heldBack = true
	return errno
}
