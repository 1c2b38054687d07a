package initscript

import (
	"cmp"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/sysv/patch"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// attach gives a finding about the script its rehearsal and its fixes.
func (f *facts) attach(found *finding.Finding) {
	if len(found.Fixes) > 0 {
		return
	}
	switch found.Rule {
	case statusHangs.Code, statusFloods.Code, sideEffect.Code:
		found.Fixes = append(f.manifestFixes(), finding.Advice("Change the status action",
			"It should change nothing, print one line and exit."))
		return
	case wrongCode.Code:
		found.Fixes = []finding.Fix{finding.Advice("Use the LSB's exit codes",
			"Exit 0 and say \"running\", or exit 3 and say \"not running\". Keep 1 for a daemon that died and left its pidfile.")}
		return
	}
	if f.rehearsed != nil {
		found.Tables = append(found.Tables, f.rehearsed.Table())
		found.Evidence = append(found.Evidence, f.rehearsed.Remarks()...)
	}
	switch {
	case found.Rule == falseRunning.Code && f.Status != nil && f.NeedsZap(f.Status):
		found.Fixes = append(found.Fixes, f.Zap())
	case f.edit != nil:
		found.Fixes = append(found.Fixes, f.edit.fix(f.Script.Path))
	case f.editErr != nil:
		found.Evidence = append(found.Evidence, "No edit of the script is offered: "+f.editErr.Error()+".")
	}
	if f.dormant() {
		found.Fixes = append(found.Fixes, finding.Advice("Install or switch on the service, or stop declaring it",
			"Until then the script answers every action with success."))
	}
	if found.Fixes = append(found.Fixes, f.manifestFixes()...); len(found.Fixes) == 0 {
		found.Fixes = []finding.Fix{finding.Advice("Fix the status action, or give the manager a status command",
			"It has to exit 0 only while the daemon runs. `hostmend rehearse "+quote.Shell(f.Script.Path)+"` tries it in every state.")}
	}
}

func (e *edit) fix(script string) finding.Fix {
	proof := "A rehearsal shows that it mends the fault and worsens no other state."
	if len(e.After.Lies()) == 0 {
		proof = "In a rehearsal the edited script gave no wrong answer."
	}
	return finding.Fix{
		Title: e.Title, Risk: finding.Disruptive, Undoable: true,
		Detail: strings.Join(strings.Fields(proof+" "+e.Caveat+" "+e.undoneBy), " "),
		Steps: finding.Steps{finding.WriteFile{
			Path: e.path, Was: finding.DigestOf(e.before), Content: e.Content,
			Text: "Edit " + script, Diff: finding.Diff(script, string(e.before), string(e.Content)),
		}},
	}
}

// honest reports whether the script's own status is fit for a manager to ask.
func (f *facts) honest() bool {
	rightNow := f.answer() != service.Unknown && f.answer() == f.Proven()
	return rightNow && f.Script.HasStatus && len(f.faultyStates()) == 0
}

// manifestFixes gives the change to the declaration that gets the manager a true answer.
func (f *facts) manifestFixes() []finding.Fix {
	if f.Script == nil {
		return []finding.Fix{finding.Advice("Give the service a check that finds only its daemon", "A test of its pidfile is surer than a search by name.")}
	}
	d := *cmp.Or(f.Declared, &declared.Service{Name: f.Name})
	d.Manager = cmp.Or(d.Manager, f.hostsManager)
	manager, who := managers.Of(d.Manager), cmp.Or(string(d.Manager), "the manager")
	if ask := manager.ServiceSnippet(d, declared.Change{AskScript: true}); f.bypassed() && f.honest() && ask.Text != "" {
		return []finding.Fix{finding.Advice("Let "+who+" ask the script", "Its own `status` answers rightly. Take `pattern` and `status` out of the resource.").
			WithSnippet(ask.Language, ask.Text)}
	}
	command, err := patch.StatusCommand(f.Script)
	if err != nil || f.checkMisses {
		return nil
	}
	if f.edit != nil {
		command = cmp.Or(f.edit.Command, command)
	}
	own := manager.ServiceSnippet(d, declared.Change{Status: command})
	if own.Text == "" {
		command = strings.ReplaceAll(command, "\n"+patch.CommandIndent, "\n")
		return []finding.Fix{finding.Advice("Give "+who+" this as the service's status command",
			"It exits 0 only while the daemon runs.").WithSnippet("sh", command)}
	}
	return []finding.Fix{finding.Advice("Give "+who+" a status command of its own",
		"This lasts through upgrades, and reaches every host of the kind.").WithSnippet(own.Language, own.Text)}
}
