package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// maxLine is how much of one line is in memory at a time.
const maxLine = 64 << 10

// A Text is saved terminal output, read as a stream. It is UTF-8 with no colour codes, and without
// what a CI job or the journal put before each line.
type Text struct {
	// Sign is the one by which it was recognised; nil if it has none.
	Sign *Sign

	in     *bufio.Reader
	prefix *regexp.Regexp
	// rest is what is unread of the present piece of a line, and more says that further pieces follow.
	rest []byte
	more bool
	// line is the number of the present line, and signLine that of the one with the Sign.
	line, signLine int
	again          bool
	err            error
}

// NewText reads r as it is, with no sign and no prefix.
func NewText(r io.Reader) *Text {
	return &Text{in: bufio.NewReaderSize(textfile.NewReader(r), maxLine)}
}

// ReadText hands a file of at most [MaxOutput] bytes to read. It goes through the start of the file
// twice, since the first of the signs shows what stands before each line.
func ReadText(h *host.Host, file File, signs []Sign, read func(*Text) error) error {
	found, err := Parse(h, file, MaxOutput, func(r io.Reader) (Match, error) { return Find(r, signs) })
	if err != nil {
		return err
	}
	_, err = Parse(h, file, MaxOutput, func(r io.Reader) (*Text, error) {
		t := NewText(r)
		t.Sign, t.signLine, t.prefix = found.Sign, found.line, shapeOf(found.before)
		err := read(t)
		if t.err != nil {
			err = t.err
		}
		return t, err
	})
	return err
}

// Scan moves on to the next line, and reports whether there is one.
func (t *Text) Scan() bool {
	if t.again {
		t.again = false
		return true
	}
	t.finishLine()
	return t.nextPiece()
}

func (t *Text) finishLine() {
	for t.more {
		t.nextPiece()
	}
}

// Unscan has the next Scan stay on this line.
func (t *Text) Unscan() { t.again = true }

// Line returns what is unread of the line, or of its first 64 KiB. It is good until the next Scan or Read.
func (t *Text) Line() []byte { return bytes.TrimRight(t.rest, " \t\r\n") }

// Skip passes over the start of the line.
func (t *Text) Skip(n int) { t.rest = t.rest[n:] }

// BeforeSign reports whether the line comes before the first that is known to be the manager's.
func (t *Text) BeforeSign() bool { return t.line < t.signLine }

// SkipToSign passes over what was printed before the line with the sign.
func (t *Text) SkipToSign() {
	for t.BeforeSign() {
		if !t.Scan() {
			return
		}
	}
}

// Read goes on from the present place, and never past the end of a line. So a JSON decoder, which
// reads no more than it needs, leaves the lines after its value to Scan.
func (t *Text) Read(p []byte) (int, error) {
	if len(t.rest) == 0 && !t.nextPiece() {
		return 0, io.EOF // ReadText tells of any other error
	}
	n := copy(p, t.rest)
	t.rest = t.rest[n:]
	return n, nil
}

func (t *Text) nextPiece() bool {
	for t.err == nil {
		startsLine := !t.more
		piece, err := t.in.ReadSlice('\n')
		if t.more = errors.Is(err, bufio.ErrBufferFull); !t.more && !errors.Is(err, io.EOF) {
			t.err = err
		}
		if len(piece) == 0 {
			break
		}
		if t.rest = piece; bytes.IndexByte(piece, '\x1b') >= 0 {
			t.rest = []byte(ansi.Strip(string(piece)))
		}
		if !startsLine {
			return true
		}
		if t.line++; t.dropPrefix() {
			return true
		}
		t.finishLine()
	}
	t.rest, t.more = nil, false
	return false
}

// dropPrefix reports false for a line of another program's, which has the time but not the rest of the prefix.
func (t *Text) dropPrefix() bool {
	if t.prefix == nil {
		return true
	}
	at := t.prefix.FindSubmatchIndex(t.rest)
	if at == nil {
		return true
	}
	t.Skip(at[1])
	return at[2] >= 0 || at[1] == 0
}
