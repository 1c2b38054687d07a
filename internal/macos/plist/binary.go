package plist

import (
	"encoding/binary"
	"fmt"

	"howett.net/plist"
)

// The layout is that of CFBinaryPList.c: a header, the objects, a table of their
// offsets, and a trailer that locates the table.
const (
	headerSize  = 8
	trailerSize = 32

	tagData  = 0x4
	tagASCII = 0x5
	tagUTF16 = 0x6
	tagArray = 0xa
	tagDict  = 0xd
)

var errBadObject = fmt.Errorf("%w: an object of the binary plist is damaged", ErrCorrupt)

// decodeBinary hands the file to the library once it is known to be within the
// limits. The library allocates what a length says, and expands shared objects.
func decodeBinary(data []byte) (root Dict, err error) {
	if err := measure(data); err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil { // it reads a number at the very end without a bounds check
			root, err = nil, errBadObject
		}
	}()
	var top any
	if _, err := plist.Unmarshal(data, &top); err != nil {
		return nil, errBadObject
	}
	root, ok := top.(Dict)
	if !ok {
		return nil, errNoDict
	}
	return root, nil
}

// A meter walks a binary plist as decoding would, and counts what that would make.
type meter struct {
	objects, table      []byte
	offsetSize, refSize uint64
	values, bytes       uint64
}

func measure(data []byte) error {
	noTrailer := fmt.Errorf("%w: the binary plist's trailer is missing or damaged", ErrCutShort)
	if len(data) <= headerSize+trailerSize {
		return noTrailer
	}
	body, trailer := data[:len(data)-trailerSize], data[len(data)-trailerSize:]
	m := meter{offsetSize: uint64(trailer[6]), refSize: uint64(trailer[7])}
	count, top, tableAt := bigEndian(trailer[8:16]), bigEndian(trailer[16:24]), bigEndian(trailer[24:])
	size := uint64(len(body))
	if m.offsetSize < 1 || m.offsetSize > 8 || m.refSize < 1 || m.refSize > 8 ||
		count > size || tableAt > size || tableAt+count*m.offsetSize != size {
		return noTrailer
	}
	if count > 2*maxValues {
		return errTooMany
	}
	m.objects, m.table = body[:tableAt], body[tableAt:]
	return m.visit(top, 0)
}

func (m *meter) visit(ref uint64, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if m.values++; m.values > maxValues {
		return errTooMany
	}
	if ref >= uint64(len(m.table))/m.offsetSize {
		return errBadObject
	}
	offset := bigEndian(m.table[ref*m.offsetSize:][:m.offsetSize])
	if offset >= uint64(len(m.objects)) {
		return errBadObject
	}
	object := m.objects[offset:]
	tag := object[0] >> 4
	unit := [16]uint64{tagData: 1, tagASCII: 1, tagUTF16: 2, tagArray: m.refSize, tagDict: 2 * m.refSize}[tag]
	if unit == 0 {
		return nil // a value of fixed size
	}
	content, ok := contentOf(object, unit)
	if !ok {
		return errBadObject
	}
	if m.bytes += uint64(len(content)); m.bytes > MaxSize {
		return errTooLarge
	}
	for ; tag >= tagArray && len(content) > 0; content = content[m.refSize:] {
		if err := m.visit(bigEndian(content[:m.refSize]), depth+1); err != nil {
			return err
		}
	}
	return nil
}

// contentOf returns what follows an object's length, if the file holds that much.
func contentOf(object []byte, unit uint64) ([]byte, bool) {
	length, rest := uint64(object[0]&0xf), object[1:]
	if length == 0xf { // the length follows, as an integer object
		if len(rest) == 0 {
			return nil, false
		}
		width := 1 << (rest[0] & 0xf)
		if width > 8 || width >= len(rest) {
			return nil, false
		}
		length, rest = bigEndian(rest[1:1+width]), rest[1+width:]
	}
	if length > uint64(len(rest))/unit {
		return nil, false
	}
	return rest[:length*unit], true
}

func bigEndian(b []byte) uint64 {
	var padded [8]byte
	copy(padded[8-len(b):], b)
	return binary.BigEndian.Uint64(padded[:])
}
