package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/why"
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
	stopped := 0
	for _, s := range r.Services {
		if s.Verdict == finding.OK && s.Down {
			stopped++
		}
	}
	if stopped > 0 {
		return fmt.Sprintf("%s (%d of them stopped)", strings.Join(parts, ", "), stopped)
	}
	return strings.Join(parts, ", ")
}

// serviceState says in a few words why a service has its verdict.
func serviceState(s finding.Service) string {
	state := cmp.Or(s.Reason, s.Actual)
	if len(s.Findings) > 0 {
		state += " (" + strings.Join(s.Findings, ", ") + ")"
	}
	return strings.TrimSpace(state)
}

// aside is what must be said beside a verdict other than a fault: "ok" alone reads as "running".
func aside(s finding.Service) string {
	if s.Verdict == finding.OK && s.Down {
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
	var lines []verdictLine
	alike := func(s finding.Service) [2]string {
		if s.Verdict == finding.Fault {
			return [2]string{string(s.Verdict), s.Name}
		}
		return [2]string{string(s.Verdict), aside(s)}
	}
	for _, group := range groupBy(why.WorstFirst(r), alike) {
		var names []string
		for _, s := range group {
			names = append(names, s.Name)
		}
		line := verdictLine{group[0].Verdict, strings.Join(names, ", ")}
		state := aside(group[0])
		if line.verdict == finding.Fault {
			state = serviceState(group[0])
		}
		if state != "" {
			line.text += ": " + state
		}
		lines = append(lines, line)
	}
	return lines
}

var verdictStyles = map[finding.Verdict]style{finding.Fault: "1;31", finding.NotChecked: "1;33", finding.OK: "1;32"}

func (p *page) verdictWord(v finding.Verdict, width int) string {
	word := quote.Line(VerdictWord(v))
	return p.paint(verdictStyles[v], word) + pad(word, width)[len(word):]
}

func (p *page) services(r finding.Report) {
	if len(r.Services) > 0 {
		p.heading("Services: " + ServiceCounts(r.Result))
	}
	for _, line := range verdictLines(r) {
		p.prose("  "+p.verdictWord(line.verdict, len("not checked "))+" ", line.text)
	}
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
	const day = 24 * time.Hour
	switch {
	case d < -time.Minute:
		return "dated in the future"
	case d < time.Minute:
		return "under a minute old"
	case d < 2*time.Hour:
		return Count(int(d/time.Minute), "minute") + " old"
	case d < 2*day:
		return Count(int(d/time.Hour), "hour") + " old"
	}
	return Count(int(d/day), "day") + " old"
}

const sourcesTitle = "Read"

func (p *page) sources(r finding.Report) {
	for i, line := range Sources(r) {
		if i == 0 {
			p.heading(sourcesTitle)
		}
		p.prose("  - ", line)
	}
}

// Why writes the page on one service or package.
func (t Text) Why(w io.Writer, about why.Page) error {
	p := page{Text: t}
	var notes string
	if n := about.Count(finding.Note); n > 0 && about.Verdict == finding.OK {
		notes = ", with " + Count(n, "note")
	}
	p.line(p.paint(bold, quote.Line(about.Name)), " on ", quote.Line(hostTitle(about.Host)), ": ", p.verdictWord(about.Verdict, 0), notes)
	for _, s := range about.Services {
		p.gap()
		if len(about.Services) > 1 {
			p.line(quote.Line(s.Name), ": ", p.verdictWord(s.Verdict, 0))
		}
		p.facts(why.Facts(s)...)
	}
	if len(about.Services) == 0 {
		p.gap()
		p.facts(factsWithoutVerdict(about)...)
	} else {
		p.facts(packageFacts(about)...)
	}
	for _, f := range about.Findings {
		p.gap()
		p.findingWithFixes(about.Beside(f))
	}
	for _, s := range about.Services {
		if changes := about.Changes(s); changes != nil {
			p.gap()
			p.table(changes.Table())
		}
		if title, lines := why.LastLines(s); lines != nil && p.Screen {
			p.gap()
			p.prose("  ", title)
			p.log(lines)
		}
	}
	p.unchecked(about.Unchecked)
	p.ignoredByID(about.Ignored)
	if len(about.Sources) > 0 {
		p.sources(about.Report)
	}
	p.nextFixes(about.Result, about.Flags)
	if about.Idle() && about.Services[0].Down && about.Verdict == finding.OK && about.Declared == "" {
		p.next("Nothing declares it, so it is no fault that it is stopped. If it should be running:",
			slices.Concat([]string{"hostmend", "why", about.Name}, about.Flags,
				[]string{"--expect", about.Services[0].Name + "=running"}))
	}
	return p.writeTo(w)
}

// packageFacts are those of a package that has a service's name.
func packageFacts(about why.Page) (facts []why.Fact) {
	for _, c := range about.Checked {
		if c.Probe == "package" || c.Probe == "msi" {
			facts = append(facts, why.Fact{Label: "package", Text: c.Detail})
		}
	}
	return facts
}

// factsWithoutVerdict are those of a package, or of a service in an image: what each probe says of it.
func factsWithoutVerdict(about why.Page) []why.Fact {
	facts := []why.Fact{{Label: "declared", Text: cmp.Or(about.Declared, why.NothingDeclared)}}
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

func (p *page) facts(facts ...why.Fact) {
	for _, f := range facts {
		p.prose("  "+p.paint(faint, pad(quote.Line(f.Label), len("started by  "))), f.Text)
	}
}
