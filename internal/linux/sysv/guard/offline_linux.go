package guard

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// This file keeps an offline command from reaching anything but the host's accounts.

// accountServices are the places of the sockets through which a program looks users up.
var accountServices = []string{"/var/lib/sss/", "/run/systemd/userdb/", "/run/nslcd/", "/run/samba/winbindd/", "/run/winbindd/"}

// socket refuses the kinds that can send without connecting.
func (c *call) socket() error {
	const kind = 0xf // the rest are flags
	if c.offline && c.int(1)&kind != unix.SOCK_STREAM {
		return c.cutOff(unix.ENETUNREACH)
	}
	return errProceed
}

func (c *call) connectOffline() error {
	var address unix.RawSockaddrUnix
	raw := bytesOf(&address)
	if c.read(c.args[1], raw[:min(max(c.int(2), 0), len(raw))]) != nil || address.Family != unix.AF_UNIX {
		return c.cutOff(unix.ENETUNREACH)
	}
	name, _, _ := bytes.Cut(raw[2:], []byte{0})
	if slices.ContainsFunc(accountServices, func(place string) bool { return strings.Contains(string(name), place) }) {
		return errProceed
	}
	return c.cutOff(unix.ECONNREFUSED)
}

func (c *call) cutOff(errno unix.Errno) error {
	c.heldBack = true
	return errno
}
