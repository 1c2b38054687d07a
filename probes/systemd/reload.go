package systemd

import (
	"fmt"

	"github.com/hostmend/hostmend/internal/finding"
)

var reloadSystemd = finding.Fix{
	Title: "Reload systemd", Risk: finding.Disruptive, Steps: finding.Steps{finding.ReloadSystemd{}},
	Detail: "Every other change to a unit that is waiting for a reload takes effect too. Nothing is started.",
}

func (f facts) reloadPending() (finding.Finding, bool) {
	if !f.Unit.NeedsReload {
		return finding.Finding{}, false
	}
	found := f.start(reloadPending, finding.Warning)
	if (f.Declared == nil || f.Unit.Unloadable()) && !f.filesChanged {
		// systemd says so of any unit that it could not load, and from version 254 of all once one is enabled.
		return finding.Finding{}, false
	} else if f.Declared == nil && !f.Unit.Active() {
		found.Severity = finding.Note
	}
	found.Summary = fmt.Sprintf("The files of %s have changed since systemd read them, so it still goes by the old settings.", f.Unit.ID)
	found.Actual = "systemd needs a daemon-reload"
	fix := reloadSystemd
	fix.Detail += " A daemon that runs takes most settings at its next restart."
	found.Fixes = []finding.Fix{fix}
	return found, true
}
