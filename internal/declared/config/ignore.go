package config

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// yearFirst is a date that cannot be misread, with any time of day after it.
var yearFirst = lazy.Regexp(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:$|[Tt ]\d)`)

func (e entry) ignore(o declared.Origin) declared.Ignore {
	ignore := declared.Ignore{Origin: o, ID: o.Title, Reason: strings.TrimSpace(e.text("reason"))}
	if ignore.Reason == "" {
		e.fail(e.line, "an ignore entry needs its reason, for whoever reads the report")
	}
	if text := e.text("expires"); text != "" && !strings.EqualFold(text, "never") {
		var date string
		if m := yearFirst().FindStringSubmatch(text); m != nil {
			date = strings.Join(m[1:], "-")
		}
		day, err := time.Parse("2006-1-2", date)
		if err != nil {
			e.fail(e.values["expires"].Line, "expires must be a date, written YYYY-MM-DD")
		}
		ignore.Expires = day.Format(time.DateOnly)
	}
	return ignore
}

// WithIgnore returns a config file's content, which may be empty, with one more
// ignore entry. Comments, encoding and line ends are kept.
func WithIgnore(content []byte, ignore declared.Ignore) ([]byte, error) {
	before, err := parseConfig(content, source.File{})
	if err != nil {
		return nil, err
	}
	text := textfile.Decode(content)
	for _, add := range []func([]byte, declared.Ignore) ([]byte, error){insertLines, rewrite} {
		var edited []byte
		var after *Config
		if edited, err = add(text, ignore); err == nil {
			after, err = parseConfig(edited, source.File{})
		}
		if err == nil && len(after.Ignores) == len(before.Ignores)+1 {
			return textfile.EncodeLike(content, edited), nil
		}
	}
	if m, ok := errors.AsType[mistake](err); ok {
		return nil, errors.New(m.problem) // the line is one that was never saved
	}
	return nil, errors.Join(errors.New("its layout leaves no place for the entry"), err)
}

// ignoreSection finds the section's key and value, which are zero if it has none.
func ignoreSection(root yamlnode.Node) (key, section yamlnode.Node) {
	for k, v := range root.Pairs() {
		if name, _ := configForm.key(k.Text()); name == "ignore" {
			return k, v
		}
	}
	return yamlnode.Node{}, yamlnode.Node{}
}

// insertLines changes no byte that is there. It suits the usual layout, a list with dashes.
func insertLines(text []byte, ignore declared.Ignore) ([]byte, error) {
	item, err := yaml.Marshal([]declared.Ignore{ignore})
	if err != nil {
		return nil, err
	}
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n')
	}
	root, _ := yamlnode.Parse(text) // it has been read once already, so at worst it is empty
	key, section := ignoreSection(root)
	lines, indent := slices.Collect(strings.Lines(string(text))), "  "
	at := len(lines) + 1
	if key.Node == nil {
		lines = append(lines, "ignore:\n")
	} else if at = min(key.Line, len(lines)); section.Is(yaml.SequenceNode) {
		indent = strings.Repeat(" ", section.Column-1)
	}
	var added []string
	for line := range strings.Lines(string(item)) {
		added = append(added, indent+line)
	}
	return []byte(strings.Join(slices.Insert(lines, at, added...), "")), nil
}

// rewrite suits any layout. It keeps the comments, but not all of the spacing.
func rewrite(text []byte, ignore declared.Ignore) ([]byte, error) {
	var doc, item yaml.Node
	if err := errors.Join(yaml.Unmarshal(text, &doc), item.Encode(ignore)); err != nil {
		return nil, err
	}
	if len(doc.Content) == 0 || yamlnode.Of(doc.Content[0]).Null() {
		return insertLines(nil, ignore)
	}
	root := yamlnode.Of(doc.Content[0])
	list := yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{&item}}
	switch _, section := ignoreSection(root); {
	case section.Node == nil:
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "ignore"}, &list)
	case section.Null():
		*section.Node = list
	case section.Is(yaml.SequenceNode):
		section.Content = append(section.Content, &item)
	case ignoreForm.isEntry(section):
		only := *section.Node
		list.Content = append(list.Content, &only)
		*section.Node = list
	default: // a mapping by ID, the first of the item's keys
		section.Content = append(section.Content, item.Content[1], &yaml.Node{Kind: yaml.MappingNode, Content: item.Content[2:]})
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&doc), encoder.Close())
	return out.Bytes(), err
}
