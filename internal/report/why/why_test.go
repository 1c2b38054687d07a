package why

import (
	"fmt"
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
)

func on(rule, subject, resource string) finding.Finding {
	f := finding.Rule{Code: rule}.On(subject, finding.Error)
	f.Resource = resource
	return f
}

func report(os string, r finding.Result) finding.Report {
	return finding.Report{Host: finding.Host{OS: os}, Result: r}
}

// outline gives a page as "name verdict [finding IDs] [subjects not checked]".
func outline(name string, r finding.Report, declarations ...Declaration) string {
	page, known := About(name, r, declarations)
	if !known {
		return "unknown"
	}
	var ids, unchecked []string
	for _, f := range page.Findings {
		ids = append(ids, f.ID)
	}
	for _, u := range page.Unchecked {
		unchecked = append(unchecked, u.Subject)
	}
	return fmt.Sprint(page.Name, " ", page.Verdict, " ", ids, " ", unchecked)
}

func TestAPageHoldsOnlyWhatBearsOnItsName(t *testing.T) {
	linux := report("linux", finding.Result{
		Findings:  []finding.Finding{on("pidfile-reused", "/run/sshd.pid", ""), on("package-missing", "jq", "Package[tools]"), on("service-down", "sshguard", "")},
		Unchecked: []finding.Unchecked{{Probe: "initscript", Subject: "vault"}},
		Services: []finding.Service{
			{Name: "ssh", Aliases: []string{"sshd.service"}, Pidfiles: []string{"/run/sshd.pid"}, Verdict: finding.Fault},
			{Name: "cron", Verdict: finding.OK},
		},
	})
	image := report("darwin", finding.Result{
		Findings: []finding.Finding{on("launchd-left-disabled", "system/com.example.db", "")},
		Checked:  []finding.Check{{Subject: "gui/501/com.example.menu"}, {Subject: "/var/run/com.example.file"}},
	})
	windows := report("windows", finding.Result{
		Findings: []finding.Finding{on("share-denied", `\\fs\py.msi`, "")},
		Services: []finding.Service{{Name: "Spooler", Aliases: []string{"Print Spooler"}, Verdict: finding.OK}},
	})
	declarations := []Declaration{
		{Name: "jq", Title: "tools", Resource: "Package[tools]", Says: "present"},
		{Name: "rake", Says: "present"},
		{Name: "Python", Says: "present", Source: `\\fs\py.msi`},
	}
	const ssh = "ssh fault [pidfile-reused:/run/sshd.pid] []"
	for _, c := range []struct {
		name   string
		report finding.Report
		want   string
	}{
		{"ssh", linux, ssh},
		{"sshd", linux, ssh},
		{"/etc/init.d/ssh", linux, ssh},
		{"/var/run/sshd.pid", linux, ssh},
		{"cron.service", linux, "cron ok [] []"},
		{"Cron", linux, "unknown"},
		{"vault", linux, "vault unchecked [] [vault]"},
		{"tools", linux, "jq fault [package-missing:jq] []"},
		{"rake", linux, "rake unchecked [] [vault]"},
		{"com.example.db", image, "com.example.db fault [launchd-left-disabled:system/com.example.db] []"},
		{"com.example.menu", image, "com.example.menu ok [] []"},
		{"system/com.example.menu", image, "unknown"},
		{"com.example.file", image, "unknown"},
		{"print spooler", windows, "Spooler ok [] []"},
		{"python", windows, `Python fault [share-denied:\\fs\py.msi] []`},
	} {
		if got := outline(c.name, c.report, declarations...); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAServiceIsNotCalledWellWhileItsDeclarationCannotBeRead(t *testing.T) {
	r := report("linux", finding.Result{
		Services:  []finding.Service{{Name: "cron", Verdict: finding.OK}},
		Unchecked: []finding.Unchecked{{Probe: finding.Declarations, Subject: "catalog.json"}},
	})
	if got := outline("cron", r); got != "cron unchecked [] [catalog.json]" {
		t.Error(got)
	}
}

func TestNearest(t *testing.T) {
	names := []string{"cron", "nginx.service", "postgresql", "redis-server", "rsync", "ssh"}
	for typed, want := range map[string]string{"ngnix": "nginx.service", "redis": "redis-server", "postgres": "postgresql", "SSHD": "ssh", "crond.service": "cron"} {
		if got := Nearest(typed, names); got != want {
			t.Errorf("%s: got %s, want %s", typed, got, want)
		}
	}
}
