//go:build lab && linux

package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

const (
	runLock      = "/var/cache/puppet/state/agent_catalog_run.lock"
	disabledLock = "/var/cache/puppet/state/agent_disabled.lock"
)

// enrol gives the agent a certificate and a cached catalog, so that it runs with no server.
const enrol = `set -e
ssl=$(puppet config print ssldir) name=node1.example.test
mkdir -p $ssl/certs $ssl/private_keys /var/cache/puppet/client_data/catalog
ruby -ropenssl -e '
  key = OpenSSL::PKey::RSA.new(2048)
  cert = OpenSSL::X509::Certificate.new
  cert.version, cert.public_key, cert.not_before, cert.not_after = 2, key, Time.now - 60, Time.now + 3600
  cert.subject = cert.issuer = OpenSSL::X509::Name.parse("/CN=#{ARGV[1]}")
  cert.add_extension(OpenSSL::X509::ExtensionFactory.new.create_extension("basicConstraints", "CA:TRUE", true))
  cert.sign(key, "SHA256")
  {"certs/ca" => cert, "certs/#{ARGV[1]}" => cert, "private_keys/#{ARGV[1]}" => key}.each { |f, v| File.write("#{ARGV[0]}/#{f}.pem", v.to_pem) }
' $ssl $name
echo '{"name":"'$name'","version":1,"environment":"production","resources":[]}' >/var/cache/puppet/client_data/catalog/$name.json
cat >/etc/puppet/puppet.conf <<END
[agent]
certname = $name
server = localhost
certificate_revocation = false
use_cached_catalog = true
report = false
runtimeout = 4
END
`

