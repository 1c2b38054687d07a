package puppet

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

func parsedCatalog(t *testing.T, text string) *catalog {
	t.Helper()
	c, err := readCatalog(strings.NewReader(text), "from")
	declaredtest.Must(t, err)
	return c
}

func TestAReportAloneProvesWhatItChanged(t *testing.T) {
	state := load(declaredtest.Files{debianReport: sample(t, "failed.yaml")}.Host(t))
	declaredtest.Equal(t, declaredtest.Wanted(state), "brokend=running ghost= ghost2=running")
	broken := state.Services[0]
	if !broken.TitleOnly || broken.Provider != "debian" || len(broken.Events) != 1 || !broken.Events[0].Failed {
		t.Errorf("got %+v", broken)
	}
	declaredtest.Equal(t, len(state.Runs[0].Errors), 5)

	noop := load(declaredtest.Files{debianReport: sample(t, "noop.yaml")}.Host(t))
	declaredtest.Equal(t, noop.Services[0].Events[0].Noop, true)
}

func TestAReportFullOfRubyReads(t *testing.T) {
	// Old agents copy a command's bytes into the report as they are.
	text := strings.Replace(sample(t, "report-2.7.yaml"), "Failed to call", "\x1b[31m\xe9 Failed to call", 1)
	rep, err := readReport(strings.NewReader(text))
	declaredtest.Must(t, err)
	declaredtest.Equal(t, rep.Time.UTC(), time.Date(2012, 2, 23, 12, 26, 39, 0, time.UTC))
	puppet, job := rep.services[0], rep.services[1]
	declaredtest.Equal(t, fmt.Sprintln(puppet.Origin, puppet.Ensure, puppet.Enable, puppet.Events[0].From), "Service[puppet], /etc/puppet/manifests/site.pp:12 stopped false running\n")
	if len(job.Events) != 1 || !job.Events[0].Failed || !strings.HasSuffix(job.Events[0].Message, "nil:NilClass") {
		t.Errorf("the failed refresh is %+v", job.Events)
	}
	declaredtest.Equal(t, rep.packages, []declared.Package{{
		Name: "Python 2.7", TitleOnly: true, Ensure: "present", Source: `\\fs01\pkgs\python 2.7.msi`,
		Options: []declared.Option{{Name: "ALLUSERS", Value: "1", HasValue: true}, {Name: "KEY", Value: "hunter2 x", HasValue: true, Sensitive: true}},
	}}, cmpopts.IgnoreFields(declared.Package{}, "Origin", "Events"))
}

func TestEveryFormOfCatalogReads(t *testing.T) {
	const resources = `[{"type":"Service","title":"agent","file":"/etc/puppet/manifests/site.pp","line":12,
		"parameters":{"name":"puppet","ensure":false,"hasstatus":"false","pattern":"puppetd","note":"` + "\xff\xfe" + `"}}]`
	want := []declared.Service{{
		Origin: declared.Origin{Manager: declared.Puppet, Resource: "Service[agent]", Title: "agent", File: "/etc/puppet/manifests/site.pp", Line: 12},
		Name:   "puppet", Ensure: declared.Stopped, NoStatus: true, Pattern: "puppetd",
	}}
	for name, text := range map[string]string{
		"PSON in a wrapper": `{"document_type":"Catalog","data":{"resources":` + resources + `},"metadata":{"api_version":1}}`,
		"with a BOM":        "\ufeff\r\n" + `{"resources":` + resources + "}\r\n",
		"the v4 API":        `{"catalog":{"resources":` + resources + `},"logs":[]}`,
		"PuppetDB's query":  `[{"certname":"n","resources":{"href":"/pdb","data":` + resources + `}}]`,
		"plain YAML":        "---\nresources: " + resources,
		"Ruby objects":      sample(t, "catalog-2.7.yaml"),
	} {
		t.Run(name, func(t *testing.T) { declaredtest.Equal(t, parsedCatalog(t, text).services, want) })
	}
}

func TestEveryFormOfEdgeReads(t *testing.T) {
	for _, edges := range []string{
		`[{"source":"Class[A]","target":"Exec[b]"}]`,
		`[{"source":{"type":"Class","title":"A"},"target":{"type":"Exec","title":"b"},"relationship":"contains"},{"relationship":"before"}]`,
		`{"data":[{"source_type":"Class","source_title":"A","target_type":"Exec","target_title":"b","relationship":"contains"}],"href":"/pdb"}`,
	} {
		c := parsedCatalog(t, `{"edges":`+edges+`,"resources":[]}`)
		declaredtest.Equal(t, c.memberships, []declared.Membership{{Group: "Class[A]", Member: "Exec[b]"}})
	}
}

