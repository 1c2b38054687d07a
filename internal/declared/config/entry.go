package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/nearest"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// A form is the keys that one kind of entry in the config file takes.
type form struct {
	// noun is what an entry is called in a message.
	noun string
	// keys start with the one that names an entry, then the one that "NAME: VALUE" sets.
	keys []string
	// synonyms are other managers' words for the keys.
	synonyms map[string]string
}

// An entry is one mapping of the config file, by the form's own keys.
type entry struct {
	line   int
	values map[string]yamlnode.Node
}

// A mistake is something wrong on one line of the config file.
type mistake struct {
	line    int
	problem string
}

func (m mistake) Error() string { return fmt.Sprintf("line %d: %s", m.line, m.problem) }

func mistakef(line int, format string, args ...any) error {
	return mistake{line, fmt.Sprintf(format, args...)}
}

// key returns the form's own key for a spelling, if it has one.
func (f form) key(spelling string) (string, bool) {
	spelling = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(spelling))
	if key, ok := f.synonyms[spelling]; ok {
		return key, true
	}
	return spelling, slices.Contains(f.keys, spelling)
}

func (f form) unknownKey(key yamlnode.Node) error {
	choice, distance := nearest.Name(key.Text(), f.keys)
	if len(f.synonyms) > 0 {
		if synonym, d := nearest.Name(key.Text(), slices.Sorted(maps.Keys(f.synonyms))); d < distance {
			choice = f.synonyms[synonym]
		}
	}
	// A line that lost its colon is all key, and may hold a secret.
	word, _, _ := strings.Cut(strings.ReplaceAll(key.Text(), "=", " "), " ")
	return mistakef(key.Line, "%s has no key %q: did you mean %q? (it takes %s)", f.noun, word, choice, strings.Join(f.keys, ", "))
}

// read checks a mapping against the form.
func (f form) read(n yamlnode.Node) (entry, error) {
	e := entry{line: n.Line, values: map[string]yamlnode.Node{}}
	if !n.Is(yaml.MappingNode) {
		return e, mistakef(n.Line, "%s must be a mapping, with keys such as %s", f.noun, strings.Join(f.keys[:2], " and "))
	}
	var inherited []yamlnode.Node
	for k, v := range n.Pairs() {
		key, known := f.key(k.Text())
		switch _, again := e.values[key]; {
		case k.Tag == "!!merge":
			inherited = append(slices.Collect(v.Items()), v)
		case !known:
			return e, f.unknownKey(k)
		case again:
			return e, mistakef(k.Line, "%s is given twice", key)
		default:
			e.values[key] = v
		}
	}
	for _, parent := range inherited { // YAML's "<<: *defaults"
		for k, v := range parent.Pairs() {
			if key, known := f.key(k.Text()); !known {
				return e, f.unknownKey(k)
			} else if _, own := e.values[key]; !own {
				e.values[key] = v
			}
		}
	}
	return e, nil
}

// entries reads a section: a list of entries or names, or a mapping by name.
func (f form) entries(section yamlnode.Node) ([]entry, error) {
	if section.Is(yaml.ScalarNode) && !section.Null() {
		return nil, mistakef(section.Line, "a list is wanted here, with a dash before each entry")
	}
	var all []entry
	add := func(e entry, err error) error {
		if err == nil && strings.TrimSpace(e.values[f.keys[0]].Text()) == "" {
			err = mistakef(e.line, "%s needs its %s", f.noun, f.keys[0])
		}
		all = append(all, e)
		return err
	}
	if f.isEntry(section) { // just one, with no dash
		err := add(f.read(section))
		return all, err
	}
	for name, body := range section.Pairs() {
		if err := add(f.named(name, body)); err != nil {
			return nil, err
		}
	}
	for item := range section.Items() {
		if item.Null() {
			continue
		}
		if err := add(f.listed(item)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (f form) isEntry(n yamlnode.Node) bool {
	for k, v := range n.Pairs() {
		if key, _ := f.key(k.Text()); key == f.keys[0] && v.Is(yaml.ScalarNode) && declared.EnsureWords[v.Text()] == "" {
			return true
		}
	}
	return false
}

// listed reads one member of a list: "NAME", "NAME: …", or a whole entry.
func (f form) listed(item yamlnode.Node) (entry, error) {
	if item.Is(yaml.ScalarNode) {
		return f.named(item, yamlnode.Node{})
	}
	if item.Is(yaml.MappingNode) && len(item.Content) == 2 {
		name, body := yamlnode.Of(item.Content[0]), yamlnode.Of(item.Content[1])
		_, known := f.key(name.Text())
		// "nam: nginx" is a slip, and "named: running" is not.
		_, distance := nearest.Name(name.Text(), f.keys)
		declares := body.Is(yaml.MappingNode) || declared.EnsureWords[body.Text()] != ""
		slip := distance <= 2 && !declares
		if !known && !slip {
			return f.named(name, body)
		}
	}
	return f.read(item)
}

func (f form) named(name, body yamlnode.Node) (entry, error) {
	e := entry{values: map[string]yamlnode.Node{f.keys[1]: body}}
	if !body.Null() && !body.Is(yaml.ScalarNode) {
		var err error
		if e, err = f.read(body); err != nil {
			return e, err
		}
	}
	if e.line = name.Line; e.values[f.keys[0]].Null() {
		e.values[f.keys[0]] = name
	}
	return e, nil
}

// fields reads an entry's values, and keeps the first mistake among them.
type fields struct {
	entry
	err *error
}

func (f fields) fail(line int, format string, args ...any) {
	if *f.err == nil {
		*f.err = mistakef(line, format, args...)
	}
}

// text returns a key's single value, or "" if it has none.
func (f fields) text(key string) string {
	n := f.values[key]
	if n.Null() {
		return ""
	}
	if !n.Is(yaml.ScalarNode) {
		f.fail(n.Line, "%s takes one value; put it in quotes if it has a colon or brackets", key)
	}
	return n.Value
}

// choice returns the meaning of a key's value, which is one of words, in any case.
func choice[T any](f fields, key string, words map[string]T, wanted string) T {
	word := strings.ToLower(strings.TrimSpace(f.text(key)))
	meaning, ok := words[word]
	if !ok && word != "" {
		f.fail(f.values[key].Line, "%s cannot be %q: write %s", key, word[:min(len(word), 40)], wanted)
	}
	return meaning
}
