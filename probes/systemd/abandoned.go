package systemd

import (
	"context"
	"fmt"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// This file judges units that systemd never tried to run. None of them counts as failed.

// An abandonment is a start that systemd gave up in this boot.
type abandonment struct {
	// cycle has the units that were ordered after each other; it is empty if a dependency failed.
	cycle []string
	// stillCycle says that they still are.
	stillCycle bool
}

// collectAbandonment asks the journal about a unit that should have been started, and never was.
func (c *collector) collectAbandonment(ctx context.Context, f *facts) {
	unit := f.Unit
	if !f.Boot.Starts && f.Wants() == "" || !unit.NeverStarted() {
		return
	}
	if unit.Brief && (!unit.RemainAfterExit || unit.Conditional(c.host)) {
		return // most hosts have such one-shots, and nothing shows that one is missed
	}
	cycle, abandoned := c.abandoned()[unit.ID]
	if abandoned && unit.Brief { // it may have run since
		shown, _ := systemd.Show(ctx, c.host, unit.ID)
		abandoned = len(shown) == 1 && shown[0].NeverStarted()
	}
	if abandoned {
		f.abandoned = &abandonment{cycle: cycle, stillCycle: len(cycle) > 0 && systemd.StillCycle(ctx, c.host, cycle)}
	}
}

func (f facts) describeAbandonment(found *finding.Finding) {
	const most = 12
	start := f.restart("Start "+f.Unit.ID, "")
	found.Because, found.Fixes = finding.DependencyFailed, []finding.Fix{start}
	found.Summary = fmt.Sprintf("systemd gave up the start of %s in this boot: what it needs failed, or came too late.",
		f.Unit.ID)
	if len(f.abandoned.cycle) == 0 {
		return
	}
	found.Summary = fmt.Sprintf("systemd dropped the start of %s in this boot, to break an ordering cycle of %s.",
		f.Unit.ID, plain.List(f.abandoned.cycle, most))
	if !f.abandoned.stillCycle {
		found.Summary += " The cycle has been broken since."
		return
	}
	start.Title += " until the next boot"
	show := append([]string{"systemctl", "cat", "--"}, f.abandoned.cycle...)
	advice := finding.Advice(reason.Cycle.Advice, reason.Cycle.Detail).WithSnippet("sh", quote.Shell(show...))
	found.Fixes = []finding.Fix{advice, start}
}

func (f facts) describeRefusal(found *finding.Finding) {
	r := f.refusal
	found.Summary = fmt.Sprintf("systemd cannot load %s, so no manager can start it.", f.Unit.ID)
	found.Because, found.File, found.Line = finding.ConfigRejected, r.File, r.Line
	title := "Mend the unit's file"
	if r.Why != "" {
		found.Summary += " It says: " + r.Why + "."
	} else if r.Line > 0 {
		found.Summary += fmt.Sprintf(" It rejects line %d of %s.", r.Line, r.File)
	}
	if r.File != "" {
		title = "Mend " + r.File
	}
	found.Fixes = []finding.Fix{finding.Advice(title+", then reload systemd", "This says what is wrong.").
		WithSnippet("sh", quote.Shell("systemd-analyze", "verify", "--", f.Unit.ID))}
	if f.Unit.Active() {
		found.Severity, found.Explains, found.Because = finding.Warning, finding.NextStart, "" // it runs, for now
	}
}

// nameCondition adds the condition or assertion that is not met, or else says where to find it.
func (f facts) nameCondition(found *finding.Finding, advice string) {
	found.Fixes = []finding.Fix{finding.Advice(advice, "This names it.").WithSnippet("sh", statusCommand(f.Unit.ID))}
	if f.unmet.Text != "" {
		found.Summary += fmt.Sprintf(" It is %s, in %s.", f.unmet.Text, f.unmet.File)
		found.File, found.Fixes = f.unmet.File, []finding.Fix{finding.Advice(advice, "")}
	}
}
