package source

import (
	"bytes"
	"errors"
	"io"

	"github.com/hostmend/hostmend/internal/host"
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
