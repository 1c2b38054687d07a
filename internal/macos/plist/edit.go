package plist

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"reflect"
	"slices"
	"strings"

	"howett.net/plist"

	"github.com/hostmend/hostmend/internal/text/textfile"
)

// Empty is a property list with no keys, as Apple's tools write it.
const Empty = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict/>
</plist>
`

// SetBool returns data with the value that keys lead to set, adding the keys
// that are missing. A binary file stays binary; XML keeps its encoding, layout and comments.
func SetBool(data []byte, value bool, keys ...string) ([]byte, error) {
	want, err := Decode(data)
	if err != nil {
		return nil, err
	}
	dict := want.Root
	for _, key := range keys[:len(keys)-1] {
		inner, ok := dict[key].(Dict)
		if !ok {
			inner = Dict{}
			dict[key] = inner
		}
		dict = inner
	}
	dict[keys[len(keys)-1]] = value

	var edited []byte
	if isBinary(data) {
		edited, err = plist.Marshal(want.Root, plist.BinaryFormat)
	} else {
		edited = textfile.EncodeLike(data, splice(textfile.Decode(data), value, keys))
	}
	if err != nil {
		return nil, err
	}
	if got, err := Decode(edited); err != nil || !reflect.DeepEqual(got.Root, want.Root) {
		return nil, errors.New("it cannot be changed without changing its other values")
	}
	return edited, nil
}

// splice edits text, which is known to be valid, at the innermost value that
// lies on the way of keys.
func splice(text []byte, value bool, keys []string) []byte {
	var at struct {
		depth, start, end int
		isDict            bool
	}
	r := xmlReader{text: text, found: func(path []string, v any, start, end int) {
		onTheWay := len(path) <= len(keys) && slices.Equal(path, keys[:len(path)])
		encloses := len(path) < at.depth && start < at.start
		if onTheWay && !encloses {
			at.depth, at.start, at.end = len(path), start, end
			_, at.isDict = v.(Dict)
		}
	}}
	_, _ = r.document()

	newline := "\n" + strings.Repeat("\t", at.depth)
	missing := keys[at.depth:]
	with := valueXML(value, missing, newline)
	if old := text[at.start:at.end]; at.isDict && len(missing) > 0 && !bytes.HasSuffix(old, []byte("/>")) {
		// The new entry follows the dictionary's last one.
		entries := bytes.TrimRight(old[:bytes.LastIndex(old, []byte("</"))], space)
		at.start += len(entries)
		at.end, with = at.start, entryXML(value, missing, newline)
	}
	return slices.Concat(text[:at.start], []byte(with), text[at.end:])
}

func valueXML(value bool, keys []string, newline string) string {
	if len(keys) == 0 {
		return fmt.Sprintf("<%t/>", value)
	}
	return "<dict>" + entryXML(value, keys, newline) + newline + "</dict>"
}

func entryXML(value bool, keys []string, newline string) string {
	newline += "\t"
	return newline + "<key>" + html.EscapeString(keys[0]) + "</key>" + newline + valueXML(value, keys[1:], newline)
}
