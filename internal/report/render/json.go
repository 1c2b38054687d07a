// Package render writes a report for people and for their tools: as text,
// JSON, Markdown, JUnit, a Nagios line and Prometheus metrics.
//
// Reports hold text from the host, raw. Each format escapes it in its own way.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/report/fleet"
)

// JSON writes r as docs/report.schema.json describes.
func JSON(w io.Writer, r finding.Report) error { return JSONValue(w, r) }

// JSONValue writes any result as indented JSON in plain ASCII. That is safe on a
// terminal, and survives PowerShell, which decodes a program's output in the
// console's code page before it redirects it.
func JSONValue(w io.Writer, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	out := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if r < utf8.RuneSelf-1 { // the last is DEL, a control
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	_, err = w.Write(append(out, '\n'))
	return err
}

// fleetSchema is the version of a summary's JSON. Adding a field does not change it.
const fleetSchema = 1

type fleetJSON struct {
	Schema    int                         `json:"schema"`
	Counts    countsJSON                  `json:"counts"`
	Groups    finding.List[groupJSON]     `json:"groups"`
	Services  finding.List[serviceJSON]   `json:"services"`
	Unchecked finding.List[gapJSON]       `json:"unchecked"`
	Hosts     finding.List[*fleet.Host]   `json:"hosts"`
	Skipped   finding.List[fleet.Skipped] `json:"skipped"`
}

type countsJSON struct {
	Hosts      int `json:"hosts"`
	Faulty     int `json:"faulty"`
	Incomplete int `json:"incomplete"`
	Clean      int `json:"clean"`
}

// hostsJSON names hosts, and gives their files in the same order, since names can repeat.
type hostsJSON struct {
	Count int      `json:"count"`
	Hosts []string `json:"hosts"`
	Files []string `json:"files"`
}

type groupJSON struct {
	fleet.Group
	Count    int           `json:"count"`
	Hosts    []string      `json:"hosts"`
	Variants []variantJSON `json:"variants"`
}

type variantJSON struct {
	fleet.Variant
	hostsJSON
}

type serviceJSON struct {
	fleet.Service
	hostsJSON
}

type gapJSON struct {
	fleet.Gap
	hostsJSON
}

// FleetJSON writes the summary of f, with every host of every group.
func FleetJSON(w io.Writer, f *fleet.Fleet) error {
	service := func(s fleet.Service) serviceJSON { return serviceJSON{s, listHosts(s.Hosts)} }
	return JSONValue(w, fleetJSON{
		Schema: fleetSchema, Hosts: f.Hosts, Skipped: f.Skipped,
		Counts: countsJSON{len(f.Hosts), f.Count(fleet.Faulty), f.Count(fleet.Incomplete), f.Count(fleet.Clean)},
		Groups: lists.Map(f.Groups, func(g fleet.Group) groupJSON {
			variant := func(v fleet.Variant) variantJSON { return variantJSON{v, listHosts(v.Hosts)} }
			return groupJSON{g, len(g.Hosts), listHosts(g.Hosts).Hosts, lists.Map(g.Variants, variant)}
		}),
		Services:  lists.Map(f.Services, service),
		Unchecked: lists.Map(f.Gaps, func(g fleet.Gap) gapJSON { return gapJSON{g, listHosts(g.Hosts)} }),
	})
}

func listHosts(hosts []*fleet.Host) hostsJSON {
	list := hostsJSON{Count: len(hosts)}
	for _, h := range hosts {
		list.Hosts, list.Files = append(list.Hosts, h.Name), append(list.Files, h.File)
	}
	return list
}
