package host

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Lsof returns the sockets of h as lsof lists them. macOS has no table to read,
// and shows an ordinary user only their own.
func Lsof(h *Host) Sockets { return lsof{h} }

type lsof struct{ host *Host }

func (l lsof) Listeners() ([]Listener, error) {
	// It looks up no names (-nPl), and makes no call that a dead mount could block (-b).
	answer, err := l.host.Query(context.Background(), "/usr/sbin/lsof", "-nPlbw", "-i", "-FpftPnT")
	if err != nil {
		return nil, err
	}
	if answer.Code != 0 && len(answer.Stderr) > 0 { // it also exits 1, silently, when there are none
		return nil, fmt.Errorf("lsof exited %d", answer.Code)
	}
	return parseLsof(string(answer.Stdout))
}

// parseLsof reads one field a line, named by its first letter; see "Output for
// other programs" in lsof(8). A process's "p" comes before its sockets.
func parseLsof(output string) ([]Listener, error) {
	if output != "" && output[0] != 'p' {
		return nil, errors.New("lsof's output is in an unknown form")
	}
	var (
		listeners              []Listener
		pid                    int
		family, protocol, name string
	)
	found := func() {
		anywhere := "0.0.0.0"
		if family == "IPv6" {
			anywhere = "[::]"
		}
		address, err := netip.ParseAddrPort(strings.Replace(name, "*", anywhere, 1))
		if err != nil {
			return // it is connected, or has no port
		}
		i := slices.IndexFunc(listeners, func(l Listener) bool { return l.Protocol == protocol && l.Address == address })
		if i < 0 {
			i, listeners = len(listeners), append(listeners, Listener{Protocol: protocol, Address: address})
		}
		if at, known := slices.BinarySearch(listeners[i].PIDs, pid); !known {
			listeners[i].PIDs = slices.Insert(listeners[i].PIDs, at, pid)
		}
	}
	for line := range strings.Lines(output) {
		switch value := strings.TrimSpace(line[1:]); line[0] {
		case 'p':
			pid, _ = strconv.Atoi(value)
		case 't':
			family = value
		case 'P':
			protocol = strings.ToLower(value)
		case 'n':
			if name = value; protocol == "udp" {
				found()
			}
		case 'T':
			if value == "ST=LISTEN" {
				found()
			}
		}
	}
	return listeners, nil
}
