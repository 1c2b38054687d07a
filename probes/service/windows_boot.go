package service

import (
	"fmt"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
	windows "github.com/hostmend/hostmend/internal/service/scm"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

var accountDiffers = finding.Rule{
	Code: "service-account-differs", Title: "A Windows service logs on as another account than the declared one",
	Explanation: `The service has rights, and an identity on the network, that nobody declared. Either somebody changed
its account by hand, or the manager has failed to set it.

Let the manager set it. hostmend does not, since that takes the account's password.`,
}

// startTypeDiffers stands in for the general check, which knows only enabled and disabled.
func (j judge) startTypeDiffers() (finding.Finding, bool) {
	s := j.Windows
	wanted, ok := windows.DeclaredStart(j.Service)
	// A driver's two start types are automatic ones.
	if !ok || wanted == (windows.Start{Type: max(s.Start, scm.Automatic), Delayed: s.Delayed}) {
		return finding.Finding{}, false
	}
	found := j.bootFinding(bootDiffers)
	found.Actual = "start type " + s.StartWord()
	found.Summary = fmt.Sprintf("%s is declared with the start type %s, and has %s.", j.Title, wanted, s.StartWord())
	if wanted.Type.AtBoot() == s.Start.AtBoot() && (s.Start.AtBoot() || !s.Triggered) {
		found.Severity = finding.Note // both start it, or neither does
	}
	fix := service.Undoable("It is neither started nor stopped now.", windows.SetStartType(s, wanted))
	fix.Title = "Set the start type of " + j.Title + " to " + wanted.String()
	found.Fixes = []finding.Fix{fix}
	return found, true
}

func (j judge) accountDiffers() (finding.Finding, bool) {
	d := j.Declared
	if d == nil || d.Account == "" || !account.Differ(d.Account, j.Windows.Account, j.survey.Host.Name) {
		return finding.Finding{}, false
	}
	found := j.finding(accountDiffers, finding.Warning)
	found.Declared, found.Seen = fmt.Sprintf("logs on as %s (%s)", d.Account, d.Origin), ""
	found.Actual, found.Wrong = "logs on as "+j.Windows.LogsOnAs(), finding.Actual
	found.Summary = fmt.Sprintf("%s is declared to log on as %s, and %s.", j.Title, d.Account, found.Actual)
	found.Fixes = []finding.Fix{finding.Advice("Find out why it was changed, before the manager changes it back",
		`The declared account needs its present password and the right "Log on as a service", or the next start fails.`)}
	return found, true
}
