package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// JSON is a stream of it. Its errors quote nothing, since any value may be a secret.
type JSON struct {
	// Kind, if it is set, is what the stream must be: "a Puppet catalog". A value of another type is then an error.
	Kind    string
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
// is in memory at a time. It returns the opening bracket, or else the whole value.
func (j *JSON) Walk(each func(key string) error) (json.Token, error) {
	const maxDepth = 100
	opening, err := j.decoder.Token()
	if _, opens := opening.(json.Delim); !opens {
		return opening, j.explain(err)
	}
	if j.depth++; j.depth > maxDepth {
		return nil, tooDeep(maxDepth)
	}
	for j.decoder.More() {
		var key json.Token
		if opening == json.Delim('{') {
			if key, err = j.decoder.Token(); err != nil {
				return nil, j.explain(err)
			}
		}
		name, _ := key.(string)
		if err := each(name); err != nil {
			return nil, err
		}
	}
	j.depth--
	_, err = j.decoder.Token()
	return opening, j.explain(err)
}

// Each is Walk for a caller that needs only the members.
func (j *JSON) Each(each func(key string) error) error {
	_, err := j.Walk(each)
	return err
}

// End returns an error unless the stream has no further value.
func (j *JSON) End() error {
	if j.decoder.More() {
		return j.explain(&json.SyntaxError{})
	}
	return nil
}

func (j *JSON) explain(err error) error {
	_, invalid := errors.AsType[*json.SyntaxError](err)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch at := j.decoder.InputOffset(); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrCutShort
	case invalid && strings.Contains(err.Error(), "max depth"):
		return tooDeep(10_000) // the library's own limit
	case invalid:
		return fmt.Errorf("it is not valid JSON after byte %d", at)
	case mistyped && j.Kind != "":
		return fmt.Errorf("it is not %s: the value that ends at byte %d is of the wrong type", j.Kind, at)
	case mistyped:
		return nil
	}
	return err
}

func tooDeep(limit int) error {
	return fmt.Errorf("it is nested too deeply: the limit is %d levels", limit)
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
