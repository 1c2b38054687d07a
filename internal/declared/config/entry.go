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

// A reader reads the entries of one form. All the readers of a file share its first mistake.
type reader struct {
	form
	first *error
}

func (r reader) fail(line int, format string, args ...any) {
	if *r.first == nil {
		*r.first = mistake{line, fmt.Sprintf(format, args...)}
	}
}

// An entry is one mapping of the config file, by the form's own keys.
type entry struct {
	reader
	line   int
	values map[string]yamlnode.Node
}

// A mistake is something wrong on one line of the config file.
type mistake struct {
	line    int
	problem string
}

func (m mistake) Error() string { return fmt.Sprintf("line %d: %s", m.line, m.problem) }

// key returns the form's own key for a spelling, if it has one.
func (f form) key(spelling string) (string, bool) {
	spelling = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(spelling))
	if key, ok := f.synonyms[spelling]; ok {
		return key, true
	}
	return spelling, slices.Contains(f.keys, spelling)
}

func (r reader) unknownKey(key yamlnode.Node) {
	spelling, _ := nearest.Name(key.Text(), slices.Concat(r.keys, slices.Sorted(maps.Keys(r.synonyms))))
	choice, _ := r.key(spelling)
	// A line that lost its colon is all key, and may hold a secret.
	word, _, _ := strings.Cut(strings.ReplaceAll(key.Text(), "=", " "), " ")
	r.fail(key.Line, "%s has no key %q: did you mean %q? (it takes %s)", r.noun, word, choice,
		strings.Join(r.keys, ", "))
}

// read checks a mapping against the form.
func (r reader) read(n yamlnode.Node) entry {
	e := entry{r, n.Line, map[string]yamlnode.Node{}}
	if !n.Is(yaml.MappingNode) {
		r.fail(n.Line, "%s must be a mapping, with keys such as %s and %s", r.noun, r.keys[0], r.keys[1])
	}
	mappings := []yamlnode.Node{n} // its own, then those that it inherits by YAML's "<<: *defaults"
	for i := 0; i < len(mappings) && *r.first == nil; i++ {
		for k, v := range mappings[i].Pairs() {
			key, known := r.key(k.Text())
			switch _, again := e.values[key]; {
			case k.Tag == "!!merge" && i == 0:
				mappings = append(slices.AppendSeq(mappings[:1], v.Items()), v)
			case !known:
				r.unknownKey(k)
				return e
			case !again:
				e.values[key] = v
			case i == 0:
				r.fail(k.Line, "%s is given twice", key)
			}
		}
	}
	return e
}

// entries reads a section: a list of entries or names, or a mapping by name.
func (r reader) entries(section yamlnode.Node) (all []entry) {
	if r.isEntry(section) { // just one, with no dash
		return []entry{r.read(section)}
	}
	if section.Is(yaml.ScalarNode) && !section.Null() {
		r.fail(section.Line, "a list is wanted here, with a dash before each entry")
	}
	for name, body := range section.Pairs() {
		all = append(all, r.named(name, body))
	}
	for item := range section.Items() {
		if !item.Null() {
			all = append(all, r.listed(item))
		}
	}
	return all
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
func (r reader) listed(item yamlnode.Node) entry {
	if item.Is(yaml.ScalarNode) {
		return r.named(item, yamlnode.Node{})
	}
	if item.Is(yaml.MappingNode) && len(item.Content) == 2 {
		name, body := yamlnode.Of(item.Content[0]), yamlnode.Of(item.Content[1])
		_, known := r.key(name.Text())
		// "nam: nginx" is a slip, and "named: running" is not.
		_, distance := nearest.Name(name.Text(), r.keys)
		declares := body.Is(yaml.MappingNode) || declared.EnsureWords[body.Text()] != ""
		if slip := distance <= 2 && !declares; !known && !slip {
			return r.named(name, body)
		}
	}
	return r.read(item)
}

func (r reader) named(name, body yamlnode.Node) entry {
	e := entry{reader: r, values: map[string]yamlnode.Node{r.keys[1]: body}}
	if !body.Null() && !body.Is(yaml.ScalarNode) {
		e = r.read(body)
	}
	if e.line = name.Line; e.values[r.keys[0]].Null() {
		e.values[r.keys[0]] = name
	}
	return e
}

// text returns a key's single value, or "" if it has none.
func (e entry) text(key string) string {
	n := e.values[key]
	if n.Null() {
		return ""
	}
	if !n.Is(yaml.ScalarNode) {
		e.fail(n.Line, "%s takes one value; put it in quotes if it has a colon or brackets", key)
	}
	return n.Value
}

// choice returns the meaning of a key's value, which is one of words, in any case.
func choice[T any](e entry, key string, words map[string]T, wanted string) T {
	word := strings.ToLower(strings.TrimSpace(e.text(key)))
	meaning, ok := words[word]
	if !ok && word != "" {
		e.fail(e.values[key].Line, "%s cannot be %q: write %s", key, word[:min(len(word), 40)], wanted)
	}
	return meaning
}
