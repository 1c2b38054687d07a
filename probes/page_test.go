package probes

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/testkit/scene"
)

func surveyed(t *testing.T, file, name string) (*service.Survey, *service.Service) {
	t.Helper()
	s, err := scene.Read(file, testdata+"/hosts")
	if err != nil {
		t.Fatal(err)
	}
	scan, err := s.Scan()
	if err != nil {
		t.Fatal(err)
	}
	scan.Subject = name
	survey := scan.Services(t.Context())
	if survey.Find(name) == nil {
		t.Fatalf("%s has no %s", file, name)
	}
	return survey, survey.Find(name)
}

func TestThePageOfAUnit(t *testing.T) {
	survey, web := surveyed(t, "testdata/systemd.txtar", "web")
	want := finding.Details{
		Uptime: 3600, Restarts: new(2), Memory: 1 << 20, Workers: 1, Needs: []string{"db.service"},
		NeededBy: []string{"shop.service"},
		Settings: []string{"/etc/web.conf"}, Logs: []finding.Log{{Unit: "web.service"}, {File: "/var/log/webd.log"}},
	}
	if diff := cmp.Diff(want, survey.Details(t.Context(), web),
		cmpopts.IgnoreFields(want, "Changes", "Definition")); diff != "" {
		t.Error(diff)
	}
}

func TestWhatEachInitSystemOffers(t *testing.T) {
	const sysv, mac = testdata + "/hosts/sysv-running.txtar", testdata + "/hosts/mac-running.txtar"
	const doomed = testdata + "/scenes/service-would-not-start/program-is-gone.txtar"
	for _, c := range []struct {
		file, name string
		action     finding.Action
		// want is the kinds of its steps, and part of its title or detail.
		steps, says string
	}{
		{"testdata/systemd.txtar", "web", finding.Start, "", "running already"},
		{"testdata/systemd.txtar", "web", finding.Stop, "", "would also stop shop.service, against what is declared"},
		{"testdata/systemd.txtar", "web", finding.Restart, "restart-unit", "also restarts shop.service"},
		{"testdata/systemd.txtar", "web", finding.Reload, "", "no way to reload"},
		{"testdata/systemd.txtar", "web", finding.Enable, "", "enabled already"},
		{"testdata/systemd.txtar", "web", finding.Disable, "set-boot", "Disable web"},
		{"testdata/systemd.txtar", "shop", finding.Stop, "stop-unit", "goes against its declaration"},
		{doomed, "web", finding.Stop, "", "a new start would fail"},
		{doomed, "web", finding.Restart, "", "might not bring it back"},
		{sysv, "app", finding.Restart, "run-script", "Restart app"},
		{sysv, "app", finding.Reload, "run-script", "Reload app"},
		{mac, "com.example.app", finding.Restart, "launchctl-restart", "Restart com.example.app"},
		{"testdata/windows.txtar", "app", finding.Restart, "stop-windows-service start-windows-service", "Restart app"},
	} {
		survey, svc := surveyed(t, c.file, c.name)
		fix := survey.Offer(t.Context(), svc, c.action).Fix
		var kinds []string
		for _, step := range fix.Steps.Previews() {
			kinds = append(kinds, step.Kind)
		}
		if strings.Join(kinds, " ") != c.steps || !strings.Contains(fix.Title+fix.Detail, c.says) {
			t.Errorf("%s, %s %s: got %+v", c.file, c.action, c.name, fix)
		}
	}
}
