package host

import (
	"fmt"
	"net/netip"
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
}

// String gives "tcp 127.0.0.1:6379".
func (l Listener) String() string { return fmt.Sprintf("%s %s", l.Protocol, l.Address) }

// Listeners returns the host's listening sockets. It reads every descriptor, so
// a scan asks only once.
func (h *Host) Listeners() ([]Listener, error) {
	if !h.Live() {
		return nil, nil
	}
	return bounded(h.Files, "the table of sockets", h.Sockets.Listeners)
}
