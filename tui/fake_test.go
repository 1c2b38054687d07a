package tui

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hostmend/hostmend/internal/finding"
)

// A fakeHost is an [Engine] whose faults are a list.
type fakeHost struct {
	mu     sync.Mutex
	result finding.Result
	runs   []finding.Run
	// applied holds the title of each fix asked for, and cured what undo brings back.
	applied []string
	cured   map[string]finding.Finding
	// endings says how a finding's fix ends, where that is not "fixed".
	endings map[string]finding.Status
	scanErr error

	// arrivals, if not nil, feeds the next scan its progress until it is closed.
	arrivals chan finding.Progress
	// gate, if not nil, holds a fix half way until it is closed.
	gate chan struct{}
	// afterFix, if not nil, alters the host once a fix has been made.
	afterFix func(*finding.Result)
}

func hostWith(findings ...finding.Finding) *fakeHost {
	h := &fakeHost{cured: map[string]finding.Finding{}, endings: map[string]finding.Status{}}
	h.result.Found(findings...)
	h.result.Checked = []finding.Check{{Probe: "initscript", Subject: "cron", Detail: "running, and status says so"}}
	return h
}

func reportOf(findings ...finding.Finding) finding.Report {
	return finding.Report{Schema: finding.Schema, Host: finding.Host{Name: "node1", OS: "linux"}, Result: finding.Result{Findings: findings}}
}