func TestPuppet8sCatalogNamesWhatItsReportOmits(t *testing.T) {
	state := load(declaredtest.Files{debianCatalog: sample(t, "catalog-8.json"), debianReport: sample(t, "report-8.yaml")}.Host(t))
	declaredtest.Equal(t, declaredtest.Wanted(state), "good=running liar=stopped")
	declaredtest.Equal(t, len(state.Unread), 0)
}

func TestARealRunsOutcomes(t *testing.T) {
	var got []string
	for _, o := range load(declaredtest.Files{debianReport: sample(t, "failed.yaml")}.Host(t)).Runs[0].Outcomes {
		got = append(got, fmt.Sprint(o.Ref(), " ", o.Failed(), " ", o.SkippedFor))
	}
	declaredtest.Equal(t, got, []string{"Service[brokend] true []", "Service[ghost2] true []", "Notify[after] false [Service[brokend]]"})
}

func TestPackagesAndFiles(t *testing.T) {
	c := parsedCatalog(t, catalogOf("n",
		`{"type":"Package","title":"py","parameters":{"name":"Python","ensure":3.10,"source":"\\\\fs\\p.msi","install_options":["/qb","A=b=c",{"Z":1,"ALLUSERS":"1"}]}}`,
		`{"type":"Package","title":"vim","parameters":{"ensure":["installed"],"source":"https://me:hunter2@example.test/v.msi?sig=hunter2"}}`,
		`{"type":"Package","title":"bare"}`,
		`{"type":"Package","title":"unrealised","virtual":true}`,
		`{"type":"File","title":"script","line":3,"parameters":{"path":"/etc/init.d/app","content":"hunter2"}}`,
	))
	declaredtest.Equal(t, c.packages, []declared.Package{
		{Name: "Python", Ensure: "3.10", Source: `\\fs\p.msi`, Options: []declared.Option{
			{Name: "/qb"}, {Name: "A", Value: "b=c", HasValue: true}, {Name: "ALLUSERS", Value: "1", HasValue: true}, {Name: "Z", Value: "1", HasValue: true},
		}},
		{Name: "vim", Ensure: "present", Source: "https://example.test/v.msi"},
		{Name: "bare", Ensure: "present"},
	}, cmpopts.IgnoreFields(declared.Package{}, "Origin"))
	declaredtest.Equal(t, c.all[3], &declared.Resource{
		Origin: declared.Origin{Manager: declared.Puppet, Resource: "File[script]", Title: "script", Line: 3}, Kind: declared.FileKind, Type: "File", Name: "/etc/init.d/app",
	})
}

func TestSecretsAreMarkedOrDropped(t *testing.T) {
	for name, form := range map[string]struct{ value, listed string }{
		"listed":    {`"hunter2"`, `"name","ensure","pattern","status","source","install_options"`},
		"rich":      {value: `{"__ptype":"Sensitive","__pvalue":"hunter2"}`},
		"Puppet 5":  {value: `{"__pcore_type__":"Sensitive","__pcore_value__":"hunter2"}`},
		"deferred":  {value: `{"__ptype":"Deferred","name":"vault","arguments":["hunter2"]}`},
		"redacted":  {value: `"Sensitive [value redacted]"`},
		"inspected": {value: `"#<Sensitive [value redacted]>"`},
		"Ruby":      {value: `!ruby/object:Puppet::Pops::Types::PSensitiveType::Sensitive {value: hunter2}`},
	} {
		t.Run(name, func(t *testing.T) {
			rest := strings.ReplaceAll(`"sensitive_parameters":[`+form.listed+`],"parameters":{"hasstatus":false,
				"name": V,"ensure": V,"pattern": V,"source": V,"install_options":[ V,{"KEY": V}]}}`, " V", " "+form.value)
			text := catalogOf("n", `{"type":"Service","title":"s",`+rest, `{"type":"Package","title":"p",`+rest)
			if name == "Ruby" {
				text = "---\n" + text
			}
			c := parsedCatalog(t, text)
			declaredtest.Equal(t, c.services, []declared.Service{{Name: "s", NoStatus: true, Opaque: true}}, cmpopts.IgnoreFields(declared.Service{}, "Origin"))
			declaredtest.Equal(t, c.packages, []declared.Package{{Name: "p", Options: []declared.Option{{Sensitive: true}, {Name: "KEY", HasValue: true, Sensitive: true}}}},
				cmpopts.IgnoreFields(declared.Package{}, "Origin"), cmpopts.IgnoreFields(declared.Option{}, "Value"))
		})
	}
}

