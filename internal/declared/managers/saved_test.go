package managers

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

// account adds to the summary what is wrong with the run as a whole.
func account(state *declared.State) []string {
	lines := declaredtest.Summary(state)
	for _, run := range state.Runs {
		if run.Fault == declared.Aborted {
			lines = append(lines, "aborted")
		}
		if shortfall := run.Shortfall(); shortfall != "" {
			lines = append(lines, shortfall)
		}
	}
	return lines
}

func TestWhatPeopleSave(t *testing.T) {
	const (
		started = `{"changed": true, "name": "web", "state": "started"}`
		recap   = "PLAY RECAP ***\nnode1 : ok=%d changed=0 unreachable=0 failed=0\n"
		terse   = "local:\n  Name: web - Function: service.running - Result: Clean Started: - 10:00:00.2 " +
			"Duration: 3 ms\n"
		summary = "\nSummary for local\n---\nSucceeded: %s\nFailed:    %d\n"
	)
	ansibleRun := []string{"service web running", "service db running", "failed task[migrate]"}
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"Ansible's yaml callback":  {sample(t, "ansible/yaml-callback.txt"), ansibleRun},
		"Ansible's jsonl callback": {sample(t, "ansible/jsonl-callback.txt"), ansibleRun},
		"Ansible's minimal callback, whose first failure was ignored": {
			"node1 | FAILED | rc=1 >>\nno\nnode1 | CHANGED => " + started + "\nnode1 | FAILED | rc=2 >>\nno\n",
			[]string{"service web running", "changed service[web]", "failed task[ad hoc]"},
		},
		"Ansible's oneline callback": {
			"node1 | CHANGED | rc=0 | (stdout) x\nnode1 | UNREACHABLE!: Failed to connect\n",
			[]string{"failed task[ad hoc]"},
		},
		"a task that failed_when lets pass": {
			"TASK [a] ***\nok: [node1] => " + started + "\nTASK [b] ***\n" + `ok: [node1] => {"failed_when_result": false, "msg": "no",
			"invocation": {"module_args": {"name": "db", "state": "started", "daemon_reload": false}}}` + "\n" + fmt.Sprintf(recap, 2),
			[]string{"service web running"},
		},
		"tasks in order that are left out": {
			"TASK [a] ***\nok: [node1] => " + started + "\nincluded: /a.yml for node2, node1\n" + fmt.Sprintf(recap, 5),
			[]string{"service web running", "Ansible counts 5 in all in its last run, and only 2 could be read"},
		},
		"a playbook that does not load": {
			"ERROR! the role 'web' was not found in /srv\n",
			[]string{"error: the role 'web' was not found in /srv", "aborted"},
		},
		"Salt's one-line states": {terse + fmt.Sprintf(summary, "1", 0), []string{"service web running"}},
		"Salt's table": {
			"local:\n   service.running    Failed    Name: web\n" + fmt.Sprintf(summary, "0", 1),
			[]string{"service web running", "failed service.running[web]"},
		},
		"Salt counts a change that is not shown": {
			terse + fmt.Sprintf(summary, "2 (changed=1)", 0),
			[]string{"service web running", "Salt counts 1 as changed in its last run, and only 0 could be read"},
		},
		"Salt counts a failure that is not shown": {terse + fmt.Sprintf(summary, "1", 1),
			[]string{"service web running", "aborted"}},
		"Chef's formatter, with guards and a custom resource": {sample(t, "chef/formatter-settled.log"), []string{
			"service web running enable=true", "service database running enable=true",
			"service inner running enable=true",
			"package perl present", "package procps present", "package psmisc present", "package telnetd absent",
		}},
		"Chef's formatter, with a restart in each run": {sample(t, "chef/formatter-restarts.log"), []string{
			"service web running enable=true", "changed execute[render]", "refreshed service[web]",
			"3 times execute[render]",
		}},
		"Chef at its default level": {sample(t, "chef/formatter-failed.log"),
			[]string{"service web running enable=true", "failed execute[bad]"}},
		"Chef dies while compiling": {sample(t, "chef/compile-error.json"), []string{
			"service web running enable=true", "skipped service[web]",
			"error: NoMethodError: undefined method `[]' for nil", "aborted",
		}},
		"a file of no known kind": {"a: b: c\n",
			[]string{"no manager's run can be read from it: it is of no kind that hostmend knows"}},
	} {
		for form, content := range savedForms(c.text) {
			t.Run(name+"/"+form, func(t *testing.T) { declaredtest.Equal(t, account(loadRun(t, content)), c.want) })
		}
	}
}