func (h *fakeHost) Scan(ctx context.Context, progress func(finding.Progress)) (finding.Report, error) {
	if progress == nil {
		progress = func(finding.Progress) {}
	}
	progress(finding.Progress{Running: []string{"pidfile", "initscript"}, Report: reportOf()})
	h.mu.Lock()
	arrivals := h.arrivals
	h.arrivals = nil
	h.mu.Unlock()
	for arrivals != nil {
		select {
		case p, more := <-arrivals:
			if !more {
				arrivals = nil
				break
			}
			progress(p)
		case <-ctx.Done():
			return finding.Report{}, ctx.Err()
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	report := reportOf()
	report.Add(h.result)
	report.Sort()
	return report, h.scanErr
}

func (h *fakeHost) Apply(ctx context.Context, req finding.Request, say func(string)) finding.Outcome {
	say("Checking that the fault is still there")
	o := finding.Outcome{ID: req.Finding.ID, Title: req.Fix.Title, Run: req.Run, Status: finding.Fixed, Message: "Fixed: a fresh check no longer finds the fault."}
	if h.gate != nil {
		select {
		case <-h.gate:
		case <-ctx.Done():
			o.Status, o.Message = finding.RolledBack, "Rolled back: cut short."
			return o
		}
	}
	say("Checking the result")

	h.mu.Lock()
	defer h.mu.Unlock()
	h.applied = append(h.applied, req.Fix.Title)
	if status, ok := h.endings[o.ID]; ok {
		o.Status, o.Message = status, "It ended "+string(status)+": needs root: run sudo hostmend"
	} else {
		h.cured[o.ID] = req.Finding
		h.result.Findings = slices.DeleteFunc(h.result.Findings, func(f finding.Finding) bool { return f.ID == o.ID })
	}
	if !o.Status.Changed() {
		return o
	}
	if h.afterFix != nil {
		h.afterFix(&h.result)
	}
	if o.Run == "" {
		o.Run = fmt.Sprint("run-", len(h.runs)+1)
		h.runs = slices.Insert(h.runs, 0, finding.Run{ID: o.Run})
	}
	o.Undoable = req.Fix.Undoable
	h.runs[0].Fixes = append(h.runs[0].Fixes, o)
	return o
}

func (h *fakeHost) Recover(ctx context.Context, id string, say func(string)) (finding.Run, error) {
	return h.Undo(ctx, id, say)
}

func (h *fakeHost) Undo(_ context.Context, id string, _ func(string)) (finding.Run, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	run := &h.runs[slices.IndexFunc(h.runs, func(r finding.Run) bool { return r.ID == id })]
	tried := finding.Run{ID: id}
	for i, o := range run.Fixes {
		if h.endings[o.ID] == finding.Refused {
			o.Status, o.Message = finding.Refused, "Not undone: the file has changed since."
		} else {
			o.Status, o.Message = finding.Undone, "Undone: the fault is back."
			run.Fixes[i] = o
			if f, ok := h.cured[o.ID]; ok {
				h.result.Found(f)
			}
		}
		tried.Fixes = append(tried.Fixes, o)
	}
	return tried, nil
}

func (h *fakeHost) History() ([]finding.Run, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	runs := slices.Clone(h.runs)
	for i := range runs {
		runs[i].Fixes = slices.Clone(runs[i].Fixes)
	}
	return runs, nil
}

// with runs f while the console cannot touch h.
func (h *fakeHost) with(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

func stranger(name string) finding.Finding {
	path := "/run/" + name + ".pid"
	f := finding.Rule{Code: "pidfile-reused"}.On(path, finding.Error)
	f.Stage = finding.MendPidfiles
	f.Probe, f.Resource, f.Wrong = "pidfile", "Service["+name+"]", finding.Seen
	f.Summary = name + " is dead, but its pidfile names a stranger, so status says that it runs and stop would kill the wrong process."
	f.Declared = "running (Service[" + name + "], site.pp:12)"
	f.Seen = "running: status exits 0"
	f.Actual = "stopped: PID 4121 is /usr/bin/sleep, which started after the pidfile was written"
	f.Evidence = []string{path + " holds 4121", "no process runs /usr/sbin/" + name}
	f.Fixes = []finding.Fix{{Title: "Remove " + path, Risk: finding.Safe, Undoable: true, Steps: finding.Steps{finding.RemovePidfile{Path: path}}}}
	return f
}

const snippet = "service { 'puppet':\n  status => '/usr/local/bin/puppet-status',\n}\n"

func incident() finding.Finding {
	f := finding.Rule{Code: "init-matches-by-name"}.On("puppet", finding.Warning)
	f.Stage = finding.MendScripts
	f.Probe, f.Resource, f.Wrong = "initscript", "Service[puppet]", finding.Seen
	f.Summary = "With no pidfile, status takes any process named puppet for the daemon, so every Puppet run finds itself and stops a service that was not running."
	f.Declared = "stopped (Service[puppet], site.pp:12)"
	f.Seen = "running: status exits 0 during a Puppet run"
	f.Actual = "stopped: no pidfile; the process it matches is the one-off run"
	f.Evidence = []string{"the last run logged: ensure changed 'running' to 'stopped'"}
	f.Log = []string{"journal: token=hunter2"}
	f.Tables = []finding.Table{{Title: "Rehearsal", Header: []string{"state", "exit", "should be"}, Rows: []finding.Row{
		{Cells: []string{"stopped", "3", "3"}}, {Cells: []string{"running", "0", "0"}}, {Cells: []string{"a namesake runs", "0", "3"}, Wrong: true},
	}}}
	const script = "/etc/init.d/puppet"
	f.Fixes = []finding.Fix{
		{Title: "Make status trust the pidfile alone", Risk: finding.Disruptive, Undoable: true, Steps: finding.Steps{finding.WriteFile{
			Path: script, Text: "Edit " + script,
			Diff: finding.Diff(script, "status_of_proc $DAEMON $NAME\n", "status_of_proc -p $PIDFILE $DAEMON $NAME\n"),
		}}},
		finding.Advice("Give Puppet a check of its own", "Add this to the manifest.").WithSnippet("puppet", snippet),
	}
	return f
}

func fromProbe(probe, subject string, fix finding.Fix) finding.Finding {
	f := finding.Rule{Code: probe + "-fault"}.On(subject, finding.Error)
	f.Stage = map[string]finding.Stage{"share": finding.MendSources, "msi": finding.MendPackages, "agent": finding.MendManager}[probe]
	f.Probe, f.Summary, f.Actual, f.Fixes = probe, subject+" is amiss.", "amiss", []finding.Fix{fix}
	return f
}

func command(title string, words ...string) finding.Fix {
	return finding.Fix{Title: title, Risk: finding.Disruptive, Steps: finding.Steps{finding.Preview{Text: "Run it", Command: words}}}
}
