package working

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// This file finds services that a restart or a reboot would leave down.

func (l *look) wouldNotStart(ctx context.Context) {
	outlook := l.survey.Outlook(ctx, l.svc)
	found := l.begin(wouldNotStart, finding.Warning)
	switch test := outlook.Test; {
	case outlook.Cause.Known():
		found.Summary = l.svc.Title + " runs, but would not start again, so do not restart it."
		if test.Rejection.Known() {
			found.Evidence = []string{"Its own test, by " + test.By + ", fails."}
		}
		outlook.Cause.Explain(&found)
	case test.Passed:
		return
	case l.svc.ReloadFailed():
		l.explainReload(ctx, &found)
	case errors.Is(test.Err, service.ErrNeedsNetwork) && l.hasReloaded():
		return
	case test.Err != nil && len(l.survey.Work) > 0:
		l.result.Skip(l.svc.Title, l.survey.Work[0].What+" has yet to finish with it")
		return
	case test.Err != nil:
		untested := "its settings have changed since it started, and were not tested: " + test.Err.Error()
		l.result.Blocked(l.svc.Title, untested, test.Err)
		return
	default:
		return
	}
	l.report(found)
}

// hasReloaded reports whether all its workers are younger than its settings, as after a reload that went well.
func (l *look) hasReloaded() bool {
	_, changed := l.survey.Settings(l.svc).LastChanged()
	workers := l.family[len(l.svc.Main):]
	older := func(p host.Process) bool { return p.Age > l.host.Since(changed) }
	return len(workers) > 0 && !slices.ContainsFunc(workers, older)
}

// explainReload is for a daemon that has no test, so that only its log can say what it objected to.
func (l *look) explainReload(ctx context.Context, found *finding.Finding) {
	files := l.survey.AllSettings(ctx, l.svc)
	log, failed := systemd.ReadJournal(ctx, l.host, l.svc.Unit).LastReload()
	found.Summary = l.svc.Title + " runs, but its last reload failed, so do not restart it."
	failure.Diagnose(l.host, l.survey.Listeners, failure.Attempt{
		Name: l.svc.Name, Program: files.Program, CommandLine: files.CommandLine, Definition: files.Definition,
		Declared: l.survey.Declared, Log: log, Ended: failed, RanWell: l.survey.Started(l.svc),
	}).Explain(found)
	if _, changed := files.LastChanged(); !failed.IsZero() && changed.Sub(failed) > time.Second {
		found.Severity = finding.Note
		found.Summary = l.svc.Title + "'s last reload failed. Its settings have changed since, and may be mended."
	}
	advise(found, "Mend what its log objects to, and reload it", "It goes on with its old settings until then.")
}

func (l *look) missesBoot() {
	unit, lapse, d := l.svc.Unit, l.svc.Boot.Lapse, l.svc.Declared
	if !unit.Found() || d != nil && d.Enable != "" && d.Enable != declared.Enabled {
		return
	}
	found := l.begin(notAtBoot, finding.Warning)
	switch cycle := l.svc.Boot.Cycle; {
	case lapse.Target != "":
		found.Summary = fmt.Sprintf("No boot will start %s: it is enabled for %s, which does not exist.",
			l.svc.Title, lapse.Target)
		found.Because, found.File = finding.ConfigRejected, unit.FragmentPath
		advise(&found, "Correct WantedBy= in its unit, and enable it anew", "The usual target is multi-user.target.",
			"systemctl", "reenable", "--", unit.ID)
	case lapse.Runtime:
		found.Summary = fmt.Sprintf("No boot will start %s: it is enabled only under /run, which a boot clears.",
			l.svc.Title)
		advise(&found, "Enable it for good", "", "systemctl", "enable", "--", unit.ID)
		if d == nil {
			found.Severity = finding.Note // a program may do the same at each boot
		}
	case cycle != nil && unit.Active(): // one that this boot has dropped is a failed start
		found.Summary = fmt.Sprintf("A boot may not start %s: it is in an ordering cycle, %s after %s.",
			l.svc.Title, strings.Join(cycle, " after "), unit.ID)
		found.Because = reason.Cycle.Because
		advise(&found, reason.Cycle.Advice, reason.Cycle.Detail)
	default:
		return
	}
	l.report(found)
}
