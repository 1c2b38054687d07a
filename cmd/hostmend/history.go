package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/text/quote"
)

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List the runs of fixes, newest first",
		Args:  cobra.NoArgs,
	}
	root := cmd.Flags().String("root", "", "list only runs on the image mounted at `DIR`")
	format := addChoice(cmd, "format", "how to print them", "text", "json")
	cmd.RunE = func(*cobra.Command, []string) error {
		_, runs, err := openHistory(*root)
		if err != nil {
			return err
		}
		if format.value == "json" {
			return render.JSONValue(os.Stdout, struct {
				Schema int                       `json:"schema"`
				Runs   finding.List[finding.Run] `json:"runs"`
			}{finding.Schema, runs})
		}
		if len(runs) == 0 {
			fmt.Println("No fix has been applied yet.")
		}
		for _, run := range runs {
			printRun(run)
		}
		return nil
	}
	return cmd
}

func printRun(run finding.Run) {
	if run.Damage != "" {
		fmt.Printf("Run %s cannot be read: %s\n", run.ID, quote.Line(run.Damage))
		return
	}
	fmt.Printf("Run %s, %s", run.ID, run.Time.Local().Format(time.DateTime))
	if run.Root != "" {
		fmt.Printf(", on the image at %s", quote.Line(run.Root))
	}
	fmt.Println()
	for _, o := range run.Fixes {
		fmt.Printf("  %-12s %s\n  %12s %s\n", o.Status, quote.Line(o.ID), "", quote.Line(o.Title))
		switch {
		case o.Status == finding.Failed || o.Status == finding.RolledBack:
			fmt.Printf("  %12s %s\n", "", quote.Line(o.Message))
		case o.Status.Changed() && !o.Undoable:
			fmt.Printf("  %12s It cannot be undone.\n", "")
		}
	}
}
