package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func rootCommand() *cobra.Command {
	cobra.MousetrapHelpText = "" // or, started from Explorer, cobra would print a notice and exit
	var flags scanFlags
	root := &cobra.Command{
		Use:   "hostmend",
		Short: "Find out why a configuration manager misreads a host, and repair the cause",
		Long: `hostmend compares what a configuration manager was told, what its own check
sees, and what is true, and repairs the cause where they disagree.

On a terminal it opens the console; otherwise it prints the text report.

Exit codes: 0 no warning or error; 1 at least one; 2 wrong usage or hostmend
failed; 3 nothing found, but something could not be checked.`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,

		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return failAsPlugin(refuseEmptyFlags(cmd)) },
	}
	flags.addTo(root)
	addConsole(root, &flags)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		reportCommand(),
		whyCommand(),
		fixCommand(),
		undoCommand(),
		historyCommand(),
		rehearseCommand(),
		shareCommand(),
		shareServiceCommand(),
		demoCommand(),
		explainCommand(),
		viewCommand(),
		manCommand(),
	)
	addCompletions(root)
	addHelp(root)
	return root
}
