package explain

import (
	"bytes"
	"encoding/binary"
)

// A sign is how one family of lines is known.
type sign struct {
	// keywords start a line's telling part, in any letter case. Each has four bytes or more.
	keywords []string
	// message is the meaning, if the keyword settles it. Otherwise read is given
	// the keyword and the text around it, and returns nil if that means nothing.
	message *Message
	read    func(before, keyword, after string) *Message
	// behind and ahead are how many bytes on each side of the keyword read needs.
	behind, ahead int
	// needs, if not empty, lists words of which the line must have one, unless it
	// is so short that somebody typed just the keyword.
	needs []string
	// subject finds what the line is about; nil if that is nothing that a probe names.
	subject func(line []byte) []byte
}

// A recogniser finds every keyword in one pass over a line. It looks each run
// of four bytes up in a small table, and compares keywords only on a hit.
type recogniser struct {
	starts   [1 << 16]uint16 // by hash, an index into keywords; 0 is none
	keywords [][]keyword
	// known holds what read made of a text, since logs repeat themselves.
	known map[reading]*Message
	plain []byte
}

type keyword struct {
	text []byte
	sign int
}

type reading struct {
	sign int
	text string
}

// maxKnown bounds the readings that are remembered.
const maxKnown = 4096

// hash takes capitals for small letters.
func hash(text []byte) uint16 {
	return uint16((binary.LittleEndian.Uint32(text) | 0x20202020) * 2654435761 >> 16)
}

func newRecogniser() *recogniser {
	r := &recogniser{keywords: make([][]keyword, 1), known: map[reading]*Message{}}
	for i, s := range signs {
		for _, text := range s.keywords {
			slot := &r.starts[hash([]byte(text))]
			if *slot == 0 {
				*slot, r.keywords = uint16(len(r.keywords)), append(r.keywords, nil)
			}
			r.keywords[*slot] = append(r.keywords[*slot], keyword{[]byte(text), i})
		}
	}
	return r
}

// line returns what a line means, by the earliest of the signs that it has, or nil.
func (r *recogniser) line(line []byte) (message *Message, subject []byte) {
	line = r.uncoloured(line)
	best := len(signs)
	for at := 0; at+4 <= len(line); at++ {
		slot := r.starts[hash(line[at:])]
		if slot == 0 || midWord(line, at) {
			continue
		}
		for _, k := range r.keywords[slot] {
			if end := at + len(k.text); k.sign < best && end <= len(line) && bytes.EqualFold(line[at:end], k.text) {
				if m := r.meaning(k, line, at); m != nil {
					message, best = m, k.sign
				}
			}
		}
	}
	if message != nil && signs[best].subject != nil {
		subject = signs[best].subject(line)
	}
	return message, subject
}

func midWord(line []byte, at int) bool { return at > 0 && inWord(line[at-1]) && inWord(line[at]) }

func inWord(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }

func (r *recogniser) meaning(k keyword, line []byte, at int) *Message {
	s := &signs[k.sign]
	const slack = 8 // for quotes and a full stop
	needed := len(s.needs) == 0 || len(line) <= len(k.text)+slack
	for _, word := range s.needs {
		needed = needed || bytes.Contains(line[max(0, at-overlap):min(len(line), at+overlap)], []byte(word))
	}
	if !needed {
		return nil
	}
	if s.read == nil {
		return s.message
	}
	start, end := max(0, at-s.behind), at+len(k.text)
	text := line[start:min(len(line), end+s.ahead)]
	m, ok := r.known[reading{k.sign, string(text)}]
	if !ok {
		if len(r.known) == maxKnown {
			clear(r.known)
		}
		own := string(text)
		m = s.read(own[:at-start], string(k.text), own[end-start:])
		r.known[reading{k.sign, own}] = m
	}
	return m
}

// uncoloured drops a line's control sequences: ESC, "[", parameters and a letter.
func (r *recogniser) uncoloured(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') < 0 {
		return line
	}
	r.plain = r.plain[:0]
	for more := true; more; {
		var text []byte
		text, line, more = bytes.Cut(line, []byte("\x1b["))
		r.plain = append(r.plain, text...)
		for len(line) > 0 && line[0] < '@' {
			line = line[1:]
		}
		line = line[min(1, len(line)):]
	}
	return r.plain
}
