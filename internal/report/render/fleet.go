package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/fleet"
	"github.com/hostmend/hostmend/internal/text/quote"
)

const (
	barWidth       = 20
	hostsInFull    = 6
	variantsInFull = 4
	week           = 7 * 24 * time.Hour
)

// Fleet writes the hosts of f grouped by finding, worst first. It ends in the
// command that opens a host of the first group.
func (t Text) Fleet(w io.Writer, f *fleet.Fleet) error {
	p := page{Text: t}
	p.prose("", fleetVerdict(f))
	for _, g := range f.Groups {
		p.group(g, len(f.Hosts))
	}
	p.fleetServices(f.Services)
	if len(f.Gaps) > 0 {
		p.heading("Not checked")
	}
	for _, g := range f.Gaps {
		p.prose("  "+Count(len(g.Hosts), "host")+": ", strings.TrimPrefix(g.Probe+": "+g.Reason, ": "))
		if g.Remedy != "" {
			p.prose("    "+p.paint(faint, "remedy  "), g.Remedy)
		}
		p.hosts(g.Hosts)
	}
	var skipped []string
	for _, s := range f.Skipped {
		skipped = append(skipped, s.File)
	}
	if skipped != nil {
		p.gap()
		p.prose("", "Skipped, and not counted above: "+some(skipped, namesInFull))
	}

	var namesakes []*fleet.Host
	for _, h := range f.Hosts {
		if h.Namesake {
			namesakes = append(namesakes, h)
		}
	}
	if namesakes != nil {
		p.gap()
		p.prose("", fmt.Sprintf("%d reports share a host name with another. Each is counted as a host, so leave out any that is an older copy.", len(namesakes)))
		p.hosts(namesakes)
	}
	if old := f.Behind(week); len(old) > 0 {
		p.gap()
		p.prose("", "Over a week older than the newest, and counted all the same: "+Count(len(old), "report")+".")
		p.hosts(old)
	}
	undeclared := slices.DeleteFunc(slices.Clone(f.Hosts), func(h *fleet.Host) bool { return h.Sources == nil || len(h.Sources) > 0 })
	if len(undeclared) > 0 {
		p.gap()
		p.prose("", "No declarations were read on "+Count(len(undeclared), "host")+".")
		p.hosts(undeclared)
	}
	if f.PassedOver > 0 {
		p.gap()
		p.prose("", "Not read: "+Count(f.PassedOver, "file")+" not named *.json.")
	}
	if len(f.Groups) > 0 && f.Groups[0].Hosts[0].File != "-" {
		p.next("Next, read one host's evidence and fixes:", []string{"hostmend", "view", f.Groups[0].Hosts[0].File})
	}
	return p.writeTo(w)
}

func fleetVerdict(f *fleet.Fleet) string {
	return fmt.Sprintf("%s: %d with errors or warnings, %d with checks missing, %d clean",
		Count(len(f.Hosts), "host"), f.Count(fleet.Faulty), f.Count(fleet.Incomplete), f.Count(fleet.Clean))
}

func (p *page) group(g fleet.Group, total int) {
	p.gap()
	p.title(g.Severity, g.ID)
	filled := max(1, len(g.Hosts)*barWidth/total)
	p.line("  [", p.paint(severityStyles[g.Severity], strings.Repeat("#", filled)), p.paint(faint, strings.Repeat(".", barWidth-filled)), "] ",
		fmt.Sprintf("%d of %s", len(g.Hosts), Count(total, "host")))
	p.prose("  ", g.Variants[0].Summary)
	var rest []*fleet.Host
	for i, v := range g.Variants {
		if i >= variantsInFull {
			rest = append(rest, v.Hosts...)
			continue
		}
		if said := v.String(); said != "" {
			p.prose("  "+Count(len(v.Hosts), "host")+": ", said)
		}
		p.hosts(v.Hosts)
	}
	if rest != nil {
		p.line("  ", Count(len(rest), "host"), " in ", Count(len(g.Variants)-variantsInFull, "other way"))
		p.hosts(rest)
	}
	switch usual := g.Variants[0]; {
	case usual.Risk == finding.Manual:
		p.prose("  Advice: ", usual.Fix)
	case usual.Fix != "":
		p.prose("  Fix ("+quote.Line(string(usual.Risk))+"): ", usual.Fix)
	}
}

func (p *page) fleetServices(services []fleet.Service) {
	if len(services) > 0 {
		p.heading("Services")
	}
	var well []string
	lead := func(v finding.Verdict) string { return "  " + p.verdictWord(v, len("not checked ")) + " " }
	for _, s := range services {
		if s.Verdict == finding.OK {
			well = append(well, fmt.Sprintf("%s (%d)", s.Name, len(s.Hosts)))
		} else {
			p.prose(lead(s.Verdict), s.Name+" on "+some(labels(s.Hosts), hostsInFull))
		}
	}
	if well != nil {
		p.prose(lead(finding.OK), some(well, namesInFull))
	}
}

func (p *page) hosts(hosts []*fleet.Host) {
	p.prose("    "+p.paint(faint, "on "), some(labels(hosts), hostsInFull))
}

func labels(hosts []*fleet.Host) []string {
	all := make([]string, len(hosts))
	for i, h := range hosts {
		all[i] = h.Label()
	}
	return all
}
