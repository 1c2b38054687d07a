package salt

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

type files = declaredtest.Files

const given = declaredtest.Given

const cache = "/var/cache/salt/minion/"

// packed turns YAML into the MessagePack of the minion's cache.
func packed(t *testing.T, text string) string {
	t.Helper()
	var value any
	declaredtest.Must(t, yaml.Unmarshal([]byte(text), &value))
	data, err := msgpack.Marshal(value)
	declaredtest.Must(t, err)
	return string(data)
}

func TestTheMinionsCaches(t *testing.T) {
	high := func(text string) files { return files{cache + highstateCache: packed(t, text)} }
	job := func(comment, changes string) string {
		return packed(t, fmt.Sprintf(`{jid: '1', fun: state.apply, return: {'service_|-web_|-web_|-running': {result: true, comment: %s, changes: %s}}}`, comment, changes))
	}
	guarded := packed(t, `web: {service: [running, onlyif: test -e /etc/web]}`)
	declaredtest.Play(t, Manager{}.Read, map[string]declaredtest.Case{
		"services": {
			Files: high(`{a: {service: [running, name: web, enable: true, sig: webd, order: 1]}, b: {service: [dead, names: [x], order: 2]}}`),
			Want:  []string{"service web running enable=true search=webd", "service x stopped"},
		},
		"the last in order wins": {
			Files: high(`{a: {service: [running, name: web, order: last]}, b: {service: [dead, name: web, order: 2]}}`),
			Want:  []string{"service web running"},
		},
		"an unmask takes back a mask": {
			Files: high(`{a: {service: [masked, name: web, order: 1]}, b: {service: [unmasked, name: web, order: 2]}}`),
			Want:  []string{"service web"},
		},
		"packages": {
			Files: high(`{a: {pkg: [installed, pkgs: [vim, nginx: '1.2']]}, telnet: {pkg: [purged]}}`),
			Want:  []string{"package nginx 1.2", "package vim present", "package telnet absent"},
		},
		"extend and exclude": {
			Files: high(`{a: {service: [running]}, b: {service: [running]}, __extend__: [a: {service: [dead]}], __exclude__: [id: b]}`),
			Want:  []string{"service a stopped"},
		},
		"a condition that is untried": {Files: files{cache + highstateCache: guarded}},
		"a condition that was not met": {
			Files: files{cache + highstateCache: guarded, cache + "minion_jobs/1/return.p": job("onlyif condition is false", "{}")},
		},
		"a change in job after job": {
			Files: files{
				cache + highstateCache:           guarded,
				cache + "minion_jobs/1/return.p": job("Started service web", "{web: true}"),
				cache + "minion_jobs/2/return.p": job("Started service web", "{web: true}"),
				cache + "minion_jobs/3/return.p": packed(t, `{jid: '3', fun: test.ping, return: true}`),
			},
			Want: []string{"service web running", "changed service.running[web]", "2 times service.running[web]"},
		},
		"a cachedir of its own": {
			Files: files{"/etc/salt/minion.d/cache.conf": "cachedir: '/srv/cache' # moved\n", "/srv/cache/" + highstateCache: packed(t, `web: {service: [running]}`)},
			Want:  []string{"service web running"},
		},
		"a damaged cache": {
			Files: files{cache + highstateCache: "web: running"},
			Want:  []string{"Salt's highstate cache cannot be read: it is not Salt's MessagePack, or is damaged"},
		},
	})
}

const defaultText = `node1:
----------
          ID: web-service
    Function: service.running
        Name: web
      Result: False
     Comment: Job for web.service failed.
              See the journal.
     Changes:   
----------
          ID: curl -u admin:SECRET https://example.test
    Function: cmd.run
      Result: False
     Comment: One or more requisite failed: web.web-service
     Changes:   

Summary for node1
------------
Succeeded: 0
`

func TestWhatItsCommandsPrint(t *testing.T) {
	minion := func(name, service, result string) string {
		return fmt.Sprintf(`{%q: {"service_|-%s_|-%[2]s_|-running": {"result": %s, "changes": {}}}}`+"\n", name, service, result)
	}
	declaredtest.Play(t, Manager{}.Read, map[string]declaredtest.Case{
		"a document for each minion": {
			Files: files{given: minion("node2", "db", "true") + minion("node1", "web", "false")},
			Want:  []string{"service web running", "failed service.running[web]"},
		},
		"by the minion's id": {
			Files: files{"/etc/salt/minion_id": "b\n", given: minion("a", "db", "true") + minion("b", "web", "true")},
			Want:  []string{"service web running"},
		},
		"not among the minions": {
			Files: files{given: minion("a", "db", "true") + minion("b", "web", "true")},
			Want:  []string{"Salt's output cannot be read: this host, node1, is not among the 2 that it covers (a, b)"},
		},
		"test=True": {Files: files{given: minion("local", "web", "null")}, Want: []string{"service web running", "noop service.running[web]"}},
		"a state file that does not render": {
			Files: files{given: `{"local": ["Rendering SLS 'base:web' failed: Jinja error\n---\npassword: SECRET"]}`},
			Want:  []string{"error: Rendering SLS 'base:web' failed: Jinja error"},
		},
		"a minion that is silent": {
			Files: files{given: `{"node1": "Minion did not return. [No response]"}`},
			Want:  []string{"Salt's output cannot be read: this minion did not answer"},
		},
		"the default text": {
			Files: files{given: defaultText},
			Want: []string{"service web running", "failed service.running[web-service]",
				"skipped cmd.run[curl…14d486fb]"},
		},
		"the default text, cut short": {
			Files: files{given: strings.Split(defaultText, "Summary")[0]},
			Want:  []string{"Salt's output cannot be read: it is cut short: it has no summary"},
		},
	})
}

func TestSigIsSearchedForOnlyWithoutSystemd(t *testing.T) {
	s := declared.Service{Name: "web", Pattern: "webd"}
	declaredtest.Equal(t, Manager{}.Check(s, false).Search.Pattern, "webd")
	declaredtest.Equal(t, Manager{}.Check(s, true).Search, nil)
}

func TestSnippets(t *testing.T) {
	s := declared.Service{Name: "web", Ensure: declared.Running, Enable: declared.Enabled}
	declaredtest.Equal(t, Manager{}.ServiceSnippet(s, declared.Change{Name: "nginx"}).Text, "web:\n  service.running:\n    - name: nginx\n    - enable: true\n")
	declaredtest.Equal(t, Manager{}.ServiceSnippet(s, declared.Change{Status: "test ${#PID} = 1"}).Text,
		"web:\n  cmd.run:\n    - name: /etc/init.d/web start\n    - unless: \"test $\\x7b#PID} = 1\"\n")
	declaredtest.Equal(t, Manager{}.PackageSnippet(declared.Package{Name: "vim"}, declared.Change{Ensure: "9.0"}).Text, "vim:\n  pkg.installed:\n    - name: vim\n    - version: '9.0'\n")
}
