package puppet

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

const (
	debianCatalog = "/var/cache/puppet/client_data/catalog/node1.example.test.json"
	debianReport  = "/var/cache/puppet/state/last_run_report.yaml"
)

func load(h *host.Host) *declared.State { return Manager{}.Read(h, source.Given{}) }

// sample returns a file of testdata, whose manifest is then one that no machine has.
func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../../testdata/managers/puppet", name))
	declaredtest.Must(t, err)
	return strings.ReplaceAll(string(data), "/tmp/s.pp", "/nowhere/s.pp")
}

func age(t testing.TB, name string, by time.Duration) {
	t.Helper()
	declaredtest.Must(t, os.Chtimes(name, time.Time{}, time.Now().Add(-by)))
}

func catalogOf(certname string, resources ...string) string {
	return fmt.Sprintf(`{"name":%q,"version":1,"resources":[%s]}`, certname, strings.Join(resources, ","))
}

func running(name string) string {
	return fmt.Sprintf(`{"type":"Service","title":%q,"parameters":{"ensure":"running"}}`, name)
}

func TestNoPuppetIsSilent(t *testing.T) {
	declaredtest.Equal(t, load(declaredtest.Files{}.Host(t)), &declared.State{})
}

func TestCatalogAndReportMakeOneAccount(t *testing.T) {
	h := declaredtest.Files{debianCatalog: sample(t, "flapping.json"), debianReport: sample(t, "flapping.yaml")}.Host(t)
	state := load(h)
	declaredtest.Equal(t, state.Services, []declared.Service{{
		Origin: declared.Origin{Manager: declared.Puppet, Resource: "Service[puppet]", Title: "puppet", File: "/nowhere/s.pp", Line: 1},
		Name:   "puppet", Ensure: declared.Stopped, Provider: "debian",
		Events: []declared.Event{{Property: "ensure", From: "running", To: "stopped", Message: "ensure changed 'running' to 'stopped'"}},
	}})
	statedir := h.System("/var/cache/puppet/state")
	declaredtest.Equal(t, state.Agent, &declared.Agent{
		RunLock: statedir + "/agent_catalog_run.lock", DisabledLock: statedir + "/agent_disabled.lock",
		StateDir: statedir, ReportDir: h.System("/var/cache/puppet/reports"), Certname: "node1.example.test",
		RunTimeout:  time.Hour,
		RunInterval: 30 * time.Minute, Ran: state.Runs[0].Time,
	})
	declaredtest.Equal(t, len(state.Unread)+len(state.Unused), 0)
}

func TestEveryPackagingIsFound(t *testing.T) {
	const cached = "/client_data/catalog/n.json"
	catalog := catalogOf("n", running("app"))
	for name, scene := range map[string]declaredtest.Files{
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
			h := scene.Host(t)
			h.OS = strings.Fields(name)[0]
			declaredtest.Equal(t, declaredtest.Wanted(load(h)), "app=running")
		})
	}
}

func TestRunTimeout(t *testing.T) {
	for text, want := range map[string]time.Duration{"": time.Hour, "0": 0, "90": 90 * time.Second, "30m": 30 * time.Minute, "2d": 48 * time.Hour, "soon": time.Hour} {
		declaredtest.Equal(t, settings{"runtimeout": text}.runTimeout(), want)
	}
}

func TestTheInstallLastAtWorkWins(t *testing.T) {
	const old = "/opt/puppetlabs/puppet/cache/state/last_run_report.yaml"
	h := declaredtest.Files{old: sample(t, "failed.yaml"), debianReport: sample(t, "noop.yaml")}.Host(t)
	age(t, h.System(old), time.Hour)
	declaredtest.Equal(t, declaredtest.Wanted(load(h)), "puppet=stopped")
}

func TestAnotherCertnamesCatalogIsPassedOver(t *testing.T) {
	scene := declaredtest.Files{"/var/cache/puppet/client_data/catalog/template.json": catalogOf("template", running("theirs")), debianReport: sample(t, "noop.yaml")}
	state := load(scene.Host(t))
	declaredtest.Equal(t, declaredtest.Wanted(state), "puppet=stopped")
	declaredtest.Equal(t, state.Unused[0].Detail, "it is the catalog of template, and this agent is node1.example.test")

	scene[debianCatalog] = catalogOf("node1.example.test", running("ours"))
	h := scene.Host(t)
	age(t, h.System(debianCatalog), time.Hour)
	declaredtest.Equal(t, declaredtest.Wanted(load(h)), "ours=running puppet=stopped")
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
		h := declaredtest.Files{debianCatalog: catalogOf("node1.example.test", running("puppet"), running("app")), debianReport: sample(t, "flapping.yaml")}.Host(t)
		age(t, h.System(c.older), c.by)
		state := load(h)
		declaredtest.Equal(t, declaredtest.Wanted(state), c.want)
		declaredtest.Equal(t, len(state.Unused) == 1, c.by == month)
	}
}

func TestNamedFilesAreLocalAndFoundOnesInTheImage(t *testing.T) {
	image, err := host.Image(declaredtest.Files{debianReport: sample(t, "noop.yaml")}.Host(t).Prefix, time.Minute)
	declaredtest.Must(t, err)
	local := declaredtest.Files{"/c.json": catalogOf("elsewhere", `{"type":"Service","title":"app","parameters":{"status":"true"}}`)}.Host(t).System("/c.json")
	state := Manager{}.Read(image, source.Given{Catalog: source.File{Name: local, Given: true}})
	declaredtest.Equal(t, declaredtest.Wanted(state), "app= puppet=stopped")
	declaredtest.Equal(t, state.Services[0].StatusFrom, local)
	declaredtest.Equal(t, state.Agent.RunLock, "/var/cache/puppet/state/agent_catalog_run.lock")
}

func TestDeniedAccessIsUnread(t *testing.T) {
	if runtime.GOOS == "windows" || host.Privileged() {
		t.Skip("modes deny this user nothing; the lab tries it as another")
	}
	h := declaredtest.Files{debianCatalog: sample(t, "flapping.json"), debianReport: sample(t, "flapping.yaml")}.Host(t)
	vardir := h.System("/var/cache/puppet")
	declaredtest.Must(t, os.Chmod(vardir, 0))
	t.Cleanup(func() { declaredtest.Must(t, os.Chmod(vardir, 0o755)) })
	unread := load(h).Unread
	if len(unread) != 1 || unread[0].Subject != vardir || unread[0].Remedy != host.Elevate {
		t.Errorf("got %+v", unread)
	}
}
