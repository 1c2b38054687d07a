package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/unc"
	"github.com/hostmend/hostmend/probes/share"
)

type shareFlags struct {
	scanFlags
	asService, stage, yes bool
	format                *choice
}

func shareCommand() *cobra.Command {
	var flags shareFlags
	cmd := &cobra.Command{
		Use:   "share PATH",
		Short: "Can the agent's account read this path, and if not, why",
		Long: `share says who the agent is on the network, then follows the path through its
stages (path, name, connection, logon, share, file) to the first that fails.

By itself it changes nothing: it tries the path as you, and infers the agent's
answer. --as-service gets the real one, from a temporary service that is removed
at once. Off Windows only the path's spelling can be checked.

Exit codes: 0 nothing stands in the way, or the file was staged; 1 something does;
2 wrong usage or hostmend failed; 3 it could not be told.`,
		Example: `  hostmend share \\fs01\pkgs\python.msi
  hostmend share \\fs01\pkgs\python.msi --as-service
  hostmend share \\fs01\pkgs\python.msi --stage --yes`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return checkShare(cmd.Context(), &flags, args[0]) },
	}
	flags.addTo(cmd)
	for _, name := range []string{"probe", "expect", "root", "unguarded"} {
		_ = cmd.Flags().MarkHidden(name) // they do nothing for one path
	}
	cmd.Flags().BoolVar(&flags.asService, "as-service", false, "test it as the agent's account, through a temporary service; needs elevation")
	cmd.Flags().BoolVar(&flags.stage, "stage", false, "if the agent cannot read it, copy it to this computer; needs elevation")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask")
	flags.format = addChoice(cmd, "format", "how to print the result", "text", "json")
	return cmd
}

// shareServiceCommand is what the temporary service runs.
func shareServiceCommand() *cobra.Command {
	return &cobra.Command{
		Use: fixers.ServiceCommand, Hidden: true,
		RunE: func(_ *cobra.Command, args []string) error { return fixers.ServeAttempt(args) },
	}
}

func checkShare(ctx context.Context, flags *shareFlags, path string) error {
	changes := flags.asService || flags.stage
	switch {
	case path == "":
		return errors.New(`the path is empty: give one such as \\server\share\file`)
	case changes && !flags.yes && !isTerminal(os.Stdin):
		return errNoTerminal
	}
	e, err := flags.engine()
	if err != nil {
		return err
	}
	var tried *unc.ServiceAttempt
	if flags.asService {
		if tried, err = tryWithConsent(ctx, e, path, flags.yes); err != nil {
			return err
		}
	}
	e = e.onPath(path, tried)
	report, err := e.Scan(ctx, nil)
	if err != nil {
		return err
	}
	warnOfInterrupted(e)
	out := os.Stdout
	if flags.format.value == "json" {
		err, out = render.JSON(out, report), os.Stderr
	} else {
		err = textFor(out).Path(out, report)
	}
	if err == nil && flags.stage {
		return stage(ctx, e, report, flags.yes, out)
	}
	return cmp.Or(err, verdict(report.Result))
}

// tryWithConsent returns nil if no service was needed, or none was wanted.
func tryWithConsent(ctx context.Context, e *engine, path string, yes bool) (*unc.ServiceAttempt, error) {
	try, err := share.ServiceTest(ctx, e.host, path)
	if errors.Is(err, share.ErrNoTestNeeded) {
		say(err.Error())
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !yes && !confirm(ctx, quote.Line(try.Preview().Text)+"?") {
		say("Not tested as the service")
		return nil, ctx.Err()
	}
	tried, err := e.TryAsService(ctx, try, say)
	return &tried, err
}

// stage applies the report's staging fix, which `fix` cannot reach for a path that nobody declared.
func stage(ctx context.Context, e *engine, report finding.Report, yes bool, out *os.File) error {
	for _, f := range report.Findings {
		i := slices.IndexFunc(f.Fixes, func(fix finding.Fix) bool { return len(fix.Steps) > 0 })
		if i < 0 {
			continue
		}
		if !yes && !confirm(ctx, quote.Line(f.Fixes[i].Title)+"?") {
			fmt.Fprintln(out, "Nothing was staged.")
			return verdict(report.Result)
		}
		outcome := e.Fixer.Apply(ctx, finding.Request{Finding: f, Fix: f.Fixes[i]}, e.result, say)
		printOutcome(out, outcome)
		err := unmended(outcome)
		if !outcome.Status.Changed() {
			fmt.Fprintln(out, "Nothing was staged.")
		} else if err == nil {
			fmt.Fprintf(out, "\n%s\nTo take it back: hostmend undo %s\n", quote.Lines(f.Fixes[i].Snippet), outcome.Run)
		}
		return err
	}
	fmt.Fprintf(out, "Nothing was staged: %s.\n", whyNotStaged(report.Result))
	return verdict(report.Result)
}

func whyNotStaged(r finding.Result) string {
	switch {
	case len(r.Findings) > 0:
		return "staging needs a file on a share that you can read, and that has no up-to-date copy yet"
	case len(r.Unchecked) > 0:
		return "it is not known that the agent cannot read the file; --as-service would tell"
	case len(r.Checked) > 0:
		return "the agent can read the file where it is"
	}
	return "this computer reaches no share by that path"
}

// onPath returns an engine whose scans check one path, and nothing else.
func (e *engine) onPath(path string, tried *unc.ServiceAttempt) *engine {
	narrow := *e
	narrow.probes = []probe.Probe{share.Path(path, tried)}
	return &narrow
}

func (e *engine) result(ctx context.Context) (finding.Result, error) {
	report, err := e.Scan(ctx, nil)
	return report.Result, err
}

// ServiceTest returns what TestAsService would do, to ask for consent with, or
// why it cannot be done. It changes nothing.
func (e *engine) ServiceTest(ctx context.Context, path string) (finding.Preview, error) {
	try, err := share.ServiceTest(ctx, e.host, path)
	return try.Preview(), err
}

// TestAsService has a temporary service try a path, the subject of one of the
// share probe's findings or checks, and returns what to say of it now. Apply
// takes the fixes in the result.
func (e *engine) TestAsService(ctx context.Context, path string, say func(string)) (finding.Result, error) {
	try, err := share.ServiceTest(ctx, e.host, path)
	if errors.Is(err, share.ErrNoTestNeeded) {
		return e.onPath(path, nil).result(ctx)
	} else if err != nil {
		return finding.Result{}, err
	}
	tried, err := e.TryAsService(ctx, try, say)
	if err != nil {
		return finding.Result{}, err
	}
	if tried.SID != try.SID {
		return finding.Result{}, fmt.Errorf("not tested: the temporary service ran as %s, which is not %s", tried.SID, try.Account)
	}
	e.tested[path] = &tried
	return e.onPath(path, &tried).result(ctx)
}
