package service_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/report/why"
	"github.com/hostmend/hostmend/probes"
)

// scanMac runs the two probes that speak of launchd's jobs.
func scanMac(ctx context.Context, m *launchdtest.Mac, subject string, services ...declared.Service) (finding.Result, error) {
	chosen, err := probes.Named("launchd", "service")
	scan := probe.NewScan(m.Host(), &declared.State{Services: services}, probe.Options{})
	scan.Subject = subject
	return probes.Run(ctx, scan, chosen, nil), err
}

func TestAJobIsMadeAsDeclaredAndPutBack(t *testing.T) {
	for id, c := range map[string]struct {
		declared declared.Service
		fixed    string
	}{
		"service-unwanted:app":     {declared.Service{Name: "app", Ensure: declared.Stopped}, "enabled, not loaded"},
		"service-boot-differs:app": {declared.Service{Name: "app", Enable: declared.Disabled}, "disabled, running"},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := launchdtest.Running(t)
			m.Load(m.Daemon("app", launchdtest.KeepAlive))
			look := func(ctx context.Context) (finding.Result, error) { return scanMac(ctx, m, "app", c.declared) }
			before, _ := look(t.Context())
			f, found := before.Find(id)
			if !found || len(before.Findings) != 1 {
				t.Fatalf("want only %s: %+v", id, before.Findings)
			}
			fixer := fixers.New(m.Host(), t.TempDir()+"/state")
			outcome := fixer.Apply(t.Context(), finding.Request{Finding: f, Fix: f.Fixes[0]}, look, func(string) {})
			if state := m.State("system/app"); outcome.Status != finding.Fixed || state != c.fixed {
				t.Fatalf("%s: %+v; the job is %s", id, outcome, state)
			}
			_, err := fixer.Undo(t.Context(), outcome.Run, func(string) {})
			if state := m.State("system/app"); err != nil || state != "enabled, running" {
				t.Errorf("undo of %s: %v; the job is %s", id, err, state)
			}
		})
	}
}

func TestEachJobThatShouldRunHasAVerdictAndAPage(t *testing.T) {
	m := launchdtest.Running(t)
	pid := m.Load(m.Daemon("web", launchdtest.KeepAlive)).PID
	m.Load(m.Daemon("timer", "<key>StartInterval</key><integer>60</integer>"))
	m.Load(m.Daemon("com.apple.thing", launchdtest.KeepAlive))
	m.LogIn("ann", 501)
	m.LogIn("bob", 502)
	m.Install("/Library/LaunchAgents/helper.plist", "helper", launchdtest.KeepAlive)
	m.Launchctl("bootstrap", "gui/501", m.Path("/Library/LaunchAgents/helper.plist"))
	m.Intercept = func(command string) (host.Answer, bool) {
		return launchdtest.Says(fmt.Sprintf("p%d\nf4\ntIPv4\nPTCP\nn*:80\nTST=LISTEN\n", pid)), strings.HasPrefix(command, "lsof")
	}
	helper := declared.Service{Name: "helper", Ensure: declared.Running}

	result, err := scanMac(t.Context(), m, "", helper)
	m.Must(err)
	var verdicts []string
	for _, s := range result.Services {
		verdicts = append(verdicts, fmt.Sprint(s.Name, " ", s.Verdict, " ", s.Findings))
	}
	const want = "gui/502/helper fault [launchd-not-running:gui/502/helper], gui/501/helper ok [], web ok []"
	if got := strings.Join(verdicts, ", "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	for name, want := range map[string]string{"web": "ports tcp 0.0.0.0:80", "system/web": "web.plist, at boot", "timer": "loaded and idle"} {
		result, _ := scanMac(t.Context(), m, name, helper)
		page, _ := why.About(name, finding.Report{Host: finding.Host{OS: "darwin"}, Result: result}, nil)
		if page.Verdict != finding.OK || len(page.Services) != 1 || !strings.Contains(fmt.Sprint(why.Facts(page.Services[0])), want) {
			t.Errorf("the page on %s lacks %q: %+v", name, want, page)
		}
	}
}
