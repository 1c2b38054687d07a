package ansible

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

type files = declaredtest.Files

const given = declaredtest.Given

func syslog(calls ...string) files {
	var log strings.Builder
	for _, call := range calls {
		module, args, _ := strings.Cut(call, " ")
		fmt.Fprintf(&log, "Dec 27 10:00:00 node1 ansible-%s: Invoked with %s\n", module, args)
	}
	return files{"/var/log/syslog": log.String()}
}

func TestTheHostsLog(t *testing.T) {
	declaredtest.Play(t, Manager{}.Read, map[string]declaredtest.Case{
		"the last task wins, for each property": {
			Files: syslog("systemd name=web state=stopped enabled=True", "ansible.legacy.systemd name=web.service state=reloaded enabled=None"),
			Want:  []string{"service web.service running enable=true hearsay"},
		},
		"an unmask takes back a mask": {
			Files: syslog("systemd name=a masked=True", "systemd name=b masked=True", "systemd name=a masked=False", "systemd name=a state=started"),
			Want:  []string{"service a running hearsay", "service b enable=mask hearsay"},
		},
		"a service goes with its package": {
			Files: syslog("service name=nginx state=started", "apt name=['nginx'] state=absent package=['nginx']"),
			Want:  []string{"package nginx absent"},
		},
		"packages": {
			Files: syslog("apt package=['a', 'b=1.2*', 'c*', './d.deb'] state=present", "dnf name=['e >= 2', '@group'] state=None", "apt name=f state=latest only_upgrade=True"),
			Want:  []string{"package a present", "package b 1.2*", "package e >=2"},
		},
		"a job's file and a pattern": {
			Files: syslog("community.general.launchd name=com.example.app plist=app.plist state=started", "sysvinit name=web state=started pattern=web --main sleep=1"),
			Want:  []string{"service com.example.app running hearsay app.plist", "service web running hearsay search=web --main"},
		},
		"what declares nothing": {Files: syslog(
			"systemd name=web state=None", "systemd name=web state=started scope=user", "systemd daemon_reload=True name=None",
			"command _raw_params=echo ansible-systemd: Invoked with name=web state=started", "service name=a state=started arguments=x name=b",
		)},
		"other hosts and old tasks": {Files: files{"/var/log/messages": "Nov 27 10:00:00 node1 ansible-service: Invoked with name=old state=started\n" +
			"Dec 27 10:00:00 node2 ansible-service: Invoked with name=theirs state=started\n"}},
		"Python's systemd library, and a rotated file": {
			Files: files{"/var/log/syslog.1": "2026-12-27T10:00:00.123456+01:00 node1 python3[7]: ansible-systemd Invoked with name=web state=started\n"},
			Want:  []string{"service web running hearsay"},
		},
	})
}

func playbook(failed int, lines ...string) string {
	return fmt.Sprintf("PLAY [all] ***\n%s\nPLAY RECAP ***\nnode1 : ok=1 changed=1 unreachable=0 failed=%d\n", strings.Join(lines, "\n"), failed)
}

