package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/finding"
)

// A console is one host: its findings, its services, what was checked, and its history.
type console struct {
	tabSet
	options Options
	// engine is nil for a saved report.
	engine Engine

	report  finding.Report
	total   tally
	byProbe map[string]tally
	// running and done name the probes of the scan under way, or of the last.
	running, done []string
	// stopScan is nil unless a scan is under way.
	stopScan func()
	// watch is nil unless the host is being watched. Its scans are quiet.
	watch *watch
	quiet bool
	// scanned says that one of them has run to its end.
	scanned bool
	// failure is why the first scan could not be made.
	failure error
	// changes is written by the job that makes each one, so that none is lost
	// with the terminal. It is read once the screens have closed.
	changes []finding.Outcome

	// tested holds what temporary services found, by path.
	tested map[string]finding.Result
	// rejected has, by service, what the test after its last edit blamed.
	rejected map[string]*finding.Finding

	findings findingsTab
	services servicesTab
	checks   checksTab
	history  historyTab
}

func newConsole(a *app, options Options) *console {
	if options.Rule == nil {
		options.Rule = func(string) finding.Rule { return finding.Rule{} }
	}
	if options.ProcessorTime == nil {
		options.ProcessorTime = func() time.Duration { return 0 }
	}
	c := &console{tabSet: newTabSet(a), options: options}
	c.tested, c.rejected = map[string]finding.Result{}, map[string]*finding.Finding{}
	c.findings = findingsTab{bench: benchFor(c, "Findings")}
	c.services = servicesTab{c, list[finding.Service]{heading: "Services"}}
	c.checks = checksTab{c, list[check]{heading: "Checked"}}
	c.history = historyTab{console: c, list: list[finding.Run]{heading: "History"}}
	c.tabs = []tab{&c.findings, &c.services, &c.checks}
	a.open(c)
	return c
}

func openConsole(a *app, engine Engine, options Options) *console {
	c := newConsole(a, options)
	c.engine = engine
	c.tabs = append(c.tabs, &c.history)
	c.scan(true)
	return c
}

func openReport(a *app, report finding.Report, options Options) *console {
	options.ReadOnly = cmp.Or(options.ReadOnly, "This is a saved report: run hostmend on "+cmp.Or(report.Host.Name, "its host")+" to change anything.")
	options.Label = cmp.Or(options.Label, "saved report")
	c := newConsole(a, options)
	c.scanned = true
	c.setReport(report)
	return c
}

func (c *console) setReport(r finding.Report) {
	c.report, c.shell = r, r.Host.OS
	c.total, c.byProbe = tallies(r)
	c.refreshTabs()
}

func (c *console) scanning() bool { return c.stopScan != nil }

// scan looks at the host afresh. The first scan shows results as they come; a
// later one leaves the old list until it has the new.
func (c *console) scan(first bool) {
	c.abandonScan()
	ctx, cancel := context.WithCancel(c.ctx)
	c.stopScan = cancel
	c.background(func() func() {
		report, err := c.engine.Scan(ctx, func(p finding.Progress) {
			p.Running, p.Done = slices.Clone(p.Running), slices.Clone(p.Done)
			c.post(func() {
				if ctx.Err() == nil {
					c.takeProgress(p, first)
				}
			})
		})
		return func() {
			if ctx.Err() == nil {
				c.takeScan(report, err)
			}
		}
	})
}

// scanQuietly scans with nothing to show for it but the result, and then calls then.
// The result is dropped if it would change the screen under a question.
func (c *console) scanQuietly(then func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	c.stopScan, c.quiet = cancel, true
	c.quietly(func() func() {
		report, err := c.engine.Scan(ctx, nil)
		return func() {
			switch {
			case ctx.Err() != nil:
			case c.asking():
				c.abandonScan()
			default:
				c.takeScan(report, err)
			}
			then()
		}
	})
}

// abandonScan drops the scan under way, whose results a change would outdate.
func (c *console) abandonScan() {
	if c.stopScan != nil {
		c.stopScan()
		c.stopScan, c.running, c.quiet = nil, nil, false
	}
}

func (c *console) takeProgress(p finding.Progress, first bool) {
	c.running, c.done = p.Running, p.Done
	if first {
		c.setReport(p.Report)
	}
	if c.history.loads == 0 { // only now is it known whose runs are this host's
		c.history.load(c.history.offerRollback)
	}
}

