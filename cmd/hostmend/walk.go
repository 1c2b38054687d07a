package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// A walk is the guided repair in plain prompts. It ignores a failure to print:
// a closed pipe must not leave a repair half done.
type walk struct {
	*engine
	flags *fixFlags
	out   *os.File
	// named are the findings that the user gave by ID.
	named []string

	run      string // in the journal, once a fix has begun
	changed  bool
	stopped  bool // by the user
	outcomes finding.List[finding.Outcome]
}

// begin offers to roll back what a killed run left half done, and then scans.
func (w *walk) begin(ctx context.Context) (finding.Report, error) {
	if w.flags.dryRun {
		warnOfInterrupted(w.engine)
		return w.Scan(ctx, nil)
	}
	for _, run := range w.interrupted() {
		fmt.Fprintf(w.out, "Run %s was interrupted in the middle of a fix.\n", run.ID)
		if !w.flags.yes && !confirm(ctx, "Roll that fix back first?") {
			continue
		}
		undone, err := w.Recover(ctx, run.ID, say)
		if err != nil {
			return finding.Report{}, err
		}
		for _, outcome := range undone.Fixes {
			w.changed = true
			w.end(outcome)
		}
	}
	return w.Scan(ctx, nil)
}

func (w *walk) through(ctx context.Context, findings []finding.Finding) {
	for i := 0; i < len(findings); i++ {
		f := findings[i]
		if w.stopped || ctx.Err() != nil {
			w.outcomes = append(w.outcomes, finding.Outcome{ID: f.ID, Status: finding.Skipped, Message: "Not reached."})
			continue
		}
		if w.run != "" && !w.flags.safe {
			// An earlier repair may have made a better fix possible, as a staged copy does for a reinstall.
			now, _ := w.look(ctx, f) // Apply looks again, and tells of any failure
			if current, ok := now.Find(f.ID); ok {
				f.Fixes = w.marked(ctx, current.Fixes)
			}
		}
		fmt.Fprintln(w.out)
		if len(findings) > 1 {
			fmt.Fprintf(w.out, "[%d/%d]\n", i+1, len(findings))
		}
		outcome := w.visit(ctx, f)
		w.end(outcome)
		// Only where each fix is asked for may the walk take on one that was not chosen.
		if next := outcome.Next; next != nil && !w.flags.yes && !w.flags.safe {
			if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.ID == next.ID }) {
				findings = slices.Insert(findings, i+1, *next)
			}
		}
	}
}

// visit shows one finding with its fixes, and applies the one that is chosen.
func (w *walk) visit(ctx context.Context, f finding.Finding) finding.Outcome {
	text := textFor(w.out)
	_ = text.Finding(w.out, f)
	for _, fix := range f.Fixes {
		_ = text.Fix(w.out, fix)
	}
	fix, ok := f.Recommended()
	outcome := finding.Outcome{ID: f.ID}
	if len(f.Fixes) > 0 {
		outcome.Title = f.Fixes[0].Title
	}
	asking := !w.flags.yes && !w.flags.dryRun
	switch {
	case fix.NeedsID && !slices.Contains(w.named, f.ID):
		outcome.Status = finding.Skipped
		outcome.Message = "Skipped, since somebody may be at work on this host. To apply it anyway, give its ID."
	case asking && slices.ContainsFunc(f.Fixes, w.offered):
		return w.pick(ctx, f)
	case !ok:
		outcome.Status, outcome.Message = finding.Advised, "Nothing was changed: this one is for you to mend, as shown."
	case asking && fix.Barred != "": // so it was not offered
		outcome.Status, outcome.Message = finding.Refused, "Nothing was changed: this fix "+fix.Barred
		outcome.Run = w.run
	case w.flags.dryRun:
		outcome.Status, outcome.Message = finding.Planned, "Would be applied; nothing was changed."
		outcome.Undoable, w.changed = fix.Undoable, true
	default:
		return w.apply(ctx, f, fix)
	}
	return outcome
}

