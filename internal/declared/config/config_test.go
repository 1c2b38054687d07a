package config

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/why"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

const fullConfig = `# Géré à la main
version: 1
manager: ansible
services:
  - name: nginx
    ensure: running
    enable: true
    provider: sysvinit
    hasstatus: false
    pattern: 'nginx: master'
    status: /usr/bin/check
packages:
  - name: Python
    version: 3.10
    source: \\fs01\pkgs\python.msi
    install_options: [{ALLUSERS: 1}]
pidfiles:
  - path: /run/app.pid
    program: /usr/bin/app
ignore:
  # until the move
  - id: pidfile-stale:/run/old.pid
    reason: déjà vu
    expires: 2027-01-31
`

func parsedConfig(t testing.TB, text string) *Config {
	t.Helper()
	c, err := parseConfig([]byte(text), source.File{Name: "c.yaml"})
	declaredtest.Must(t, err)
	return c
}

func asWindowsSavesIt(t testing.TB, text string) []string {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	declaredtest.Must(t, err)
	return []string{text, crlf, "\ufeff" + crlf, wide}
}

func TestConfigReadsHoweverItWasSaved(t *testing.T) {
	at := func(title string, line int) declared.Origin {
		return declared.Origin{Manager: declared.Ansible, Title: title, File: "c.yaml", Line: line}
	}
	want := &Config{
		Manager: declared.Ansible,
		Services: []declared.Service{{
			Origin: at("nginx", 5), Name: "nginx", Ensure: declared.Running, Enable: declared.Enabled, Provider: "sysvinit",
			NoStatus: true, Pattern: "nginx: master", Status: "/usr/bin/check", StatusFrom: "c.yaml",
		}},
		Packages: []declared.Package{{
			Origin: at("Python", 13), Name: "Python", Ensure: "3.10", Source: `\\fs01\pkgs\python.msi`,
			Options: []declared.Option{{Name: "ALLUSERS", Value: "1", HasValue: true}},
		}},
		Pidfiles: []declared.Pidfile{{Origin: at("/run/app.pid", 18), Path: "/run/app.pid", Program: "/usr/bin/app"}},
		Ignores:  []declared.Ignore{{Origin: at("pidfile-stale:/run/old.pid", 22), ID: "pidfile-stale:/run/old.pid", Reason: "déjà vu", Expires: "2027-01-31"}},
	}
	for _, text := range asWindowsSavesIt(t, fullConfig) {
		declaredtest.Equal(t, parsedConfig(t, text), want)
	}
}

func TestNaturalSpellingsMeanTheSame(t *testing.T) {
	for _, spellings := range [][]string{
		{
			"services: [{name: named, ensure: running}]", "services: {named: running}", "services: {named: {state: started}}",
			"services: [named: running]", "services: [named: {ensure: true}]", "services: [named=running]",
			"services: {name: named, ensure: running}", "Services: [{Name: named, Ensure: Running}]",
			"services: [{<<: {ensure: running}, name: named}]", `{"services": [{"name": "named", "ensure": "running"}]}`,
		},
		{
			"packages: [{name: P, ensure: 1.0, install_options: [A=1]}]", "packages: {P: {version: '1.0', install-options: {A: 1}}}",
			"packages: [{name: P, ensure: installed, version: 1.0, options: A=1}]",
		},
		{"pidfiles: [/run/a.pid]", "pidfiles: [path: /run/a.pid]", "pidfiles: {/run/a.pid: }"},
		{"pidfiles: [{path: /run/a.pid, daemon: a}]", "pidfiles: {/run/a.pid: a}"},
		{
			"ignore: [{id: 'a-*', reason: r, expires: 2027-01-02}]", "ignore: [{pattern: 'a-*', reason: r, expiry: '2027-01-02T10:00:00Z'}]",
			"ignore: {'a-*': {reason: r, until: 2027/1/2}}",
		},
		{"", "# nothing yet", "---\n", "services:\nignore: []\n---\n"},
	} {
		for _, text := range spellings[1:] {
			declaredtest.Equal(t, parsedConfig(t, text), parsedConfig(t, spellings[0]), cmpopts.IgnoreTypes(declared.Origin{}))
		}
	}
}

func TestAMistakeGetsItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nservcies: []":                              `:2: the config file has no key "servcies": did you mean "services"?`,
		"services:\n- name: a\n  ensur: running":      `:3: a service has no key "ensur": did you mean "ensure"?`,
		"services:\n- nam: nginx":                     `:2: a service has no key "nam": did you mean "name"?`,
		"services:\n  a:\n    stat: running":          `:3: a service has no key "stat": did you mean "ensure"?`,
		"services:\n- ensure: running":                ":2: a service needs its name",
		"services: {a: up}":                           `:1: ensure cannot be "up": write running or stopped`,
		"services: {a: {status: running}}":            `did you mean "ensure: running"?`,
		"services: {a: {status: [hunter2]}}":          ":1: status takes one value",
		"services: {a: {status hunter2}}":             `has no key "status"`,
		"services:\n- a\n- a":                         ":3: a is already declared on line 2",
		"services: []\nservices: []":                  ":2: services is given twice",
		"services: {a: {ports: [80, http]}}":          ":1: ports takes a list of numbers",
		"services: {a: {ports: 70000}}":               ":1: ports takes a list of numbers",
		"services: {a: {url: 'pat:hunter2@host/up'}}": ":1: url takes an http:// or https:// address",
		"services: nginx":                             ":1: a list is wanted here",
		"packages: {a: {ensure: 1, version: 2}}":      "version and ensure disagree",
		`packages: {a: {source: "C:\pkgs"}}`:          "put text with backslashes in single quotes",
		"pidfiles: [app.pid]":                         "must be absolute",
		"ignore: [id: a-b]":                           "needs its reason",
		"ignore: {a: {reason: r, until: 1/2/2027}}":   "written YYYY-MM-DD",
		"services:\n\t- a": "line 2: found character that cannot start any token: " +
			"indent with spaces",
		"manager: cfengine":             "write puppet, ansible, chef or salt",
		"version: 2":                    "reads version 1",
		"- services":                    "must be a mapping",
		"services: []\n---\nignore: []": "line 2 starts a second YAML document",
		"\n# caf\xe9":                   ":2: this is not UTF-8",
		declaredtest.AliasBomb():        "aliases expand too far",
		strings.Repeat("#", maxSize+1):  "the limit is 1 MiB",
	} {
		h := declaredtest.Files{"/c.yaml": text}.Host(t)
		_, err := Read(h, source.File{Name: h.System("/c.yaml"), Given: true})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "c.yaml") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.50q: got %v, want %s", text, err, want)
		}
	}
}

func TestADefaultConfigThatOthersCanWriteIsNotUsed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	h := declaredtest.Files{"/etc/hostmend.yaml": "ignore: {'*': hush}"}.Host(t)
	declaredtest.Must(t, os.Chmod(h.System("/etc/hostmend.yaml"), 0o666))
	state, err := Read(h, source.File{})
	declaredtest.Must(t, err)
	if len(state.Ignores) != 0 || len(state.Unread) != 1 || state.Path != "" {
		t.Errorf("got %+v", state)
	}
}

func TestIgnoredFindingsAreKeptAndExpire(t *testing.T) {
	state := declared.State{Ignores: parsedConfig(t, `ignore:
- {id: 'a-x:/run/*.pid', reason: pattern}
- {id: b-x, reason: rule, expires: 2027-01-31}
- {id: 'c-x:\\fs\p(1)', reason: old, expires: 2027-01-30}`).Ignores}
	var report finding.Report
	for _, id := range []string{"a-x:/run/deep/a.pid", "a-x:/run/apid", "b-x:any", "b-xy:any", `c-x:\\fs\p(1)`} {
		code, subject, _ := strings.Cut(id, ":")
		report.Found(finding.Rule{Code: code}.On(subject, finding.Error))
	}
	state.SetAside(&report, time.Date(2027, 1, 31, 23, 59, 0, 0, time.Local), why.OwnID)
	var got []string
	for _, f := range report.Ignored {
		got = append(got, "ignored "+f.ID+" "+f.Reason+" "+f.Expires)
	}
	for _, f := range report.Findings {
		got = append(got, f.ID+" "+strings.Join(f.Evidence, ""))
	}
	declaredtest.Equal(t, got, []string{
		"ignored a-x:/run/deep/a.pid pattern ", "ignored b-x:any rule 2027-01-31", "a-x:/run/apid ", "b-xy:any ",
		`c-x:\\fs\p(1) It was ignored until 2027-01-30, which has expired (c.yaml:4): old`,
	})
}

func TestVarRunNamesAFindingUnderRun(t *testing.T) {
	var report finding.Report
	report.Found(finding.Rule{Code: "a-x"}.On("/run/a.pid", finding.Error))
	_, found := report.Find("a-x:/var/run/a.pid")
	state := declared.State{Ignores: parsedConfig(t, "ignore: [{id: 'a-x:/var/run/*.pid', reason: r}]").Ignores}
	state.SetAside(&report, time.Now(), why.OwnID)
	if !found || len(report.Ignored) != 1 {
		t.Errorf("found: %v; ignored: %v", found, report.Ignored)
	}
}

