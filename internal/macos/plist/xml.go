package plist

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"html"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// An xmlReader reads XML as Apple's parser does, which encoding/xml cannot:
// shipped jobs have "--" in comments, unquoted DOCTYPEs and raw control
// characters, and <true></true> must be told from <true/>.
type xmlReader struct {
	text   []byte
	pos    int
	values int
	doc    Document

	// keys leads from the top to the value being read. If found is not nil, it
	// is told where each value lies.
	keys  []string
	found func(keys []string, value any, start, end int)
}

type tag struct {
	name         string
	start        int
	closes, void bool // </name>, <name/>
}

const space = " \t\r\n"

func (r *xmlReader) document() (Document, error) {
	switch text := bytes.TrimLeft(r.text, space); {
	case len(text) == 0:
		return Document{}, ErrEmpty
	case text[0] == '{' || bytes.HasPrefix(text, []byte("//")) || bytes.HasPrefix(text, []byte("/*")):
		return Document{}, ErrText
	case text[0] != '<':
		return Document{}, fmt.Errorf("%w: it is neither XML nor a binary plist", ErrCorrupt)
	}
	outer, err := r.tag()
	if err != nil {
		return Document{}, err
	}
	var top []any
	if outer.name == "plist" && !outer.closes {
		top, err = r.array(outer, 0)
	} else { // the wrapper is optional
		top = make([]any, 1)
		top[0], err = r.value(outer, 0)
	}
	if err != nil {
		return Document{}, err
	}
	if len(top) > 1 {
		return Document{}, r.malformed(outer.start, "<plist> holds more than one value")
	}
	if len(top) == 1 {
		r.doc.Root, _ = top[0].(Dict)
	}
	if r.doc.Root == nil {
		return Document{}, errNoDict
	}
	return r.doc, nil
}

func (r *xmlReader) line(pos int) int { return 1 + bytes.Count(r.text[:pos], []byte("\n")) }

func (r *xmlReader) malformed(pos int, what string) error {
	return fmt.Errorf("%w: line %d: %s", ErrCorrupt, r.line(pos), what)
}

func (r *xmlReader) cutShort() error {
	return fmt.Errorf("%w: it ends in line %d, before its closing tag", ErrCutShort, r.line(len(r.text)))
}

// skip moves past prefix, if the text goes on with it.
func (r *xmlReader) skip(prefix string) bool {
	if !bytes.HasPrefix(r.text[r.pos:], []byte(prefix)) {
		return false
	}
	r.pos += len(prefix)
	return true
}

// through moves past the next end, and returns what came before it.
func (r *xmlReader) through(end string) ([]byte, error) {
	before, _, found := bytes.Cut(r.text[r.pos:], []byte(end))
	if !found {
		return nil, r.cutShort()
	}
	r.pos += len(before) + len(end)
	return before, nil
}

// tag reads the next tag, passing over white space, comments and declarations.
func (r *xmlReader) tag() (tag, error) {
	for {
		r.pos = len(r.text) - len(bytes.TrimLeft(r.text[r.pos:], space))
		t := tag{start: r.pos}
		var err error
		switch {
		case r.pos == len(r.text):
			err = r.cutShort()
		case r.skip("<!--"):
			_, err = r.through("-->")
		case r.skip("<?"), r.skip("<!"):
			_, err = r.through(">")
		case r.skip("<"):
			inside, err := r.through(">")
			inside, t.closes = bytes.CutPrefix(inside, []byte("/"))
			inside, t.void = bytes.CutSuffix(inside, []byte("/"))
			if end := bytes.IndexAny(inside, space); end >= 0 {
				inside = inside[:end]
			}
			t.name = string(inside)
			return t, err
		default:
			err = r.malformed(r.pos, "text outside any value")
		}
		if err != nil {
			return tag{}, err
		}
	}
}

// child reads the next tag within parent. It is not ok at parent's end.
func (r *xmlReader) child(parent tag) (t tag, ok bool, err error) {
	if parent.void {
		return tag{}, false, nil
	}
	if t, err = r.tag(); err == nil && t.closes && t.name != parent.name {
		err = r.malformed(t.start, fmt.Sprintf("expected </%s>, to close line %d", parent.name, r.line(parent.start)))
	}
	return t, err == nil && !t.closes, err
}

