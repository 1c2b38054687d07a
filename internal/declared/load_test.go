package declared

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hostmend/hostmend/internal/host"
)

const (
	debianCatalog = "/var/cache/puppet/client_data/catalog/node1.example.test.json"
	debianReport  = "/var/cache/puppet/state/last_run_report.yaml"
)

// files are a scratch host's, by path.
type files map[string]string

// host writes the files, with ROOT in them replaced by the scratch folder.
func (f files) host(t testing.TB) *host.Host {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	h := host.Scratch(dir, time.Minute)
	h.OS = "linux"
	for name, content := range f {
		must(t, os.MkdirAll(filepath.Dir(dir+name), 0o755))
		must(t, os.WriteFile(dir+name, []byte(strings.ReplaceAll(content, "ROOT", filepath.ToSlash(dir))), 0o644))
	}
	return h
}

func load(t testing.TB, h *host.Host, sources Sources) *State {
	t.Helper()
	state, err := Load(h, sources)
	must(t, err)
	return state
}

// sample returns a file of testdata, whose manifest is then one that no machine has.
func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../testdata/managers/puppet", name))
	must(t, err)
	return strings.ReplaceAll(string(data), "/tmp/s.pp", "/nowhere/s.pp")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty())...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// wanted lists the services as "NAME=ENSURE".
func wanted(s *State) string {
	var all []string
	for _, service := range s.Services {
		all = append(all, fmt.Sprintf("%s=%s", service.Name, service.Ensure))
	}
	return strings.Join(all, " ")
}

func age(t testing.TB, name string, by time.Duration) {
	t.Helper()
	must(t, os.Chtimes(name, time.Time{}, time.Now().Add(-by)))
}

func catalogOf(certname string, resources ...string) string {
	return fmt.Sprintf(`{"name":%q,"version":1,"resources":[%s]}`, certname, strings.Join(resources, ","))
}

func running(name string) string {
	return fmt.Sprintf(`{"type":"Service","title":%q,"parameters":{"ensure":"running"}}`, name)
}

func TestNoPuppetIsSilent(t *testing.T) {
	equal(t, load(t, files{}.host(t), Sources{}), &State{}, cmpopts.IgnoreFields(State{}, "ConfigFile"))
}

func TestCatalogAndReportMakeOneAccount(t *testing.T) {
	h := files{debianCatalog: sample(t, "flapping.json"), debianReport: sample(t, "flapping.yaml")}.host(t)
	state := load(t, h, Sources{})
	equal(t, state.Services, []Service{{
		Origin: Origin{Manager: Puppet, Resource: "Service[puppet]", Title: "puppet", File: "/nowhere/s.pp", Line: 1},
		Name:   "puppet", Ensure: Stopped, Provider: "debian",
		Events: []Event{{Property: "ensure", From: "running", To: "stopped", Message: "ensure changed 'running' to 'stopped'"}},
	}})
	statedir := filepath.Clean(h.System("/var/cache/puppet/state"))
	equal(t, state.Agent, &Agent{
		RunLock: filepath.Join(statedir, "agent_catalog_run.lock"), DisabledLock: filepath.Join(statedir, "agent_disabled.lock"),
		StateDir: statedir, ReportDir: filepath.Join(statedir, "../reports"), Certname: "node1.example.test", RunTimeout: time.Hour,
	})
	equal(t, len(state.Unread)+len(state.Unused), 0)
}

func TestEveryPackagingIsFound(t *testing.T) {
	const cached = "/client_data/catalog/n.json"
	catalog := catalogOf("n", running("app"))
	for name, scene := range map[string]files{
		"linux Debian":   {"/var/cache/puppet" + cached: catalog},
		"linux old":      {"/var/lib/puppet" + cached: catalog},
		"darwin OpenVox": {"/opt/puppetlabs/puppet/cache" + cached: catalog},
		"windows now":    {"/ProgramData/PuppetLabs/puppet/cache" + cached: catalog},
		"windows old":    {"/ProgramData/PuppetLabs/puppet/var" + cached: catalog},
		"linux vardir":   {"/srv/p" + cached: catalog, "/etc/puppet/puppet.conf": "\ufeff[main]\r\n  vardir = \"ROOT/srv/p\"\r\n"},
		"linux sections": {"/etc/puppet/v" + cached: catalog, "/etc/puppet/puppet.conf": "[agent]\nvardir=${confdir}/v {owner = service}\n[main]\nvardir=/x\n[server]\nvardir=/y\n#vardir=/z"},
		"linux circle":   {"/d/catalog/n.json": catalog, "/etc/puppet/puppet.conf": "vardir=/$statedir$statedir\nclient_datadir=ROOT/d"},
	} {
		t.Run(name, func(t *testing.T) {
			h := scene.host(t)
			h.OS = strings.Fields(name)[0]
			equal(t, wanted(load(t, h, Sources{})), "app=running")
		})
	}
}

func TestRunTimeout(t *testing.T) {
	for text, want := range map[string]time.Duration{"": time.Hour, "0": 0, "90": 90 * time.Second, "30m": 30 * time.Minute, "2d": 48 * time.Hour, "soon": time.Hour} {
		equal(t, settings{"runtimeout": text}.runTimeout(), want)
	}
}

