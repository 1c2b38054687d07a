package render

import (
	"io"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/fleet"
)

// fleetSchema is the version of a summary's JSON. Adding a field does not change it.
const fleetSchema = 1

type fleetJSON struct {
	Schema int `json:"schema"`
	Counts struct {
		Hosts      int `json:"hosts"`
		Faulty     int `json:"faulty"`
		Incomplete int `json:"incomplete"`
		Clean      int `json:"clean"`
	} `json:"counts"`
	Groups    finding.List[groupJSON]     `json:"groups"`
	Services  finding.List[serviceJSON]   `json:"services"`
	Unchecked finding.List[gapJSON]       `json:"unchecked"`
	Hosts     finding.List[*fleet.Host]   `json:"hosts"`
	Skipped   finding.List[fleet.Skipped] `json:"skipped"`
}

// hostsJSON names hosts, and gives their files in the same order, since names can repeat.
type hostsJSON struct {
	Count int      `json:"count"`
	Hosts []string `json:"hosts"`
	Files []string `json:"files"`
}

type groupJSON struct {
	ID       string           `json:"id"`
	Rule     string           `json:"rule"`
	Subject  string           `json:"subject"`
	Severity finding.Severity `json:"severity"`
	Count    int              `json:"count"`
	Hosts    []string         `json:"hosts"`
	Variants []variantJSON    `json:"variants"`
}

type variantJSON struct {
	Summary  string          `json:"summary"`
	Declared string          `json:"declared"`
	Seen     string          `json:"seen"`
	Actual   string          `json:"actual"`
	Because  finding.Because `json:"because,omitempty"`
	Fix      string          `json:"fix,omitempty"`
	Risk     finding.Risk    `json:"risk,omitempty"`
	hostsJSON
}

type serviceJSON struct {
	Name    string          `json:"name"`
	Verdict finding.Verdict `json:"verdict"`
	hostsJSON
}

type gapJSON struct {
	Probe  string `json:"probe"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy,omitempty"`
	hostsJSON
}

// FleetJSON writes the summary of f, with every host of every group.
func FleetJSON(w io.Writer, f *fleet.Fleet) error {
	out := fleetJSON{Schema: fleetSchema, Hosts: f.Hosts, Skipped: f.Skipped}
	out.Counts.Hosts = len(f.Hosts)
	out.Counts.Faulty, out.Counts.Incomplete, out.Counts.Clean = f.Count(fleet.Faulty), f.Count(fleet.Incomplete), f.Count(fleet.Clean)
	for _, g := range f.Groups {
		group := groupJSON{ID: g.ID, Rule: g.Rule, Subject: g.Subject, Severity: g.Severity, Count: len(g.Hosts), Hosts: listHosts(g.Hosts).Hosts}
		for _, v := range g.Variants {
			group.Variants = append(group.Variants, variantJSON{v.Summary, v.Declared, v.Seen, v.Actual, v.Because, v.Fix, v.Risk, listHosts(v.Hosts)})
		}
		out.Groups = append(out.Groups, group)
	}
	for _, s := range f.Services {
		out.Services = append(out.Services, serviceJSON{s.Name, s.Verdict, listHosts(s.Hosts)})
	}
	for _, g := range f.Gaps {
		out.Unchecked = append(out.Unchecked, gapJSON{g.Probe, g.Reason, g.Remedy, listHosts(g.Hosts)})
	}
	return JSONValue(w, out)
}

func listHosts(hosts []*fleet.Host) hostsJSON {
	list := hostsJSON{Count: len(hosts)}
	for _, h := range hosts {
		list.Hosts, list.Files = append(list.Hosts, h.Name), append(list.Files, h.File)
	}
	return list
}
