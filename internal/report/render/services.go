package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/report/why"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// VerdictWord is a verdict as people read it.
func VerdictWord(v finding.Verdict) string {
	if v == finding.NotChecked {
		return "not checked"
	}
	return string(v)
}

// ServiceCounts gives "1 at fault, 2 not checked, 14 ok (3 of them stopped)".
func ServiceCounts(r finding.Result) string {
	var parts []string
	for _, v := range finding.Verdicts {
		if n := r.CountServices(v); n > 0 && v == finding.Fault {
			parts = append(parts, fmt.Sprintf("%d at fault", n))
		} else if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, VerdictWord(v)))
		}
	}
	if stopped := lists.Count(r.Services, okButStopped); stopped > 0 {
		return fmt.Sprintf("%s (%d of them stopped)", strings.Join(parts, ", "), stopped)
	}
	return strings.Join(parts, ", ")
}

func okButStopped(s finding.Service) bool { return s.Verdict == finding.OK && s.Down }

// ServiceState says in a few words why a service has its verdict.
func ServiceState(s finding.Service) string {
	state := cmp.Or(s.Reason, s.Actual)
	lacksPort := func(id string) bool { return strings.HasPrefix(id, "service-port-missing:") }
	if len(s.Ports) > 0 && slices.ContainsFunc(s.Findings, lacksPort) {
		state += ", and listens on " + some(s.Ports, subjectsInFull)
	}
	return state
}

// serviceState adds the service's findings to that.
func serviceState(s finding.Service) string {
	state := ServiceState(s)
	if len(s.Findings) > 0 {
		state += " (" + strings.Join(s.Findings, ", ") + ")"
	}
	return strings.TrimSpace(state)
}

// aside is what must be said beside a verdict: "ok" alone reads as "running".
func aside(s finding.Service) string {
	switch {
	case s.Verdict == finding.Fault:
		return serviceState(s)
	case okButStopped(s):
		return "stopped, and not declared running"
	}
	return s.Reason
}

// A verdictLine is one service at fault, or all that share another verdict and its reason.
type verdictLine struct {
	verdict finding.Verdict
	text    string
}

func verdictLines(r finding.Report) []verdictLine {
	alike := func(s finding.Service) verdictLine {
		if s.Verdict == finding.Fault {
			return verdictLine{s.Verdict, s.Name}
		}
		return verdictLine{s.Verdict, aside(s)}
	}
	return lists.Map(lists.GroupBy(why.WorstFirst(r), alike), func(group []finding.Service) verdictLine {
		text := strings.Join(lists.Map(group, func(s finding.Service) string { return s.Name }), ", ")
		if state := aside(group[0]); state != "" {
			text += ": " + state
		}
		return verdictLine{group[0].Verdict, text}
	})
}

var verdictStyles = map[finding.Verdict]style{finding.Fault: "1;31", finding.NotChecked: "1;33", finding.OK: "1;32"}

func (p *page) verdictWord(v finding.Verdict) string {
	return p.paint(verdictStyles[v], quote.Line(VerdictWord(v)))
}

func (p *page) verdictLine(v finding.Verdict, text string) {
	p.prose("  "+pad(p.verdictWord(v), len("not checked "))+" ", text)
}

// Sources says what a report's declarations were read from, a line for each
// file, or that there were none. It is empty for a report that does not tell.
func Sources(r finding.Report) []string {
	unread := slices.ContainsFunc(r.Unchecked, func(u finding.Unchecked) bool { return u.Probe == finding.Declarations })
	switch {
	case r.Sources == nil:
		return nil
	case len(r.Sources) == 0 && unread:
		return []string{"Nothing: what is declared here could not be read."}
	case len(r.Sources) == 0:
		return []string{"Nothing is declared: no manager's files and no config file were found."}
	}
	var lines []string
	for _, s := range r.Sources {
		line := strings.TrimPrefix(s.Manager+": "+s.File, ": ")
		if !s.Time.IsZero() && !r.Time.IsZero() {
			line += ", " + age(r.Time.Sub(s.Time))
		}
		lines = append(lines, line)
	}
	return lines
}

func age(d time.Duration) string {
	switch {
	case d < -time.Minute:
		return "dated in the future"
	case d < time.Minute:
		return "under a minute old"
	case d < 2*time.Hour:
		return plain.Count(int(d/time.Minute), "minute") + " old"
	}
	return plain.Roughly(d) + " old"
}

const sourcesTitle = "Read"

func (p *page) sources(r finding.Report) {
	for _, line := range section(p, sourcesTitle, Sources(r)) {
		p.prose("  - ", line)
	}
}

// Why writes the page on one service or package.
func (t Text) Why(w io.Writer, about why.Page) error {
	p := page{Text: t}
	name, verdict := p.paint(bold, quote.Line(about.Name)), p.verdictWord(about.Verdict)
	if n := about.Count(finding.Note); n > 0 && about.Verdict == finding.OK {
		verdict += ", with " + plain.Count(n, "note")
	}
	p.line(name, " on ", quote.Line(hostTitle(about.Host)), ": ", verdict)
	p.gap()
	for _, s := range about.Services {
		p.gap()
		if len(about.Services) > 1 {
			p.line(quote.Line(s.Name), ": ", p.verdictWord(s.Verdict))
		}
		p.facts(why.Facts(s))
	}
	p.facts(probesFacts(about))
	p.findings(lists.Map(about.Findings, about.Beside)...)
	for _, s := range about.Services {
		if changes := about.Changes(s); changes != nil {
			p.table(changes.Table())
		}
		if title, lines := why.LastLines(s); lines != nil && p.Screen {
			p.paragraph("  ", title)
			p.log(lines)
		}
	}
	p.closing(about.Report)
	if about.Idle() && about.Services[0].Down && about.Verdict == finding.OK && about.Declared == "" {
		p.next("Nothing declares it, so it is no fault that it is stopped. If it should be running:",
			slices.Concat([]string{"hostmend", "why", about.Name}, about.Flags,
				[]string{"--expect", about.Services[0].Name + "=running"}))
	}
	return p.writeTo(w)
}

// probesFacts are what each probe says of a package, or of a service in an image. Beside a service's
// verdict they are only those of a package of the same name.
func probesFacts(about why.Page) (facts []why.Fact) {
	if len(about.Services) > 0 {
		ofPackage := func(c finding.Check) bool { return c.Probe == "package" || c.Probe == "msi" }
		return lists.Map(lists.Where(about.Checked, ofPackage), func(c finding.Check) why.Fact {
			return why.Fact{Label: "package", Text: c.Detail}
		})
	}
	facts = []why.Fact{{Label: "declared", Text: cmp.Or(about.Declared, why.NothingDeclared)}}
	for _, c := range slices.Concat(about.Checked, about.Skipped) {
		facts = append(facts, why.Fact{Label: c.Probe, Text: c.Detail})
	}
	switch {
	case about.Host.Root != "":
		facts = append(facts, why.Fact{Label: "running", Text: "not known: an image has only its files"})
	case len(facts) == 1 && len(about.Findings)+len(about.Ignored)+len(about.Unchecked) == 0:
		facts = append(facts, why.Fact{Label: "actual", Text: "not known: no probe that ran examines it"})
	}
	return facts
}

func (p *page) facts(facts []why.Fact) {
	for _, f := range facts {
		p.prose("  "+p.paint(faint, pad(quote.Line(f.Label), len("started by  "))), f.Text)
	}
}