func TestTheControllersOutput(t *testing.T) {
	const (
		task    = "TASK [web runs] ***"
		started = `changed: [node1] => {"changed": true, "name": "web", "state": "started", "status": {"ActiveState": "inactive"}}`
	)
	declaredtest.Play(t, Manager{}.Read, map[string]declaredtest.Case{
		"one of many hosts": {
			Files: files{given: playbook(0, task, started, `changed: [node2] => {"name": "db", "state": "started"}`)},
			Want:  []string{"service web running", "changed service[web]"},
		},
		"by its address": {
			Files: files{"/etc/hosts": "10.0.0.1 node1\n", given: strings.ReplaceAll(playbook(0, task, started, "ok: [10.0.0.2]"), "node1", "10.0.0.1")},
			Want:  []string{"service web running", "changed service[web]"},
		},
		"not among the hosts": {
			Files: files{given: strings.ReplaceAll(playbook(0, task, started, "ok: [b]"), "node1", "a")},
			Want:  []string{"Ansible's output cannot be read: this host, node1, is not among the 2 that it covers (a, b)"},
		},
		"a loop, a delegated task and a handler": {
			Files: files{given: playbook(0, task, `ok: [node1] => (item={'a': '=> {'}) => {"name": "db", "state": "stopped"}`,
				strings.Replace(started, "node1", "node1 -> lb", 1), "RUNNING HANDLER [bounce] ***", started)},
			Want: []string{"service db stopped", "service web running", "changed task[web runs]", "refreshed service[web]"},
		},
		"results as YAML": {
			Files: files{given: playbook(0, task, "ok: [node1] => ", "    name: web", "    state: started")},
			Want:  []string{"service web running"},
		},
		"an ignored failure and a fatal one": {
			Files: files{given: playbook(1, "TASK [try] ***", `fatal: [node1]: FAILED! => {"msg": "no"}`, "...ignoring",
				task, `fatal: [node1]: FAILED! => {"msg": "Unable to start service web: it failed"}`)},
			Want: []string{"service web running", "failed service[web]"},
		},
		"a dry run that says so": {
			Files: files{given: "DRY RUN ***\n" + playbook(0, task, started)},
			Want:  []string{"service web running", "noop service[web]"},
		},
		"run after run": {
			Files: files{given: strings.Repeat(playbook(0, task, started), 3)},
			Want:  []string{"service web running", "changed service[web]", "3 times service[web]"},
		},
		"a stop and a start round an upgrade are no repeat": {
			Files: files{given: strings.Repeat(playbook(0, task, `changed: [node1] => {"name": "web", "state": "stopped"}`, started), 3)},
			Want:  []string{"service web running", "refreshed service[web]"},
		},
		"without -v": {
			Files: files{given: playbook(0, task, "changed: [node1]")},
			Want:  []string{"changed task[web runs]", "Ansible's output shows how each task went, but not which services and packages they are about"},
		},
		"without -v, beside the host's log": {
			Files: files{given: playbook(0, task, "ok: [node1]"), "/var/log/syslog": syslog("service name=web state=started")["/var/log/syslog"]},
			Want:  []string{"service web running hearsay"},
		},
		"ad hoc": {
			Files: files{given: "node1 | SUCCESS => {\n    \"name\": \"web\",\n    \"state\": \"started\"\n}\n"},
			Want:  []string{"service web running"},
		},
		"the JSON callback, with the module that package handed over to": {
			Files: files{given: `{"stats": {}, "plays": [{"tasks": [{"hosts": {"node1": {"action": "package", "changed": true,
				"invocation": {"module_args": {"package": ["nginx"], "state": "present", "force_apt_get": false}}}}}]}]}`},
			Want: []string{"package nginx present", "changed package[nginx]"},
		},
	})
}

func TestWhatTheModulesMakeOfAnAnswer(t *testing.T) {
	const running, stopped = declared.Running, declared.Stopped
	for _, test := range []struct {
		code              int
		stdout            string
		service, sysvinit declared.Ensure
	}{
		{0, "", running, running},
		{1, "", stopped, stopped},
		{7, "", "", ""},
		{0, "runner is not running\n", stopped, running},
		{0, "runner is stopped\n", stopped, stopped},
		{0, "runner\nis stopped\n", running, running},
		{3, "no running copy\n", stopped, running},
		{3, "runner: no\n", stopped, stopped},
		{0, "inactive\n", running, stopped},
	} {
		for module, want := range map[string]declared.Ensure{"service": test.service, "sysvinit": test.sysvinit} {
			check := Manager{}.Check(declared.Service{Name: "runner", Provider: module}, false)
			if got := check.Read(declared.Answer{Code: test.code, Stdout: []byte(test.stdout)}); got != want {
				t.Errorf("%s reads exit %d with %q as %q, want %q", module, test.code, test.stdout, got, want)
			}
		}
	}
}

func TestASnippetKeepsAnyName(t *testing.T) {
	for seed := range 200 {
		name := rapid.StringN(1, 20, -1).Example(seed)
		var tasks []struct {
			Service struct{ Name string } `yaml:"ansible.builtin.service"`
		}
		text := Manager{}.ServiceSnippet(declared.Service{Name: name, Ensure: declared.Running}, declared.Change{}).Text
		if err := yaml.Unmarshal([]byte(text), &tasks); err != nil || len(tasks) != 1 || tasks[0].Service.Name != name {
			t.Fatalf("%s reads as %q: %v", text, tasks, err)
		}
	}
}
