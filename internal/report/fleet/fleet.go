// Package fleet reads saved reports and groups their hosts by finding.
//
// It keeps a few lines about each host and reads a whole report again on
// request, so that thousands fit in little memory.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
)

// A Fleet is many reports, merged. Its order does not depend on the order of the files.
type Fleet struct {
	// Hosts come by name. Every report is one: two machines may share a name,
	// so none is dropped as another's older copy.
	Hosts []*Host
	// Groups come worst first, then by their number of hosts.
	Groups []Group
	// Services come worst first, then by their number of hosts.
	Services []Service
	// Gaps come by their number of hosts.
	Gaps []Gap
	// Skipped holds what should have been a report and is not.
	Skipped []Skipped
	// PassedOver counts the files in folders that are not named *.json.
	PassedOver int
}

// Skipped is a file or folder that gave no report.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Standing sorts hosts into three kinds.
type Standing string

// The standings.
const (
	Faulty     Standing = "faulty"     // it has an error or a warning
	Incomplete Standing = "incomplete" // it has neither, but something was not checked or was left out
	Clean      Standing = "clean"
)

// A Host is the outline of one report.
type Host struct {
	finding.Host
	File      string    `json:"file"`
	Time      time.Time `json:"time,omitzero"`
	Standing  Standing  `json:"standing"`
	Errors    int       `json:"errors"`
	Warnings  int       `json:"warnings"`
	Notes     int       `json:"notes"`
	Unchecked int       `json:"unchecked"`
	LeftOut   int       `json:"left_out,omitempty"`
	Ignored   int       `json:"ignored"`
	// Sources is nil for a report that does not tell what was read.
	Sources []finding.Source `json:"sources,omitzero"`
	// Namesake says that another report carries the same host name.
	Namesake bool `json:"-"`

	// kept is a report that came from a pipe, and cannot be read again.
	kept *finding.Report
}

// Label is the host's name, with its file if that is needed to tell it from others.
func (h *Host) Label() string {
	if h.Namesake {
		return h.Name + " (" + h.File + ")"
	}
	return cmp.Or(h.Name, h.File)
}

// Report returns the host's whole report, as its file now is.
func (h *Host) Report() (finding.Report, error) {
	if h.kept != nil {
		return *h.kept, nil
	}
	r, _, err := readFile(h.File, true)
	if err != nil {
		return r, fmt.Errorf("%s: %s", h.File, host.Cause(err).Error())
	}
	return r, nil
}

// Count returns the number of hosts of one standing.
func (f *Fleet) Count(s Standing) int {
	return lists.Count(f.Hosts, func(h *Host) bool { return h.Standing == s })
}

// Behind returns the hosts whose reports are older than the newest by more than limit.
func (f *Fleet) Behind(limit time.Duration) []*Host {
	var newest time.Time
	for _, h := range f.Hosts {
		if h.Time.After(newest) {
			newest = h.Time
		}
	}
	return slices.DeleteFunc(slices.Clone(f.Hosts), func(h *Host) bool { return h.Time.IsZero() || newest.Sub(h.Time) <= limit })
}

// Load reads files, folders of *.json files, and "-" for standard input. What
// cannot be read is in [Fleet.Skipped]; the only error is the context's.
func Load(ctx context.Context, paths ...string) (*Fleet, error) {
	f := &Fleet{}
	outlines := lists.Map(f.list(paths), func(file string) *outline { return &outline{host: &Host{File: file}} })
	host.Each(outlines, min(runtime.GOMAXPROCS(0), 8), func(o *outline) { // more would only add memory
		if ctx.Err() == nil {
			*o = readOutline(o.host.File)
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	outlines = slices.DeleteFunc(outlines, func(o *outline) bool {
		if o.err != nil {
			f.skip(o.host.File, host.Cause(o.err).Error())
		}
		return o.err != nil
	})
	slices.SortFunc(f.Skipped, func(a, b Skipped) int { return cmp.Compare(a.File, b.File) })
	slices.SortFunc(outlines, func(a, b *outline) int {
		return cmp.Or(cmp.Compare(a.host.Name, b.host.Name), cmp.Compare(a.host.File, b.host.File))
	})
	for i, o := range outlines {
		if i > 0 && o.host.Name != "" && f.Hosts[i-1].Name == o.host.Name {
			f.Hosts[i-1].Namesake, o.host.Namesake = true, true
		}
		f.Hosts = append(f.Hosts, o.host)
	}
	f.merge(outlines)
	return f, nil
}

// An outline is as much of a report as grouping needs.
type outline struct {
	host      *Host
	sightings []sighting
	services  []unique.Handle[serviceKey]
	gaps      []gapKey
	err       error
}

func readOutline(file string) outline {
	r, again, err := readFile(file, false)
	if err != nil {
		return outline{host: &Host{File: file}, err: err}
	}
	h := &Host{
		Host: r.Host, File: file, Time: r.Time, Standing: Clean,
		Errors: r.Count(finding.Error), Warnings: r.Count(finding.Warning), Notes: r.Count(finding.Note),
		Unchecked: len(r.Unchecked), LeftOut: len(r.LeftOut), Ignored: len(r.Ignored), Sources: r.Sources,
	}
	if h.Errors+h.Warnings > 0 {
		h.Standing = Faulty
	} else if h.Unchecked+h.LeftOut > 0 {
		h.Standing = Incomplete
	}
	if !again {
		h.kept = &r
	}
	o := outline{host: h, sightings: lists.Map(r.Findings, sightingOf)}
	for _, s := range r.Services {
		o.services = append(o.services, unique.Make(serviceKey{s.Name, s.Verdict}))
	}
	for _, u := range r.Unchecked {
		o.gaps = append(o.gaps, gapKey{u.Probe, withoutPIDs(u.Reason), u.Remedy})
	}
	if len(r.LeftOut) > 0 {
		o.gaps = append(o.gaps, gapKey{strings.Join(r.LeftOut, ", "), finding.WhyLeftOut, "scan without --probe"})
	}
	o.gaps = slices.Clone(slices.Compact(o.gaps)) // one reason often covers every script
	return o
}
