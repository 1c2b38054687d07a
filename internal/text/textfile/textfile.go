// Package textfile reads text as people and Windows save it.
package textfile

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns r as UTF-8 with no byte order mark. Text that has no mark passes through unchanged.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(bufio.NewReaderSize(r, 64<<10), unicode.BOMOverride(transform.Nop))
}

// Decode is [NewReader] for text in memory, and also turns CRLF into LF.
func Decode(data []byte) []byte {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // bad input is replaced, never an error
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
	for mark, marked := range marks {
		if bytes.HasPrefix(original, []byte(mark)) {
			text, _ = marked.NewEncoder().Bytes(text) // likewise
		}
	}
	return text
}

var marks = map[string]encoding.Encoding{
	"\ufeff":   unicode.UTF8BOM,
	"\xff\xfe": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}
