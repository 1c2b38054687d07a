package host

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path"
)

// Sockets tells who listens where.
type Sockets interface {
	// Listeners fails with [errors.ErrUnsupported] on a system whose table is not read.
	Listeners() ([]Listener, error)
}

// A Listener is a TCP socket that accepts connections, or a bound UDP one.
type Listener struct {
	// Protocol is "tcp" or "udp".
	Protocol string
	Address  netip.AddrPort
	// PIDs are those that have it open, in order; empty if they are hidden.
	PIDs []int
	// Waiting are the clients that have connected, and that it has yet to accept; known on Linux.
	Waiting []netip.AddrPort
}

// String gives "tcp 127.0.0.1:6379".
func (l Listener) String() string { return fmt.Sprintf("%s %s", l.Protocol, l.Address) }

// Unbound reports whether it is known that nothing listens at the path of a Unix socket.
func (h *Host) Unbound(socket string) bool {
	if _, err := h.Files.Stat(socket); err != nil {
		return errors.Is(err, fs.ErrNotExist) && !Within(socket, "/tmp") // a service may have a /tmp of its own
	}
	// The table has the path as it was given, which may be through a link, or relative.
	table, err := h.Files.ReadFile("/proc/net/unix", 16<<20)
	name := path.Base(socket) + "\n"
	return err == nil && !bytes.Contains(table, []byte("/"+name)) && !bytes.Contains(table, []byte(" "+name))
}

// Listeners returns the host's listening sockets. It reads every descriptor, so
// a scan asks only once.
func (h *Host) Listeners() ([]Listener, error) {
	if !h.Live() {
		return nil, nil
	}
	return bounded(h.Files, "the table of sockets", h.Sockets.Listeners)
}
