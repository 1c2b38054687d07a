package managers

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/report/why"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

const debianCatalog = "/var/cache/puppet/client_data/catalog/n.json"

// catalogOf declares these services running.
func catalogOf(names ...string) string {
	var resources []string
	for _, name := range names {
		resources = append(resources, fmt.Sprintf(`{"type":"Service","title":%q,"parameters":{"ensure":"running"}}`, name))
	}
	return `{"resources":[` + strings.Join(resources, ",") + "]}"
}

func load(t testing.TB, h *host.Host, sources Sources) *declared.State {
	t.Helper()
	state, err := Load(h, sources)
	declaredtest.Must(t, err)
	return state
}

func TestAPipeCanBeNamed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no /dev/fd")
	}
	r, w, err := os.Pipe()
	declaredtest.Must(t, err)
	defer r.Close()
	fmt.Fprint(w, "services: {app: running}")
	declaredtest.Must(t, w.Close())
	h, sources := declaredtest.Files{}.Host(t), Sources{Config: fmt.Sprintf("/dev/fd/%d", r.Fd())}
	declaredtest.Must(t, sources.Prepare(h))
	for range 2 {
		declaredtest.Equal(t, declaredtest.Wanted(load(t, h, sources)), "app=running")
	}
}

func TestUsersMistakesAreErrors(t *testing.T) {
	h := declaredtest.Files{}.Host(t)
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
	h := declaredtest.Files{
		debianCatalog:        catalogOf("a", "b.service", "c"),
		"/etc/hostmend.yaml": "services: {b: stopped, c: stopped}",
	}.Host(t)
	state := load(t, h, Sources{Expect: []string{"a=running", "c=running", "d=Stopped"}})
	declaredtest.Equal(t, declaredtest.Wanted(state), "a=running b.service=stopped c=running d=stopped")
	var origins []string
	for _, s := range state.Services {
		origins = append(origins, strings.ReplaceAll(s.String(), h.Prefix, ""))
	}
	declaredtest.Equal(t, origins, []string{"Service[a]", "Service[b.service], /etc/hostmend.yaml:1", "Service[c], --expect", "--expect"})
}

func TestTwoDeclarationsOfOneServiceAreBothKept(t *testing.T) {
	h := declaredtest.Files{debianCatalog: strings.Replace(catalogOf("a", "a.service"), "running", "stopped", 1)}.Host(t)
	services := load(t, h, Sources{}).Services
	declaredtest.Equal(t, len(services) == 2 && services[0].Contradicts(services[1]), true)
	declaredtest.Equal(t, declaredtest.Wanted(load(t, h, Sources{Expect: []string{"a=stopped"}})), "a=stopped a.service=stopped")
}

func TestSourcesAreListed(t *testing.T) {
	h := declaredtest.Files{debianCatalog: catalogOf("a"), "/etc/hostmend.yaml": "manager: salt"}.Host(t)
	var got []string
	for _, s := range load(t, h, Sources{Expect: []string{"a=running"}}).Sources {
		got = append(got, fmt.Sprint(s.Manager, " ", filepath.Base(s.File), " ", !s.Time.IsZero()))
	}
	declaredtest.Equal(t, got, []string{"Puppet n.json true", "Salt hostmend.yaml true", "Salt --expect false"})
}

func TestAnIgnoreMayNameItsSubjectByAnyOfItsNames(t *testing.T) {
	for id, want := range map[string]string{
		"a-x:nginx":          "a-x:nginx.service",
		"a-x:ssh.service":    "a-x:ssh",
		"a-x:sshd":           "a-x:ssh",
		"b-x:sshd":           "b-x:/run/sshd.pid",
		"a-x:nginx-exporter": "",
		"b-x:nginx":          "",
		"c-x:nginx":          "", // a symptom does not stand for its cause
	} {
		var report finding.Report
		report.Services = append(report.Services,
			finding.Service{Name: "ssh", Aliases: []string{"sshd"}, Pidfiles: []string{"/run/sshd.pid"}})
		for _, id := range []string{"a-x:nginx.service", "a-x:ssh", "b-x:/run/sshd.pid"} {
			code, subject, _ := strings.Cut(id, ":")
			report.Found(finding.Rule{Code: code}.On(subject, finding.Error))
		}
		report.Findings[0].Symptoms = []string{"c-x:nginx.service"}
		h := declaredtest.Files{"/etc/hostmend.yaml": "ignore: [{id: '" + id + "', reason: known}]"}.Host(t)
		load(t, h, Sources{}).SetAside(&report, time.Now(), why.OwnID)
		var got []string
		for _, f := range report.Ignored {
			got = append(got, f.ID)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s sets aside %q, want %q", id, got, want)
		}
	}
}
