package host

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"sync"

	"github.com/hostmend/hostmend/internal/parallel"

	"github.com/prometheus/procfs"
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
		reading   parallel.Group
		failures  [4]error
		tcp, tcp6 procfs.NetTCP
		udp, udp6 procfs.NetUDP
	)
	reading.Go(func() { tcp, failures[0] = proc.NetTCP() })   //nolint:staticcheck // see above
	reading.Go(func() { tcp6, failures[1] = proc.NetTCP6() }) //nolint:staticcheck // see above
	reading.Go(func() { udp, failures[2] = proc.NetUDP() })
	reading.Go(func() { udp6, failures[3] = proc.NetUDP6() })
	open := sync.OnceValue(descriptors)
	parallel.Go(func() { open() })
	reading.Wait()
	for _, err := range failures {
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // without IPv6, its tables are missing
			return nil, err
		}
	}

	add := func(protocol string, sockets procfs.NetIPSocket, state uint64) {
		for _, s := range sockets {
			if s.St != state {
				continue
			}
			l := Listener{Protocol: protocol, Address: addressOf(s.LocalAddr, s.LocalPort)}
			if state == listening && s.RxQueue > 0 {
				l.Waiting = waitingAt(l.Address, sockets)
			}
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

// waitingAt returns the peers of the connections that no descriptor leads to yet.
func waitingAt(listener netip.AddrPort, sockets procfs.NetIPSocket) (peers []netip.AddrPort) {
	const established, closeWait = 1, 8
	for _, s := range sockets {
		local := addressOf(s.LocalAddr, s.LocalPort)
		there := local == listener || local.Port() == listener.Port() && listener.Addr().IsUnspecified()
		if there && s.Inode == 0 && (s.St == established || s.St == closeWait) {
			peers = append(peers, addressOf(s.RemAddr, s.RemPort))
		}
	}
	return peers
}

func addressOf(ip []byte, port uint64) netip.AddrPort {
	address, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}
