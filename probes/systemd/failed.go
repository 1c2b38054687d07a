package systemd

import (
	"fmt"
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
)

// This file judges failed units that are neither declared nor started at boot.

var unitFailed = finding.Rule{
	Code: "systemd-unit-failed", Title: "A timer's job, a mount or another unit has failed",
	Explains: finding.RunState, Depth: finding.InInitSystem,
	Explanation: `"systemctl --failed" lists it. It is a warning for a mount, and for the job of a declared timer or
path unit: that stays active, and so satisfies the manager, however often its job fails. Any other unit that
is neither declared nor enabled is a note. "systemctl reset-failed" takes a unit off the list.`,
}

// declaredTrigger returns a timer or a path unit that starts a unit, and that is wanted; "" if there is none.
func (c *collector) declaredTrigger(triggers []string) string {
	for _, d := range c.declared.Services {
		wanted := d.Ensure == declared.Running || d.Ensure == "" && d.Enable == declared.Enabled
		if wanted && path.Ext(d.Name) != ".socket" && slices.Contains(triggers, d.Name) {
			return d.Name
		}
	}
	return ""
}

func (f facts) jobFailed() (finding.Finding, bool) {
	if f.timer == "" || !f.Unit.Failed() || f.Unit.WasStopped() || f.Wants() != "" {
		return finding.Finding{}, false
	}
	found := f.start(unitFailed, finding.Warning)
	found.Summary = fmt.Sprintf("%s is declared, and its job %s failed on its last run: %s.",
		f.timer, f.Unit.ID, f.Unit.Ending())
	found.Covers = []string{f.timer}
	f.explain(&found)
	return found, true
}

func (f facts) listedAsFailed() (finding.Finding, bool) {
	unit := f.Unit
	if !unit.Failed() || f.Wants() == declared.Running || unit.Plumbing() {
		return finding.Finding{}, false
	}
	found := f.start(unitFailed, finding.Note)
	found.Summary = fmt.Sprintf("%s counts as failed: %s.", unit.ID, unit.Ending())
	if path.Ext(unit.ID) == ".mount" && f.Wants() == "" {
		found.Severity = finding.Warning
	} else {
		found.Explains = 0 // it accounts for nothing that anybody misses
	}
	advice := finding.Advice("See why it failed", "If that no longer matters, `systemctl reset-failed` clears it.")
	found.Fixes = []finding.Fix{advice.WithSnippet("sh", statusCommand(unit.ID))}
	f.cause.Explain(&found)
	return found, true
}
