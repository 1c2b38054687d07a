package host

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/prometheus/procfs"
)

// Listeners reads proc_net(5).
func (realKernel) Listeners() (listeners []Listener, _ error) {
	const listening, unconnected = 10, 7 // TCP_LISTEN and TCP_CLOSE
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	open := sync.OnceValue(descriptors)
	go open() // the kernel takes as long over its table of sockets
	add := func(protocol string, ip net.IP, port, inode uint64) {
		address, _ := netip.AddrFromSlice(ip)
		l := Listener{Protocol: protocol, Address: netip.AddrPortFrom(address.Unmap(), uint16(port))}
		for _, d := range open()[fmt.Sprintf("socket:[%d]", inode)] {
			l.PIDs = append(l.PIDs, d.pid)
		}
		l.PIDs = slices.Compact(slices.Sorted(slices.Values(l.PIDs)))
		listeners = append(listeners, l)
	}
	for _, read := range []func() (procfs.NetTCP, error){proc.NetTCP, proc.NetTCP6} { //nolint:staticcheck // netlink needs a module that may not be loaded
		sockets, err := read()
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // as without IPv6
			return nil, err
		}
		for _, s := range sockets {
			if s.St == listening {
				add("tcp", s.LocalAddr, s.LocalPort, s.Inode)
			}
		}
	}
	for _, read := range []func() (procfs.NetUDP, error){proc.NetUDP, proc.NetUDP6} {
		sockets, err := read()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, s := range sockets {
			if s.St == unconnected {
				add("udp", s.LocalAddr, s.LocalPort, s.Inode)
			}
		}
	}
	return listeners, nil
}
