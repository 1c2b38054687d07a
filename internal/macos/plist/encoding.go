package plist

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/hostmend/hostmend/internal/text/textfile"
)

var declaresLatin = regexp.MustCompile(`(?i)^\s*<\?xml[^>]*encoding=["'](iso-8859-1|latin1|windows-1252)`)

// toUTF8 keeps line ends as they are, so that an edit can keep them too.
func toUTF8(data []byte) []byte {
	if !utf8.Valid(data) && declaresLatin.Match(data) {
		data, _ = charmap.Windows1252.NewDecoder().Bytes(data) // every byte decodes
	} else if len(data) > 1 && (data[0] != '<' || data[1] == 0) {
		data, _ = io.ReadAll(textfile.NewReader(bytes.NewReader(data))) // bad input is replaced, never an error
	}
	return data
}

// encodeLike returns edited in the encoding that turns text into original.
func encodeLike(original, text, edited []byte) ([]byte, error) {
	for _, candidate := range []encoding.Encoding{
		encoding.Nop, unicode.UTF8BOM, charmap.Windows1252,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		if again, err := candidate.NewEncoder().Bytes(text); err == nil && bytes.Equal(again, original) {
			return candidate.NewEncoder().Bytes(edited)
		}
	}
	return nil, errors.New("its text encoding cannot be kept")
}
