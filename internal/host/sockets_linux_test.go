package host

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/testkit/property"
)

// Their rows take many reads, and connections follow them.
func TestEveryListenerIsFoundAmongManySockets(t *testing.T) {
	var want []string
	for i := range 60 {
		address := []string{"127.0.0.1:0", "[::1]:0"}[i%2]
		tcp, err := net.Listen("tcp", address)
		if err != nil && i%2 == 1 {
			continue // this machine has no IPv6
		} else if err != nil {
			t.Fatal(err)
		}
		defer tcp.Close()
		client, dialErr := net.Dial("tcp", tcp.Addr().String())
		udp, err := net.ListenPacket("udp", address)
		if dialErr != nil || err != nil {
			t.Fatal(dialErr, err)
		}
		defer client.Close()
		defer udp.Close()
		served, err := tcp.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer served.Close()
		want = append(want, "tcp "+tcp.Addr().String(), "udp "+udp.LocalAddr().String())
	}
	// The kernel may pass over a row when another program closes a socket between two reads.
	for range 5 {
		listeners, err := Running(time.Minute).Listeners()
		if err != nil {
			t.Fatal(err)
		}
		missed := slices.DeleteFunc(slices.Clone(want), func(name string) bool {
			return slices.ContainsFunc(listeners, func(l Listener) bool {
				return l.String() == name && slices.Equal(l.PIDs, []int{os.Getpid()})
			})
		})
		if len(missed) == 0 {
			return
		}
		t.Log("missed", missed)
	}
	t.Error("no reading had them all")
}

func TestConnectionsAreReadOnlyWhileAClientWaits(t *testing.T) {
	const table = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 00000000:0050 00000000:0000 0A 00000000:0000000%d 00:00000000 00000000     0        0 4711 1
   1: 0100007F:0050 0100007F:9C40 01 00000000:00000000 00:00000000 00000000     0        0 0 1
`
	for queued, want := range []int{1, 2} {
		if sockets, err := parseSockets(strings.NewReader(fmt.Sprintf(table, queued)), true); len(sockets) != want {
			t.Errorf("with %d waiting: %v, %v", queued, sockets, err)
		}
	}
}

func TestAHandshakeOnAnOldKernelHidesNoListener(t *testing.T) {
	const table = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 00000000:0016 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 4711 1
   0: 0100007F:0016 0100007F:9C40 03 00000000:00000000 01:00000064 00000000     0        0 0 2
   1: 00000000:0050 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 4712 1
`
	sockets, err := parseSockets(strings.NewReader(table), true)
	if !slices.ContainsFunc(sockets, func(s socket) bool { return s.local.Port() == 80 }) {
		t.Errorf("got %v, %v", sockets, err)
	}
}

func TestAnAddressReadsAsTheKernelPrintedIt(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
		ip, port := rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "ip"), rapid.Uint16().Draw(t, "port")
		var text strings.Builder
		for word := range slices.Chunk(ip, 4) {
			fmt.Fprintf(&text, "%08X", binary.NativeEndian.Uint32(word))
		}
		address, _ := netip.AddrFromSlice(ip)
		if got := addressOf(fmt.Sprintf("%s:%04X", &text, port)); got != netip.AddrPortFrom(address.Unmap(), port) {
			t.Fatalf("%s port %d reads as %s", address, port, got)
		}
	})
}
