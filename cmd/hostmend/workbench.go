package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"

	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
	"github.com/hostmend/hostmend/internal/service/logs"
)

// Follow implements [tui.Workbench].
func (e *engine) Follow(ctx context.Context, log finding.Log, line func(string)) error {
	return logs.Follow(ctx, e.host, log, line)
}

// Owner implements [tui.Workbench].
func (e *engine) Owner(ctx context.Context, file string) string {
	resolved, _ := e.host.Files.Resolve(file) // the edit tells of any failure
	if told, err := managers.Load(e.host, e.sources); err == nil {
		if origin, managed := told.Writer(file, resolved); managed {
			return fmt.Sprintf("%s manages this file, and its next run may undo your edit. Make the same change where it is declared: %s.",
				origin.Manager, origin)
		}
	}
	if e.host.OS == "linux" && !host.Within(resolved, e.host.System("/etc")) {
		if name, _ := packages.Owner(ctx, e.host, resolved); name != "" {
			return "It belongs to the package " + name + ", whose next upgrade will undo your edit. A change that is to last belongs under /etc."
		}
	}
	return ""
}

// Edit implements [tui.Workbench].
func (e *engine) Edit(ctx context.Context, edit finding.Edit, run func(*exec.Cmd) error) finding.Outcome {
	outcome := e.Fixer.Edit(ctx, edit.File, func(draft string) error {
		editor, err := findEditor()
		if err != nil {
			return err
		}
		if err := run(exec.Command(editor[0], slices.Concat(editor[1:], editorArgs(editor[0], draft, edit.Line))...)); err != nil {
			return fmt.Errorf("the editor %s failed: %w", editor[0], err)
		}
		return nil
	}, func(string) {})
	return outcome
}
