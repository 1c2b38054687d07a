package tui

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// An attempt is a fix that was started from this console.
type attempt struct {
	finding.Request
	// log holds what the engine said of each step.
	log []string
	// outcome is nil while the fix is under way.
	outcome *finding.Outcome
}

// untried is the record of a finding whose matter has ended with no fix applied.
func untried(f finding.Finding, status finding.Status, message string) *attempt {
	outcome := finding.Outcome{ID: f.ID, Status: status, Message: message}
	return &attempt{Request: finding.Request{Finding: f}, outcome: &outcome}
}

// status is empty for an attempt that is under way, or nil. So the methods below take nil too.
func (a *attempt) status() finding.Status {
	if a == nil || a.outcome == nil {
		return ""
	}
	return a.outcome.Status
}

func (a *attempt) ended(ways ...finding.Status) bool { return slices.Contains(ways, a.status()) }

// mended reports whether a left its fault gone.
func (a *attempt) mended() bool {
	return a.ended(finding.Fixed, finding.Started, finding.Gone, outOfSight)
}

// settled reports whether a left nothing to apply.
func (a *attempt) settled() bool { return a.mended() || a.ended(finding.Waiting) }

// showing reports whether a takes its fix's place on screen.
func (a *attempt) showing() bool { return a != nil && a.outcome == nil || a.settled() }

// lines shows the steps so far, and the outcome once there is one.
func (a *attempt) lines(on *app, width int) []string {
	lines := on.prose(on.bold, a.Fix.Title, width)
	for i, step := range a.log {
		sign := on.dim.Render(on.dot)
		if a.outcome == nil && i == len(a.log)-1 {
			sign = on.aid.Render(on.busy("").sign)
		}
		lines = append(lines, hang(sign+" ", on.prose(on.plain, step, width-2))...)
	}
	if a.outcome == nil {
		return lines
	}
	lines = append(lines, on.outcome(*a.outcome, width)...)
	if a.outcome.Status == finding.Waiting {
		lines = append(lines, on.fixSnippet(a.Fix, width)...)
	}
	return lines
}

// confirmFix shows a fix whole, and asks.
func (c *console) confirmFix(request finding.Request, yes func()) {
	title, verb, id := "Apply this fix?", "apply it", request.Finding.ID
	if request.Asked != "" {
		title, verb, id = "Go ahead?", string(request.Asked)+" it", ""
	}
	c.open(&page{app: c.app, title: title, verb: verb, yes: yes, text: func(width int) []string {
		// What may be lost comes before the steps, which can run to pages.
		fix := request.Fix
		return spaced(
			slices.Concat(c.prose(c.bold, fix.Title, width), []string{c.terms(fix)}, c.prose(c.dim, id, width)),
			c.fixDetail(fix, width),
			c.fixSteps(fix, width),
			c.fixSnippet(fix, width),
		)
	}})
}

// apply starts a fix, and calls then with its outcome.
func (c *console) apply(request finding.Request, then func(finding.Outcome)) *attempt {
	id := request.Finding.ID
	tried := &attempt{Request: request}
	c.findings.attempts[id] = tried
	c.change("fix", func(ctx context.Context) func() {
		outcome := c.engine.Apply(ctx, request, func(step string) {
			c.post(func() { tried.log = append(tried.log, step) })
		})
		c.changes = append(c.changes, outcome)
		return func() {
			tried.outcome = &outcome
			if tried.mended() {
				delete(c.tested, request.Finding.Subject)
				report := c.report
				report.Findings = slices.DeleteFunc(slices.Clone(report.Findings), func(f finding.Finding) bool { return f.ID == id })
				c.setReport(report)
			}
			c.history.note(outcome)
			then(outcome)
		}
	})
	return tried
}

// announce repeats an outcome in the status line, unless its pane shows it.
func (c *console) announce(o finding.Outcome) {
	if f := c.findings.chosen(); c.front == 0 && f != nil && f.ID == o.ID && c.findings.inSight {
		return
	}
	c.notice = c.status(o.Status).saying(o.Message)
}

// undoKey takes back run, which is zero if there is none. The fix that was just
// made goes at once; anything else is shown first.
func (c *console) undoKey(run finding.Run) binding {
	return binding{
		keys: keys("u"), help: "Undo the last run of fixes, or the chosen one", hint: "undo",
		why: cmp.Or(
			c.whyNoChange(),
			when(run.ID == "", cmp.Or(c.history.unread, "There is nothing to undo.")),
			when(run.Damage != "", "This run's journal cannot be read: "+run.Damage),
			when(!run.Undoable(), "Run "+run.ID+" holds nothing that can be undone."),
		),
		do: func() {
			if run.ID == c.history.justMade && len(run.Fixes) == 1 {
				c.undo(run)
			} else {
				c.confirmUndo("Undo this run?", "undo it", run)
			}
		},
	}
}

// undoPromise says what undo will take back, and what it will not.
func undoPromise(run finding.Run) string {
	if run.Interrupted() {
		return "hostmend was stopped in the middle of a fix, which may be half made. " +
			"Rolling back restores its files, and says what it could not take back."
	}
	var back, stay []string
	for _, o := range run.Fixes {
		if o.Status.Changed() && o.Undoable {
			back = append(back, o.Title)
		} else if o.Status.Changed() {
			stay = append(stay, o.Title)
		}
	}
	return "This takes back: " + strings.Join(back, "; ") + "." +
		when(stay != nil, " This cannot be undone, and stays: "+strings.Join(stay, "; ")+".")
}

func (c *console) confirmUndo(title, verb string, run finding.Run) {
	c.open(&page{app: c.app, title: title, verb: verb, yes: func() { c.undo(run) }, text: func(width int) []string {
		return spaced(c.prose(c.bold, undoPromise(run), width), c.runLines(run, width))
	}})
}

func (c *console) undo(run finding.Run) {
	c.history.justMade = ""
	clear(c.rejected)
	takeBack := c.engine.Undo
	if run.Interrupted() {
		takeBack = c.engine.Recover
	}
	c.change("undo", func(ctx context.Context) func() {
		tried, err := takeBack(ctx, run.ID, func(string) {})
		c.changes = append(c.changes, tried.Fixes...)
		return func() {
			c.takeUndo(tried.Fixes)
			if err != nil {
				c.fail(err)
			}
		}
	})
}

func (c *console) takeUndo(outcomes []finding.Outcome) {
	report := c.report
	stuck := false
	for _, o := range outcomes {
		if o.Status != finding.Undone {
			stuck = true
			continue
		}
		if tried := c.findings.attempts[o.ID]; tried.mended() {
			// Until the next scan has ended, the fault is best taken to be back.
			report.Findings = append(slices.Clip(report.Findings), tried.Finding)
		}
		delete(c.findings.attempts, o.ID)
	}
	c.setReport(report)
	switch {
	case len(outcomes) == 0:
		c.refuse("Nothing in that run was left to undo.")
	case len(outcomes) == 1 && !stuck:
		c.tell(outcomes[0].Message)
	case len(outcomes) == 1:
		c.notice = c.status(outcomes[0].Status).saying(outcomes[0].Message)
	case !stuck:
		c.tell("Undone: " + plain.Count(len(outcomes), "fix") + ". Their faults are back.")
	default:
		c.show("Not everything was undone", func(width int) []string { return c.outcomeLines(outcomes, width) })
	}
}