func TestABrokenFileGivesOneMessage(t *testing.T) {
	catalog, report := sample(t, "flapping.json"), sample(t, "flapping.yaml")
	for _, c := range []struct{ file, content, want string }{
		{debianCatalog, "", "it is empty"},
		{debianCatalog, catalog[:500], "it is cut short"},
		{debianCatalog, catalog[:len(catalog)-2], "it is cut short"},
		{debianCatalog, catalog + catalog, "not valid JSON after byte"},
		{debianCatalog, `{"resources":[{"type":hunter2}]}`, "not valid JSON after byte 14"},
		{debianCatalog, `{"resources":["hunter2"]}`, "not a Puppet catalog"},
		{debianCatalog, `{"resources":[{"mode":"managed"}]}`, "not a Puppet catalog"},
		{debianCatalog, `{"name":"package.json"}`, "not a Puppet catalog"},
		{debianCatalog, "<html>hunter2</html>", "not a Puppet catalog"},
		{debianCatalog, report, "give it with --last-run"},
		{debianCatalog, `{"x":` + strings.Repeat("[", 1e6), "nested too deeply"},
		{debianCatalog, strings.Repeat(`{"data":`, 1e5), "nested too deeply"},
		{debianCatalog, `[{"resources":[]},{"resources":[]}]`, "several catalogs"},
		{debianCatalog, `{"resources":{"href":"/pdb"}}`, "not a Puppet catalog"},
		{debianReport, "--- !ruby/object:Puppet::Transaction::Report\nhost: a\nlogs: []\nmetrics: {}\nrecords: {}\ntime: 2010-01-01", "too old to list resources"},
		{debianReport, " \n", "it is empty"},
		{debianReport, "\x00\x00\x00\x00\x00", "it is not text"},
		{debianReport, "a: *hunter2", "a value starts with *"},
		{debianReport, "hunter2", "not a Puppet run report"},
		{debianReport, catalog, "give it with --catalog"},
		{debianReport, sample(t, "summary.yaml"), "that is last_run_report.yaml"},
		{debianReport, report + declaredtest.AliasBomb(), "aliases expand too far"},
		{debianReport, strings.Repeat("[", 1e6), "nested too deeply"},
		{debianReport, "[" + strings.Repeat("a,", 1_000_001), "the limit is 1000000 lines and list items"},
		{debianReport, strings.Repeat("- ", 200) + "x", "nested too deeply"},
	} {
		h := declaredtest.Files{c.file: c.content}.Host(t)
		state := load(h)
		got := fmt.Sprint(state.Unread)
		if len(state.Unread) != 1 || state.Unread[0].Subject != h.System(c.file) || !strings.Contains(got, c.want) ||
			strings.Contains(got, "hunter2") {
			t.Errorf("%.40q: got %s, want %q", c.content, got, c.want)
		}
	}
}

func TestAReportCutAnywhereIsRefused(t *testing.T) {
	for name, tail := range map[string]string{"flapping.yaml": "\ncorrective_change", "report-2.7.yaml": "\n  status"} {
		text := sample(t, name)
		for n := 0; n < strings.Index(text, tail); n += 13 {
			if _, err := readReport(strings.NewReader(text[:n])); err == nil {
				t.Fatalf("%s was read, though it ends in %q", name, text[max(0, n-40):n])
			}
		}
	}
}

func TestSkimmingLosesNothingThatIsRead(t *testing.T) {
	text := strings.NewReplacer("Notify[after]", "File[/etc/a&b]", "- after\n    - class", "- &1 after\n    - class", "title: ghost\n", "title: *1\n").Replace(sample(t, "failed.yaml"))
	short, _, _ := skim(strings.NewReader(text))
	if _, err := yamlnode.Parse(short); err != nil || bytes.Contains(short, []byte("title: hourly")) {
		t.Fatalf("%v:\n%s", err, short)
	}
	skimmed, err := readReport(strings.NewReader(text))
	declaredtest.Must(t, err)
	whole, err := readReport(strings.NewReader(strings.Replace(text, "resource_statuses:", "resource_statuses: ", 1)))
	declaredtest.Must(t, err)
	declaredtest.Equal(t, skimmed.services, whole.services)
	declaredtest.Equal(t, skimmed.all, whole.all)
	declaredtest.Equal(t, skimmed.Outcomes, whole.Outcomes)
}

