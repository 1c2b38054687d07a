package render

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// JUnit is a report as test results: a suite for each probe, a case for each
// subject, and the suite "verdicts" with a case for each service.
type JUnit struct {
	// FailOn is the least severity that fails a case.
	FailOn finding.Severity
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name      string `xml:"name,attr"`
	Hostname  string `xml:"hostname,attr"`
	Timestamp string `xml:"timestamp,attr,omitempty"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	probe     string
	Name      string        `xml:"name,attr"`
	Classname string        `xml:"classname,attr"`
	Failure   *junitOutcome `xml:"failure"`
	Error     *junitOutcome `xml:"error"`
	Skipped   *junitOutcome `xml:"skipped"`
	Output    string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",cdata"`
}

// Report writes r as JUnit XML. What was not checked is an error, JUnit's word
// for a test that could not run; what is ignored or does not apply is skipped.
func (j JUnit) Report(w io.Writer, r finding.Report) error {
	cases := j.cases(r)
	slices.SortStableFunc(cases, func(a, b junitCase) int { return cmp.Compare(a.probe, b.probe) })
	all := junitSuites{Name: "hostmend", junitCounts: countCases(cases)}
	for _, group := range lists.GroupBy(cases, func(c junitCase) string { return c.probe }) {
		suite := junitSuite{Name: group[0].probe, Hostname: quote.Line(r.Host.Name), junitCounts: countCases(group), Cases: group}
		if !r.Time.IsZero() {
			suite.Timestamp = r.Time.UTC().Format("2006-01-02T15:04:05") // Ant's schema allows no zone
		}
		all.Suites = append(all.Suites, suite)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	return err
}

func (j JUnit) cases(r finding.Report) []junitCase {
	var cases []junitCase
	add := func(probe, name string, c junitCase) {
		// CI servers read a class name as package.class: here, host.probe.
		c.probe = quote.Line(cmp.Or(probe, "hostmend"))
		c.Name, c.Classname = cmp.Or(quote.Line(name), c.probe), quote.Line(r.Host.Name)+"."+c.probe
		cases = append(cases, c)
	}
	outcome := func(message, kind, text string) *junitOutcome {
		return &junitOutcome{Message: quote.Line(message), Type: kind, Text: text}
	}
	failing := map[string]bool{}
	for _, f := range r.Findings {
		failing[f.ID] = f.Severity >= j.FailOn
		p := page{Text: Text{OS: r.Host.OS}}
		p.findings(f)
		if text := strings.TrimSpace(p.out.String()); failing[f.ID] {
			add(f.Probe, f.ID, junitCase{Failure: outcome(f.Summary, f.Severity.String(), text)})
		} else {
			add(f.Probe, f.ID, junitCase{Output: text})
		}
	}
	for _, s := range r.Services {
		said := outcome(VerdictWord(s.Verdict)+": "+serviceState(s), string(s.Verdict), "")
		var c junitCase
		switch {
		case slices.ContainsFunc(s.Findings, func(id string) bool { return failing[id] }):
			c.Failure = said
		case s.Verdict == finding.NotChecked:
			c.Error = said
		case s.Verdict == finding.Fault: // ignored, or less than FailOn
			c.Skipped = outcome(said.Message, "", "")
		default:
			c.Output = said.Message
		}
		add("verdicts", s.Name, c)
	}
	for _, u := range r.Unchecked {
		add(u.Probe, u.Subject, junitCase{Error: outcome("not checked: "+u.Reason, "unchecked", quote.Line(u.Remedy))})
	}
	for _, i := range r.Ignored {
		add(i.Probe, i.ID, junitCase{Skipped: outcome("ignored: "+ignoredBecause(i), "", "")})
	}
	for _, c := range r.Checked {
		add(c.Probe, c.Subject, junitCase{Output: quote.Line(c.Detail)})
	}
	for _, probe := range r.LeftOut {
		add(probe, "", junitCase{Skipped: outcome(finding.WhyLeftOut, "", "")})
	}
	for _, c := range r.Skipped {
		add(c.Probe, c.Subject, junitCase{Skipped: outcome(c.Detail, "", "")})
	}
	return cases
}

func countCases(cases []junitCase) junitCounts {
	return junitCounts{
		Tests:    len(cases),
		Failures: lists.Count(cases, func(c junitCase) bool { return c.Failure != nil }),
		Errors:   lists.Count(cases, func(c junitCase) bool { return c.Error != nil }),
		Skipped:  lists.Count(cases, func(c junitCase) bool { return c.Skipped != nil }),
	}
}
