package puppet

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// maxCatalog bounds a JSON catalog, which is read as a stream.
const maxCatalog = 256 << 20

var (
	errCutShort   = errors.New("it is cut short")
	errNotCatalog = errors.New("it is not a Puppet catalog: it has no list of resources")
)

// A catalog is what is kept of one of Puppet's.
type catalog struct {
	resources
	compilation
	// from is the local file that it was read from.
	from string
}

// resources are the declarations that hostmend has a use for.
type resources struct {
	services []declared.Service
	packages []declared.Package
	graph
}

// A compilation tells one catalog, and the reports of its runs, from another.
type compilation struct{ certname, uuid, version string }

func (c compilation) same(other compilation) bool {
	if c.uuid != "" && other.uuid != "" {
		return c.uuid == other.uuid
	}
	return c.version == other.version
}

var jsonStart = lazy.Regexp(`^(\[\s*)?\{`)

// readCatalog reads JSON, PSON (which is JSON with raw bytes in its strings) or YAML.
func readCatalog(r io.Reader, from string) (*catalog, error) {
	c := &catalog{from: from}
	defer c.resolve()
	text := bufio.NewReaderSize(textfile.NewReader(r), 64<<10)
	head, _ := text.Peek(text.Size()) // an error comes again with the first Read
	if head = bytes.TrimSpace(head); jsonStart().Match(head) {
		return c, c.readJSON(text, head[0] == '[')
	}
	root, err := readRubyYAML(text)
	if err != nil {
		return nil, err
	}
	return c, c.readYAML(root)
}

func (c *catalog) add(r resource) {
	if r.Virtual || r.Title == "" {
		return
	}
	switch r.Type {
	case "Service":
		c.services = append(c.services, r.service(c.from))
	case "Package":
		c.packages = append(c.packages, r.pkg())
	}
	c.include(r)
}

// readJSON reads one catalog, which a query of PuppetDB gives in a list.
func (c *catalog) readJSON(r io.Reader, listed bool) error {
	decoder := json.NewDecoder(r)
	decoder.UseNumber() // version 1.10 is not 1.1
	if listed {
		_, _ = decoder.Token() // it has been seen to be a bracket
	}
	found, err := c.readObject(decoder, true)
	if err == nil && listed {
		if decoder.More() {
			return errors.New("it is a list of several catalogs: give this host's alone")
		}
		err = expect(decoder, ']')
	}
	if err == nil && decoder.More() {
		err = &json.SyntaxError{}
	}
	// The library's messages quote the content, which may be a secret.
	syntax, invalid := errors.AsType[*json.SyntaxError](err)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errCutShort
	case invalid && strings.Contains(syntax.Error(), "max depth"):
		return errors.New("it is nested too deeply: the limit is 10000 levels")
	case invalid:
		return fmt.Errorf("it is not valid JSON after byte %d", decoder.InputOffset())
	case mistyped:
		return fmt.Errorf("it is not a Puppet catalog: what ends at byte %d is no resource", decoder.InputOffset())
	case err == nil && !found:
		return errNotCatalog
	}
	return err
}

// readObject reads the catalog, or with outer set perhaps the wrapper that
// Puppet 3 or the v4 API puts round it. It reports whether it found the resources.
func (c *catalog) readObject(decoder *json.Decoder, outer bool) (found bool, err error) {
	if err := expect(decoder, '{'); err != nil {
		return false, err
	}
	identity := map[json.Token]*string{"name": &c.certname, "certname": &c.certname, "catalog_uuid": &c.uuid, "version": &c.version}
	for decoder.More() {
		key, err := decoder.Token()
		wraps := key == "data" || key == "catalog"
		switch {
		case err != nil:
		case key == "resources":
			found, err = true, readList(decoder, c.addListed)
		case key == "edges":
			err = readList(decoder, c.addEdge)
		case wraps && outer && !found:
			found, err = c.readObject(decoder, false)
		case identity[key] != nil:
			var v value
			err = decoder.Decode(&v)
			*identity[key], _ = scalar(v)
		default:
			err = decoder.Decode(new(skipped))
		}
		if err != nil {
			return false, err
		}
	}
	return found, expect(decoder, '}')
}

