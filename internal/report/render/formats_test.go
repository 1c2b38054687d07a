package render

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
)

var formats = map[string]func(io.Writer, finding.Report) error{
	"txt":    Text{OS: "linux", All: true}.Report,
	"json":   JSON,
	"md":     Markdown{OS: "linux"}.Report,
	"xml":    JUnit{FailOn: finding.Warning}.Report,
	"nagios": Nagios{FailOn: finding.Warning}.Report,
	"prom":   Prometheus,
}

func TestFormats(t *testing.T) {
	for ending, write := range formats {
		report := troubledHost()
		report.Flags = []string{"--config", "/etc/my site.yaml"}
		out := written(t, write, report)
		golden(t, "troubled."+ending, out)
		if strings.Contains(out, "hunter2") {
			t.Errorf("%s holds a line that is for the screen only", ending)
		}
	}
}

func TestNoFormatCarriesAControlCharacter(t *testing.T) {
	outputs := []string{written(t, Text{Screen: true}.Report, hostSaying(hostile))}
	for _, write := range formats {
		outputs = append(outputs, written(t, write, hostSaying(hostile)))
	}
	for _, out := range outputs {
		if quote.Lines(out) != out {
			t.Errorf("a terminal would act on %q", out)
		}
	}
}

func TestJSONIsASCIIAndLosesNothing(t *testing.T) {
	out := written(t, JSON, hostSaying(hostile))
	var back finding.Report
	if err := json.Unmarshal([]byte(out), &back); err != nil || back.Host.Name != strings.ToValidUTF8(hostile, "\ufffd") {
		t.Errorf("the name came back as %q: %v", back.Host.Name, err)
	}
	if utf8.RuneCountInString(out) != len(out) {
		t.Errorf("not ASCII: %s", out)
	}
}

// closedSchema is the published schema, made to refuse a field that it does not describe.
func closedSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	data, err := os.ReadFile("../../../docs/report.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	const closed = `"unevaluatedProperties": false, `
	data = bytes.ReplaceAll(data, []byte(`"items": {`), []byte(`"items": {`+closed))
	data = bytes.Replace(data, []byte(`"host": {`), []byte(`"host": {`+closed), 1)
	data = bytes.Replace(data, []byte(`{`), []byte(`{`+closed), 1)
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := errors.Join(err, compiler.AddResource("report", doc)); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("report")
}

func TestJSONKeepsToTheSchema(t *testing.T) {
	schema := closedSchema(t)
	validate := func(report string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(report))
		return errors.Join(err, schema.Validate(value))
	}
	bare := finding.Report{Schema: finding.Schema, Host: finding.Host{OS: "windows"}}
	for _, r := range []finding.Report{bare, healthyHost(), troubledHost(), hostSaying(hostile)} {
		if err := validate(written(t, JSON, r)); err != nil {
			t.Error(err)
		}
	}
	good := written(t, JSON, troubledHost())
	for from, to := range map[string]string{`"error"`: `"fatal"`, `"diff"`: `"patch"`, `"expires"`: `"until"`, `"unchecked"`: `"missed"`} {
		if validate(strings.Replace(good, from, to, 1)) == nil {
			t.Errorf("the schema allows %s in place of %s", to, from)
		}
	}
}

// markdownShape lists the elements of a document, without their text.
func markdownShape(source string) []string {
	var kinds []string
	parser := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList)).Parser()
	_ = ast.Walk(parser.Parse(text.NewReader([]byte(source))), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && n.Kind() != ast.KindText && n.Kind() != ast.KindCodeSpan {
			kinds = append(kinds, n.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	return kinds
}

var nagiosGrammar = regexp.MustCompile(`^HOSTMEND (OK|WARNING|CRITICAL|UNKNOWN) - [^|\n]+ \|( [a-z]+=\d+;;;0)+\n$`)

func FuzzHostTextStaysText(f *testing.F) {
	for _, seed := range []string{hostile, "- x", "---", "    code", "`a``<b>`", "\\`<b>` `", "~~~", "[ ] x", "![x](y)", strings.Repeat("é", 2000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, said string) {
		if strings.TrimSpace(said) == "" {
			return // a blank paragraph is rightly no paragraph
		}
		r := hostSaying(said)
		markdown := written(t, Markdown{}.Report, r)
		if got, want := markdownShape(markdown), markdownShape(written(t, Markdown{}.Report, hostSaying("plain"))); !slices.Equal(got, want) {
			t.Errorf("the Markdown has the elements\n%v, want\n%v:\n%s", got, want, markdown)
		}

		var suites junitSuites
		if err := xml.Unmarshal([]byte(written(t, JUnit{FailOn: finding.Error}.Report, r)), &suites); err != nil {
			t.Fatal(err)
		}
		if want := (junitCounts{Tests: 7, Failures: 2, Errors: 1, Skipped: 2}); suites.junitCounts != want || suites.Suites[0].Hostname != quote.Line(said) {
			t.Errorf("the JUnit reads as %+v", suites)
		}

		if line := written(t, Nagios{FailOn: finding.Warning}.Report, r); !nagiosGrammar.MatchString(line) || len(line) > 1024 || !utf8.ValidString(line) {
			t.Errorf("not a plugin's line: %q", line)
		}
	})
}

func TestNagiosState(t *testing.T) {
	for _, c := range []struct {
		worst, failOn finding.Severity
		unchecked     bool
		want          NagiosState
	}{
		{finding.Note, finding.Warning, false, 0},
		{finding.Note, finding.Note, false, 1},
		{finding.Warning, finding.Warning, true, 1},
		{finding.Warning, finding.Error, false, 0},
		{finding.Error, finding.Warning, true, 2},
		{finding.Note, finding.Warning, true, 3},
	} {
		var r finding.Report
		r.Found(on("pidfile-stale", "x", c.worst, ""))
		if c.unchecked {
			r.CannotCheck("y", "denied", "")
		}
		n := Nagios{FailOn: c.failOn}
		if line := written(t, n.Report, r); n.State(r) != c.want || !strings.HasPrefix(line, "HOSTMEND "+c.want.String()) {
			t.Errorf("%+v gave %d: %s", c, n.State(r), line)
		}
	}
}

func TestPrometheusNeverRepeatsASeries(t *testing.T) {
	var r finding.Report
	r.Found(on("pidfile-stale", "\x1b", finding.Error, ""), on("pidfile-stale", `\x1b`, finding.Error, ""))
	if out := written(t, Prometheus, r); strings.Count(out, "hostmend_finding{") != 1 {
		t.Error(out)
	}
}
