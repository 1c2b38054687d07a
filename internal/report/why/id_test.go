package why

import (
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
)

func TestAnIDIsKnownByAnyNameOfItsSubject(t *testing.T) {
	var r finding.Report
	r.Services = []finding.Service{{
		Name: "ssh", Aliases: []string{"sshd.service"}, Pidfiles: []string{"/run/a.pid", "/run/b.pid"},
	}}
	r.Findings = []finding.Finding{
		{ID: "service-down:ssh"}, {ID: "pidfile-stale:/run/a.pid"},
		{ID: "systemd-masked:web.service", Symptoms: []string{"service-down:web"}},
	}
	for asked, want := range map[string]string{
		"service-down:ssh.service": "service-down:ssh",
		"service-down:sshd":        "service-down:ssh",
		"service-down:web.service": "service-down:web",
		"systemd-masked:web":       "systemd-masked:web.service",
		"pidfile-stale:ssh":        "pidfile-stale:/run/a.pid",
		"pidfile-stale:/run/b.pid": "pidfile-stale:/run/b.pid",
		"systemd-masked:ssh":       "systemd-masked:ssh",
	} {
		if got := OwnID(asked, r); got != want {
			t.Errorf("%s: got %s, want %s", asked, got, want)
		}
	}
}

func TestAJobInOneDomainIsNotThatOfAnother(t *testing.T) {
	r := finding.Report{Host: finding.Host{OS: "darwin"}}
	r.Services = []finding.Service{
		{Name: "gui/501/app", Aliases: []string{"app"}}, {Name: "gui/502/app", Aliases: []string{"app"}},
	}
	r.Findings = []finding.Finding{{ID: "launchd-not-running:gui/501/app"}}
	for asked, want := range map[string]string{"gui/502/app": "gui/502/app", "app": "gui/501/app"} {
		if got := OwnID("launchd-not-running:"+asked, r); got != "launchd-not-running:"+want {
			t.Errorf("%s: got %s, want %s", asked, got, want)
		}
	}
}