// readList hands each member of a list to add. PuppetDB wraps a list as {"href": …, "data": […]}.
func readList[T any](decoder *json.Decoder, add func(T) error) error {
	members := func() error {
		for decoder.More() {
			var member T
			if err := decoder.Decode(&member); err != nil {
				return err
			}
			if err := add(member); err != nil {
				return err
			}
		}
		return expect(decoder, ']')
	}
	switch opening, err := decoder.Token(); {
	case err != nil:
		return err
	case opening == json.Delim('['):
		return members()
	case opening != json.Delim('{'):
		return errNotCatalog
	}
	found := false
	for decoder.More() {
		key, err := decoder.Token()
		if err == nil && key != "data" {
			err = decoder.Decode(new(skipped))
		} else if err == nil {
			if found, err = true, expect(decoder, '['); err == nil {
				err = members()
			}
		}
		if err != nil {
			return err
		}
	}
	if err := expect(decoder, '}'); err != nil || found {
		return err
	}
	return errNotCatalog
}

func (c *catalog) addListed(r resource) error {
	if r.Type == "" {
		return errNotCatalog
	}
	c.add(r)
	return nil
}

// An edge puts its target in its source. Only PuppetDB has edges of other kinds,
// which repeat the resources' own parameters.
type edge struct {
	Source, Target value
	Relationship   string
	SourceType     string `json:"source_type"`
	SourceTitle    string `json:"source_title"`
	TargetType     string `json:"target_type"`
	TargetTitle    string `json:"target_title"`
}

func (c *catalog) addEdge(e edge) error {
	end := func(v value, kind, title string) string {
		switch v := v.(type) {
		case string:
			return v
		case map[string]any:
			return fmt.Sprintf("%v[%v]", v["type"], v["title"])
		}
		return kind + "[" + title + "]"
	}
	if e.Relationship == "" || e.Relationship == "contains" {
		c.memberships = append(c.memberships, declared.Membership{
			Group: end(e.Source, e.SourceType, e.SourceTitle), Member: end(e.Target, e.TargetType, e.TargetTitle),
		})
	}
	return nil
}

func expect(decoder *json.Decoder, delimiter json.Delim) error {
	token, err := decoder.Token()
	if err == nil && token != delimiter {
		return errNotCatalog
	}
	return err
}

// skipped is a JSON value that is checked and not kept.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// readYAML reads what Puppet 2.7 cached, a dump of its Ruby objects, and the
// plain data that later versions write when told to use YAML.
func (c *catalog) readYAML(root yamlnode.Node) error {
	c.compilation = compilation{root.Get("name").Text(), root.Get("catalog_uuid").Text(), root.Get("version").Text()}
	var all []yamlnode.Node
	switch table, list := root.Get("resource_table"), root.Get("resources"); {
	case root.Has("resource_statuses"):
		return errors.New("it is a run report, not a catalog: give it with --last-run")
	case table.Is(yaml.MappingNode):
		for _, r := range table.Pairs() {
			all = append(all, r)
		}
	case list.Is(yaml.SequenceNode):
		for r := range list.Items() {
			all = append(all, r)
		}
	case root.Tag == "!ruby/object:Puppet::Resource::Catalog":
		return errCutShort
	default:
		return errNotCatalog
	}
	seen := map[*yaml.Node]bool{} // the table has a resource once more for each alias
	for _, n := range all {
		if seen[n.Node] {
			continue
		}
		seen[n.Node] = true
		r := resource{
			Type: n.Get("type").Text(), Title: n.Get("title").Text(), File: n.Get("file").Text(), Line: n.Get("line").Number(),
			Virtual:    n.Get("virtual").Text() == "true",
			Parameters: parametersFrom(func(name string) value { return valueOf(n.Get("parameters").Get(name)) }),
		}
		if r.Type == "" {
			return errNotCatalog
		}
		for name := range n.Get("sensitive_parameters").Items() {
			r.Sensitive = append(r.Sensitive, name.Text())
		}
		c.add(r)
	}
	for e := range root.Get("edges").Items() {
		c.memberships = append(c.memberships, declared.Membership{Group: e.Get("source").Text(), Member: e.Get("target").Text()})
	}
	return nil
}
