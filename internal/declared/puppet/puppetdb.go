package puppet

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// A dbReport is a report as PuppetDB's query API returns it, or as it is sent there. It names
// only the resources that have events.
type dbReport struct {
	Certname, Status string
	Noop             bool
	StartTime        string       `json:"start_time"`
	PuppetVersion    string       `json:"puppet_version"`
	Version          source.Words `json:"configuration_version"`
	CatalogUUID      string       `json:"catalog_uuid"`
	Cached           string       `json:"cached_catalog_status"`

	Events    dbList[dbEvent] `json:"resource_events"`
	Resources dbList[struct {
		dbResource
		Events []dbEvent
	}]
	Logs    dbList[struct{ Level, Message, Source string }]
	Metrics dbList[struct {
		Category, Name string
		Value          float64
	}]
}

type dbResource struct {
	Type  string `json:"resource_type"`
	Title string `json:"resource_title"`
	File  string
	Line  int
	Path  []string `json:"containment_path"`
}

type dbEvent struct {
	dbResource
	Status, Property, Message string
	Old                       source.Words `json:"old_value"`
	New                       source.Words `json:"new_value"`
	Corrective                bool         `json:"corrective_change"`
}

// A dbList is a list, bare or as {"href": …, "data": […]}.
type dbList[T any] []T

// UnmarshalJSON leaves the list empty if the query left it out.
func (l *dbList[T]) UnmarshalJSON(data []byte) error {
	_ = readList(source.NewJSON(bytes.NewReader(data)), func(member T) error { *l = append(*l, member); return nil })
	return nil
}

// readDBReports returns this host's newest among one or a list of them, with those before it as its history.
func (l *loader) readDBReports(text *source.Text) (*report, error) {
	hosts := source.NewHosts[[]*report](l.Host)
	err := text.Documents(func(j *source.JSON) error {
		one := func(string) error {
			var db dbReport
			if err := j.Decode(&db); err != nil || db.Certname == "" {
				return err
			}
			kept := hosts.Of(db.Certname)
			if kept == nil {
				return nil
			}
			rep, err := db.report()
			if err == nil {
				*kept = append(*kept, rep)
				slices.SortStableFunc(*kept, func(a, b *report) int { return b.Time.Compare(a.Time) })
				*kept = (*kept)[:min(len(*kept), source.MaxRuns)]
			}
			return err
		}
		if strings.HasPrefix(strings.TrimSpace(string(text.Line())), "[") {
			return j.Each(one)
		}
		return one("")
	})
	if err != nil {
		return nil, err
	}
	_, own, err := hosts.This("it holds no report of PuppetDB's with a certname")
	if err != nil {
		return nil, err
	}
	last := (*own)[0]
	for _, rep := range (*own)[1:] {
		if rep.couldChange() {
			last.Earlier = append(last.Earlier, &rep.Run)
		}
	}
	return last, nil
}

// report reads it by way of the shape that Puppet's own reports have.
func (db dbReport) report() (*report, error) {
	type mapping = map[string]any
	for _, r := range db.Resources {
		for _, e := range r.Events {
			e.dbResource = r.dbResource
			db.Events = append(db.Events, e)
		}
	}
	statuses := &yaml.Node{Kind: yaml.MappingNode}
	eventsOf := map[string]*yaml.Node{}
	var failure error
	node := func(value any) *yaml.Node {
		n := &yaml.Node{}
		failure = cmp.Or(failure, n.Encode(value))
		return n
	}
	for _, e := range db.Events {
		if e.Status == "skipped" {
			continue // the log tells of those
		}
		ref := e.Type + "[" + e.Title + "]"
		if eventsOf[ref] == nil {
			status := node(mapping{"file": e.File, "line": e.Line, "containment_path": e.Path, "events": []any{}})
			statuses.Content = append(statuses.Content, node(ref), status)
			eventsOf[ref] = yamlnode.Of(status).Get("events").Node
		}
		eventsOf[ref].Content = append(eventsOf[ref].Content, node(mapping{
			"status": e.Status, "property": e.Property, "message": e.Message,
			"previous_value": e.Old.First(), "desired_value": e.New.First(), "corrective_change": e.Corrective,
		}))
	}
	var counts [][]any
	for _, m := range db.Metrics {
		if m.Category == "resources" {
			counts = append(counts, []any{m.Name, "", int(m.Value)})
		}
	}
	root := node(mapping{
		"host": db.Certname, "time": db.StartTime, "status": db.Status, "noop": db.Noop,
		"puppet_version":        db.PuppetVersion,
		"configuration_version": db.Version.First(), "catalog_uuid": db.CatalogUUID, "cached_catalog_status": db.Cached,
		"logs": db.Logs, "metrics": mapping{"resources": mapping{"values": counts}},
	})
	root.Content = append(root.Content, node("resource_statuses"), statuses)
	rep := reportOf(yamlnode.Of(root))
	if db.Status == "changed" { // a query may leave out both the events and the metrics
		rep.Totals.Changed = max(1, rep.Totals.Changed)
	}
	return rep, failure
}

// couldChange reports whether the run applied its catalog, and so tells whether a resource is settled.
func (rep *report) couldChange() bool { return !rep.Noop && rep.Fault <= declared.UsedCache }
