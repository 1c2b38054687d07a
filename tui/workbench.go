package tui

import (
	"cmp"
	"context"
	"os/exec"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/hostmend/hostmend/internal/finding"
)

// A Workbench lets the console work on one service.
type Workbench interface {
	// Details and Offers look at a service afresh. The [Engine] applies an offer.
	Details(ctx context.Context, service string) (finding.Details, error)
	Offers(ctx context.Context, service string) ([]finding.Offer, error)
	// Follow gives line the end of a log and all that follows, until ctx ends.
	Follow(ctx context.Context, log finding.Log, line func(string)) error
	// Owner says who else writes a file, and will undo an edit; empty if nobody is known to.
	Owner(ctx context.Context, file string) string
	// Edit gives run the editor's command, and journals what that changed. If the settings
	// then fail their test, the outcome's Next has the file and the line.
	Edit(ctx context.Context, edit finding.Edit, run func(*exec.Cmd) error) finding.Outcome
}

// A subject is what the cursor is on: a service, a finding, or a finding and its service.
type subject struct {
	service string
	finding finding.Finding
}

func (c *console) subjectOfFinding(f *finding.Finding) subject {
	if f == nil {
		return subject{}
	}
	s, _ := c.serviceOf(*f)
	return subject{s.Name, *f}
}

func (c *console) subjectOfService(s finding.Service) subject {
	on := subject{service: s.Name}
	if len(s.Findings) > 0 {
		on.finding, _ = c.report.Find(s.Findings[0])
	}
	return on
}

// workKeys are the same on a finding, on a service, on its page and in its log.
func (c *console) workKeys(on subject) (log, edit, editAnother, act binding) {
	noBench := when(c.options.Workbench == nil, cmp.Or(c.options.ReadOnly, "That cannot be done from here."))
	noService := cmp.Or(noBench, when(on.service == "", "Choose a service, or a finding about one."))
	noChange := cmp.Or(c.whyNoChange(), noService)
	log = binding{
		keys: keys("L"), help: "Follow the service's log, from the line that gave the cause", hint: "log",
		why: noService, do: func() { lookAt(c, on, c.options.Workbench.Details, c.openLog) },
	}
	editAnother = binding{
		keys: keys("E"), help: "Choose among the service's files, and edit one",
		why: noChange, do: func() { lookAt(c, on, c.options.Workbench.Details, c.offerFiles) },
	}
	edit = binding{
		keys: keys("e"), help: "Edit the file that is blamed, or else choose one", hint: "edit",
		why: noChange, do: editAnother.do,
	}
	// Any other cause may blame a program or a folder, which no editor mends.
	f := cmp.Or(c.rejected[on.service], &on.finding)
	if f.File != "" && (f.Line > 0 || f.Because == finding.ConfigRejected) {
		edit.why = cmp.Or(c.whyNoChange(), noBench)
		edit.do = func() { c.askEdit(finding.Edit{File: f.File, Line: f.Line, Service: on.service}) }
	}
	act = binding{
		keys: keys("a"), help: "Start, stop, restart, reload, enable or disable the service", hint: "act",
		why: noChange, do: func() { lookAt(c, on, c.options.Workbench.Offers, c.offerActions) },
	}
	return log, edit, editAnother, act
}

// lookAt asks after a service, and goes on unless the user has meanwhile pressed another key.
func lookAt[T any](c *console, on subject, ask func(context.Context, string) (T, error), then func(subject, T)) {
	c.awaited("Looking at "+on.service, func() func() {
		answer, err := ask(c.ctx, on.service)
		if err != nil {
			return func() { c.fail(err) }
		}
		return func() { then(on, answer) }
	})
}

func (c *console) offerActions(on subject, offers []finding.Offer) {
	var items []item
	for _, offer := range offers {
		fix, request := offer.Fix, offer.On(on.service)
		row := item{name: string(offer.Action), do: func() { c.confirmFix(request, func() { c.act(request) }) }}
		row.about = func(width int) []string {
			return slices.Concat(c.prose(c.bold, fix.Title, width), c.fixDetail(fix, width), c.fixSteps(fix, width))
		}
		row.why = cmp.Or(when(fix.Risk == finding.Manual, fix.Title), when(fix.Barred != "", "This "+fix.Barred))
		row.remark = when(row.why != "", "not now: "+row.why)
		items = append(items, row)
	}
	c.offer("What to do with "+on.service, items)
}

// act applies an action, on a page that shows its steps and then its outcome.
func (c *console) act(request finding.Request) {
	progress := &page{app: c.app, title: c.accent.Render(c.clean(request.Finding.Subject))}
	tried := c.apply(request, func(o finding.Outcome) {
		if !slices.Contains(c.screens, screen(progress)) {
			c.announce(o)
		}
	})
	delete(c.findings.attempts, request.Finding.ID) // it is no finding, and gets no row
	progress.text = func(width int) []string { return tried.lines(c.app, width) }
	c.open(progress)
}

func (c *console) offerFiles(on subject, d finding.Details) {
	var items []item
	add := func(remark string, files ...string) {
		for _, file := range files {
			edit := finding.Edit{File: file, Service: on.service}
			if file == on.finding.File {
				edit.Line = on.finding.Line
			}
			if file != "" && !slices.ContainsFunc(items, func(i item) bool { return i.name == file }) {
				items = append(items, item{name: file, remark: remark, do: func() { c.askEdit(edit) }})
			}
		}
	}
	if slices.Contains(slices.Concat(d.Definition, d.Settings), on.finding.File) {
		add("blamed", on.finding.File)
	}
	add("how it is started", d.Definition...)
	add("settings", d.Settings...)
	if items == nil {
		c.refuse("No file of " + on.service + " is known.")
		return
	}
	c.offer("Edit a file of "+on.service, items)
}

// askEdit first says so if the file is not the user's alone to change.
func (c *console) askEdit(edit finding.Edit) {
	c.awaited("Opening "+edit.File, func() func() {
		owner := c.options.Workbench.Owner(c.ctx, edit.File)
		if owner == "" {
			return func() { c.edit(edit) }
		}
		question := &page{app: c.app, title: "Edit it here?", verb: "edit it", yes: func() { c.edit(edit) }}
		question.text = func(width int) []string {
			return spaced(c.prose(c.bold, edit.File, width), c.prose(c.plain, owner, width))
		}
		return func() { c.open(question) }
	})
}

func (c *console) edit(edit finding.Edit) {
	c.change("edit", func(ctx context.Context) func() {
		outcome := c.options.Workbench.Edit(ctx, edit, c.handOver)
		if outcome.Status != finding.Skipped {
			c.changes = append(c.changes, outcome)
		}
		return func() {
			c.history.note(outcome)
			c.notice = c.status(outcome.Status).saying(outcome.Message)
			if outcome.Status.Changed() {
				c.history.edits = append(c.history.edits, outcome.Run)
				c.rejected[edit.Service] = outcome.Next
			}
			if outcome.Because != "" {
				c.refuse(outcome.Message + " Press e to correct that, or u to undo the edit.")
			}
		}
	})
}

// handOver gives the terminal to a program until that ends. It is for work that runs beside the loop.
func (a *app) handOver(program *exec.Cmd) error {
	ended := make(chan error, 1)
	a.post(func() {
		a.run(tea.ExecProcess(program, func(err error) tea.Msg {
			ended <- err
			return nil
		}))
	})
	select {
	case err := <-ended:
		return err
	case <-a.ctx.Done():
		return a.ctx.Err()
	}
}
