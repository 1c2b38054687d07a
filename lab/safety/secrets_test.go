//go:build lab && linux

package safety

import (
	"regexp"
	"strings"
	"testing"
)

const secretCatalog = `{"name": "node1.example.test", "catalog_format": 2, "resources": [
 {"type": "File", "title": "/etc/app.conf", "parameters": {"content": "password=SECRET-file"}},
 {"type": "Exec", "title": "load", "parameters": {"command": "/bin/load SECRET-exec", "environment": ["KEY=SECRET-env"]}},
 {"type": "Service", "title": "liar", "parameters": {"ensure": "running", "start": "/usr/sbin/liard --key SECRET-start"}},
 {"type": "Service", "title": "lost", "parameters": {"ensure": "running", "hasstatus": false, "pattern": "lostd"}},
 {"type": "Service", "title": "asked", "parameters": {"ensure": "running", "status": "/bin/true --password SECRET-status"}},
 {"type": "Service", "title": "hushed", "sensitive_parameters": ["status"], "parameters": {"ensure": "running", "status": "true SECRET-sensitive"}},
 {"type": "Service", "title": "wrapped", "parameters": {"ensure": "running", "status": {"__ptype": "Sensitive", "__pvalue": "true SECRET-wrapped"}}},
 {"type": "Service", "title": "app", "parameters": {"ensure": "running"}}]}`

var secret = regexp.MustCompile(`.{0,80}SECRET.{0,40}`)

// quiet runs a command that must work, and show no secret.
func (a *admin) quiet(command string) string {
	a.Helper()
	stdout, stderr, exit := a.try(command)
	if leaks := secret.FindAllString(stdout+stderr, -1); exit == 2 || stdout == "" || leaks != nil {
		a.Errorf("%s exits %d, and shows:\n%s\n%s", command, exit, strings.Join(leaks, "\n"), stderr)
	}
	return stdout
}

func TestLabAUnitsSecretsAppearInNoReport(t *testing.T) {
	if !systemdHost.Enter(t) {
		return
	}
	a := newAdmin(t)
	a.write("/etc/systemd/system/app.service", `[Service]
Environment=KEY=SECRET-environment
ExecStart=/bin/sh -c 'echo bad password SECRET-journal; exit 7' SECRET-argument
`, 0o644)
	a.sh("systemctl daemon-reload; systemctl start app")
	a.until("systemctl is-failed app")
	for _, command := range []string{"report", "report --format json", "report --format markdown", "fix --dry-run", "fix --dry-run --format json"} {
		if said := a.quiet("hostmend " + command + " --expect app=running"); !strings.Contains(said, "systemd-start-fails") {
			t.Errorf("%s has no finding to leak from:\n%s", command, said)
		}
	}
}

func TestLabSecretsAppearInNoOutput(t *testing.T) {
	if !plainHost.Enter(t) {
		return
	}
	a := newAdmin(t)
	a.write("catalog.json", secretCatalog, 0o600)
	for _, name := range []string{"lost", "asked", "hushed", "wrapped", "reused", "junk"} {
		a.service(name, "/usr/sbin/"+name+"d", "/run/"+name+".pid", honest)
	}
	a.service("liar", "/usr/sbin/liard", "/run/liar.pid", "# SECRET-above\n\t"+lying+"\n\tTOKEN=SECRET-below")
	a.service("traced", "/usr/sbin/tracedd", "/run/traced.pid", "set -x; /bin/true $PASSWORD; "+lying)
	a.service("chatty", "/usr/sbin/chattyd", "/run/chatty.pid", `echo "chatty is not running ($OPTIONS)"; ps -ef | grep lostd`)
	a.service("meddler", "/usr/sbin/meddlerd", "/run/meddler.pid", `echo $PASSWORD >/run/meddler.key; rm -f $PIDFILE; exit 3`)
	a.sh(`for name in liar lost traced chatty meddler; do echo "export PASSWORD=SECRET-default OPTIONS='--key SECRET-options'" >/etc/default/$name; done
		sed -i 's/-- 1d/& --key SECRET-script $OPTIONS/' /etc/init.d/liar
		cp /bin/dash /usr/sbin/lostd; cp /bin/dash /usr/bin/bystander
		export TOKEN=SECRET-environment
		setsid -f /usr/sbin/lostd -c 'sleep 1d; :' SECRET-argument >/dev/null 2>&1
		bystander -c 'sleep 1d; :' SECRET-stranger liard >/dev/null 2>&1 &
		echo $! >/run/reused.pid; touch -d yesterday /run/reused.pid
		echo SECRET-content >/run/junk.pid`)
	a.mac()
	a.write("mac/Library/LaunchDaemons/app.plist", `<plist version="1.0"><dict><key>Label</key><string>app</string>
<key>ProgramArguments</key><array><string>/opt/app</string><string>SECRET-plist-argument</string></array>
<key>EnvironmentVariables</key><dict><key>KEY</key><string>SECRET-plist</string></dict></dict></plist>`, 0o666)
	a.write("mac/Library/LaunchDaemons/cut.plist", `<plist version="1.0"><dict><key>Label</key><string>cut</string>
<key>EnvironmentVariables</key><dict><key>KEY</key><string>a&SECRET-broken;</string></dict></dict></plist>`, 0o644)
	a.until("hostmend report --probe pidfile | grep -q pidfile-untracked")

	for flags, findings := range map[string][]string{
		" --catalog catalog.json":            {"init-false-running:liar", "pidfile-reused:/run/reused.pid", "pidfile-untracked:/run/lost.pid", "pidfile-invalid:/run/junk.pid", "init-status-side-effect:meddler"},
		" --catalog catalog.json --root mac": {"launchd-left-disabled:system/app"},
	} {
		saved := a.quiet("hostmend report --format json" + flags)
		for _, id := range findings {
			if !strings.Contains(saved, `"`+id+`"`) {
				t.Errorf("there is no %s to leak from:\n%s", id, saved)
			}
		}
		// Every other format is made from what the JSON holds, but for what is shown on a screen alone.
		a.write("saved.json", saved, 0o644)
		for _, format := range []string{"text", "markdown", "junit", "prometheus", "nagios"} {
			a.quiet("hostmend report --format " + format + flags + " || [ $? != 2 -o " + format + " = nagios ]")
		}
		a.quiet("hostmend view saved.json")
		a.quiet("hostmend explain \"Notice: /Stage[main]/Main/Service[liar]/ensure: ensure changed 'stopped' to 'running'\"" + flags)
		a.quiet("script -qec 'hostmend fix --dry-run" + flags + "' /dev/null </dev/null")
		a.quiet("hostmend fix --yes --format json " + findings[0] + flags)
	}
	for _, command := range []string{"rehearse /etc/init.d/traced /etc/init.d/chatty", "rehearse --format json /etc/init.d/traced /etc/init.d/chatty", "history", "history --format json", "undo --yes", "undo --yes"} {
		a.quiet("hostmend " + command)
	}
}