// exits runs a shell command, and returns its output if it exits with code.
func exits(t *testing.T, code int, command string) string {
	t.Helper()
	r := lab.Finish(t, exec.Command("sh", "-c", command))
	if r.Code != code {
		t.Fatalf("%s exited %d, want %d\n%s%s", command, r.Code, code, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

func says(t *testing.T, output, want string) {
	t.Helper()
	if !strings.Contains(output, want) {
		t.Fatalf("%q is not in:\n%s", want, output)
	}
}

func parsed(t *testing.T, r lab.Result) (report finding.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil {
		t.Fatalf("%v\n%s", err, r.Stderr)
	}
	return report
}

func scan(t *testing.T, flags ...string) finding.Report {
	t.Helper()
	return parsed(t, lab.Finish(t, exec.Command("hostmend", append([]string{"report", "--format=json"}, flags...)...)))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never came: " + what)
		}
	}
}

func start(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd
}

func TestLabRealAgent(t *testing.T) {
	if !(lab.Host{Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	const once = "puppet agent --onetime --no-daemonize --verbose"
	exits(t, 0, enrol)

	t.Run("a post-run command hangs, past runtimeout's reach", func(t *testing.T) {
		agent := start(t, exec.Command("sh", "-c", "exec "+once+" --prerun_command '/bin/sleep 1000' --postrun_command '/usr/bin/tail -f /dev/null'"))
		var hung finding.Finding
		eventually(t, "the hung run", func() bool {
			hung, _ = scan(t, "--probe=agent").Find("agent-run-hung:" + runLock)
			return hung.ID != "" && strings.Contains(fmt.Sprint(hung.Fixes[0].Steps), "(tail)")
		})
		says(t, exits(t, 1, once), "already in progress")
		exits(t, 0, "hostmend fix --probe agent --safe --yes && test -e "+runLock)

		says(t, exits(t, 0, "hostmend fix --probe agent --yes "+hung.ID), "cannot be undone")
		if _ = agent.Wait(); agent.ProcessState.Sys().(syscall.WaitStatus).Signaled() {
			t.Errorf("the run was not left to finish: %v", agent.ProcessState)
		}
		exits(t, 0, "hostmend report --probe agent")
		says(t, exits(t, 0, once+" --runtimeout 1h"), "Applied catalog")
	})

	t.Run("the daemon waits for a frozen run", func(t *testing.T) {
		daemon := start(t, exec.Command("puppet", "agent", "--no-daemonize", "--prerun_command", "/bin/sleep 2"))
		var run int
		eventually(t, "the run", func() bool {
			content, _ := os.ReadFile(runLock)
			run, _ = strconv.Atoi(string(content))
			return run > 1
		})
		exits(t, 0, "kill -STOP "+strconv.Itoa(run))
		eventually(t, "the hung run", func() bool { return scan(t, "--probe=agent").Count(finding.Error) == 1 })
		exits(t, 0, "hostmend fix --probe agent --timeout 1s --yes agent-run-hung:"+runLock)
		exits(t, 0, "hostmend report --probe agent")
		exits(t, 0, "grep -q '^State:.[SR]' /proc/"+strconv.Itoa(daemon.Process.Pid)+"/status")
	})

	t.Run("a stranger that fools Puppet has the lock's PID", func(t *testing.T) {
		stranger := start(t, exec.Command("ruby", "-e", "sleep", "puppet-lint"))
		pid := strconv.Itoa(stranger.Process.Pid)
		exits(t, 0, "printf "+pid+" >"+runLock)
		says(t, exits(t, 1, once), "already in progress")
		exits(t, 0, "hostmend fix --probe agent --yes agent-lock-stale:"+runLock+" && test ! -e "+runLock)
		exits(t, 0, "hostmend undo --yes && grep -qx "+pid+" "+runLock+" && grep -q '^State:.[SR]' /proc/"+pid+"/status")
		exits(t, 1, "hostmend report --probe agent")
		_, _ = stranger.Process.Kill(), stranger.Wait()
		exits(t, 0, "hostmend fix --probe agent --safe --yes && test ! -e "+runLock)
	})

	t.Run("a disabled agent", func(t *testing.T) {
		exits(t, 0, "puppet agent --disable migrating")
		says(t, exits(t, 0, "hostmend report --all --probe agent"), `"migrating"`)
		exits(t, 0, "hostmend fix --probe agent --yes agent-disabled:"+disabledLock+" && test ! -e "+disabledLock)
		exits(t, 0, "hostmend undo --yes")
		says(t, exits(t, 1, once), "Reason: 'migrating'")
	})

	t.Run("an ordinary user is told what is out of reach", func(t *testing.T) {
		const report = "setpriv --reuid 65534 --regid 65534 --clear-groups hostmend report --probe agent"
		says(t, exits(t, 3, report), "sudo hostmend")
		// Copies of Puppet's files say nothing of the locks in a closed folder.
		exits(t, 0, "puppet apply --lastrunreport /tmp/report.yaml --catalog_cache_terminus json -e '' && "+
			"cp /var/cache/puppet/client_data/catalog/*.json /tmp/catalog.json && chmod 644 /tmp/catalog.json /tmp/report.yaml")
		exits(t, 0, "chmod o= /var/cache/puppet")
		says(t, exits(t, 3, report+" --catalog /tmp/catalog.json --last-run /tmp/report.yaml"), "agent: locks")
	})
}

func TestLabWhatPuppetApplyLeavesIsEnough(t *testing.T) {
	if !(lab.Host{Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	// Each run installs it, and it is never there.
	exits(t, 0, `mkdir -p /etc/puppet/code/modules/m/lib/puppet/provider/package && cd /etc/puppet/code &&
echo "require 'puppet/provider/package'; Puppet::Type.type(:package).provide(:forgetful, parent: Puppet::Provider::Package) { def query; end; def install; end; def self.instances; []; end }" >modules/m/lib/puppet/provider/package/forgetful.rb &&
echo "package { 'tool': provider => forgetful }" >site.pp`)
	const apply = "puppet apply --detailed-exitcodes /etc/puppet/code/site.pp"
	exits(t, 2, apply)
	const id = "agent-change-unexplained:Package[tool]"
	if _, found := scan(t).Find(id); found {
		t.Error("one change was taken for a repeat")
	}
	// A stored report is named for its minute, so the next would replace it.
	exits(t, 0, "cd /var/cache/puppet/reports/* && mv *.yaml 1.yaml")
	exits(t, 2, apply)
	note, _ := scan(t).Find(id)
	says(t, note.Declared, "ensure => present (Package[tool], /etc/puppet/code/site.pp:1)")
}

func TestLabWindowsLocks(t *testing.T) {
	w := lab.Wine(t, "./cmd/hostmend", "./internal/testkit/lab/standin")
	if w == nil {
		return
	}
	const (
		state = `C:\ProgramData\PuppetLabs\puppet\cache\state\`
		ruby  = `C:\Program Files\Puppet Labs\Puppet\puppet\bin\ruby.exe`
	)
	standIn, err := os.ReadFile(w.Command("standin").Args[1])
	if err != nil {
		t.Fatal(err)
	}
	w.WriteFile(t, ruby, standIn)
	w.WriteFile(t, `C:\ProgramData\PuppetLabs\puppet\etc\puppet.conf`, []byte("[main]\r\nruntimeout=1\r\n"))
	t.Setenv("STANDIN_STAYS", "1")
	t.Setenv("STANDIN_PIDFILE", state+"agent_catalog_run.lock")
	w.WriteFile(t, state+"puppet_agent_upgrade.pid", []byte("\xff\xfe9\x009\x009\x009\x009\x00\r\x00\n\x00")) // as PowerShell writes it
	agent := start(t, w.Command(ruby))
	report := func() finding.Report {
		return parsed(t, w.Run(t, "hostmend", "report", "--probe=agent", "--format=json"))
	}
	eventually(t, "the hung run", func() bool { return report().Count(finding.Error) == 1 })

	w.Must(t, "hostmend", "fix", "--probe=agent", "--yes", "agent-run-hung:"+state+"agent_catalog_run.lock")
	_ = agent.Wait()
	w.Must(t, "hostmend", "fix", "--probe=agent", "--safe", "--yes")
	if left, _ := filepath.Glob(w.Path(state + "*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	w.Must(t, "hostmend", "undo", "--yes")
	says(t, report().Findings[0].Actual, "PID 99999 has ended")
}
