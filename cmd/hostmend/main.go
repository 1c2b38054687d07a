// Hostmend finds out why a configuration manager misreads a host, shows the
// proof, and repairs the cause.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/internal/interrupt"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// An exitCode ends a command that has already said all there is to say.
type exitCode int

const (
	exitFound      exitCode = 1 // a warning or error; for fix, one that was not mended
	exitFailed     exitCode = 2 // wrong usage, or the tool failed
	exitIncomplete exitCode = 3 // nothing found, but something could not be checked
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// when returns c if the condition holds, and otherwise nil.
func (c exitCode) when(condition bool) error {
	if condition {
		return c
	}
	return nil
}

func main() {
	delayFirstCollection()
	ctx := interrupt.Context(func() { os.Exit(conclude(context.Canceled)) })
	os.Exit(conclude(rootCommand().ExecuteContext(ctx)))
}

// delayFirstCollection lets a scan of an ordinary host end before any garbage is collected, which
// saves a tenth of its time. Whatever needs more memory than that is collected as usual.
func delayFirstCollection() {
	usual := debug.SetGCPercent(500)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// conclude says what went wrong, if anything, and returns the exit code.
func conclude(err error) int {
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if !errors.Is(err, syscall.EPIPE) {
		fmt.Fprintln(os.Stderr, "hostmend:", quote.Lines(err.Error()))
	}
	return int(exitFailed)
}

// release is stamped by packaging/release.
var release string

// version is the release, or else the tag or commit that Go recorded in the binary.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-devel"
}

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
