package explain

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
)

func read(t testing.TB, text string) Log {
	t.Helper()
	log, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func summary(log Log) string {
	var all []string
	for _, s := range log.Sightings {
		all = append(all, strings.Join(append([]string{s.Text}, s.Subjects...), " | "))
	}
	return strings.Join(all, "\n")
}

const cannotOpen = "msiexec 1619, ERROR_INSTALL_PACKAGE_OPEN_FAILED"

var knownLines = map[string]string{
	"Fail on INT 24": cannotOpen + ", cut to 83",
	"Error: /Stage[main]/Main/Package[Python 2.7]/ensure: change from absent to present failed: Failed to install:  Fail on INT 24.": cannotOpen + ", cut to 83 | Package[Python 2.7]",
	`Execution of 'msiexec.exe /qn /i \\fs\p.msi KEY=hunter2' returned 83: `:                                                         cannotOpen + ", cut to 83",
	"MSI (s) (A0:B4) [10:00:00:000]: MainEngineThread is returning 1619":                                                             cannotOpen,
	"Failed to install:  The network name cannot be found.":                                                                          "msiexec 1603, ERROR_INSTALL_FAILURE, cut to 67",
	"Product Name: X. Installation success or error status: 1603.":                                                                   "msiexec 1603, ERROR_INSTALL_FAILURE",
	"Another installation is already in progress.":                                                                                   "msiexec 1618, ERROR_INSTALL_ALREADY_RUNNING",
	`"rc": 3010,`: "msiexec 3010, ERROR_SUCCESS_REBOOT_REQUIRED",
	"Action ended 10:00:01: InstallFinalize. Return value 3.": "Return value 3.",
	"System error 53 has occurred.":                           "Windows error 53 (The network path was not found)",
	"System error 3227320323 has occurred.":                   "Windows error 0xc05d0003 (An extended error has occurred)",
	"Error code: 0xC05D0003":                                  "Windows error 0xc05d0003 (An extended error has occurred)",
	"Error code: 0x80070035":                                  "Windows error 53 (The network path was not found)",
	"The network name cannot be found.":                       "Windows error 67 (The network name cannot be found)",
	`copy \\fs01\pkgs\a.msi: Access is denied.`:               "Windows error 5 (Access is denied)",

	"Warning: Cannot parse a NULL or zero-length data":                                                    "Cannot parse a NULL or zero-length data",
	"Error: /Stage[main]/Service[org.x]: Failed to call refresh: undefined method `[]=' for nil:NilClass": "undefined method `[]=' for nil:NilClass | Service[org.x]",
	"Error: Unable to read overrides plist, too many attempts":                                            "Unable to read overrides plist, too many attempts",
	"too many attempts":   "too many attempts",
	"Bootstrap failed: 5": "Bootstrap failed: 5",
	"bootstrap failed: 37: Operation already in progress":                        "Bootstrap failed: 37",
	"Unload failed: 113: Could not find specified service":                       "Unload failed: 113",
	`Could not kickstart service "com.x.y": 1: Operation not permitted`:          "Could not kickstart: 1 | com.x.y",
	`Could not find service "com.x.y" in domain for system`:                      "launchctl error 113 | com.x.y",
	"/Library/LaunchDaemons/x.plist: Path had bad ownership/permissions":         "launchctl error 122",
	"/Library/LaunchDaemons/x.plist: Service is disabled":                        "launchctl error 119",
	"/Library/LaunchDaemons/x.plist: service already loaded":                     "launchctl error 37",
	"/Library/LaunchDaemons/x.plist: Operation already in progress":              "launchctl error 37",
	"launchd[1] (com.x.y[12]): Service exited with abnormal code: 78":            "launchctl error 78",
	"\tlast exit code = 78: EX_CONFIG":                                           "launchctl error 78",
	"Warning: Expecting a LaunchDaemons path since the command was ran as root.": "Expecting a LaunchDaemons path",
	"Service only ran for 0 seconds. Pushing respawn out by 10 seconds.":         "Pushing respawn out by",
	`MSI (s) (A4:B8) [10:15:30:123]: Note: 1: 2203 2: \\fs\p.msi 3: -2147287035`: "Note: 1: 2203 2:",
	"ensure changed running to stopped":                                          "ensure changed 'running' to 'stopped'",
	"  message: 'ensure changed ''stopped'' to ''running'''":                     "ensure changed 'stopped' to 'running'",
	"Service[a]/ensure: current_value 'running', should be 'stopped' (noop)":     "current_value 'running', should be 'stopped' (noop) | Service[a]",
	"Service[a]/enable: enable changed 'true' to 'false'":                        "enable changed 'true' to 'false' | Service[a]",

	"puppet-agent[1603]: (/Stage[main]/App::Service[x]/Service[app]/ensure) ensure changed 'running' to 'stopped' (corrective)": "ensure changed 'running' to 'stopped' | Service[app]",
	"Notice: Run of Puppet configuration client already in progress; skipping  (/var/lib/x.lock exists)":                        "already in progress",
	"already in progress": "already in progress",
	"Notice: Skipping run of Puppet configuration client; administratively disabled (Reason: 'x');": "administratively disabled",

	"nginx[60]: nginx: [emerg] bind() to 0.0.0.0:80 failed (98: Address already in use)":                       "Address already in use",
	"systemd[1]: a.service: Main process exited, code=exited, status=203/EXEC":                                 "status=203/EXEC | a.service",
	"systemd[1]: a.service: Control process exited, code=exited, status=1/FAILURE":                             "process exited | a.service",
	"systemd[1]: a.service: Job b.service/start deleted to break ordering cycle starting with a.service/start": "ordering cycle | b.service",
	`audit: type=1400 apparmor="DENIED" operation="open" profile="web" name="/srv/a"`:                          `apparmor="DENIED"`,
	"systemd[1]: a.service: Failed with result 'exit-code'.":                                                   "Failed with result | a.service",
	"systemd[1]: Failed to start a.service - A web server.":                                                    "Failed to start | a.service",
	"Job for a.service failed because the control process exited with error code.":                             "Job for | a.service",
	"Failed to start a.service: Unit a.service is masked.":                                                     ".service is masked | a.service",

	"Notice: /Stage[main]/Main/Exec[render]/returns: executed successfully (corrective)":                                                       "executed successfully | Exec[render]",
	"puppet-agent[7]: (/Stage[main]/App::Site[x]/Service[web]) Triggered 'refresh' from 1 event":                                               "Triggered 'refresh' from | Service[web]",
	"Notice: /Stage[main]/Main/Package[awk]/ensure: created (corrective)":                                                                      "a package was created or changed | Package[awk]",
	"Package[x]/ensure: ensure changed '1.0-1' to '1.0'":                                                                                       "a package was created or changed | Package[x]",
	"Notice: /Stage[main]/Main/File[/run/x]/ensure: created":                                                                                   "a resource was created or changed | File[/run/x]",
	"Error: /Stage[main]/Main/Exec[x]/returns: change from 'notrun' to ['0'] failed: 'login hunter2' returned 1 instead of one of [0]":         "a resource failed | Exec[x]",
	"Error: /Stage[main]/Main/Service[web]/ensure: change from 'stopped' to 'running' failed: Systemd start for web failed!":                   "change from 'stopped' to 'running' failed | Service[web]",
	"Error: /Stage[main]/Main/Package[jq]/ensure: change from 'purged' to 'present' failed: E: Could not get lock /var/lib/dpkg/lock-frontend": "Could not get lock /var/ | Package[jq]",
	"Error: Could not retrieve catalog from remote server: Error 500 on SERVER: Server Error: Evaluation Error: x":                             "Error 500 on SERVER",
	"Error: certificate verify failed [certificate has expired for CN=Puppet CA: puppet]":                                                      "certificate has expired",
	"Error: Could not retrieve catalog; skipping run":                                                                                          "Could not retrieve catalog",

	`changed: [web1] => {"changed": true, "name": "liar", "state": "stopped"}`:                                                   "changed: [ | liar",
	`changed: [web1] => {"changed": true, "name": "hunter2", "uid": 5}`:                                                          "changed: [",
	`fatal: [web1]: FAILED! => {"changed": false, "msg": "Unable to start service nginx: Job for nginx.service failed because"}`: "Unable to start service | nginx",
	`fatal: [web1]: FAILED! => {"changed": false, "msg": "No package matching 'jqq' is available"}`:                              "Unable to locate package | jqq",
	"<14>Dec 27 05:43:42 ansible-sysvinit: Invoked with name=liar state=stopped sleep=1":                                         "Invoked with | liar",
	"     Comment: Service liar failed to die":                                                                                   "failed to die | liar",
	"     Comment: Service web failed to start":                                                                                  "failed to start | web",
	`"comment": "Started service good",`:                                                                                         "Started service | good",
	"chef-client[14]: INFO: service[liar] stopped":                                                                               "service stopped | service[liar]",
	"    - restart service service[web]":                                                                                         "service restarted | service[web]",
	"FATAL: Mixlib::ShellOut::ShellCommandFailed: service[web] (svc::default line 1) had an error: hunter2":                      "Error executing action | service[web]",

	"systemd[1]: app.service: Can't open PID file /run/app.pid (yet?) after start: Operation not permitted": "Can't open PID file | app.service",
	"systemd[1]: PID file /var/run/app.pid not readable (yet?) after start.":                                "Can't open PID file | /var/run/app.pid",
	"systemd[1]: db.service: New main PID 7 does not belong to service, and PID file is not owned by root.": "does not belong to service | db.service",
	"db.service: Supervising process 7 which is not our child. We'll most likely not notice when it exits.": "which is not our child | db.service",
}

func TestKnownLines(t *testing.T) {
	for line, want := range knownLines {
		log := read(t, line)
		if got := summary(log); got != want || log.Sightings[0].Meaning == "" || strings.Contains(log.Sightings[0].Meaning, "hunter2") {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

var lookalikes = []string{
	"", "Notice: Applied catalog in 1.603 seconds", "sshd[1619]: Accepted publickey", "Error: on line 1603 of site.pp", "exit code 16030",
	"Execution of '/usr/bin/apt-get install x' returned 83", "MainEngineThread is returning 0", "print 24 pages",
	"Get-Service: the service is disabled", "login: too many attempts from 192.0.2.1", "connect: Operation already in progress", "Download failed: 5: try again", "Bootstrap failed: 999: x",
	"app.service: Main process exited, code=exited, status=0/SUCCESS", "systemd[1]: Started Service for snap application", "cron[12]: job [4] started",
	"worker[7]: the child was killed", "ansible-ansible.legacy.command: Invoked with _raw_params=x", "ok: [web1]", "Job for tomorrow", "File[x]/ensure: ensure changed 'file' to 'link'", `C:\Windows\x: Access is denied`,
}

func TestLookalikesAreNotKnown(t *testing.T) {
	if got := summary(read(t, strings.Join(lookalikes, "\n"))); got != "" {
		t.Error(got)
	}
}

func TestALogReadsHoweverItWasSaved(t *testing.T) {
	const text = "Info: start\n\x1b[mNotice: Service[a]/ensure: ensure \x1b[01;31m\x1b[Kchanged\x1b[m 'running' to 'stopped'\x1b[0m\n\n" +
		"Notice: Service[b]/ensure: ensure changed 'running' to 'stopped'\nBootstrap failed: 5"
	crlf := strings.ReplaceAll(text, "\n", "\r\n") + "\r\n"
	marked, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, saved := range []string{text, "\ufeff" + crlf, marked} {
		log := read(t, saved)
		got := fmt.Sprint(summary(log), " ", log.Lines, log.Sightings[0].Line, log.Sightings[0].Count)
		if want := "ensure changed 'running' to 'stopped' | Service[a] | Service[b]\nBootstrap failed: 5 5 2 2"; got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestAVeryLongLineIsReadWhole(t *testing.T) {
	log := read(t, strings.Repeat(" ", maxLine-10)+"Fail on INT 24"+strings.Repeat(" ", 2*maxLine)+"\nBootstrap failed: 5\n")
	if len(log.Sightings) != 2 || log.Sightings[1].Line != 2 || log.Lines != 2 {
		t.Errorf("%d lines: %s", log.Lines, summary(log))
	}
}

func TestOnlyACauseAboutTheSameThingExplains(t *testing.T) {
	s := read(t, "Service[app]/ensure: ensure changed 'running' to 'stopped'").Sightings[0]
	for want, findings := range map[bool][]finding.Finding{
		true: {
			{Rule: "init-matches-by-name", Subject: "appd", Resource: "Service[app]"}, {Rule: "pidfile-reused", Subject: "/run/app.pid"},
			{Rule: "systemd-active-no-daemon", Subject: "app.service"}, {Rule: "launchd-crash-loop", Subject: "system/app"},
		},
		false: {{Rule: "init-matches-by-name", Subject: "other"}, {Rule: "msi-per-user", Subject: "app"}},
	} {
		for _, f := range findings {
			if s.explainedBy(f) != want {
				t.Errorf("%s:%s: want %v", f.Rule, f.Subject, want)
			}
		}
	}
}

func TestWhatWasNotCheckedCountsUnlessTheSubjectWas(t *testing.T) {
	log := read(t, "Service[app]/ensure: ensure changed 'running' to 'stopped'")
	probes := log.Probes([]probe.Probe{{Name: "init", Rules: []finding.Rule{{Code: "init-x"}}}, {Name: "msi", Rules: []finding.Rule{{Code: "msi-x"}}}})
	for checked, want := range map[string]int{"app": 1, "third": 2} {
		report := finding.Report{Result: finding.Result{
			Checked:   []finding.Check{{Subject: checked}},
			Unchecked: []finding.Unchecked{{Probe: "init", Subject: "other"}, {Probe: "declared", Subject: "catalog.json"}},
		}}
		if log.Narrow(&report, probes); len(probes) != 1 || len(report.Unchecked) != want {
			t.Errorf("%d probes; with %s checked: %+v", len(probes), checked, report.Unchecked)
		}
	}
}

func TestALineLeadsToWhatItsSubjectDependsOn(t *testing.T) {
	const install = "Package[Python]/ensure: change from 'absent' to 'present' failed: Failed to install:  "
	perUser := finding.Finding{Rule: "msi-per-user", Subject: "Python 3", Resource: "Package[Python]"}
	share := finding.Finding{Rule: "share-denied", Subject: `\\fs\pkgs\py.msi`, Resource: "Package[Python]"}
	busy := finding.Finding{Rule: "msi-busy", Subject: "Windows Installer"}
	store := finding.Finding{Rule: "launchd-store-unreadable", Subject: "system"}
	other := finding.Finding{Rule: "share-denied", Subject: `\\fs\pkgs\7z.msi`, Resource: "Package[7-Zip]"}
	for line, want := range map[string][]finding.Finding{
		install + "Fail on INT 24.":          {perUser, share, busy},
		"MainEngineThread is returning 1619": {perUser, share, busy, other},
		"Service[app]: Could not evaluate: Unable to read overrides plist, too many attempts": {store},
	} {
		report := finding.Report{Result: finding.Result{Findings: []finding.Finding{perUser, share, busy, store, other}}}
		read(t, line).Narrow(&report, nil)
		if diff := cmp.Diff(want, []finding.Finding(report.Findings)); diff != "" {
			t.Errorf("%s: %s", line, diff)
		}
	}
}

func TestAnyFaultOfAServiceThatALineNamesIsShown(t *testing.T) {
	failed := finding.Finding{ID: "a", Rule: "systemd-start-fails", Subject: "mariadb.service", Because: finding.PortTaken}
	other := finding.Finding{ID: "b", Rule: "systemd-start-fails", Subject: "web.service", Because: finding.DiskFull}
	repeat := finding.Finding{
		ID: "c", Rule: "run-exec-unguarded", Subject: "Exec[render]", Chain: []string{"Service[cache]"},
	}
	for line, want := range map[string]finding.Finding{
		"mysql.service: PIDFile= references a path below legacy directory /var/run/": failed,
		"Notice: /Stage[main]/Main/Service[db]: Triggered 'refresh' from 1 event":    failed,
		"mysqld[9]: Bind on TCP/IP port: Address already in use":                     failed,
		"Notice: /Stage[main]/Main/Service[cache]: Triggered 'refresh' from 1 event": repeat,
	} {
		report := finding.Report{Result: finding.Result{
			Findings: []finding.Finding{failed, other, repeat},
			Services: []finding.Service{{Name: "mariadb", Aliases: []string{"mysql.service"}, Resource: "Service[db]", Findings: []string{"a"}}},
		}}
		read(t, line).Narrow(&report, nil)
		if len(report.Findings) != 1 || report.Findings[0].ID != want.ID {
			t.Errorf("%s leads to %+v", line, report.Findings)
		}
	}
}

func TestAPackageLeadsToItsSourceWhoeverDeclaredIt(t *testing.T) {
	log := read(t, "Package[Python]: Fail on INT 24")
	log.Relate([]declared.Package{{Name: "Python", Source: `S:\py.msi`}, {Name: "7-Zip", Source: `S:\7z.msi`}})
	for source, want := range map[string]bool{`S:\py.msi`: true, `S:\7z.msi`: false} {
		if log.Sightings[0].explainedBy(finding.Finding{Rule: "share-mapped-drive", Subject: source}) != want {
			t.Errorf("%s: want %v", source, want)
		}
	}
}

func TestAHealthyPackageDoesNotVouchForItsShare(t *testing.T) {
	report := finding.Report{Result: finding.Result{
		Checked:   []finding.Check{{Probe: "msi", Subject: "Python"}},
		Unchecked: []finding.Unchecked{{Probe: "share", Subject: `\\fs\pkgs\py.msi`}},
	}}
	read(t, "Package[Python]: Fail on INT 24").Narrow(&report, []probe.Probe{{Name: "share", Rules: []finding.Rule{{Code: "share-denied"}}}})
	if len(report.Unchecked) != 1 {
		t.Error("the share that was not checked is dropped")
	}
}

func TestWhatALogProvesDeclared(t *testing.T) {
	log := read(t, "Service[a] ensure changed 'running' to 'stopped'\nService[b] ensure changed 'running' to 'stopped'\n"+
		"Service[b] ensure changed 'stopped' to 'running'\nService[c] enable changed 'true' to 'false'\n"+
		"Service[d]: Failed to call refresh: undefined method `[]=' for nil:NilClass\n"+
		"Service[e]: Could not evaluate: Unable to read overrides plist, too many attempts")
	if diff := cmp.Diff(map[string]declared.Ensure{"a": declared.Stopped, "d": declared.Running}, log.Wanted()); diff != "" {
		t.Error(diff)
	}
}

func TestABareNumber(t *testing.T) {
	for number, want := range map[string]string{"1619": cannotOpen, "83": cannotOpen + ", cut to 83", "113": "launchctl error 113", "0": "", "x": ""} {
		if log, ok := Number(number); summary(log) != want || ok != (want != "") {
			t.Errorf("%s: got %s", number, summary(log))
		}
	}
}

func FuzzRead(f *testing.F) {
	for line := range knownLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range read(t, text).Sightings {
			if s.Meaning == "" || s.Line < 1 || len(strings.Join(s.Subjects, "")) > len(s.Subjects)*2*maxSubject {
				t.Errorf("%+v", s)
			}
		}
	})
}

// BenchmarkRead streams 100 MB. Sys-MiB is the process's high-water mark.
func BenchmarkRead(b *testing.B) {
	var known []string
	for line := range knownLines {
		known = append(known, line)
	}
	page := func(lines []string) string {
		var text strings.Builder
		for i := 0; text.Len() < 1e6; i++ {
			fmt.Fprintf(&text, "\x1b[mJan  1 10:%02d:%02d node1 %s\x1b[0m\n", i/60%60, i%60, lines[i%len(lines)])
		}
		return text.String()
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(page(lookalikes))
	for name, text := range map[string]string{"lookalikes": page(lookalikes), "every line known": page(known), "UTF-16": wide} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(100e6)
			for b.Loop() {
				pages := make([]io.Reader, 100e6/len(text)+1)
				for i := range pages {
					pages[i] = strings.NewReader(text)
				}
				if _, err := Read(io.MultiReader(pages...)); err != nil {
					b.Fatal(err)
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys>>20), "Sys-MiB")
		})
	}
}
