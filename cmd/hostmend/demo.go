package main

import (
	"context"
	"errors"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/internal/demo"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/tui"
)

type demoFlags struct {
	options func() tui.Options
	format  *choice
	// printed says that there is to be a report, and no console.
	printed bool
}

func demoCommand() *cobra.Command {
	var flags demoFlags
	cmd := &cobra.Command{
		Use:   "demo [linux|macos|windows]",
		Short: "Try hostmend on a staged incident; safe anywhere, needs no root",
		Long: `demo stages an incident in a temporary folder, where the real probes, fixes and
undo run, and removes it afterwards. Nothing outside that folder is touched.

  linux    a pidfile that names an unrelated process, a script that mistakes
           Puppet's own run for its daemon, a start that fails and a change
           that every run repeats; a recording on other systems
  macos    the image of a Mac on which a restart left a job disabled
  windows  a package that is reinstalled on every run; always a recording

With no argument it is this system's. Without a terminal it prints the report.
It exits 0, since its findings are not this host's.`,
		ValidArgs: []string{"linux", "macos", "windows"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	flags.options = addScreenFlags(cmd)
	flags.format = addChoice(cmd, "format", "print the report, even on a terminal", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags.printed = cmd.Flags().Changed("format") || !hasScreen()
		system := runtime.GOOS
		if len(args) > 0 {
			system = args[0]
		}
		switch {
		case system == "macos" || system == "darwin":
			return flags.staged(cmd.Context(), "macos", demo.MacOS)
		case system == "linux" && runtime.GOOS == "linux":
			return flags.staged(cmd.Context(), system, demo.Linux)
		}
		return flags.recorded(cmd.Context(), system)
	}
	return cmd
}

func (d *demoFlags) staged(ctx context.Context, system string, build func() (*demo.Stage, error)) (err error) {
	stage, err := build()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stage.Close()) }()
	e := newEngine(stage.Host, stage.StateDir)
	if d.printed {
		report, err := e.Scan(ctx, nil)
		if err != nil {
			return err
		}
		return d.print(report, "This was a demo, on a scratch host that is now removed. To try its fixes, run this on a terminal:", "hostmend", "demo", system)
	}
	options := d.options()
	options.Label, options.Scratch, options.Ignore = "demo", true, e.Ignore
	options.Workbench = e
	options.Greeting = "A scratch host. Try L for the log, e to edit, f to fix and u to undo."
	_, err = tui.Console(ctx, e, options)
	return err
}

func (d *demoFlags) recorded(ctx context.Context, system string) error {
	report, err := demo.Recorded(system)
	if err != nil {
		return err
	}
	if d.printed {
		return d.print(report, "This was a demo, recorded in a test. To scan this host instead:", "hostmend")
	}
	options := d.options()
	options.Label, options.ReadOnly = "recorded in a test", "This demo was recorded in a test, so there is no host to change."
	return tui.View(ctx, report, options)
}

func (d *demoFlags) print(report finding.Report, note string, command ...string) error {
	if d.format.value == "json" {
		return render.JSON(os.Stdout, report)
	}
	return textFor(os.Stdout).Demo(os.Stdout, report, note, command...)
}
