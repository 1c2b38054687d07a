// Package yamlnode reads YAML from a host: within limits, with line numbers, and
// with errors that quote no content.
package yamlnode

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on a YAML document. Aliases let a few hundred bytes stand for billions
// of values, so these are counted as if every alias were written out.
const (
	maxDepth  = 100
	maxValues = 10_000_000
)

// maxItems bounds the lines and commas of what is parsed, each of which costs
// the library hundreds of bytes.
const maxItems = 1_000_000

// Why a document was not read.
var (
	ErrEmpty   = errors.New("it is empty")
	ErrInvalid = errors.New("it is not valid YAML")
	errTooDeep = fmt.Errorf("it is nested too deeply: the limit is %d levels", maxDepth)
	errAliases = fmt.Errorf("its aliases expand too far: the limit is %d values", maxValues)
)

// A Node is a YAML value with any alias followed. The zero Node is one that is
// absent. Ruby's tags mean nothing here, and so need no Ruby.
type Node struct{ *yaml.Node }

// Of returns n, or what it is an alias of.
func Of(n *yaml.Node) Node {
	if n.Kind == yaml.AliasNode {
		return Node{n.Alias}
	}
	return Node{n}
}

// Parse reads one document, within the limits. Its errors quote no content.
func Parse(text []byte) (Node, error) {
	if bytes.Count(text, []byte("\n"))+bytes.Count(text, []byte(",")) > maxItems {
		return Node{}, fmt.Errorf("it is too large: the limit is %d lines and list items", maxItems)
	}
	var doc, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&doc); err != nil {
		return Node{}, yamlError(err)
	}
	if err := decoder.Decode(&more); err == nil && !Of(more.Content[0]).Null() {
		return Node{}, fmt.Errorf("line %d starts a second YAML document", more.Line)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return Node{}, yamlError(err)
	}
	root := Of(doc.Content[0])
	if root.Null() {
		return Node{}, ErrEmpty
	}
	_, err := expandedSize(root.Node, 0, map[*yaml.Node]int{})
	return root, err
}

func yamlError(err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case errors.Is(err, io.EOF):
		return ErrEmpty
	case strings.Contains(problem, "exceeded max depth"):
		return errTooDeep
	case strings.Contains(problem, "unknown anchor"):
		// The library quotes the word, which may be a password that starts with a star.
		problem = "a value starts with * and is no alias: put it in quotes"
	case strings.Contains(problem, "unexpected end of stream"):
		problem += ": it is cut short, or a quote is not closed"
	case strings.Contains(problem, "cannot start any token"):
		problem += ": indent with spaces and not tabs, and quote text that starts with `, @ or %"
	case strings.Contains(problem, "mapping values are not allowed"):
		problem += ": look at its indentation, and for a plain space after each key's colon; quote text that has a colon"
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		problem += ": put text with backslashes in single quotes"
	}
	return fmt.Errorf("%w: %s", ErrInvalid, problem)
}

// expandedSize counts the values in n. An alias of something that encloses it
// counts as one: Ruby's objects point back at their owners.
func expandedSize(n *yaml.Node, depth int, anchored map[*yaml.Node]int) (int, error) {
	if depth > maxDepth {
		return 0, errTooDeep
	}
	size := max(1, anchored[n.Alias])
	for _, child := range n.Content {
		more, err := expandedSize(child, depth+1, anchored)
		if err != nil {
			return 0, err
		}
		if size += more; size > maxValues {
			return 0, errAliases
		}
	}
	if n.Anchor != "" {
		anchored[n] = size
	}
	return size, nil
}

// Is reports whether n is there, and of this kind.
func (n Node) Is(kind yaml.Kind) bool { return n.Node != nil && n.Kind == kind }

// Null reports whether n is absent or empty.
func (n Node) Null() bool { return n.Node == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// Text returns a scalar as it was written, but a Ruby symbol without its colon
// and binary text decoded. Anything else gives "".
func (n Node) Text() string {
	if !n.Is(yaml.ScalarNode) || n.Null() {
		return ""
	}
	if strings.HasSuffix(n.Tag, "!binary") {
		decoded, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), "")) // what decodes is kept
		return string(decoded)
	}
	if n.Style == 0 {
		return strings.TrimPrefix(n.Value, ":")
	}
	return n.Value
}

// Number returns a whole number, or 0 for anything else.
func (n Node) Number() int {
	number, _ := strconv.Atoi(n.Text())
	return number
}

// Pairs yields a mapping's keys and values.
func (n Node) Pairs() iter.Seq2[Node, Node] {
	return func(yield func(Node, Node) bool) {
		for i := 0; n.Is(yaml.MappingNode) && i+1 < len(n.Content); i += 2 {
			if !yield(Of(n.Content[i]), Of(n.Content[i+1])) {
				return
			}
		}
	}
}

// Items yields a list's members.
func (n Node) Items() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for i := 0; n.Is(yaml.SequenceNode) && i < len(n.Content); i++ {
			if !yield(Of(n.Content[i])) {
				return
			}
		}
	}
}

// Get returns the value of a key in a mapping.
func (n Node) Get(key string) Node {
	for k, v := range n.Pairs() {
		if k.Text() == key {
			return v
		}
	}
	return Node{}
}

// Has reports whether a mapping has this key.
func (n Node) Has(key string) bool { return n.Get(key).Node != nil }
