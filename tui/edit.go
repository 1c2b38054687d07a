package tui

import (
	"context"
	"os/exec"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/hostmend/hostmend/internal/finding"
)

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
		return func() {
			text := func(width int) []string {
				return spaced(c.prose(c.bold, edit.File, width), c.prose(c.plain, owner, width))
			}
			c.open(&page{app: c.app, title: "Edit it here?", verb: "edit it", yes: func() { c.edit(edit) }, text: text})
		}
	})
}

func (c *console) edit(edit finding.Edit) {
	c.abandonScan()
	c.change("edit", func(ctx context.Context) func() {
		outcome := c.options.Workbench.Edit(ctx, edit, c.handOver)
		if outcome.Status != finding.Skipped {
			c.changes = append(c.changes, outcome)
		}
		return func() {
			c.history.note(outcome)
			if outcome.Status.Changed() {
				c.history.edits = append(c.history.edits, outcome.Run)
			}
			c.afterChange()
			c.notice = c.status(outcome.Status).saying(outcome.Message)
			if outcome.Status.Changed() {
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
