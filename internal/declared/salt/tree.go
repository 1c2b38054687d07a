package salt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/hostmend/hostmend/internal/declared/source"
)

// A tree is a decoded mapping. Salt's data has the same shapes in JSON and in MessagePack,
// and no fixed keys, so both are decoded to this and read by one set of functions.
type tree = map[string]any

// text spells a scalar. It is "" for nil, a list or a mapping.
func text(value any) string {
	switch value.(type) {
	case nil, tree, []any:
		return ""
	}
	return fmt.Sprint(value)
}

// number reads one; anything else is 0.
func number(value any) float64 {
	n, _ := strconv.ParseFloat(text(value), 64)
	return n
}

// list returns the items of a list, or else the one value.
func list(value any) []any {
	if items, ok := value.([]any); ok || value == nil {
		return items
	}
	return []any{value}
}

// isPacked reports whether data starts as a MessagePack mapping does, which text never does.
func isPacked(data []byte) bool { return len(data) > 0 && isMap(data[0]) }

func isMap(code byte) bool {
	return msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32
}

var errDamaged = errors.New("it is not Salt's MessagePack, or is damaged")

func unpack(data []byte) (tree, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, source.ErrEmpty
	} else if !isPacked(data) {
		return nil, errDamaged
	}
	value, err := unpackValue(msgpack.NewDecoder(bytes.NewReader(data)), 0)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, source.ErrCutShort
	}
	if top, ok := value.(tree); ok && err == nil {
		return top, nil
	}
	return nil, errDamaged
}

// unpackValue walks the containers itself: the library's own walk has no limit on depth,
// and fails on a key that is a number and on the extension in which Salt packs dates.
func unpackValue(d *msgpack.Decoder, depth int) (any, error) {
	const maxDepth = 200
	code, err := d.PeekCode()
	switch {
	case err != nil:
		return nil, err
	case depth > maxDepth:
		return nil, errDamaged
	case msgpcode.IsExt(code):
		return nil, d.Skip()
	case isMap(code):
		mapping := tree{}
		size, err := d.DecodeMapLen()
		for ; size > 0 && err == nil; size-- {
			var key any
			if key, err = unpackValue(d, depth+1); err == nil {
				mapping[text(key)], err = unpackValue(d, depth+1)
			}
		}
		return mapping, err
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		var items []any
		size, err := d.DecodeArrayLen()
		for ; size > 0 && err == nil; size-- {
			items = append(items, nil)
			items[len(items)-1], err = unpackValue(d, depth+1)
		}
		return items, err
	}
	return d.DecodeInterfaceLoose()
}
