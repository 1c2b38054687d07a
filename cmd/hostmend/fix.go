package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/report/why"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/probes"
)

type fixFlags struct {
	scanFlags
	safe, dryRun, yes bool
	format            *choice
}

func fixCommand() *cobra.Command {
	var flags fixFlags
	cmd := &cobra.Command{
		Use:   "fix [ID...]",
		Short: "Walk through the findings and repair them",
		Long: `fix scans, then shows each warning and error with its repair and asks what to do.
Each repair is checked afterwards, and rolled back if it does not hold.

Without a terminal it needs --yes, and then either IDs or --safe.

Exit codes: 0 every chosen fix held, or there was nothing to do; 1 one failed,
was refused or is advice only; 2 wrong usage or hostmend failed; 3 no ID was given
and nothing was found, but something could not be checked.`,
		Example: `  hostmend fix
  hostmend fix --safe --yes
  hostmend fix pidfile-stale:/run/app.pid --dry-run`,
		RunE: func(cmd *cobra.Command, ids []string) error { return fix(cmd.Context(), &flags, ids) },
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&flags.safe, "safe", false, "only safe fixes, of warnings and errors that are not ignored")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show what would be done, and change nothing")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask")
	flags.format = addChoice(cmd, "format", "how to print the result", "text", "json")
	return cmd
}

func (flags *fixFlags) check(ids []string) error {
	for _, id := range ids {
		code, subject, _ := strings.Cut(id, ":")
		switch _, owner, ok := probes.Rule(code); {
		case !ok && code == id:
			return fmt.Errorf("there is no rule %q; if that is a service, `%s` shows its findings' IDs",
				id, quote.Shell("hostmend", "why", id))
		case !ok:
			return fmt.Errorf("%q: there is no rule %q; `hostmend report` shows each finding's ID", id, code)
		case len(flags.probes) > 0 && !slices.Contains(flags.probes, owner.Name):
			return fmt.Errorf("%q is found by the probe %s, which --probe leaves out", id, owner.Name)
		case subject == "":
			return fmt.Errorf("%q is not an ID: an ID is RULE:SUBJECT, as `hostmend report` shows it", id)
		}
	}
	switch {
	case flags.dryRun:
	case flags.yes && len(ids) == 0 && !flags.safe:
		return errors.New("--yes needs to be told what to fix: give IDs, or --safe")
	case !flags.yes && !isTerminal(os.Stdin):
		return fmt.Errorf("%w with IDs or --safe, or try --dry-run", errNoTerminal)
	}
	return nil
}

func fix(ctx context.Context, flags *fixFlags, ids []string) error {
	if err := flags.check(ids); err != nil {
		return err
	}
	e, err := flags.engine()
	if err != nil {
		return err
	}
	w := walk{engine: e, flags: flags, out: os.Stdout}
	if flags.format.value == "json" {
		w.out = os.Stderr
	}
	report, err := w.begin(ctx)
	if err != nil {
		return err
	}

	chosen, absent := choose(report, ids, flags.safe)
	for _, id := range ids {
		w.named = append(w.named, why.OwnID(id, report))
	}
	for _, outcome := range absent {
		w.end(outcome)
	}
	w.through(ctx, finding.InRepairOrder(chosen))
	if flags.format.value == "json" {
		err = w.printJSON(report.Host)
	} else {
		w.printSummary(report, ids, len(chosen))
	}
	incomplete := len(ids) == 0 && errors.Is(verdict(report.Result), exitIncomplete)
	return cmp.Or(err, unmended(w.outcomes...), exitIncomplete.when(incomplete), ctx.Err())
}

// choose returns the findings to walk through, and what to say of IDs that are not among them.
func choose(report finding.Report, ids []string, safeOnly bool) (chosen []finding.Finding, absent []finding.Outcome) {
	wanted := func(f finding.Finding) bool {
		fix, _ := f.Recommended()
		return f.Matters() && (!safeOnly || fix.Risk == finding.Safe)
	}
	if len(ids) == 0 {
		return lists.Where(report.Findings, wanted), nil
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		id = why.OwnID(id, report)
		code, subject, _ := strings.Cut(id, ":")
		_, owner, _ := probes.Rule(code)
		f, found := report.Find(id)
		ignored := slices.IndexFunc(report.Ignored, func(i finding.Ignored) bool { return slices.Contains(i.IDs(), id) })
		if ignored >= 0 {
			f, found = report.Ignored[ignored].Finding, true
		}
		unchecked, hidden := report.Hides(owner.Name, subject)
		cause := slices.IndexFunc(report.Findings, func(f finding.Finding) bool { return slices.Contains(f.Symptoms, id) })
		safe := ignored < 0 && wanted(f)
		outcome := finding.Outcome{ID: id, Status: finding.Refused, Message: "Nothing was changed: "}
		switch {
		case found && safeOnly && !safe:
			outcome.Message += "--safe takes only safe fixes, of warnings and errors that are not ignored."
		case found:
			if !slices.ContainsFunc(chosen, func(c finding.Finding) bool { return c.ID == f.ID }) {
				chosen = append(chosen, f)
			}
			continue
		case cause >= 0:
			outcome.Next = &report.Findings[cause]
			outcome.Message += "its cause is " + outcome.Next.ID + "; fix that first."
		case hidden:
			outcome.Message += "it could not be checked: " + unchecked.Reason
		case joinsIDs(subject):
			outcome.Message += "this is several IDs in one; give each as an argument of its own."
		default:
			outcome.Status, outcome.Message = finding.Gone, "Nothing to do: this host has no such finding."
			page, _ := why.About(subject, report, nil)
			if i := slices.IndexFunc(page.Findings, finding.Finding.Matters); i >= 0 {
				outcome.Message += " But it does have " + page.Findings[i].ID + "."
			}
		}
		absent = append(absent, outcome)
	}
	return chosen, absent
}

// joinsIDs reports whether a subject runs on into another ID, as when a list
// is quoted whole. No host has that finding, yet there is something to do.
func joinsIDs(subject string) bool {
	words := strings.FieldsFunc(subject, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
	return len(words) > 1 && slices.ContainsFunc(words[1:], func(word string) bool {
		code, _, isID := strings.Cut(word, ":")
		_, _, known := probes.Rule(code)
		return isID && known
	})
}

// unmended returns exitFound if any outcome leaves its fault standing.
func unmended(outcomes ...finding.Outcome) error {
	bad := []finding.Status{finding.Refused, finding.RolledBack, finding.Failed, finding.Advised}
	isBad := func(o finding.Outcome) bool { return slices.Contains(bad, o.Status) }
	return exitFound.when(slices.ContainsFunc(outcomes, isBad))
}
