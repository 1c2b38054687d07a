package puppet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unique"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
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
	files    map[string]declared.Origin
}

// A compilation tells one catalog, and the reports of its runs, from another.
type compilation struct{ certname, uuid, version string }

func (c compilation) same(other compilation) bool {
	if c.uuid != "" && other.uuid != "" {
		return c.uuid == other.uuid
	}
	return c.version == other.version
}

// readCatalog reads JSON, PSON (which is JSON with raw bytes in its strings) or YAML.
func readCatalog(r io.Reader, from string) (*catalog, error) {
	c := &catalog{from: from}
	c.files = map[string]declared.Origin{}
	text := bufio.NewReaderSize(textfile.NewReader(r), 64<<10)
	head, _ := text.Peek(text.Size()) // an error comes again with the first Read
	if head = bytes.TrimSpace(head); bytes.HasPrefix(head, []byte("{")) {
		return c, c.readJSON(text)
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
	case "File":
		c.addFile(cmp.Or(r.shown("path", r.Parameters.Path), r.Title), r.origin())
	}
}

// addFile shares what strings it can: a large catalog is mostly files.
func (rs *resources) addFile(path string, o declared.Origin) {
	o.File = unique.Make(o.File).Value()
	o.Title = o.Resource[len("File[") : len(o.Resource)-1]
	if path == o.Title {
		path = o.Title
	}
	rs.files[path] = o
}

func (c *catalog) readJSON(r io.Reader) error {
	decoder := json.NewDecoder(r)
	decoder.UseNumber() // version 1.10 is not 1.1
	found, err := c.readObject(decoder, true)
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
// Puppet 3 and earlier put round it. It reports whether it found the resources.
func (c *catalog) readObject(decoder *json.Decoder, outer bool) (found bool, err error) {
	if err := expect(decoder, '{'); err != nil {
		return false, err
	}
	identity := map[json.Token]*string{"name": &c.certname, "catalog_uuid": &c.uuid, "version": &c.version}
	for decoder.More() {
		key, err := decoder.Token()
		switch {
		case err != nil:
		case key == "resources":
			found, err = true, c.readResources(decoder)
		case key == "data" && outer && !found:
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

func (c *catalog) readResources(decoder *json.Decoder) error {
	if err := expect(decoder, '['); err != nil {
		return err
	}
	var r resource
	for decoder.More() {
		r = resource{}
		if err := decoder.Decode(&r); err != nil {
			return err
		}
		if r.Type == "" {
			return errNotCatalog
		}
		c.add(r)
	}
	return expect(decoder, ']')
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
	return nil
}
