package host

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getExtendedTCPTable = windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")

// A tcpLayout is where a row of a table has its fields.
type tcpLayout struct{ family, size, address, addressSize, port int }

var tcpLayouts = []tcpLayout{
	{family: windows.AF_INET, size: 24, address: 4, addressSize: 4, port: 8},    // MIB_TCPROW_OWNER_PID
	{family: windows.AF_INET6, size: 56, address: 0, addressSize: 16, port: 20}, // MIB_TCP6ROW_OWNER_PID
}

// Listeners returns the TCP ones, whose owners Windows tells any user.
func (realKernel) Listeners() (all []Listener, _ error) {
	for _, layout := range tcpLayouts {
		rows, err := layout.rows()
		if err != nil {
			return nil, fmt.Errorf("listing TCP ports: %w", err)
		}
		for row := range slices.Chunk(rows, layout.size) {
			address, _ := netip.AddrFromSlice(row[layout.address:][:layout.addressSize]) // it has one of the two sizes
			all = append(all, Listener{
				Protocol: "tcp", Address: netip.AddrPortFrom(address, binary.BigEndian.Uint16(row[layout.port:])),
				PIDs: []int{int(binary.LittleEndian.Uint32(row[layout.size-4:]))},
			})
		}
	}
	return all, nil
}

// rows asks until the buffer is large enough, as the table may grow between two calls.
func (l tcpLayout) rows() ([]byte, error) {
	const listenersWithOwners = 3 // TCP_TABLE_OWNER_PID_LISTENER
	for size := uint32(16 << 10); ; {
		table := make([]byte, size)
		code, _, _ := getExtendedTCPTable.Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)),
			0, uintptr(l.family), listenersWithOwners, 0)
		switch err := windows.Errno(uint32(code)); err {
		case 0:
			return table[4:][:int(binary.LittleEndian.Uint32(table))*l.size], nil
		case windows.ERROR_INSUFFICIENT_BUFFER:
		default:
			return nil, err
		}
	}
}
