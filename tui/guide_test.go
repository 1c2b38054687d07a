package tui

import (
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
)

func TestGuidedRepairWalksInOrderAndSumsUp(t *testing.T) {
	failing := stranger("stuck")
	h := hostWith(
		fromProbe("agent", "cron", finding.Advice("Change the manifest", "").WithSnippet("puppet", "ensure => stopped")),
		fromProbe("msi", "Tool", command("Reinstall from the share", "msiexec.exe", "/i", "tool.msi")),
		fromProbe("share", "files", command("Stage a copy", "copy")),
		stranger("spared"), failing,
	)
	h.endings[failing.ID] = finding.RolledBack
	h.afterFix = func(r *finding.Result) { // one fix makes a better one possible
		for i, f := range r.Findings {
			if f.Probe == "msi" {
				r.Findings[i].Fixes = []finding.Fix{command("Reinstall from the copy", "msiexec.exe")}
			}
		}
	}
	u := sit(t, area{80, 36}, func(a *app) { openConsole(a, h, Options{}) })
	u.presses("F") // before the scan has ended, if that is how it falls
	u.sees("Guided repair", "1 of 5", "Stage a copy", "cannot be undone", "y apply")
	u.presses("y")
	u.sees("2 of 5", "Reinstall from the copy", "y apply")
	u.presses("y")
	u.sees("3 of 5", "y apply")
	u.presses("n")
	u.sees("4 of 5", "y apply")
	u.presses("y")
	u.sees("5 of 5", "n next")
	u.presses("n")
	u.sees("Fixed: 2", "Failed: 1", "For you to mend: 1", "ensure => stopped", "Skipped: 1")
	u.hasApplied(h, "Stage a copy", "Reinstall from the copy", "Remove /run/stuck.pid")
	if len(h.runs) != 1 {
		t.Errorf("the walk made %d runs, want one for undo to take back", len(h.runs))
	}
	u.presses("esc")
	u.sees("[1 Findings]", "✓ fixed")
}

func TestGuidedRepairTakesNoKeyForAFixThatItHasNotShown(t *testing.T) {
	h := hostWith(stranger("a"), stranger("b"))
	h.gate = make(chan struct{})
	u := atConsole(t, h, Options{})
	u.presses("F")
	u.sees("y apply")
	u.presses("y", "y", "n")
	u.sees("Wait", "Checking that the fault is still there")
	close(h.gate)
	u.sees("2 of 2", "y apply")
	u.presses("q")
	u.sees("Fixed: 1", "Not reached: 1", "hostmend undo run-1")
	u.hasApplied(h, "Remove /run/a.pid")
}

func TestGuidedRepairLeavesADisabledAgentAlone(t *testing.T) {
	enable := command("Enable the agent", "rm")
	enable.Risk = finding.Disruptive
	disabled, leftover := fromProbe("agent", "lock", enable), stranger("a")
	disabled.Severity, leftover.Severity = finding.Note, finding.Note
	h := hostWith(disabled, leftover)
	u := atConsole(t, h, Options{})
	u.presses("F")
	u.sees("1 of 1", "y apply")
	u.presses("y")
	u.sees("Fixed: 1")
	u.hasApplied(h, "Remove /run/a.pid")
}

func TestGuidedRepairPassesAFaultThatAnEarlierFixCured(t *testing.T) {
	h := hostWith(stranger("a"), stranger("b"))
	h.afterFix = func(r *finding.Result) { r.Findings = nil }
	u := atConsole(t, h, Options{})
	u.presses("F")
	u.sees("y apply")
	u.presses("y")
	u.sees("Fixed: 2", "no longer found when its turn came")
	u.hasApplied(h, "Remove /run/a.pid")
}

func TestStoppingAGuidedRepairWaitsForItsFix(t *testing.T) {
	h := hostWith(stranger("a"), stranger("b"))
	h.gate = make(chan struct{})
	u := atConsole(t, h, Options{})
	u.presses("F")
	u.sees("y apply")
	u.presses("y", "q")
	u.sees("Stopping as soon as")
	close(h.gate)
	u.sees("Fixed: 1", "Not reached: 1")
}

func TestADemoNamesNoRunForTheRealHostToUndo(t *testing.T) {
	u := atConsole(t, hostWith(stranger("app")), Options{Scratch: true})
	u.sees("Remove /run/app.pid")
	u.rests()
	u.presses("F")
	u.sees("y apply")
	u.presses("y")
	u.sees("To take back what can be undone: u in the list")
	u.doesNotSee("hostmend undo")
}
