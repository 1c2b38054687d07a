// Package acl reads a Windows security descriptor and works out what it grants
// to somebody else, by [MS-DTYP] 2.4 and 2.5.3.2.
package acl

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A Descriptor says who owns a file and who may use it.
type Descriptor struct {
	// Owner is a SID, as text; empty if it was not given.
	Owner string
	// Open marks a file with no list at all, which admits everybody. An empty
	// list admits nobody.
	Open    bool
	Entries []Entry
}

// An Entry allows or denies rights to one SID.
type Entry struct {
	Deny   bool
	SID    string
	Rights Rights
	// Conditional marks an entry that holds only if some claim does.
	Conditional bool
}

var errShort = errors.New("the security descriptor is cut short")

var le = binary.LittleEndian

// Parse reads a self-relative descriptor, which is how SMB carries one. Entries
// that are only there to be inherited are left out.
func Parse(data []byte) (Descriptor, error) {
	const headerSize, listPresent, selfRelative = 20, 0x0004, 0x8000
	if len(data) < headerSize {
		return Descriptor{}, errShort
	}
	control, owner, list := le.Uint16(data[2:]), le.Uint32(data[4:]), le.Uint32(data[16:])
	if data[0] != 1 || control&selfRelative == 0 {
		return Descriptor{}, errors.New("not a self-relative security descriptor of revision 1")
	}
	if uint64(max(owner, list)) > uint64(len(data)) {
		return Descriptor{}, errShort
	}
	var (
		d   Descriptor
		err error
	)
	if owner != 0 {
		if d.Owner, err = parseSID(data[owner:]); err != nil {
			return Descriptor{}, err
		}
	}
	if d.Open = control&listPresent == 0 || list == 0; !d.Open {
		d.Entries, err = parseList(data[list:])
	}
	return d, err
}

func parseList(data []byte) ([]Entry, error) {
	const (
		allow, deny, allowIf, denyIf = 0, 1, 9, 10
		inheritOnly                  = 0x08
	)
	if len(data) < 8 {
		return nil, errShort
	}
	var entries []Entry
	count, data := le.Uint16(data[4:]), data[8:]
	for range count {
		if len(data) < 8 {
			return nil, errShort
		}
		kind, flags, size := data[0], data[1], int(le.Uint16(data[2:]))
		if size < 8 || size > len(data) {
			return nil, errShort
		}
		entry := data[:size]
		if data = data[size:]; flags&inheritOnly != 0 {
			continue
		}
		if kind != allow && kind != deny && kind != allowIf && kind != denyIf {
			return nil, fmt.Errorf("the access list has an entry of type %d, which is not for files", kind)
		}
		sid, err := parseSID(entry[8:])
		if err != nil {
			return nil, err
		}
		entries = append(entries, Entry{
			Deny: kind == deny || kind == denyIf, Conditional: kind >= allowIf,
			SID: sid, Rights: Rights(le.Uint32(entry[4:])).specific(),
		})
	}
	return entries, nil
}

func parseSID(data []byte) (string, error) {
	if len(data) < 8 || len(data) < 8+4*int(data[1]) {
		return "", errShort
	}
	authority := binary.BigEndian.Uint64(data) & (1<<48 - 1)
	sid := fmt.Appendf(nil, "S-%d-%d", data[0], authority)
	for i := range int(data[1]) {
		sid = fmt.Appendf(sid, "-%d", le.Uint32(data[8+4*i:]))
	}
	return string(sid), nil
}
