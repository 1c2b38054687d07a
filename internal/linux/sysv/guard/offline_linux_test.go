package guard_test

import (
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// networkCalls are each given an address that the test itself listens on.
var networkCalls = map[string]func(address string) error{
	"dial tcp":  func(address string) error { return second(net.Dial("tcp", address)) },
	"dial unix": func(address string) error { return second(net.Dial("unix", address)) },
	"udp to":    func(address string) error { return unix.Sendto(udpSocket(), nil, 0, sockaddr(address)) },
	"udp message": func(address string) error {
		return unix.Sendmsg(udpSocket(), []byte{0}, nil, sockaddr(address), 0)
	},
	"open tcp": func(string) error { return second(net.Listen("tcp", "127.0.0.1:0")) },
}

func udpSocket() int {
	fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	return fd
}

func sockaddr(address string) unix.Sockaddr {
	parsed := netip.MustParseAddrPort(address)
	return &unix.SockaddrInet4{Addr: parsed.Addr().As4(), Port: int(parsed.Port())}
}

func second[T any](_ T, err error) error { return err }

func TestAnOfflineCommandHasNoNetwork(t *testing.T) {
	port, portErr := net.Listen("tcp", "127.0.0.1:0")
	socket, socketErr := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	packets, packetsErr := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, errors.Join(portErr, socketErr, packetsErr))
	defer packets.Close()
	defer port.Close()
	defer socket.Close()
	for name := range networkCalls {
		address := port.Addr()
		if name == "dial unix" {
			address = socket.Addr()
		} else if strings.HasPrefix(name, "udp") {
			address = packets.LocalAddr()
		}
		for _, offline := range []bool{false, true} {
			command := helper(t, name, address.String())
			command.Offline = offline
			result := run(t, command)
			if worked := strings.TrimSpace(string(result.Output)) == "<nil>"; worked == offline {
				t.Errorf("%s, offline %t: %s", name, offline, result.Output)
			}
		}
	}
}
