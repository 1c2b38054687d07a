package render

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/report/fleet"
	"github.com/hostmend/hostmend/internal/text/plain"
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
	p.prose("", fmt.Sprintf("%s: %d with errors or warnings, %d with checks missing, %d clean",
		plain.Count(len(f.Hosts), "host"), f.Count(fleet.Faulty), f.Count(fleet.Incomplete), f.Count(fleet.Clean)))
	for _, g := range f.Groups {
		p.group(g, len(f.Hosts))
	}
	p.fleetServices(f.Services)
	for _, g := range section(&p, "Not checked", f.Gaps) {
		p.prose("  "+plain.Count(len(g.Hosts), "host")+": ", strings.TrimPrefix(g.Probe+": "+g.Reason, ": "))
		if g.Remedy != "" {
			p.prose("    "+p.paint(faint, "remedy  "), g.Remedy)
		}
		p.hosts(g.Hosts)
	}
	if skipped := lists.Map(f.Skipped, func(s fleet.Skipped) string { return s.File }); skipped != nil {
		p.paragraph("", "Skipped, and not counted above: "+some(skipped, namesInFull))
	}

	caution := func(format, noun string, hosts []*fleet.Host) {
		if len(hosts) > 0 {
			p.paragraph("", fmt.Sprintf(format, plain.Count(len(hosts), noun)))
			p.hosts(hosts)
		}
	}
	caution("%s share a host name with another. Each is counted as a host, so leave out any that is an older copy.",
		"report", lists.Where(f.Hosts, func(h *fleet.Host) bool { return h.Namesake }))
	caution("Over a week older than the newest, and counted all the same: %s.", "report", f.Behind(week))
	caution("No declarations were read on %s.",
		"host", lists.Where(f.Hosts, func(h *fleet.Host) bool { return h.Sources != nil && len(h.Sources) == 0 }))
	if f.PassedOver > 0 {
		p.paragraph("", "Not read: "+plain.Count(f.PassedOver, "file")+" not named *.json.")
	}
	if len(f.Groups) > 0 && f.Groups[0].Hosts[0].File != "-" {
		p.next("Next, read one host's evidence and fixes:", []string{"hostmend", "view", f.Groups[0].Hosts[0].File})
	}
	return p.writeTo(w)
}

func (p *page) group(g fleet.Group, total int) {
	p.title(g.Severity, g.ID)
	filled := max(1, len(g.Hosts)*barWidth/total)
	p.line("  [", p.paint(severityStyles[g.Severity], strings.Repeat("#", filled)), p.paint(faint, strings.Repeat(".", barWidth-filled)), "] ",
		fmt.Sprintf("%d of %s", len(g.Hosts), plain.Count(total, "host")))
	p.prose("  ", g.Variants[0].Summary)
	var rest []*fleet.Host
	for i, v := range g.Variants {
		if i >= variantsInFull {
			rest = append(rest, v.Hosts...)
			continue
		}
		if said := v.String(); said != "" {
			p.prose("  "+plain.Count(len(v.Hosts), "host")+": ", said)
		}
		p.hosts(v.Hosts)
	}
	if rest != nil {
		p.line("  ", plain.Count(len(rest), "host"), " in ", plain.Count(len(g.Variants)-variantsInFull, "other way"))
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
	var well []string
	for _, s := range section(p, "Services", services) {
		if s.Verdict == finding.OK {
			well = append(well, fmt.Sprintf("%s (%d)", s.Name, len(s.Hosts)))
		} else {
			p.verdictLine(s.Verdict, s.Name+" on "+someHosts(s.Hosts))
		}
	}
	if well != nil {
		p.verdictLine(finding.OK, some(well, namesInFull))
	}
}

func (p *page) hosts(hosts []*fleet.Host) { p.prose("    "+p.paint(faint, "on "), someHosts(hosts)) }

func someHosts(hosts []*fleet.Host) string {
	return some(lists.Map(hosts, (*fleet.Host).Label), hostsInFull)
}
