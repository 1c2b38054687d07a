// Package hivefile writes a registry hive's file for tests, by Maxim Suhanov's
// "Windows registry file format specification". It has no security cells, so
// Windows would not load it.
package hivefile

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
)

// A Key has values, and keys below it.
type Key struct {
	Name    string
	Written time.Time
	Strings map[string]string
	Numbers map[string]uint32
	Keys    []Key
}

// Uninstall is where a user's hive lists their programs.
const Uninstall = `Software\Microsoft\Windows\CurrentVersion\Uninstall`

var le = binary.LittleEndian

// Build returns a hive that holds keys below path.
func Build(path string, keys ...Key) []byte {
	const headerSize, binHeaderSize = 4096, 32
	for _, name := range slices.Backward(strings.Split(`ROOT\`+path, `\`)) {
		keys = []Key{{Name: name, Keys: keys}}
	}
	b := make(bin, binHeaderSize)
	root := b.key(keys[0])
	b = append(b, make([]byte, -len(b)&(headerSize-1))...)
	copy(b, "hbin")
	le.PutUint32(b[8:], uint32(len(b)))

	header := make([]byte, headerSize)
	copy(header, "regf")
	for offset, field := range map[int]uint32{4: 1, 8: 1, 20: 1, 24: 5, 32: 1, 36: root, 40: uint32(len(b))} {
		le.PutUint32(header[offset:], field) // two sequence numbers, version 1.5, format, root key, size
	}
	return append(header, b...)
}

// Dirty returns a hive as it is when a write to it has begun and not ended.
func Dirty(hive []byte) []byte {
	hive = slices.Clone(hive)
	hive[4]++
	return hive
}

// A bin holds cells, which refer to each other by their offsets in it.
type bin []byte

func (b *bin) cell(content []byte) uint32 {
	offset, size := len(*b), (len(content)+4+7)&^7
	*b = append(le.AppendUint32(*b, uint32(-size)), content...)
	*b = append(*b, make([]byte, offset+size-len(*b))...)
	return uint32(offset)
}

func (b *bin) key(k Key) uint32 {
	const typeString, typeNumber, inline = 1, 4, 1 << 31
	const secondsFrom1601 = 11644473600
	subkeys := le.AppendUint16([]byte("li"), uint16(len(k.Keys)))
	for _, subkey := range k.Keys {
		subkeys = le.AppendUint32(subkeys, b.key(subkey))
	}
	var values []byte
	for _, name := range slices.Sorted(maps.Keys(k.Strings)) {
		data := wide(k.Strings[name] + "\x00")
		values = le.AppendUint32(values, b.value(name, typeString, uint32(len(data)), b.cell(data)))
	}
	for _, name := range slices.Sorted(maps.Keys(k.Numbers)) {
		values = le.AppendUint32(values, b.value(name, typeNumber, inline|4, k.Numbers[name]))
	}
	node, name := make([]byte, 76), wide(k.Name)
	copy(node, "nk")
	le.PutUint64(node[4:], uint64(max(k.Written.Unix(), 0)+secondsFrom1601)*1e7)
	le.PutUint32(node[20:], uint32(len(k.Keys)))
	le.PutUint32(node[28:], b.cell(subkeys))
	le.PutUint32(node[36:], uint32(len(values)/4))
	le.PutUint32(node[40:], b.cell(values))
	le.PutUint16(node[72:], uint16(len(name)))
	return b.cell(append(node, name...))
}

func (b *bin) value(name string, kind, length, data uint32) uint32 {
	const nameIsLatin1 = 1
	value := le.AppendUint16([]byte("vk"), uint16(len(name)))
	for _, field := range []uint32{length, data, kind, nameIsLatin1} {
		value = le.AppendUint32(value, field)
	}
	return b.cell(append(value, name...))
}

func wide(text string) (encoded []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = le.AppendUint16(encoded, unit)
	}
	return encoded
}
