package guard_test

import (
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
)

// networkCalls are each given an address that the test itself listens on.
var networkCalls = map[string]func(address string) error{
	"dial tcp":  func(address string) error { return second(net.Dial("tcp", address)) },
	"dial unix": func(address string) error { return second(net.Dial("unix", address)) },
	"open udp":  func(string) error { return second(net.ListenPacket("udp", "127.0.0.1:0")) },
	"open tcp":  func(string) error { return second(net.Listen("tcp", "127.0.0.1:0")) },
}

func second[T any](_ T, err error) error { return err }

func TestAnOfflineCommandHasNoNetwork(t *testing.T) {
	port, portErr := net.Listen("tcp", "127.0.0.1:0")
	socket, socketErr := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	must(t, errors.Join(portErr, socketErr))
	defer port.Close()
	defer socket.Close()
	for name := range networkCalls {
		address := port.Addr()
		if name == "dial unix" {
			address = socket.Addr()
		}
		for _, offline := range []bool{false, true} {
			command := helper(t, name, address.String())
			command.Offline = offline
			result := run(t, command)
			if worked := strings.TrimSpace(string(result.Output)) == "<nil>"; worked == offline || offline && !result.HeldBack {
				t.Errorf("%s, offline %t: %s", name, offline, result.Output)
			}
		}
	}
}