func TestAFilePastTheLimitIsNotRead(t *testing.T) {
	for file, want := range map[string]string{debianCatalog: "256 MiB", debianReport: "64 MiB"} {
		h := declaredtest.Files{file: ""}.Host(t)
		declaredtest.Must(t, os.Truncate(h.System(file), maxCatalog+1))
		if got := fmt.Sprint(load(h).Unread); !strings.Contains(got, "too large: the limit is "+want) {
			t.Errorf("got %s", got)
		}
	}
}

func FuzzPuppetFiles(f *testing.F) {
	for _, name := range []string{"flapping.json", "catalog-2.7.yaml", "report-2.7.yaml"} {
		f.Add([]byte(sample(f, name)))
	}
	f.Add([]byte(siteManifest))
	f.Add([]byte("[main]\nvardir = $a/${vardir}\nruntimeout=5m"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, notCatalog := readCatalog(bytes.NewReader(data), "")
		_, notReport := readReport(bytes.NewReader(data))
		parseManifest(tokenize(string(data)))
		cronJob(string(data), 0, &declared.Agent{})
		for _, err := range []error{notCatalog, notReport} {
			if err != nil && len(err.Error()) > 200 {
				t.Errorf("the message quotes the file: %v", err)
			}
		}
		if timeout := parseSettings(data)["main"].runTimeout(); timeout < 0 {
			t.Errorf("runtimeout is %v", timeout)
		}
	})
}

// BenchmarkLoad reads 50 MB catalogs of the shapes that cost most, and a large
// report. Sys-MiB is the process's high-water mark, so run one case at a time.
func BenchmarkLoad(b *testing.B) {
	file := func(content int) string {
		return `{"type":"File","title":"/srv/file%d","tags":["file","class","profile::app"],"file":"/etc/puppet/code/app.pp","line":7,` +
			`"exported":false,"parameters":{"ensure":"file","mode":"0644","content":"` + strings.Repeat("x", content) + `"}},`
	}
	head, tail, _ := strings.Cut(sample(b, "flapping.yaml"), "resource_statuses:\n")
	status, _, _ := strings.Cut(tail, "  Schedule[puppet]:")
	for _, c := range []struct {
		name, path, head, each, tail string
		size                         int
	}{
		{"catalog of small files", debianCatalog, `{"resources":[`, file(10), running("puppet") + "]}", 50e6},
		{"catalog of large files", debianCatalog, `{"resources":[`, file(5e6), running("puppet") + "]}", 50e6},
		{"report", debianReport, head + "resource_statuses:\n", strings.Replace(status, "Service[puppet]", "File[/srv/file%d]", 1), tail, 10e6},
	} {
		b.Run(c.name, func(b *testing.B) {
			h := declaredtest.Files{c.path: ""}.Host(b)
			f, err := os.Create(h.System(c.path))
			declaredtest.Must(b, err)
			w := bufio.NewWriter(f)
			fmt.Fprint(w, c.head)
			for i := range c.size / len(c.each) {
				fmt.Fprintf(w, c.each, i)
			}
			fmt.Fprint(w, c.tail)
			declaredtest.Must(b, w.Flush())
			declaredtest.Must(b, f.Close())
			b.SetBytes(int64(c.size))
			for b.Loop() {
				declaredtest.Equal(b, len(load(h).Services), 1)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys>>20), "Sys-MiB")
		})
	}
}

func TestWhatEachProviderAsks(t *testing.T) {
	for parameters, want := range map[string]string{
		`"provider":"systemd","hasstatus":false`:                     "systemd",
		`"provider":"debian"`:                                        "systemd",
		`"provider":"debian","hasstatus":false`:                      "ps for app",
		`"provider":"redhat"`:                                        "the script",
		`"provider":"redhat","hasstatus":false,"binary":"/opt/acme"`: "ps for /opt/acme",
		`"provider":"base","binary":"/opt/acme","pattern":"acmed"`:   "ps for acmed",
	} {
		service := parsedCatalog(t, catalogOf("n", `{"type":"Service","title":"app","parameters":{`+parameters+`}}`)).services[0]
		got := "systemd"
		if check := (Manager{}).Check(service, true); check.Search != nil {
			got = "ps for " + check.Search.Pattern
		} else if check.AsksScript {
			got = "the script"
		}
		if got != want {
			t.Errorf("%s: under systemd it asks %s, want %s", parameters, got, want)
		}
	}
}