func (c *console) takeScan(report finding.Report, err error) {
	c.abandonScan()
	switch {
	case err != nil && !c.scanned:
		c.failure = err // an empty console would look like a healthy host
		c.quit()
		return
	case err != nil:
		c.fail(fmt.Errorf("the scan failed, so this list is the old one: %w", err))
	default:
		report = c.withTests(report)
		if c.watch != nil && c.scanned {
			c.compare(report)
		}
		c.scanned = true
		for _, f := range report.Findings {
			if c.findings.attempts[f.ID].mended() {
				delete(c.findings.attempts, f.ID) // its fault has come back
			}
		}
		c.setReport(report)
	}
	for _, s := range c.screens {
		switch s := s.(type) {
		case *guide:
			s.advance()
		case *servicePage:
			s.refresh()
		}
	}
}

// whyNoChange says why the host cannot be changed now; empty if it can.
func (c *console) whyNoChange() string {
	return cmp.Or(c.options.ReadOnly, when(c.changing != "", "Wait for the "+c.changing+" under way to end."))
}

// change runs work that alters the host, and then scans again. The work outlives the screens,
// which may go with the terminal.
func (c *console) change(what string, work func(context.Context) (then func())) {
	c.abandonScan()
	ctx, hurry := context.WithCancel(context.WithoutCancel(c.ctx))
	c.changing, c.hurry = what, hurry
	c.background(func() func() {
		defer hurry()
		then := work(ctx)
		return func() {
			c.changing = ""
			then()
			if c.leaving {
				c.quit()
			} else {
				c.lookAgain()
			}
		}
	})
}

func (c *console) bindings() []binding {
	rescan := binding{
		keys: keys("r"), help: "Scan again", hint: "rescan", do: c.rescan,
		why: cmp.Or(when(c.engine == nil, c.options.ReadOnly), when(c.changing != "", c.whyNoChange())),
	}
	return slices.Concat(
		c.tabs[c.front].bindings(),
		[]binding{c.watchKey()},
		c.tabKeys(func() { c.findings.fixHidden = false }), // the user moved the list
		[]binding{rescan, c.saveKey(), c.helpKey(c), c.quitKey()},
	)
}

func (c *console) rescan() {
	clear(c.tested)
	clear(c.rejected)
	clear(c.findings.attempts)
	watching := c.watch
	c.watch = nil // so that the lists are sorted afresh
	c.refreshTabs()
	if c.watch = watching; watching != nil {
		clear(watching.fresh)
	}
	c.lookAgain()
}

func (c *console) lookAgain() {
	c.scan(false)
	c.history.load(nil)
}

func (c *console) header(width int) string {
	host := c.report.Host
	return c.titleBar(host.Name, host.OS+when(host.Root != "", " image"), c.options.Label, width)
}

func (c *console) statusLine(width int) string {
	if c.changing != "" {
		return c.busy("Making the " + c.changing + c.more).String()
	}
	if c.scanning() && !c.quiet {
		total := len(c.running) + len(c.done)
		marks := []string{c.busy("Scanning").String() + when(total > 0, c.dim.Render(fmt.Sprintf(" %d/%d", len(c.done), total)))}
		running := each(c.running, func(name string) string { return c.busy(name).String() })
		done := each(c.done, func(name string) string { return c.dim.Render(c.tick + " " + name) })
		return c.fit(strings.Join(slices.Concat(marks, running, done), "  "), width)
	}
	var scanned string
	if t := c.report.Time; !t.IsZero() {
		layout := time.TimeOnly
		if c.engine == nil {
			layout = "2006-01-02 15:04 MST"
		}
		scanned = c.dim.Render("scanned " + t.Local().Format(layout))
	}
	if c.watch != nil {
		scanned = c.dotted(c.accent.Render("watching"), scanned)
	}
	counts := cmp.Or(c.counts(c.total), c.dim.Render("nothing to check"))
	fresh := 0
	for _, f := range c.report.Findings {
		if c.watch.isNew(f.ID) {
			fresh++
		}
	}
	if fresh > 0 {
		counts = c.badge.Render(fmt.Sprintf(" %d new ", fresh)) + " " + counts
	}
	if ansi.StringWidth(counts+scanned) >= width {
		scanned = when(c.watch != nil, c.accent.Render("watching"))
	}
	return c.apart(counts, scanned, width)
}
