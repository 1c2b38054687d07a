package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

func undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo [RUN]",
		Short: "Take back a run of fixes, the last by default",
		Long: `undo restores what a run of fixes changed, and so brings its faults back. It
leaves alone a file that has changed since. In a run that was interrupted, it
rolls back the fix that was under way.

Exit codes: 0 undone, or nothing to undo; 1 something was refused; 2 wrong usage
or hostmend failed.`,
		Args: cobra.MaximumNArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	root := cmd.Flags().String("root", "", "consider only runs on the image mounted at `DIR`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return undo(cmd.Context(), *root, args, *yes) }
	return cmd
}

// openHistory returns the runs on the image at root, or every run for "".
func openHistory(root string) (*engine, []finding.Run, error) {
	h, err := openHost(root, host.DefaultTimeout)
	if err != nil {
		return nil, nil, err
	}
	e := newEngine(h, fixers.StateDir())
	runs, err := e.History()
	return e, slices.DeleteFunc(runs, func(r finding.Run) bool { return root != "" && r.Damage == "" && r.Root != h.Root() }), err
}

func undo(ctx context.Context, root string, named []string, yes bool) error {
	if !yes && !isTerminal(os.Stdin) {
		return errNoTerminal
	}
	e, runs, err := openHistory(root)
	if err != nil {
		return err
	}
	// The last run is never passed over for being damaged or irreversible:
	// undoing the one before it is not what was asked for.
	standing := func(r finding.Run) bool { return r.Damage != "" || r.Changed() }
	i := slices.IndexFunc(runs, standing)
	if len(named) > 0 {
		if i = slices.IndexFunc(runs, func(r finding.Run) bool { return r.ID == named[0] }); i < 0 {
			return fmt.Errorf("there is no run %q; `hostmend history` lists them", named[0])
		}
	}
	if i < 0 || !standing(runs[i]) {
		fmt.Println("Nothing to undo.")
		return nil
	}
	if runs[i].Damage != "" {
		return fmt.Errorf("run %s cannot be undone: %s", runs[i].ID, runs[i].Damage)
	}

	printRun(runs[i])
	if !yes && !confirm(ctx, "Take it back?") {
		fmt.Println("Nothing was changed.")
		return nil
	}
	undone, err := e.Undo(ctx, runs[i].ID, say)
	for _, outcome := range undone.Fixes {
		printOutcome(os.Stdout, outcome)
	}
	return cmp.Or(err, unmended(undone.Fixes...))
}

// warnOfInterrupted tells of runs that were killed half way, for commands that must not prompt.
func warnOfInterrupted(e *engine) {
	for _, run := range e.interrupted() {
		fmt.Fprintf(os.Stderr, "hostmend: run %s was interrupted in the middle of a fix; to roll that back: hostmend undo %[1]s\n", run.ID)
	}
}