// savedForms returns some output as CI jobs and the journal keep it.
func savedForms(text string) map[string]string {
	prefixed := func(format string) string {
		var b strings.Builder
		i := 0
		for line := range strings.Lines(text) {
			i++
			fmt.Fprintf(&b, format+"%s", i%60, i*7, line)
		}
		return b.String()
	}
	return map[string]string{
		"as it is":      text,
		"a CI job's":    prefixed("2026-12-27T10:00:%02d.%07dZ "),
		"a timestamper": prefixed("[10:00:%02d +%dms] "),
		"the journal's": prefixed("Dec 27 10:00:%02[1]d node1 cron[1]: {\nDec 27 10:00:%02[1]d node1 pull[%[2]d]: "),
		"indented":      "    " + strings.ReplaceAll(text, "\n", "\n    "),
		"other steps": strings.Repeat("Collecting a dependency\n", 5000) + "{\"cache\": \"hit\"}\n" +
			text + "\nCleaning up the job\n",
	}
}

func TestPuppetsReportsReadAlikeBehindAPrefix(t *testing.T) {
	text := sample(t, "puppet/failed.yaml")
	for form, content := range savedForms(text) {
		t.Run(form, func(t *testing.T) {
			declaredtest.Equal(t, account(loadRun(t, content)),
				account(loadRun(t, text)))
		})
	}
}

func TestMangledOutputIsNeverACrash(t *testing.T) {
	var lines []string
	for _, name := range []string{"ansible/playbook-v.txt", "ansible/yaml-callback.txt", "chef/formatter-failed.log",
		"chef/formatter-restarts.log", "salt/highstate.json"} {
		all := strings.SplitAfter(sample(t, name), "\n")
		lines = append(lines, all[:min(len(all), 80)]...)
	}
	for seed := range 150 {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(lines), 5, 40).Example(seed), "")
		if got := strings.Join(account(loadRun(t, text)), "\n"); strings.Contains(got, "crash") {
			t.Fatalf("%s\ngives %s", text, got)
		}
	}
}

// BenchmarkLargeOutput reads 60 MB of each kind. Run one kind at a time: the memory is the whole process's.
func BenchmarkLargeOutput(b *testing.B) {
	const size = 60e6
	padding := strings.Repeat("x", 900)
	chefRun := sample(b, "chef/formatter-settled.log")
	for _, c := range []struct{ name, head, each, tail string }{
		{"ansible-text", "", "TASK [t%[1]d] ***\n" +
			`ok: [node1] => {"name": "s%[2]d", "state": "started", "status": {"ActiveState": "active"}}` + "\n" +
			"node1 : ok=1 changed=0 unreachable=0 failed=0\n", ""},
		{"ansible-yaml", "",
			"TASK [t%[1]d] ***\nok: [node1] => changed=false\n  name: s%[2]d\n  state: started\n  stdout: " +
				padding + "\n",
			"node1 : ok=1 changed=0 unreachable=0 failed=0\n"},
		{"ansible-json", `{"plays": [{"tasks": [`,
			`{"task": {"name": "t%[1]d"}, "hosts": {"node1": {"changed": true, "rc": %[2]d, "stdout": "` +
				padding + `"}}},`,
			`{}]}], "stats": {"node1": {}}}`},
		{"salt-json", `{"local": {`,
			`"file_|-f%[1]d_|-/srv/f%[1]d_|-managed": {"result": true, "comment": "%[2]d", "changes": {"diff": "` +
				padding + `"}},`, `"x": 1}}`},
		{"salt-text", "local:\n",
			"----------\n          ID: f%[1]d\n    Function: file.managed\n      Result: True\n     Comment: %[2]d\n" +
				"     Changes:\n              diff:\n                  " + padding + "\n", "Summary for local\n"},
		{"chef-log", "", "%[1]d %[2]d\n" + chefRun, ""},
		{"chef-report", `{"success": true, "all_resources": [`,
			`{"instance_vars": {"declared_type": "file", "name": "/f%[1]d", "mode": %[2]d, "content": "` +
				padding + `"}},`, `{}]}`},
		{"puppet-report", "--- !ruby/object:Puppet::Transaction::Report\nresource_statuses:\n",
			"  File[/f%[1]d]:\n    title: " + padding + "\n    file: site.pp\n    line: %[2]d\n    events: []\n",
			"status: unchanged\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			h := declaredtest.Files{declaredtest.Given: ""}.Node(b)
			f, err := os.Create(h.Prefix + declaredtest.Given)
			declaredtest.Must(b, err)
			w := bufio.NewWriter(f)
			fmt.Fprint(w, c.head)
			for i := range int(size) / len(c.each) {
				fmt.Fprintf(w, c.each, i, i%100)
			}
			fmt.Fprint(w, c.tail)
			declaredtest.Must(b, w.Flush())
			declaredtest.Must(b, f.Close())
			b.SetBytes(size)
			for b.Loop() {
				if state := load(b, h, Sources{LastRun: f.Name()}); len(state.Runs) != 1 {
					b.Fatal(state.Unread)
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys>>20), "Sys-MiB")
		})
	}
}
