package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// JSON is a stream of it. Its errors quote nothing, since any value may be a secret.
type JSON struct {
	decoder *json.Decoder
	depth   int
}

// NewJSON reads from r.
func NewJSON(r io.Reader) *JSON {
	decoder := json.NewDecoder(r)
	decoder.UseNumber() // version 1.10 is not 1.1
	return &JSON{decoder: decoder}
}

// Decode reads the next value. A member of another type than expected is left empty, since each kind of
// resource has its own.
func (j *JSON) Decode(into any) error { return j.explain(j.decoder.Decode(into)) }

// Skip passes over the next value.
func (j *JSON) Skip() error { return j.Decode(new(skipped)) }

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// Walk has each read the members of an object, or with an empty key those of a list, so that only one
// is in memory at a time. If the next value is a string instead, it returns that.
func (j *JSON) Walk(each func(key string) error) (text string, _ error) {
	const maxDepth = 100
	opening, err := j.decoder.Token()
	if _, opens := opening.(json.Delim); !opens {
		text, _ = opening.(string)
		return text, j.explain(err)
	}
	if j.depth++; j.depth > maxDepth {
		return "", fmt.Errorf("it is nested too deeply: the limit is %d levels", maxDepth)
	}
	for j.decoder.More() {
		var key json.Token
		if opening == json.Delim('{') {
			if key, err = j.decoder.Token(); err != nil {
				return "", j.explain(err)
			}
		}
		name, _ := key.(string)
		if err := each(name); err != nil {
			return "", err
		}
	}
	j.depth--
	_, err = j.decoder.Token()
	return "", j.explain(err)
}

// Each is Walk for a value that is no use as a string.
func (j *JSON) Each(each func(key string) error) error {
	_, err := j.Walk(each)
	return err
}

func (j *JSON) explain(err error) error {
	if _, damaged := errors.AsType[*json.SyntaxError](err); damaged {
		return fmt.Errorf("its JSON is damaged, %d bytes in", j.decoder.InputOffset())
	}
	if _, otherType := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !otherType {
		return ErrCutShort
	}
	return nil
}

var documentStart = lazy.Regexp(`^[ \t]*(\[[ \t]*)?(\{[ \t]*("|$)|\[$)`)

// Documents has read take each JSON object or list that starts a line. What was printed before the
// manager's own may be damaged, and is passed over.
func (t *Text) Documents(read func(*JSON) error) error {
	for t.Scan() {
		if !documentStart().Match(t.Line()) {
			continue
		}
		if err := read(NewJSON(t)); err != nil && !t.BeforeSign() {
			return err
		}
	}
	return nil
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
