package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// MaxOutput bounds a file that Ansible, Salt or Chef wrote.
const MaxOutput = 64 << 20

// Why a manager's output was not read. None quotes the file, which may hold secrets.
var (
	ErrEmpty    = errors.New("it is empty")
	ErrCutShort = errors.New("it is cut short")
)

// ReadAll returns the bytes of a file that is neither empty nor over [MaxOutput].
func ReadAll(h *host.Host, file File) ([]byte, error) {
	data, err := Parse(h, file, MaxOutput, io.ReadAll)
	if err == nil && len(bytes.TrimSpace(data)) == 0 {
		return nil, ErrEmpty
	}
	return data, err
}

// ReadTail returns the whole lines among the last limit bytes of one of the host's logs.
func ReadTail(h *host.Host, name string, limit int64) ([]byte, error) {
	f, err := h.Files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	start := max(0, info.Size()-limit)
	if _, err := f.Seek(start, io.SeekStart); err != nil {
		return nil, err
	}
	data := make([]byte, info.Size()-start)
	n, err := io.ReadFull(patient{f, h}, data)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) { // it may be rotated meanwhile
		return nil, err
	}
	if data = data[:n]; start > 0 {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	return data, nil
}

// Plain returns saved terminal output as UTF-8, with plain line ends and no colour codes.
func Plain(data []byte) []byte {
	data = textfile.Decode(data)
	if bytes.IndexByte(data, '\x1b') < 0 {
		return data
	}
	return []byte(ansi.Strip(string(data)))
}

var objectStart = regexp.MustCompile(`(?m)^[ \t]*\{\s*("|\z)`)

// NextJSON decodes the first object that starts a line of text, passing over whatever was
// printed before it, and returns what follows. The error is [io.EOF] if there is none.
func NextJSON(text []byte, into any) (rest []byte, _ error) {
	at := objectStart.FindIndex(text)
	if at == nil {
		return nil, io.EOF
	}
	return DecodeJSON(text[at[0]:], into)
}

// DecodeJSON decodes the value that text starts with, and returns what follows. A member of
// another type than expected is left empty, since each kind of resource has its own.
func DecodeJSON(text []byte, into any) (rest []byte, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("its JSON is damaged, %d bytes in", syntax.Offset)
	}
	if _, otherType := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !otherType {
		return nil, ErrCutShort
	}
	return text[decoder.InputOffset():], nil
}

// Words is a JSON value that is given as one word or as a list of them. Numbers and
// booleans are words too; null and objects are none.
type Words []string

// UnmarshalJSON never fails.
func (w *Words) UnmarshalJSON(data []byte) error {
	var word string
	var list []Words
	switch {
	case data[0] == '{', data[0] == 'n':
	case json.Unmarshal(data, &word) == nil:
		*w = Words{word}
	case json.Unmarshal(data, &list) == nil:
		*w = slices.Concat(list...)
	default:
		*w = Words{string(data)}
	}
	return nil
}

// First returns the first word, or "".
func (w Words) First() string {
	if len(w) == 0 {
		return ""
	}
	return w[0]
}