func TestTheInstallLastAtWorkWins(t *testing.T) {
	const old = "/opt/puppetlabs/puppet/cache/state/last_run_report.yaml"
	h := files{old: sample(t, "failed.yaml"), debianReport: sample(t, "noop.yaml")}.host(t)
	age(t, h.System(old), time.Hour)
	equal(t, wanted(load(t, h, Sources{})), "puppet=stopped")
}

func TestAnotherCertnamesCatalogIsPassedOver(t *testing.T) {
	scene := files{"/var/cache/puppet/client_data/catalog/template.json": catalogOf("template", running("theirs")), debianReport: sample(t, "noop.yaml")}
	state := load(t, scene.host(t), Sources{})
	equal(t, wanted(state), "puppet=stopped")
	equal(t, state.Unused[0].Detail, "it is the catalog of template, and this agent is node1.example.test")

	scene[debianCatalog] = catalogOf("node1.example.test", running("ours"))
	h := scene.host(t)
	age(t, h.System(debianCatalog), time.Hour)
	equal(t, wanted(load(t, h, Sources{})), "ours=running puppet=stopped")
}

func TestCatalogAndReportOfDifferentRuns(t *testing.T) {
	const month = 30 * 24 * time.Hour
	for _, c := range []struct {
		older string
		by    time.Duration
		want  string
	}{
		{debianCatalog, time.Hour, "puppet=stopped app=running"},
		{debianCatalog, month, "puppet=stopped"},
		{debianReport, time.Hour, "puppet=running app=running"},
		{debianReport, month, "puppet=running app=running"},
	} {
		h := files{debianCatalog: catalogOf("node1.example.test", running("puppet"), running("app")), debianReport: sample(t, "flapping.yaml")}.host(t)
		age(t, h.System(c.older), c.by)
		state := load(t, h, Sources{})
		equal(t, wanted(state), c.want)
		equal(t, len(state.Unused) == 1, c.by == month)
	}
}

func TestNamedFilesAreLocalAndFoundOnesInTheImage(t *testing.T) {
	image, err := host.Image(files{debianReport: sample(t, "noop.yaml")}.host(t).Prefix, time.Minute)
	must(t, err)
	local := files{"/c.json": catalogOf("elsewhere", `{"type":"Service","title":"app","parameters":{"status":"true"}}`)}.host(t).System("/c.json")
	state := load(t, image, Sources{Catalog: local})
	equal(t, wanted(state), "app= puppet=stopped")
	equal(t, state.Services[0].StatusFrom, filepath.Clean(local))
	equal(t, state.Agent.RunLock, "/var/cache/puppet/state/agent_catalog_run.lock")
}

func TestAPipeCanBeNamed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no /dev/fd")
	}
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	fmt.Fprint(w, "services: {app: running}")
	must(t, w.Close())
	h, sources := files{}.host(t), Sources{Config: fmt.Sprintf("/dev/fd/%d", r.Fd())}
	must(t, sources.Prepare(h))
	for range 2 {
		equal(t, wanted(load(t, h, sources)), "app=running")
	}
}

func TestUsersMistakesAreErrors(t *testing.T) {
	h := files{}.host(t)
	for want, sources := range map[string]Sources{
		`--expect "app": write NAME=running or NAME=stopped`: {Expect: []string{"app"}},
		`--expect "=running"`:                                {Expect: []string{"=running"}},
		`--expect "app=up"`:                                  {Expect: []string{"app=up"}},
		"app cannot be both running and stopped":             {Expect: []string{"app.service=running", "app=stopped"}},
		"--catalog: gone.json: ":                             {Catalog: "gone.json"},
		"--last-run: gone.yaml: ":                            {LastRun: "gone.yaml"},
		"the config file gone.yaml: ":                        {Config: "gone.yaml"},
	} {
		if _, err := Load(h, sources); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestExpectOverridesTheConfigWhichOverridesPuppet(t *testing.T) {
	h := files{
		debianCatalog:        catalogOf("n", running("a"), running("b.service"), running("c")),
		"/etc/hostmend.yaml": "services: {b: stopped, c: stopped}",
	}.host(t)
	state := load(t, h, Sources{Expect: []string{"a=running", "c=running", "d=Stopped"}})
	equal(t, wanted(state), "a=running b.service=stopped c=running d=stopped")
	var origins []string
	for _, s := range state.Services {
		origins = append(origins, strings.ReplaceAll(s.String(), h.Prefix, ""))
	}
	equal(t, origins, []string{"Service[a]", "Service[b.service], /etc/hostmend.yaml:1", "Service[c], --expect", "--expect"})
}

func TestDeniedAccessIsUnread(t *testing.T) {
	if runtime.GOOS == "windows" || host.Privileged() {
		t.Skip("modes deny this user nothing; the lab tries it as another")
	}
	h := files{debianCatalog: sample(t, "flapping.json"), debianReport: sample(t, "flapping.yaml")}.host(t)
	vardir := h.System("/var/cache/puppet")
	must(t, os.Chmod(vardir, 0))
	t.Cleanup(func() { must(t, os.Chmod(vardir, 0o755)) })
	unread := load(t, h, Sources{}).Unread
	if len(unread) != 1 || unread[0].Subject != vardir || unread[0].Remedy != host.Elevate {
		t.Errorf("got %+v", unread)
	}
}
