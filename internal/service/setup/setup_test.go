package setup_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/testkit/scene"
)

func ago(hours time.Duration) time.Time { return scene.Start.Add(-hours * time.Hour) }

func database(t *testing.T) *setup.Files {
	t.Helper()
	s, err := scene.Read("testdata/server.txtar", "")
	if err != nil {
		t.Fatal(err)
	}
	file := func(name string) *declared.Resource {
		return &declared.Resource{
			Origin: declared.Origin{Resource: "File[" + name + "]"}, Kind: declared.FileKind, Name: "/opt/shop/" + name,
		}
	}
	wrote := declared.Outcome{Resource: *file("notifies"), Events: []declared.Event{{Property: "content"}}}
	return setup.Of(t.Context(), s.Host(), setup.Launch{
		Name: "shopdb", Program: "/usr/sbin/shopdbd", CommandLine: "/usr/sbin/shopdbd --defaults=/opt/shop/given.ini",
		Definition: []string{"/usr/lib/systemd/system/shopdb.service",
			"/etc/systemd/system/shopdb.service.d/limits.conf"},
		Declared: &declared.State{
			Services:  []declared.Service{{Origin: declared.Origin{Resource: "Service[db]"}, Name: "shopdb.service"}},
			Resources: []*declared.Resource{file("notifies"), file("unrelated")},
			Refreshes: []declared.Refresh{{From: "File[notifies]", To: "Service[db]"}},
			Runs: []*declared.Run{{
				Manager: declared.Puppet, Time: ago(2), Ended: ago(2), Outcomes: []declared.Outcome{wrote},
			}},
		},
	})
}

func TestAServicesFiles(t *testing.T) {
	f := database(t)
	want := [][]string{
		{"shopdb-server"},
		{"/opt/shop/given.ini", "/opt/shop/extra/a.ini", "/opt/shop/notifies", "/opt/shop/env",
			"/etc/sql/conf.d/tune.cnf", "/etc/sql/start"},
		{"/var/log/sql/error.log", "/var/log/shopdb/start.log"},
	}
	if diff := cmp.Diff(want, [][]string{f.Packages, f.Settings, f.Logs}); diff != "" {
		t.Error(diff)
	}
}

func TestWhatChanged(t *testing.T) {
	f := database(t)
	all := []finding.Change{
		{Time: ago(24), Kind: finding.PackageChanged, Subject: "shopdb-server", From: "1.4", To: "2.0"},
		{Time: ago(3), Kind: finding.DefinitionChanged, Subject: "/etc/systemd/system/shopdb.service.d/limits.conf"},
		{Time: ago(2), Kind: finding.SettingsChanged, Subject: "/opt/shop/notifies", By: "Puppet's File[notifies]"},
		{Time: ago(1), Kind: finding.Rebooted},
	}
	for ranWell, want := range map[time.Time]*finding.Changes{
		{}:     {Since: ago(7 * 24), List: all},
		ago(4): {Since: ago(4), RanWell: true, List: all[1:]},
		ago(0): nil,
	} {
		if diff := cmp.Diff(want, f.Changes(ranWell, ago(1))); diff != "" {
			t.Errorf("since %s: %s", ranWell, diff)
		}
	}
}