func TestWithIgnoreKeepsEveryByte(t *testing.T) {
	const item = "  - id: a-x:y\n    reason: 'see: #12'\n"
	for before, after := range map[string]string{
		fullConfig:                    strings.Replace(fullConfig, "ignore:\n", "ignore:\n"+item, 1),
		"# mine\n\nservices:   [a]":   "# mine\n\nservices:   [a]\nignore:\n" + item,
		"ignore: # none\nservices:\n": "ignore: # none\n" + item + "services:\n",
		"ignore:\n- b-x: c\n":         "ignore:\n- id: a-x:y\n  reason: 'see: #12'\n- b-x: c\n",
	} {
		want := asWindowsSavesIt(t, after)
		for i, content := range asWindowsSavesIt(t, before) {
			got, err := WithIgnore([]byte(content), declared.Ignore{ID: "a-x:y", Reason: "see: #12"})
			declaredtest.Must(t, err)
			declaredtest.Equal(t, string(got), want[i])
		}
	}
}

func TestWithIgnoreRefusesWhatCouldNotBeRead(t *testing.T) {
	_, broken := WithIgnore([]byte("ignroe: []"), declared.Ignore{ID: "a", Reason: "r"})
	_, noReason := WithIgnore(nil, declared.Ignore{ID: "a"})
	if broken == nil || noReason == nil {
		t.Errorf("got %v and %v", broken, noReason)
	}
}

func FuzzConfig(f *testing.F) {
	for _, text := range []string{
		fullConfig, "", "---\n", "ignore: [] # mine", "# mine\nignore:\n  b: c\n", "ignore: ~", `{"services": ["a"]}`, "ignore:\n  id: b\n  reason: c\n", "  services: [a]\n...\n",
	} {
		f.Add(text, "a-x:'\n\x1b")
	}
	f.Fuzz(func(t *testing.T, text, id string) {
		before, err := parseConfig([]byte(text), source.File{})
		if err != nil {
			return
		}
		added := declared.Ignore{ID: "a" + strings.ToValidUTF8(id, "") + "z", Reason: "r"}
		edited, err := WithIgnore([]byte(text), added)
		if err != nil {
			t.Fatal(errors.Join(errors.New(text), err))
		}
		before.Ignores = append(before.Ignores, added)
		declaredtest.Equal(t, parsedConfig(t, string(edited)), before, cmpopts.IgnoreTypes(declared.Origin{}),
			cmpopts.IgnoreFields(declared.Service{}, "StatusFrom"), cmpopts.SortSlices(func(a, b declared.Ignore) bool { return a.ID+a.Reason < b.ID+b.Reason }))
		if strings.Contains(text, "# mine") && !strings.Contains(string(edited), "# mine") {
			t.Errorf("the comment is lost:\n%s", edited)
		}
	})
}

func TestAVersion1FileKeepsOpening(t *testing.T) {
	const name = "../../../testdata/formats/config-v1.yaml"
	got, err := Read(declaredtest.Files{}.Host(t), source.File{Name: name, Given: true})
	declaredtest.Must(t, err)
	declaredtest.Equal(t, got, &Config{
		Manager: declared.Puppet,
		Services: []declared.Service{
			{Name: "nginx", Ensure: declared.Running, Enable: declared.Enabled, Provider: "debian", NoStatus: true, Pattern: "nginx: master"},
			{Name: "legacy", Ensure: declared.Stopped, Enable: declared.Masked, Status: "/usr/local/bin/legacy-status"},
		},
		Packages: []declared.Package{
			{Name: "Python", Ensure: "3.10", Provider: "windows", Source: `\\fs01\pkgs\python.msi`, Options: []declared.Option{{Name: "/qn"}, {Name: "ALLUSERS", Value: "1", HasValue: true}}},
			{Name: "telnet", Ensure: "absent"},
		},
		Pidfiles: []declared.Pidfile{{Path: "/run/app.pid", Program: "/usr/bin/app"}},
		Ignores:  []declared.Ignore{{ID: "pidfile-stale:/run/old-*.pid", Reason: "removed in the next release", Expires: "2027-01-31"}},
	}, cmpopts.IgnoreTypes(declared.Origin{}, source.File{}), cmpopts.IgnoreFields(Config{}, "Path"), cmpopts.IgnoreFields(declared.Service{}, "StatusFrom"))
	declaredtest.Equal(t, []declared.Manager{got.Services[0].Manager, got.Services[1].Manager, got.Packages[1].Manager}, []declared.Manager{declared.Puppet, declared.Ansible, declared.Salt})
}
