// Package plist reads property lists that may be half written or hostile, and
// changes one flag in them.
//
// No error quotes the file's text, which may hold secrets.
package plist

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/hostmend/hostmend/internal/text/textfile"
)

// The limits on one file. Values and bytes are counted as decoded, since a
// binary plist can use one object many times.
const (
	MaxSize   = 16 << 20
	maxDepth  = 128
	maxValues = 250_000
)

// What is wrong with a file. Every error of this package wraps one of these.
var (
	// ErrEmpty and ErrCutShort are also how a file looks while it is being saved.
	ErrEmpty    = errors.New("empty")
	ErrCutShort = errors.New("cut short")
	ErrCorrupt  = errors.New("malformed")
	// ErrText is a form that `plutil -lint` passes and launchd rejects.
	ErrText = errors.New("JSON or OpenStep text, not XML or binary")
	// ErrEncoding is no fault: launchd reads any encoding that a file declares.
	ErrEncoding = errors.New("its text is neither UTF-8 nor UTF-16")
)

var (
	errTooDeep  = fmt.Errorf("%w: it is nested deeper than the limit of %d levels", ErrCorrupt, maxDepth)
	errTooMany  = fmt.Errorf("%w: it holds more than the limit of %d values", ErrCorrupt, maxValues)
	errTooLarge = fmt.Errorf("%w: it holds more than the limit of %d MiB", ErrCorrupt, MaxSize>>20)
	errNoDict   = fmt.Errorf("%w: it holds no dictionary", ErrCorrupt)
)

// A Dict holds strings, bools, numbers, dates, []byte, []any and further Dicts.
type Dict = map[string]any

// Strings reads a value that is a string or an array of them, and leaves out any that is empty.
func Strings(value any) (all []string) {
	values, ok := value.([]any)
	if !ok {
		values = []any{value}
	}
	for _, v := range values {
		if s, _ := v.(string); s != "" {
			all = append(all, s)
		}
	}
	return all
}

// A Document is a property list whose top level is a dictionary.
type Document struct {
	Root Dict
	// PairedBool is the line of the first <true></true> or <false></false>,
	// which plutil passes and launchd rejects; 0 if there is none.
	PairedBool int
	// Repeated lists the top-level keys that an XML file gives more than once.
	// The last value counts.
	Repeated []string
}

// Decode reads an XML or binary property list.
func Decode(data []byte) (Document, error) {
	if len(data) > MaxSize {
		return Document{}, errTooLarge
	}
	if isBinary(data) {
		root, err := decodeBinary(data)
		return Document{Root: root}, err
	}
	r := xmlReader{text: textfile.Decode(data)}
	return r.document()
}

// isBinary is also true of a file that ends within the magic number.
func isBinary(data []byte) bool {
	const magic = "bplist"
	return len(data) > 0 && bytes.HasPrefix([]byte(magic), data[:min(len(data), len(magic))])
}
