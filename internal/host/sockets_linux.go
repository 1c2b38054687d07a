package host

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hostmend/hostmend/internal/parallel"
)

// A socket is one row of a table in proc_net(5).
type socket struct {
	local, remote netip.AddrPort
	state, inode  string
	// queued says that clients, or data, are waiting to be taken.
	queued bool
}

// The states of include/net/tcp_states.h, as the tables give them. A UDP socket with no peer is closed.
const established, halfOpen, closed, closeWait, listening = "01", "03", "07", "08", "0A"

// Listeners reads /proc. Netlink would load a module into the kernel.
func (realKernel) Listeners() (listeners []Listener, _ error) {
	names := []string{"tcp", "tcp6", "udp", "udp6"}
	tables, failures := make([][]socket, len(names)), make([]error, len(names))
	var reading parallel.Group
	for i, name := range names {
		reading.Go(func() { tables[i], failures[i] = readSockets(name) })
	}
	reading.Wait()

	open := sync.OnceValue(descriptors)
	for i, table := range tables {
		protocol := strings.TrimSuffix(names[i], "6")
		for _, s := range table {
			if s.state != listening && (protocol != "udp" || s.state != closed) {
				continue
			}
			l := Listener{Protocol: protocol, Address: s.local}
			if s.state == listening && s.queued {
				l.Waiting = waitingAt(s.local, table)
			}
			for _, d := range open()["socket:["+s.inode+"]"] {
				l.PIDs = append(l.PIDs, d.pid)
			}
			l.PIDs = slices.Compact(slices.Sorted(slices.Values(l.PIDs)))
			listeners = append(listeners, l)
		}
	}
	return listeners, errors.Join(failures...)
}

func readSockets(name string) ([]socket, error) {
	file, err := os.Open("/proc/net/" + name)
	if errors.Is(err, fs.ErrNotExist) && strings.HasSuffix(name, "6") {
		return nil, nil // it has no IPv6
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return parseSockets(onePass{file}, strings.HasPrefix(name, "tcp"))
}

// onePass spares the last read of a table. To find that there is no more, the kernel would go through
// all its hash buckets again, which takes milliseconds. It fills half a page unless the table has ended.
type onePass struct{ io.Reader }

func (r onePass) Read(p []byte) (int, error) {
	p = p[:min(len(p), 2048)]
	n, err := r.Reader.Read(p)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// parseSockets reads TCP's connections, which follow its listeners and may be millions, only if a client is waiting.
func parseSockets(table io.Reader, tcp bool) (sockets []socket, _ error) {
	lines, anyWaiting := bufio.NewScanner(table), false
	for lines.Scan(); lines.Scan(); { // the first is the heading
		field := strings.Fields(lines.Text())
		if len(field) < 10 {
			return nil, fmt.Errorf("a row of the table of sockets has only %d fields", len(field))
		}
		s := socket{
			local: addressOf(field[1]), remote: addressOf(field[2]), state: field[3], inode: field[9],
			queued: !strings.HasSuffix(field[4], ":00000000"),
		}
		// An old kernel lists the half-open connections of each listener before the next listener.
		if tcp && s.state != listening && s.state != halfOpen && !anyWaiting {
			break
		}
		sockets, anyWaiting = append(sockets, s), anyWaiting || s.state == listening && s.queued
	}
	return sockets, lines.Err()
}

// addressOf reads "0100007F:0050": the address as words of 32 bits in the processor's order, and the port.
func addressOf(text string) netip.AddrPort {
	words, port, _ := strings.Cut(text, ":")
	var ip []byte
	for digits := range slices.Chunk([]byte(words), 8) {
		word, _ := strconv.ParseUint(string(digits), 16, 32)
		ip = binary.NativeEndian.AppendUint32(ip, uint32(word))
	}
	address, _ := netip.AddrFromSlice(ip)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(number))
}

// waitingAt returns the peers of the connections that no descriptor leads to yet.
func waitingAt(listener netip.AddrPort, sockets []socket) (peers []netip.AddrPort) {
	for _, s := range sockets {
		there := s.local == listener || s.local.Port() == listener.Port() && listener.Addr().IsUnspecified()
		if there && s.inode == "0" && (s.state == established || s.state == closeWait) {
			peers = append(peers, s.remote)
		}
	}
	return peers
}
