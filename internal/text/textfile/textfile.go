// Package textfile reads text as people and Windows save it.
package textfile

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns r as UTF-8 with no byte order mark. It knows UTF-16 by its
// mark, or by the zero bytes of text that starts in ASCII. Anything else passes
// through unchanged.
func NewReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(4) // an error comes again with the first Read
	if bytes.HasPrefix(head, utf8Mark) {
		_, _ = buffered.Discard(len(utf8Mark))
	} else if order, ok := utf16Order(head); ok {
		return transform.NewReader(buffered, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
	}
	return buffered
}

// Decode is [NewReader] for text in memory, and also turns CRLF into LF.
func Decode(data []byte) []byte {
	if _, ok := utf16Order(data); ok {
		data, _ = io.ReadAll(NewReader(bytes.NewReader(data))) // bad input is replaced, never an error
	} else {
		data = bytes.TrimPrefix(data, utf8Mark)
	}
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

// EncodeLike undoes [Decode]: it gives text the encoding, mark and line ends of original.
func EncodeLike(original, text []byte) []byte {
	decoded, _ := io.ReadAll(NewReader(bytes.NewReader(original))) // bad input is replaced, never an error
	if bytes.Contains(decoded, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	if order, ok := utf16Order(original); ok {
		text, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(text) // likewise
	} else if bytes.HasPrefix(original, utf8Mark) {
		text = slices.Concat(utf8Mark, text)
	}
	return text
}

var utf8Mark = []byte("\ufeff")

func utf16Order(head []byte) (unicode.Endianness, bool) {
	zeroAt := func(i int) bool {
		return len(head) >= 4 && head[i] == 0 && head[i+2] == 0 && head[1-i] != 0 && head[3-i] != 0
	}
	switch {
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}), zeroAt(1):
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte{0xfe, 0xff}), zeroAt(0):
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}
