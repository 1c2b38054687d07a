package chef

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

type files = declaredtest.Files

const given = declaredtest.Given

const (
	debian  = `"platform_family": "debian", "init_package": "init"`
	systemd = `"platform_family": "debian", "init_package": "systemd"`
	web     = `"declared_type": "service", "name": "web", "action": ["start"], "running": true, "elapsed_time": 1`
	newest  = "/var/chef/reports/chef-run-report-20261227100000.json"
)

// reportOf is a report of a run that failed, unless exception is empty.
func reportOf(node, exception string, resources ...string) string {
	return fmt.Sprintf(`{"node": {"name": "node1", "automatic": {%s}}, "success": %t, "exception": %q, "all_resources": [{"instance_vars": {%s}}]}`,
		node, exception == "", exception, strings.Join(resources, `}}, {"instance_vars": {`))
}

func TestReports(t *testing.T) {
	one := func(node string, resources ...string) files { return files{newest: reportOf(node, "", resources...)} }
	changed := reportOf(systemd, "", web+`, "updated": true`)
	declaredtest.Play(t, Manager{}.Read, map[string]declaredtest.Case{
		"without supports status":  {Files: one(debian, web+`, "pattern": "webd"`), Want: []string{"service web running search=webd"}},
		"with it":                  {Files: one(debian, web+`, "supports": {"status": true}`), Want: []string{"service web running"}},
		"Red Hat has it":           {Files: one(`"platform_family": "rhel"`, web), Want: []string{"service web running"}},
		"systemd needs none":       {Files: one(systemd, web+`, "service_name": "nginx"`), Want: []string{"service nginx running"}},
		"but the Init provider":    {Files: one(systemd, web+`, "provider": "Chef::Provider::Service::Init"`), Want: []string{"service web running search=web"}},
		"a status command":         {Files: one(debian, web+`, "status_command": "webctl ping"`), Want: []string{"service web running status=webctl ping"}},
		"one that is sensitive":    {Files: one(debian, web+`, "status_command": "webctl ping", "sensitive": true`), Want: []string{"service web running"}},
		"a guard left it out":      {Files: one(systemd, strings.Replace(web, "true", "null", 1))},
		"it only awaits a restart": {Files: one(systemd, strings.Replace(web, "start", "nothing", 1))},
		"several packages": {
			Files: one(systemd, `"declared_type": "package", "name": "tools", "package_name": ["a", "b"], "version": ["1", "2"], "action": ["install"], "elapsed_time": 1`),
			Want:  []string{"package a 1", "package b 2"},
		},
		"a failure, and what it kept from running": {
			Files: files{newest: reportOf(systemd, "Chef::Exceptions::Service: service[web] (app::default line 1) had an error: no", web,
				`"declared_type": "file", "name": "/etc/motd", "action": ["create"], "elapsed_time": 0`)},
			Want: []string{"service web running", "failed service[web]", "skipped file[/etc/motd]"},
		},
		"run after run, in the folder that client.rb names": {
			Files: files{
				"/etc/cinc/client.rb":                      `report_handlers << Chef::Handler::JsonFile.new(path: "/srv")`,
				"/srv/chef-run-report-20261227100000.json": changed, "/srv/chef-run-report-20261227103000.json": changed,
			},
			Want: []string{"service web running", "changed service[web]", "2 times service[web]"},
		},
		"an empty one": {Files: files{newest: ""}, Want: []string{"Chef's report cannot be read: it is empty"}},
	})
}

func logOf(node string, messages ...string) string {
	const stamp = "[2026-12-27T10:00:00+00:00] "
	start := []string{"INFO: *** Cinc Client 18.2.7 ***", "INFO: Starting Cinc Client Run for " + node}
	return stamp + strings.Join(append(start, messages...), "\n"+stamp) + "\n"
}

func TestLogs(t *testing.T) {
	const (
		log      = "/var/log/chef/client.log"
		starts   = "INFO: Processing service[web] action start (app::default line 1)"
		complete = "INFO: Cinc Client Run complete in 1 seconds"
	)
	declaredtest.Play(t, Manager{}.Read, map[string]declaredtest.Case{
		"a notified restart": {
			Files: files{log: logOf("node1", "INFO: Processing template[/etc/web] action create (app::default line 1)", "INFO: template[/etc/web] updated file contents /etc/web",
				"INFO: template[/etc/web] sending restart action to service[web] (delayed)",
				"INFO: Processing service[web] action restart (app::default line 2)", "INFO: service[web] restarted", complete)},
			Want: []string{"service web running", "changed template[/etc/web]", "refreshed service[web]"},
		},
		"a run that is still going on": {
			Files: files{log: logOf("node1", starts, complete) + logOf("node1", strings.Replace(starts, "start", "stop", 1))},
			Want:  []string{"service web running"},
		},
		"a run that failed early keeps what the last whole one declared": {
			Files: files{log: logOf("node1", starts, complete) + logOf("node1", "INFO: Processing apt_package[vim] action install (app::default line 1)",
				"FATAL: Chef::Exceptions::Package: apt_package[vim] (app::default line 1) had an error: No candidate version")},
			Want: []string{"service web running", "package vim present", "failed apt_package[vim]"},
		},
		"one of many nodes": {
			Files: files{given: logOf("node1", starts, complete) + logOf("node2", strings.Replace(starts, "web", "db", 1), complete)},
			Want:  []string{"service web running"},
		},
	})
}

func TestOnlySystemdsProviderAsksSystemd(t *testing.T) {
	for provider, searches := range map[string]bool{"": false, "systemd": false, "init": true, "base": true} {
		check := Manager{}.Check(declared.Service{Name: "web", Provider: provider, NoStatus: true}, true)
		declaredtest.Equal(t, []bool{check.Search != nil, check.AsksScript}, []bool{searches, searches})
	}
}

func TestSnippets(t *testing.T) {
	s := declared.Service{Name: "web", Ensure: declared.Running, Enable: declared.Enabled}
	declaredtest.Equal(t, Manager{}.ServiceSnippet(s, declared.Change{Status: `grep 'a' "#{b}"`}).Text,
		"service 'web' do\n  status_command 'grep \\'a\\' \"#{b}\"'\n  action [:enable, :start]\nend\n")
	declaredtest.Equal(t, Manager{}.PackageSnippet(declared.Package{Name: "vim"}, declared.Change{Ensure: "9.0"}).Text, "package 'vim' do\n  version '9.0'\n  action :install\nend\n")
}