func (w *walk) apply(ctx context.Context, f finding.Finding, fix finding.Fix) finding.Outcome {
	outcome := w.Apply(ctx, finding.Request{Finding: f, Fix: fix, Run: w.run}, say)
	w.run, w.changed = outcome.Run, w.changed || outcome.Status.Changed()
	return outcome
}

func (w *walk) offered(fix finding.Fix) bool {
	allowed := fix.Risk == finding.Safe || fix.Risk == finding.Disruptive && !w.flags.safe
	return allowed && fix.Barred == ""
}

// pick asks which of f's fixes to apply, and applies it.
func (w *walk) pick(ctx context.Context, f finding.Finding) finding.Outcome {
	answers := map[string]finding.Fix{}
	fmt.Fprintln(os.Stderr)
	for i, fix := range f.Fixes {
		if !w.offered(fix) {
			continue
		}
		key := strconv.Itoa(i + 1)
		if i == 0 {
			key, answers["yes"] = "y", fix
		}
		answers[key] = fix
		fmt.Fprintf(os.Stderr, "  %s  %s (%s)\n", key, quote.Line(fix.Title), fix.Risk)
	}
	fmt.Fprintln(os.Stderr, "  n  skip it    q  stop")
	for {
		answer := ask(ctx, "Apply?")
		if fix, ok := answers[answer]; ok {
			return w.apply(ctx, f, fix)
		}
		if slices.Contains([]string{"", "n", "no", "s", "q"}, answer) {
			w.stopped = answer == "q"
			return finding.Outcome{ID: f.ID, Status: finding.Skipped, Message: "Skipped."}
		}
	}
}

func (w *walk) end(o finding.Outcome) {
	w.outcomes = append(w.outcomes, o)
	printOutcome(w.out, o)
	if w.withLogs || isTerminal(w.out) {
		for _, line := range o.Log {
			fmt.Fprintf(w.out, "  | %s\n", quote.Line(line))
		}
	}
}

func printOutcome(out *os.File, o finding.Outcome) {
	fmt.Fprintf(out, "%s: %s\n", quote.Line(o.ID), quote.Line(o.Message))
}

// printSummary ends the walk with what was fixed, what failed and what is advice only.
func (w *walk) printSummary(report finding.Report, ids []string, chosen int) {
	if len(w.outcomes) > 1 {
		fmt.Fprintln(w.out)
		for _, o := range w.outcomes {
			fmt.Fprintf(w.out, "%-12s %s\n", o.Status, quote.Line(o.ID))
		}
	}
	if len(ids) == 0 {
		left := report.Count(finding.Error) + report.Count(finding.Warning) - chosen
		switch {
		case left > 0:
			fmt.Fprintf(w.out, "Warnings and errors with no safe fix: %d. See `hostmend report`.\n", left)
		case chosen == 0:
			fmt.Fprintln(w.out, "Nothing to fix: no warning or error was found.")
		}
		if n := len(report.Unchecked); n > 0 {
			fmt.Fprintf(w.out, "Not checked: %d. See `hostmend report`.\n", n)
		}
	}
	if slices.ContainsFunc(w.outcomes, func(o finding.Outcome) bool { return o.Run == w.run && o.Undoable && o.Status.Changed() }) {
		fmt.Fprintf(w.out, "To take it back: hostmend undo %s\n", w.run)
	}
}

func (w *walk) printJSON(h finding.Host) error {
	return render.JSONValue(os.Stdout, struct {
		Schema int          `json:"schema"`
		Host   finding.Host `json:"host"`
		// Changed says that the host was changed, or in a dry run would be.
		Changed bool                          `json:"changed"`
		DryRun  bool                          `json:"dry_run"`
		Run     string                        `json:"run,omitempty"`
		Fixes   finding.List[finding.Outcome] `json:"fixes"`
	}{finding.Schema, h, w.changed, w.flags.dryRun, w.run, w.outcomes})
}
