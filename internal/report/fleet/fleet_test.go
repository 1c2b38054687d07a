package fleet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/hostmend/hostmend/internal/finding"
)

// frozen returns a report as the first release wrote it. Never rewrite that
// file: it is the check that later releases still open such reports.
func frozen(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("../../../testdata/formats/report-v1.json")
	must(t, err)
	return data
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t testing.TB, path string, data []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, data, 0o644))
}

func save(t testing.TB, path, host string, result finding.Result) {
	t.Helper()
	data, err := json.MarshalIndent(finding.Report{Schema: 1, Host: finding.Host{Name: host, OS: "linux"}, Result: result}, "", "  ")
	must(t, err)
	put(t, path, data)
}

func load(t testing.TB, paths ...string) *Fleet {
	t.Helper()
	f, err := Load(t.Context(), paths...)
	must(t, err)
	return f
}

func found(id string, severity finding.Severity, declared, actual string) finding.Result {
	return finding.Result{Findings: []finding.Finding{{ID: id, Severity: severity, Declared: declared, Actual: actual}}}
}

func labels(hosts []*Host) string {
	var all []string
	for _, h := range hosts {
		all = append(all, filepath.ToSlash(h.Label()))
	}
	return strings.Join(all, " ")
}

func TestAVersion1ReportStillOpens(t *testing.T) {
	r, err := parse(frozen(t), true)
	must(t, err)
	var was, is any
	again, err := json.Marshal(r)
	must(t, err)
	must(t, json.Unmarshal(frozen(t), &was))
	must(t, json.Unmarshal(again, &is))
	if diff := cmp.Diff(was, is); diff != "" {
		t.Errorf("something was lost in reading (-file +read):\n%s", diff)
	}
	if step := r.Findings[0].Fixes[0].Steps[0]; !cmp.Equal(step, step.Preview()) {
		t.Errorf("a saved step came back as %T, which a fixer might run", step)
	}
}

func TestReportsReadAsWindowsSavesThem(t *testing.T) {
	clean := bytes.Replace(frozen(t), []byte("node1"), []byte("nœud"), 1)
	want, err := parse(clean, true)
	must(t, err)
	crlf := bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
	must(t, err)
	for name, data := range map[string][]byte{
		"PowerShell's redirect": utf16,
		"UTF-8 with a mark":     append([]byte("\ufeff"), crlf...),
		"an added field":        bytes.Replace(clean, []byte("{"), []byte(`{"later": [1],`), 1),
	} {
		got, err := parse(data, true)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestWhatIsNoReportIsNamedAndSkipped(t *testing.T) {
	good := string(frozen(t))
	for _, c := range []struct{ content, reason string }{
		{"\r\n", "it is empty"},
		{good[:len(good)/2], "cut short"},
		{good + good, "damaged at line"},
		{"node1 (linux): 1 error", "not JSON"},
		{`{"name": "web", "version": "1.0"}`, "not from `hostmend report"},
		{`{"schema": "https://example.test", "findings": []}`, "not from `hostmend report"},
		{`{"schema": 1, "host": {"name": "a"}, "fixes": []}`, "not from `hostmend report"},
		{`[1]`, "not from `hostmend report"},
		{`{"schema": 1, "host": {"name": "a"}, "findings": []}`, `no "unchecked" list`},
		{`{"schema": 2, "host": {"name": "a"}, "findings": []}`, "schema 2"},
		{`{"findings": [{"severity": "fatal"}], "host": "a", "schema": 3}`, "schema 3"},
		{strings.Replace(good, `"severity": "error",`, "", 1), "finding 1 lacks"},
		{strings.Replace(good, `"ignored": [`, `"ignored": [{"id": "a:b"},`, 1), "ignored finding 1 lacks"},
		{strings.Replace(good, `"error"`, `"fatal"`, 1), `"fatal" is no severity`},
		{strings.Replace(good, `"node1"`, `7`, 1), `"host.name" cannot be a JSON number`},
		{strings.Replace(good, `"Service[app]"`, `7`, 1), `"findings.resource" cannot be`},
		{strings.Replace(good, "T12", " 12", 1), `its time "2026-03-01 12:00:00Z"`},
		{strings.Replace(good, "node1", "caf\xe9", 1), "neither UTF-8 nor UTF-16"},
	} {
		dir := t.TempDir()
		put(t, filepath.Join(dir, "bad.json"), []byte(c.content))
		put(t, filepath.Join(dir, "good.json"), []byte(good))
		f := load(t, dir)
		if len(f.Hosts) != 1 || len(f.Skipped) != 1 || f.Skipped[0].File != filepath.Join(dir, "bad.json") || !strings.Contains(f.Skipped[0].Reason, c.reason) {
			t.Errorf("want one host, and bad.json skipped for %q; got %d and %v", c.reason, len(f.Hosts), f.Skipped)
		}
	}
}

func TestPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "site/a.json", "a", finding.Result{})
	save(t, "site/east/B.JSON", "b", finding.Result{})
	save(t, "more/c.json", "c", finding.Result{})
	save(t, "d.report", "d", finding.Result{})
	for _, other := range []string{"site/.git/x.json", "site/._a.json", "site/README", "none/README", "site/huge.json"} {
		put(t, other, nil)
	}
	must(t, os.Truncate("site/huge.json", largestReport+1))

	f := load(t, "d.report", "site", "./site/a.json", "more/*.json", "none", "site/gone.json")
	if got := labels(f.Hosts); got != "a b c d" || f.PassedOver != 2 {
		t.Errorf("got hosts %q and %d other files", got, f.PassedOver)
	}
	if len(f.Skipped) != 3 || f.Skipped[0].Reason != "it holds no .json files" {
		t.Fatalf("skipped: %v", f.Skipped)
	}
	if !strings.Contains(fmt.Sprint(f.Skipped), "huge.json it is larger than 512 MiB") {
		t.Errorf("skipped: %v", f.Skipped)
	}
}

