package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/report/explain"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// subjectsInFull is how many of a message's subjects are named.
const subjectsInFull = 8

// Rule writes a rule's page.
func (t Text) Rule(w io.Writer, rule finding.Rule, owner finding.Topic) error {
	p := page{Text: t}
	p.prose(p.paint(bold, rule.Code)+"  ", rule.Title)
	for _, paragraph := range ruleParagraphs(rule) {
		p.paragraph("  ", paragraph)
	}
	p.next("To look for it here:", []string{"hostmend", "report", "--probe", owner.Name})
	return p.writeTo(w)
}

// Rules lists the probes' rules, a line each.
func (t Text) Rules(w io.Writer, topics []finding.Topic) error {
	p := page{Text: t}
	for _, owner := range topics {
		p.heading(owner.Name + ": " + owner.Title)
		for _, rule := range owner.Rules {
			p.prose("  "+pad(rule.Code, 28)+" ", rule.Title)
		}
	}
	p.next("To read a rule's page, or what the lines of a log mean:", nil)
	p.line("  hostmend explain RULE\n  hostmend explain < LOG")
	return p.writeTo(w)
}

// RuleReference returns every rule's page, in Markdown.
func RuleReference(topics []finding.Topic) string {
	// Outside backquotes, a rule's text is plain.
	escape := strings.NewReplacer(`\`, `\\`, "<", "&lt;", "*", `\*`, "|", `\|`, "$", `\$`)
	markdown := func(text string) string {
		parts := strings.Split(text, "`")
		for i := 0; i < len(parts); i += 2 {
			parts[i] = escape.Replace(parts[i])
		}
		return strings.Join(parts, "`")
	}
	var b strings.Builder
	b.WriteString("# Rules\n\n`hostmend explain RULE` prints the same pages. `go generate ./probes` makes this file from the rules' own text.\n")
	for _, owner := range topics {
		fmt.Fprintf(&b, "\n## %s: %s\n\n| Rule | Fault |\n|---|---|\n", owner.Name, markdown(owner.Title))
		for _, rule := range owner.Rules {
			fmt.Fprintf(&b, "| [%s](#%[1]s) | %s |\n", rule.Code, markdown(rule.Title))
		}
		for _, rule := range owner.Rules {
			fmt.Fprintf(&b, "\n### %s\n\n**%s**\n\n%s\n", rule.Code, markdown(rule.Title), markdown(strings.Join(ruleParagraphs(rule), "\n\n")))
		}
	}
	return b.String()
}

func ruleParagraphs(rule finding.Rule) []string {
	return lists.Map(strings.Split(strings.TrimSpace(rule.Explanation), "\n\n"), func(paragraph string) string {
		return strings.Join(strings.Fields(paragraph), " ")
	})
}

// Log writes what a log's known lines mean. It needs no scan, and so comes before one.
func (t Text) Log(w io.Writer, log explain.Log) error {
	p := page{Text: t}
	if len(log.Sightings) == 0 {
		what := "this text"
		if log.Lines > 1 {
			what = fmt.Sprintf("any of these %d lines", log.Lines)
		}
		p.prose("", "hostmend knows nothing about "+what+". That does not mean that all is well.")
		p.next("To check this host anyway:", slices.Concat([]string{"hostmend", "report"}, t.Flags))
	}
	for _, s := range log.Sightings {
		p.heading(quote.Line(s.Text))
		var where []string
		if log.Lines > 1 && s.Count > 1 {
			where = append(where, fmt.Sprintf("line %d and %d more", s.Line, s.Count-1))
		} else if log.Lines > 1 {
			where = append(where, fmt.Sprintf("line %d", s.Line))
		}
		if len(s.Subjects) > 0 {
			where = append(where, some(s.Subjects, subjectsInFull))
		}
		if where != nil {
			p.prose("  ", strings.Join(where, ": "))
		}
		p.prose("  ", s.Meaning)
	}
	return p.writeTo(w)
}

// Causes writes what a scan for a log's causes found. The report holds only what bears on the log.
func (t Text) Causes(w io.Writer, r finding.Report) error {
	p := page{Text: t}
	p.line()
	lead := "On " + hostTitle(r.Host) + ", "
	switch {
	case len(r.Findings)+len(r.Ignored) > 0:
		p.prose("", lead+"this can be the cause:")
	case len(r.Unchecked) > 0:
		p.prose("", lead+"no cause was found, but not all could be checked.")
	case len(r.Checked)+len(r.Services) > 0:
		p.prose("", lead+"none of the causes that hostmend knows is there now.")
	default:
		p.prose("", lead+"there is nothing of that kind to check. If the log is another host's, run this there.")
	}
	p.findings(r.Findings...)
	for _, s := range r.Services {
		if len(s.Findings) == 0 {
			p.paragraph("  ", s.Name+": "+serviceState(s))
		}
	}
	p.closing(finding.Report{Result: r.Result, Ignored: r.Ignored, Flags: t.Flags})
	return p.writeTo(w)
}
