package tui

import (
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
)

func failedStart(name string) finding.Finding {
	f := finding.Rule{Code: "systemd-start-fails"}.On(name+".service", finding.Error)
	f.Probe, f.Stage, f.Because, f.Wrong = "systemd", finding.MendUnits, finding.PortTaken, finding.Actual
	f.Summary = name + " cannot start: its port is taken by a process that is not one of its own, and that nothing will stop."
	f.Declared = "running (Service[" + name + "], /etc/puppetlabs/code/environments/production/manifests/site.pp:12)"
	f.Seen, f.Actual = "stopped: systemctl is-active says failed", "stopped: its last start failed with exit status 1"
	f.Evidence = []string{"Port 80 is held by PID 77, ruby"}
	f.Fixes = []finding.Fix{command("Start "+name, "systemctl", "start", name)}
	return f
}

func serverWithAFault() *fakeHost {
	h := hostWith(stranger("app"), failedStart("web"))
	h.result.Services = []finding.Service{
		{Name: "cache", Verdict: finding.OK, Actual: "running", Ports: []string{"tcp 127.0.0.1:6379"}, Processes: []finding.Process{{PID: 41, Program: "/usr/bin/redis-server"}}},
		{Name: "vault", Verdict: finding.NotChecked, Reason: "permission denied"},
		{Name: "web", Verdict: finding.Fault, Actual: "stopped", Findings: []string{failedStart("web").ID}},
	}
	return h
}

func TestServicesComeWorstFirstAndOpenTheirPages(t *testing.T) {
	u := atConsole(t, serverWithAFault(), Options{})
	u.rests()
	u.presses("2")
	u.sees("1 of 3", "web cannot start")
	screen := u.screen()
	if fault, unchecked, ok := strings.Index(screen, "✗ fault"), strings.Index(screen, "? not checked"), strings.Index(screen, "✓ ok"); fault > unchecked || unchecked > ok {
		t.Errorf("not worst first:\n%s", screen)
	}
	u.presses("enter")
	u.sees("Because port-taken", "PID 77")
	u.doesNotSee("app.pid")
	u.presses("esc", "G", "enter")
	u.sees("PID 41 /usr/bin/redis-server", "tcp 127.0.0.1:6379")
}

func TestAServiceLeadsToItsFixWithTheCauseInSight(t *testing.T) {
	u := atConsole(t, serverWithAFault(), Options{})
	u.rests()
	u.presses("2", "v")
	u.sees("[1 Findings]", "Because port-taken", "PID 77", "Start web")
	if above, _, _ := strings.Cut(u.screen(), "PID 77"); strings.Contains(above, "declared") {
		t.Errorf("the accounts come before the cause:\n%s", above)
	}
}

func TestAHealthyScreenSaysWhatWasRead(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for want, sources := range map[string][]finding.Source{
		"Nothing is declared":                {},
		"Puppet: /catalog.json, 3 hours old": {{Manager: "Puppet", File: "/catalog.json", Time: now.Add(-3 * time.Hour)}},
	} {
		t.Run(want, func(t *testing.T) {
			r := reportOf()
			r.Time, r.Sources, r.Services = now, sources, []finding.Service{{Name: "cron", Verdict: finding.OK}}
			r.Skipped = []finding.Check{{Probe: "launchd", Detail: finding.OtherSystem}, {Probe: "msi", Detail: finding.OtherSystem}}
			sit(t, standard, func(a *app) { openReport(a, r, Options{}) }).sees(want, "1 ok", "nothing to check: launchd, msi")
		})
	}
}

func TestGuidedRepairGoesOnToWhatAFixBringsToLight(t *testing.T) {
	h := hostWith(stranger("app"), stranger("other"))
	h.afterFix = func(r *finding.Result) {
		r.Found(failedStart("app"))
		h.afterFix = nil
	}
	u := sit(t, area{80, 36}, func(a *app) { openConsole(a, h, Options{}) })
	u.presses("F")
	u.sees("1 of 2", "y apply")
	u.presses("y")
	u.sees("2 of 3", "Start app", "y apply")
	u.presses("y")
	u.sees("3 of 3", "y apply")
	u.hasApplied(h, "Remove /run/app.pid", "Start app")
}
