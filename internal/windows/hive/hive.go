// Package hive reads keys from a registry hive's file, such as a logged-off user's
// NTUSER.DAT. It never loads the hive, and trusts nothing in it: its user may have written it.
package hive

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/charmap"
	"www.velocidex.com/golang/regparser"
)

// Why a hive does not tell all.
var (
	ErrDamaged = errors.New("it is damaged, or is not a registry hive")
	ErrDirty   = errors.New("it was not closed cleanly, so its latest changes are only in its log")
	ErrInUse   = errors.New("it is in use, perhaps by its user's logon")
)

// A File is a hive's, open for reading.
type File interface {
	io.ReaderAt
	io.Closer
}

// A Key is one key, with those of its values that were asked for.
type Key struct {
	Name    string
	Written time.Time
	values  map[string]*regparser.ValueData // by name in lower case
}

// Has reports whether k has a value.
func (k Key) Has(name string) bool { return k.values[strings.ToLower(name)] != nil }

// Text returns a string, or a number in decimal. Any other value is empty.
func (k Key) Text(name string) string {
	switch v := k.values[strings.ToLower(name)]; {
	case v == nil:
		return ""
	case v.Type == regparser.REG_DWORD:
		return strconv.FormatUint(v.Uint64, 10)
	default:
		text, _, _ := strings.Cut(v.String, "\x00")
		return text
	}
}

// IsOne reports whether a value is the number 1.
func (k Key) IsOne(name string) bool {
	v := k.values[strings.ToLower(name)]
	return v != nil && v.Uint64 == 1
}

// Subkeys returns the keys below path, each with the named values. A path that is
// missing has none. With [ErrDirty] it returns what the file itself holds.
func Subkeys(file io.ReaderAt, path string, values ...string) ([]Key, error) {
	r := &pagedReader{file: file, pages: map[int64][]byte{}, budget: readBudget}
	keys, err := subkeys(r, path, values)
	if err = cmp.Or(r.err, err); err != nil && !errors.Is(err, ErrDirty) {
		return nil, err
	}
	return keys, err
}

func subkeys(r io.ReaderAt, path string, values []string) (keys []Key, state error) {
	registry, err := regparser.NewRegistry(r)
	if err != nil {
		return nil, ErrDamaged
	}
	if header := registry.BaseBlock; header.Sequence1() != header.Sequence2() {
		state = ErrDirty
	}
	parent := registry.OpenKey("")
	if parent == nil {
		return nil, ErrDamaged
	}
	// The library's own walk takes a key that it cannot read for one that is missing.
	nodes, err := children(parent)
	for name := range strings.SplitSeq(path, `\`) {
		i := slices.IndexFunc(nodes, func(n *regparser.CM_KEY_NODE) bool { return strings.EqualFold(nameOf(n), name) })
		if i < 0 {
			return nil, cmp.Or(err, state)
		}
		nodes, err = children(nodes[i])
	}
	for _, node := range nodes {
		key, failed := read(node, values)
		keys, err = append(keys, key), cmp.Or(err, failed)
	}
	return keys, cmp.Or(err, state)
}

// children fails unless it finds as many subkeys as the key says it has.
func children(node *regparser.CM_KEY_NODE) ([]*regparser.CM_KEY_NODE, error) {
	count := node.SubKeyCounts()[0]
	if count == 0 {
		return nil, nil
	}
	nodes := node.Subkeys()
	if len(nodes) != int(count) {
		return nodes, ErrDamaged
	}
	return nodes, nil
}

func read(node *regparser.CM_KEY_NODE, names []string) (Key, error) {
	key := Key{Name: nameOf(node), Written: node.LastWriteTime().UTC(), values: map[string]*regparser.ValueData{}}
	values := node.Values()
	for _, value := range values {
		name := value.ValueName()
		if slices.ContainsFunc(names, func(wanted string) bool { return strings.EqualFold(wanted, name) }) {
			if value.Type() == regparser.REG_SZ || value.Type() == regparser.REG_EXPAND_SZ || value.DataLength() == inlineNumber {
				key.values[strings.ToLower(name)] = value.ValueData()
			} else {
				key.values[strings.ToLower(name)] = new(regparser.ValueData)
			}
		}
	}
	if len(values) != int(node.ValueList().Count()) {
		return key, ErrDamaged
	}
	return key, nil
}

// inlineNumber is the length field of four bytes that lie in the value's own cell.
// The library panics on a number that lies elsewhere and is cut short.
const inlineNumber = 1<<31 | 4

// nameOf decodes a key's name, which is Latin-1 if that can hold it, and else UTF-16.
func nameOf(node *regparser.CM_KEY_NODE) string {
	const latin1 = 0x20 // KEY_COMP_NAME
	if node.Flags()&latin1 == 0 {
		return regparser.UTF16BytesToUTF8([]byte(node.Name()), binary.LittleEndian)
	}
	name, _ := charmap.ISO8859_1.NewDecoder().String(node.Name()) // every byte is a character
	return name
}

const (
	pageSize = 4096
	// readBudget ends a walk of lists that lead back to themselves. A read costs
	// one, and one more for each 64 bytes; a thousand programs take a third of it.
	readBudget = 1 << 20
)

// A pagedReader spares the disk the library's reads of a few bytes each. After any
// failure it gives only EOF, the one error that the library does not try again.
type pagedReader struct {
	file   io.ReaderAt
	pages  map[int64][]byte
	budget int
	err    error
}

func (r *pagedReader) ReadAt(p []byte, offset int64) (n int, _ error) {
	if r.budget -= 1 + len(p)/64; r.budget < 0 && r.err == nil {
		r.err = fmt.Errorf("%w: its keys form a loop", ErrDamaged)
	}
	for n < len(p) && r.err == nil {
		at := offset + int64(n)
		page, within := r.page(at-at%pageSize), int(at%pageSize)
		if within >= len(page) {
			break
		}
		n += copy(p[n:], page[within:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (r *pagedReader) page(offset int64) []byte {
	if page, ok := r.pages[offset]; ok {
		return page
	}
	r.budget -= pageSize / 64
	page := make([]byte, pageSize)
	n, err := r.file.ReadAt(page, offset)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	r.pages[offset] = page[:n]
	return page[:n]
}
