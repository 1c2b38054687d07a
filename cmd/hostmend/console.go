package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/inconshreveable/mousetrap"
	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/atomicfile"
	"github.com/hostmend/hostmend/probes"
	"github.com/hostmend/hostmend/tui"
)

// addScreenFlags is for every command that opens screens. It returns what makes their options.
func addScreenFlags(cmd *cobra.Command) func() tui.Options {
	ascii := cmd.Flags().Bool("ascii", false, "draw the console with ASCII characters only")
	return func() tui.Options {
		return tui.Options{
			Input: os.Stdin, Output: os.Stdout,
			ASCII: *ascii || asciiOnly(runtime.GOOS, os.Getenv), NoColor: os.Getenv("NO_COLOR") != "",
			Save: saveNew, ProcessorTime: processorTime,
			Rule: func(code string) finding.Rule {
				rule, _, _ := probes.Rule(code) // a saved report may know rules that we do not
				return rule
			},
		}
	}
}

// atTerminal reports whether there is a terminal to write to, with somebody at its keys.
func atTerminal() bool {
	return isTerminal(os.Stdin) && isTerminal(os.Stdout) && os.Getenv("TERM") != "dumb"
}

// hasScreen reports whether that terminal can be drawn on. Of one that cannot, it says so.
func hasScreen() bool {
	if !atTerminal() {
		return false
	}
	if !takesEscapes(os.Stdout) {
		fmt.Fprintln(os.Stderr, `hostmend: this window cannot show the console, so here is the text. On Windows, turn off "Use legacy console" in its properties.`)
		return false
	}
	return true
}

// asciiOnly reports whether the terminal or the locale rules out the console's
// signs. An unset locale does not: that is usual in a container and after sudo.
func asciiOnly(goos string, getenv func(string) string) bool {
	if goos == "windows" {
		// The old console host sets none of these, and its fonts lack the signs.
		return getenv("WT_SESSION")+getenv("TERM_PROGRAM")+getenv("TERM") == ""
	}
	if term := getenv("TERM"); term == "linux" || strings.HasPrefix(term, "vt") && !strings.HasPrefix(term, "vte") {
		return true
	}
	locale := strings.ToUpper(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	return locale != "" && !strings.Contains(strings.ReplaceAll(locale, "-", ""), "UTF8")
}

// saveNew writes a file that is not there yet: a name typed in haste must not cost root another file.
func saveNew(path string, content []byte) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fmt.Errorf("%s exists already: choose another name", path))
	}
	return atomicfile.Write(path, content, 0o644)
}

// addConsole makes the bare command open the console.
func addConsole(root *cobra.Command, flags *scanFlags) {
	screenOptions := addScreenFlags(root)
	readOnly := root.Flags().Bool("read-only", false, "open the console with every key that changes the host turned off")
	printed := textReport
	root.Flags().BoolVar(&printed.all, "all", false,
		"print the whole report, with what is healthy, and open no console")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if !atTerminal() || printed.all {
			return printReport(cmd, flags, printed)
		}
		e, err := flags.engine()
		if err != nil {
			return err
		}
		if !hasScreen() {
			return prompts(cmd.Context(), e, *readOnly)
		}
		options := screenOptions()
		options.Ignore, options.NoIgnore, options.Shares = e.Ignore, e.whyNoIgnore(), e
		options.Workbench = e
		if *readOnly {
			options.Label, options.ReadOnly = "read-only", "The console was opened with --read-only."
		}
		session, err := tui.Console(cmd.Context(), e, options)
		for _, o := range session.Changes {
			printOutcome(os.Stdout, o) // so that they stay in the scrollback
		}
		return cmp.Or(err, verdict(session.Report.Result), exitIncomplete.when(!session.Complete))
	}
}

// prompts takes the console's place in a window that cannot draw it: the report,
// and then the guided repair in plain questions.
func prompts(ctx context.Context, e *engine, readOnly bool) error {
	if mousetrap.StartedByExplorer() {
		defer ask(ctx, "Press Enter to close this window.")
	}
	w := walk{engine: e, flags: &fixFlags{dryRun: readOnly}, out: os.Stdout}
	report, err := w.begin(ctx)
	if err == nil {
		err = textReport.write(report)
	}
	if err != nil {
		return err
	}
	chosen, _ := choose(report, nil, false)
	fixable := slices.ContainsFunc(chosen, func(f finding.Finding) bool { return slices.ContainsFunc(f.Fixes, w.offered) })
	if fixable && !readOnly && confirm(ctx, "\nGo through the fixes now?") {
		w.through(ctx, finding.InRepairOrder(chosen))
		w.printSummary(report, nil, len(chosen))
		report, err = e.Scan(ctx, nil)
	}
	return cmp.Or(err, verdict(report.Result))
}
