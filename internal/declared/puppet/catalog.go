package puppet

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// maxCatalog bounds a JSON catalog, which is read as a stream.
const maxCatalog = 256 << 20

var errNotCatalog = errors.New("it is not a Puppet catalog: it has no list of resources")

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
	c.aliases = map[string]string{}
	defer c.resolve()
	text := bufio.NewReaderSize(textfile.NewReader(r), 64<<10)
	head, _ := text.Peek(text.Size()) // an error comes again with the first Read
	if jsonStart().Match(bytes.TrimSpace(head)) {
		return c, c.readJSON(source.NewJSON(text))
	}
	root, err := readRubyYAML(text)
	if err != nil {
		return nil, err
	}
	return c, c.readYAML(root)
}

func (c *catalog) add(r resource) error {
	switch {
	case r.Type == "":
		return errNotCatalog
	case r.Virtual || r.Title == "":
		return nil
	case r.Type == "Service":
		c.services = append(c.services, r.service(c.from))
	case r.Type == "Package":
		c.packages = append(c.packages, r.pkg())
	}
	c.all = append(c.all, new(r.declaration()))
	c.relate(r)
	return nil
}

// readJSON reads one catalog. Puppet 3 and the v4 API put a wrapper round it, and a query of PuppetDB a list.
func (c *catalog) readJSON(j *source.JSON) error {
	j.Kind = "a Puppet catalog"
	identity := map[string]*string{
		"name": &c.certname, "certname": &c.certname, "catalog_uuid": &c.uuid, "version": &c.version,
	}
	found := false
	var member func(key string) error
	member = func(key string) error {
		switch {
		case key == "resources":
			found = true
			return readList(j, c.add)
		case key == "edges":
			return readList(j, c.addEdge)
		case key == "" && found:
			return errors.New("it is a list of several catalogs: give this host's alone")
		case !found && slices.Contains([]string{"", "data", "catalog"}, key):
			return j.Each(member)
		case identity[key] != nil:
			var word source.Words
			err := j.Decode(&word)
			*identity[key] = word.First()
			return err
		}
		return j.Skip()
	}
	if err := j.Each(member); err != nil {
		return err
	} else if !found {
		return errNotCatalog
	}
	return j.End()
}

// readList hands each member of a list to add. PuppetDB wraps a list as {"href": …, "data": […]}.
func readList[T any](j *source.JSON, add func(T) error) error {
	wrapped := false
	opening, err := j.Walk(func(key string) error {
		switch key {
		case "data":
			wrapped = true
			return readList(j, add)
		case "":
			var member T
			if err := j.Decode(&member); err != nil {
				return err
			}
			return add(member)
		}
		return j.Skip()
	})
	if err == nil && !wrapped && opening != json.Delim('[') {
		return errNotCatalog
	}
	return err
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
		all = slices.Collect(list.Items())
	case root.Tag == "!ruby/object:Puppet::Resource::Catalog":
		return source.ErrCutShort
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
		for name := range n.Get("sensitive_parameters").Items() {
			r.Sensitive = append(r.Sensitive, name.Text())
		}
		if err := c.add(r); err != nil {
			return err
		}
	}
	for e := range root.Get("edges").Items() {
		c.memberships = append(c.memberships, declared.Membership{Group: e.Get("source").Text(), Member: e.Get("target").Text()})
	}
	return nil
}
