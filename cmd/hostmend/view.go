package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/internal/report/fleet"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/tui"
)

func viewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "view REPORT...",
		Short: "Read saved JSON reports, of one host or a fleet",
		Long: `view reads what "hostmend report --format json" saved: files, folders of *.json
files, or - for standard input. It groups many hosts by finding. It scans
nothing and changes nothing.

Exit codes: 0 no host has a warning or error; 1 one has; 2 a file was skipped,
or wrong usage; 3 none has a fault, but on one something could not be checked.`,
		Example: `  hostmend view node1.json
  hostmend view reports/
  hostmend view reports/ --format json`,
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("view needs saved reports, or a folder of them; save one with `hostmend report --format json --output FILE`")
			}
			return nil
		},
	}
	format := addChoice(cmd, "format", "print a summary, even on a terminal", "text", "json")
	screenOptions := addScreenFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		hosts, err := fleet.Load(cmd.Context(), paths...)
		if err != nil {
			return err
		}
		onScreen := !cmd.Flags().Changed("format") && hasScreen()
		if err := showFleet(cmd.Context(), hosts, format.value, onScreen, screenOptions()); err != nil {
			return err
		}
		if hosts.PassedOver > 0 {
			fmt.Fprintf(os.Stderr, "hostmend: files not read, since they are not named *.json: %d\n", hosts.PassedOver)
		}
		return fleetVerdict(hosts)
	}
	return cmd
}

// showFleet shows a single report as itself, and several as a fleet.
func showFleet(ctx context.Context, f *fleet.Fleet, format string, onScreen bool, options tui.Options) error {
	switch {
	case format == "json":
		return render.FleetJSON(os.Stdout, f)
	case len(f.Hosts) == 0:
		return nil
	case onScreen && len(f.Hosts)+len(f.Skipped) > 1:
		return tui.ViewFleet(ctx, f, options)
	case len(f.Hosts) > 1:
		return textFor(os.Stdout).Fleet(os.Stdout, f)
	}
	report, err := f.Hosts[0].Report()
	switch {
	case err != nil:
		return err
	case onScreen:
		return tui.View(ctx, report, options)
	}
	return textFor(os.Stdout).Saved(os.Stdout, report)
}

// fleetVerdict puts a skipped file first: any answer is incomplete without it.
func fleetVerdict(f *fleet.Fleet) error {
	for _, s := range f.Skipped {
		fmt.Fprintf(os.Stderr, "hostmend: skipped %s: %s\n", quote.Line(s.File), quote.Line(s.Reason))
	}
	return cmp.Or(
		exitFailed.when(len(f.Skipped) > 0),
		exitFound.when(f.Count(fleet.Faulty) > 0),
		exitIncomplete.when(slices.ContainsFunc(f.Hosts, func(h *fleet.Host) bool { return h.Unchecked > 0 })),
	)
}
