package host

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
)

// Listeners reads proc_net(5). Netlink would need a module that may not be loaded.
func (realKernel) Listeners() (listeners []Listener, _ error) {
	const listening, unconnected = 10, 7 // TCP_LISTEN and TCP_CLOSE
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	// The kernel takes milliseconds over each table, however empty.
	var (
		reading   errgroup.Group
		tcp, tcp6 procfs.NetTCP
		udp, udp6 procfs.NetUDP
	)
	reading.Go(readSockets(&tcp, proc.NetTCP))   //nolint:staticcheck // see above
	reading.Go(readSockets(&tcp6, proc.NetTCP6)) //nolint:staticcheck // see above
	reading.Go(readSockets(&udp, proc.NetUDP))
	reading.Go(readSockets(&udp6, proc.NetUDP6))
	open := sync.OnceValue(descriptors)
	go open()
	if err := reading.Wait(); err != nil {
		return nil, err
	}

	add := func(protocol string, sockets procfs.NetIPSocket, state uint64) {
		for _, s := range sockets {
			if s.St != state {
				continue
			}
			address, _ := netip.AddrFromSlice(s.LocalAddr)
			l := Listener{Protocol: protocol, Address: netip.AddrPortFrom(address.Unmap(), uint16(s.LocalPort))}
			for _, d := range open()[fmt.Sprintf("socket:[%d]", s.Inode)] {
				l.PIDs = append(l.PIDs, d.pid)
			}
			l.PIDs = slices.Compact(slices.Sorted(slices.Values(l.PIDs)))
			listeners = append(listeners, l)
		}
	}
	add("tcp", procfs.NetIPSocket(slices.Concat(tcp, tcp6)), listening)
	add("udp", procfs.NetIPSocket(slices.Concat(udp, udp6)), unconnected)
	return listeners, nil
}

// readSockets takes a missing table, as without IPv6, for an empty one.
func readSockets[T any](table *T, read func() (T, error)) func() error {
	return func() (err error) {
		if *table, err = read(); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
}