func TestGrouping(t *testing.T) {
	t.Chdir(t.TempDir())
	denied := finding.Result{Unchecked: []finding.Unchecked{{Probe: "msi", Subject: "x", Reason: "denied"}, {Probe: "msi", Subject: "y", Reason: "denied"}}}
	both := found("pidfile-reused:/run/a.pid", finding.Error, "", "PID 99 is sleep")
	both.Add(denied)
	for host, result := range map[string]finding.Result{
		"w1": found("msi-version:App", finding.Warning, "7.64.1.1", "7.60"),
		"w2": found("msi-version:App", finding.Warning, "7.64.1.1", "7.64.1.0"),
		"w3": found("msi-version:App", finding.Warning, "7.64.1.1", "7.64.1.0"),
		"l1": found("pidfile-reused:/run/a.pid", finding.Warning, "", "PID 812 is sleep"),
		"l2": both,
		"n1": found("init-no-status:x", finding.Note, "", "none"),
		"u1": denied,
	} {
		save(t, host+".json", host, result)
	}
	save(t, "clone.json", "n1", finding.Result{})

	f := load(t, ".")
	got := []string{fmt.Sprint(f.Count(Faulty), f.Count(Incomplete), f.Count(Clean))}
	for _, g := range f.Groups {
		for _, v := range g.Variants {
			got = append(got, fmt.Sprintf("%v %s (%d): %v: %s", g.Severity, g.ID, len(g.Hosts), v.Accounts, labels(v.Hosts)))
		}
	}
	for _, g := range f.Gaps {
		got = append(got, g.Reason+": "+labels(g.Hosts))
	}
	want := []string{
		"5 1 2",
		"error pidfile-reused:/run/a.pid (2): actual PID N is sleep: l1 l2",
		"warning msi-version:App (3): declared 7.64.1.1; actual 7.64.1.0: w2 w3",
		"warning msi-version:App (3): declared 7.64.1.1; actual 7.60: w1",
		"note init-no-status:x (1): actual none: n1 (n1.json)",
		"denied: l2 u1",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if r, err := f.Hosts[0].Report(); err != nil || r.Findings[0].Actual != "PID 812 is sleep" {
		t.Errorf("the first host's own report: %+v, %v", r, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(frozen(f))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := parse(data, true)
		if err != nil {
			return
		}
		again, err := json.Marshal(r)
		if err != nil {
			return // a time zone that JSON reads and cannot write
		}
		if _, err := parse(again, true); err != nil {
			t.Errorf("a report that was read cannot be saved and read again: %v", err)
		}
	})
}

// BenchmarkLoad reads 10,000 reports of hosts with three findings and sixty healthy subjects each.
func BenchmarkLoad(b *testing.B) {
	r, err := parse(frozen(b), true)
	must(b, err)
	for i := len(r.Checked); i < 60; i++ {
		r.Healthy(fmt.Sprint("service", i), "running, and its status says so")
	}
	dir := b.TempDir()
	for i := range 10_000 {
		r.Findings[0].Actual = fmt.Sprintf("stopped: PID %d is program%d", i, i%50)
		save(b, filepath.Join(dir, fmt.Sprint(i, ".json")), fmt.Sprint("node", i), r.Result)
	}
	for b.Loop() {
		if f := load(b, dir); len(f.Groups[0].Hosts) != 10_000 {
			b.Fatalf("the first group has %d hosts", len(f.Groups[0].Hosts))
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/(1<<20), "peak-MiB")
}

func TestTheReportOfAHostWithManyPidfilesOpens(t *testing.T) {
	const pidfiles = 50_000
	r := finding.Report{Schema: finding.Schema, Host: finding.Host{Name: "node1", OS: "linux"}}
	for i := range pidfiles {
		f := finding.Rule{Code: "pidfile-stale"}.On(fmt.Sprintf("/run/daemon%d.pid", i), finding.Note)
		f.Summary = strings.Repeat("x", 800) // with the rest, as long as a real one
		r.Found(f)
	}
	data, err := json.Marshal(r)
	must(t, err)
	file := filepath.Join(t.TempDir(), "node1.json")
	must(t, os.WriteFile(file, data, 0o644))
	f, err := Load(t.Context(), file)
	if err != nil || len(f.Groups) != pidfiles {
		t.Fatalf("%d MiB gave %v, and skipped %v", len(data)>>20, err, f.Skipped)
	}
}