func (r *xmlReader) value(t tag, depth int) (value any, err error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	if r.values++; r.values > maxValues {
		return nil, errTooMany
	}
	if t.closes {
		return nil, r.malformed(t.start, "a closing tag where a value should be")
	}
	switch t.name {
	case "dict":
		value, err = r.dict(t, depth)
	case "array":
		value, err = r.array(t, depth)
	case "true", "false":
		if !t.void && r.doc.PairedBool == 0 {
			r.doc.PairedBool = r.line(t.start)
		}
		value = t.name == "true"
		_, err = r.content(t)
	case "string":
		value, err = r.content(t)
	case "integer", "real", "date", "data":
		value, err = r.scalar(t)
	case "key":
		err = r.malformed(t.start, "a key where a value should be")
	default:
		err = r.malformed(t.start, "a tag that property lists do not have")
	}
	if err == nil && r.found != nil {
		r.found(r.keys, value, t.start, r.pos)
	}
	return value, err
}

func (r *xmlReader) array(open tag, depth int) ([]any, error) {
	values := []any{}
	for {
		t, ok, err := r.child(open)
		if !ok {
			return values, err
		}
		value, err := r.value(t, depth+1)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
}

func (r *xmlReader) dict(open tag, depth int) (Dict, error) {
	dict := Dict{}
	for {
		keyTag, ok, err := r.child(open)
		if !ok {
			return dict, err
		}
		if keyTag.name != "key" {
			return nil, r.malformed(keyTag.start, "a value with no key")
		}
		key, err := r.content(keyTag)
		if err != nil {
			return nil, err
		}
		t, ok, err := r.child(open)
		if !ok || t.name == "key" {
			return nil, cmp.Or(err, r.malformed(keyTag.start, "a key with no value"))
		}
		if _, repeated := dict[key]; repeated && len(r.keys) == 0 {
			r.doc.Repeated = append(r.doc.Repeated, key)
		}
		r.keys = append(r.keys, key)
		if dict[key], err = r.value(t, depth+1); err != nil {
			return nil, err
		}
		r.keys = r.keys[:len(r.keys)-1]
	}
}

// content reads the text of an element, through its closing tag.
func (r *xmlReader) content(open tag) (string, error) {
	if open.void {
		return "", nil
	}
	var text strings.Builder
	for {
		start := r.pos
		raw, err := r.through("<")
		if err != nil {
			return "", err
		}
		if !unescape(&text, raw) {
			return "", r.malformed(start, "an & that is not written as &amp;")
		}
		if r.skip("![CDATA[") {
			if raw, err = r.through("]]>"); err != nil {
				return "", err
			}
			text.Write(raw)
			continue
		}
		r.pos--
		if _, more, err := r.child(open); err != nil {
			return "", err
		} else if more {
			return "", r.malformed(open.start,
				"<"+open.name+"> is not closed, or holds a < that is not written as &lt;")
		}
		if !utf8.ValidString(text.String()) {
			return "", fmt.Errorf("%w (line %d)", ErrEncoding, r.line(open.start))
		}
		return text.String(), nil
	}
}

var entity = lazy.Regexp(`^&(amp|lt|gt|quot|apos|#[0-9]{1,8}|#x[0-9a-fA-F]{1,8});`)

func unescape(text *strings.Builder, raw []byte) bool {
	for {
		i := bytes.IndexByte(raw, '&')
		if i < 0 {
			text.Write(raw)
			return true
		}
		escaped := entity().Find(raw[i:min(len(raw), i+len("&#x00000000;"))])
		if escaped == nil {
			return false
		}
		text.Write(raw[:i])
		text.WriteString(html.UnescapeString(string(escaped)))
		raw = raw[i+len(escaped):]
	}
}

func (r *xmlReader) scalar(t tag) (value any, err error) {
	text, err := r.content(t)
	if err != nil {
		return nil, err
	}
	switch text = strings.Trim(text, space); t.name {
	case "integer":
		value, err = integer(text)
	case "real":
		value, err = strconv.ParseFloat(text, 64)
	case "date":
		value, err = time.Parse(time.RFC3339, text)
	case "data":
		value, err = base64.RawStdEncoding.DecodeString(notBase64.Replace(text))
	}
	if err != nil {
		return nil, r.malformed(t.start, fmt.Sprintf("<%s> holds something else", t.name))
	}
	return value, nil
}

var notBase64 = strings.NewReplacer(" ", "", "\t", "", "=", "")

// integer gives the types that binary plists decode to: int64 only if negative.
func integer(text string) (any, error) {
	base := 10 // also with a leading zero
	if strings.ContainsAny(text, "xX") {
		base = 0
	}
	if strings.HasPrefix(text, "-") {
		return strconv.ParseInt(text, base, 64)
	}
	return strconv.ParseUint(strings.TrimPrefix(text, "+"), base, 64)
}
