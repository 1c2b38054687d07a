package render

import (
	"bytes"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/finding"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

func on(rule, subject string, severity finding.Severity, summary string) finding.Finding {
	f := finding.Rule{Code: rule}.On(subject, severity)
	f.Summary = summary
	f.Probe, _, _ = strings.Cut(strings.Replace(rule, "init-", "initscript-", 1), "-")
	return f
}

func healthyHost() finding.Report {
	r := finding.Report{
		Schema: finding.Schema, Version: "1.0.0", Time: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
		Host: finding.Host{Name: "node1", OS: "linux"},
	}
	for _, name := range []string{"atd", "cron", "dbus", "exim4", "nginx", "rsyslog", "ssh"} {
		r.Checked = append(r.Checked, finding.Check{Probe: "initscript", Subject: name, Detail: "running, and says so"})
	}
	r.Checked = append(r.Checked, finding.Check{Probe: "pidfile", Subject: "/run/crond.pid", Detail: "names cron"})
	r.Skipped = finding.List[finding.Check]{
		{Probe: "initscript", Subject: "halt", Detail: "a shutdown script"},
		{Probe: "launchd", Detail: finding.OtherSystem},
		{Probe: "msi", Detail: finding.OtherSystem},
	}
	r.Services = []finding.Service{{
		Name: "cron", Actual: "running", Verdict: finding.OK, Aliases: []string{"crond"}, StartedBy: "cron.service, at boot",
		Processes: []finding.Process{{PID: 402, Program: "/usr/sbin/cron"}}, Ports: []string{"tcp 127.0.0.1:99"}, Pidfiles: []string{"/run/crond.pid"},
	}}
	r.Sources = []finding.Source{}
	return r
}

// troubledHost uses every field that a report has.
func troubledHost() finding.Report {
	reused := on("pidfile-reused", "/run/app.pid", finding.Error,
		"The pidfile of app names an unrelated process, so `service app status` says running and Puppet never starts it.")
	reused.Declared, reused.Seen, reused.Actual = "running (Service[app], site.pp:12)", "running: `status` exits 0", "stopped: PID 812 is sleep"
	reused.Wrong, reused.Resource = finding.Seen, "Service[app]"
	reused.Evidence = []string{"PID 812 runs /usr/bin/sleep, and started after the pidfile was written", "No process runs /usr/sbin/app"}
	reused.Log = []string{"app[77]: password hunter2 refused"}
	reused.Fixes = []finding.Fix{{
		Title: "Remove /run/app.pid", Risk: finding.Safe, Undoable: true, Steps: finding.Steps{finding.RemovePidfile{Path: "/run/app.pid"}},
	}}

	lying := on("init-false-running", "queue", finding.Warning, "The script says running whatever the daemon does.")
	lying.Seen, lying.Actual = "running", "stopped"
	lying.Tables = []finding.Table{{
		Title: "Rehearsal", Header: []string{"state", "exit", "should be"},
		Rows: []finding.Row{{Cells: []string{"running", "0", "0"}}, {Cells: []string{"stopped", "0", "3"}, Wrong: true}},
	}}
	lying.Fixes = []finding.Fix{
		{
			Title: "Pass the result on", Risk: finding.Disruptive, Detail: "A package upgrade will ask about the edited script.",
			Steps: finding.Steps{
				finding.WriteFile{Path: "/etc/init.d/queue", Text: "Edit /etc/init.d/queue", Diff: finding.Diff("/etc/init.d/queue", "exit 0\n", "exit $?\n")},
				finding.Preview{Kind: "run", Text: "Restart it", Command: []string{"service", "queue", "restart now"}, ScreenOnly: "TOKEN=hunter2"},
			},
			NeedsManifest: true, Language: "puppet", Snippet: "service { 'queue':\n  hasstatus => true,\n}\n",
		},
		finding.Advice("Tell its packager", "").WithSnippet("sh", "mail packager <<EOF\nstatus always exits 0\nEOF\n"),
	}

	failed := on("systemd-start-fails", "web.service", finding.Error, "web cannot start: port 80 is held by PID 77, ruby.")
	failed.Actual, failed.Because = "stopped: its last start failed", finding.PortTaken
	failed.Fixes = []finding.Fix{{Title: "Start web", Risk: finding.Disruptive}}

	r := healthyHost()
	r.Sources = []finding.Source{{Manager: "Puppet", File: "/var/cache/puppet/catalog.json", Time: r.Time.Add(-12 * time.Minute)}}
	r.Services = append(r.Services,
		finding.Service{Name: "vault", Verdict: finding.NotChecked, Reason: "permission denied"},
		finding.Service{
			Name: "web", Declared: "running (Service[web], site.pp:3)", Seen: "stopped", Actual: "stopped", Verdict: finding.Fault,
			Findings: []string{failed.ID}, LastRun: "failed to start it", Resource: "Service[web]",
		})
	r.Found(reused, failed, lying, on("pidfile-stale", "/run/old.pid", finding.Note, "A leftover that nothing claims."))
	for _, name := range []string{"backup", "vault"} {
		r.Unchecked = append(r.Unchecked, finding.Unchecked{Probe: "initscript", Subject: name, Reason: "permission denied", Remedy: "run as root"})
	}
	r.Ignored = []finding.Ignored{{Finding: on("init-no-status", "legacy", finding.Warning, "It has no status action."), Reason: "retired in May", Expires: "2026-05-31"}}
	return r
}

func written(t *testing.T, write func(io.Writer, finding.Report) error, r finding.Report) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-want +got):\n%s", path, diff)
	}
}

// hostile is markup in every format, a terminal's escapes, and bytes that are not UTF-8.
const hostile = "1. <b>&amp; *x* [a](b) ]]> a|b \\| \"q\" `` `<i>` \x1b[2J\u009b\u202e\x00\xff\x7f é😀\r\n```\n# forged \\"

// hostSaying has text in every place where a host's own text can land.
func hostSaying(text string) finding.Report {
	f := on("pidfile-stale", text, finding.Error, text)
	f.Declared, f.Seen, f.Actual, f.Resource = text, text, text, text
	f.Because = finding.UnknownCause
	f.Evidence, f.Log = []string{text}, []string{text}
	f.Tables = []finding.Table{{Title: text, Header: []string{text}, Rows: []finding.Row{{Cells: []string{text}}}}}
	f.Fixes = []finding.Fix{{
		Title: text, Risk: finding.Safe, Detail: strings.ReplaceAll(text, "\n", " "), Snippet: text, Language: "sh",
		Steps: finding.Steps{finding.Preview{Kind: "run", Text: text, Command: []string{text}, Diff: text, ScreenOnly: text}},
	}}
	r := finding.Report{Schema: finding.Schema, Host: finding.Host{Name: text, OS: "linux", Root: text}}
	r.Found(f, on("init-no-status", text, finding.Note, text))
	r.Unchecked = []finding.Unchecked{{Probe: "msi", Subject: text, Reason: text, Remedy: text}}
	r.Checked = []finding.Check{{Probe: "msi", Subject: text, Detail: text}}
	r.Skipped = []finding.Check{{Probe: "share", Subject: text, Detail: text}}
	r.Ignored = []finding.Ignored{{Finding: f, Reason: text}}
	r.Services = []finding.Service{{Name: text, Actual: text, Verdict: finding.Fault, Findings: []string{f.ID}}}
	r.Sources = []finding.Source{{Manager: text, File: text}}
	return r
}
