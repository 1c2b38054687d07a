package initscript

import (
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/sysv"
)

// judgeAbsent judges a declared service for which no script was read.
func (f *facts) judgeAbsent(r *finding.Result) {
	d := f.Declared
	failed := slices.ContainsFunc(d.Events, func(e declared.Event) bool { return e.Failed })
	switch {
	case f.Defined:
		return // the systemd probe's
	case f.unread:
		return // said already, with the reason
	case !sysv.NeedsScript(d) && d.OwnStart:
		r.Skip(f.Name, "it is declared with commands of its own, and needs no init script")
		return
	case !sysv.NeedsScript(d):
		r.Skip(f.Name, fmt.Sprintf("the provider %s uses no init script", d.Provider))
		return
	case f.unitsErr != nil:
		cannotCheck(r, f.Name, f.unitsErr)
		return
	case d.TitleOnly && !failed:
		r.Skip(f.Name, "only a report names it, by a title that need not be the system's name")
		return
	case f.passed != "" && f.passed != sysv.NotExecutable && f.passed != sysv.Dangling:
		return // a script that is there, and that we never run
	}

	found := f.Finding(serviceMissing, f.Name, finding.Note)
	found.Summary = fmt.Sprintf("%s is declared, but this host has no init script or unit of that name.", f.Name)
	found.Seen, found.Wrong = "stopped: there is nothing to ask", finding.Declared
	if !f.live {
		found.Actual = "no such service is installed"
	}
	if f.passed != "" {
		found.Summary = fmt.Sprintf("%s is declared, but its init script is %s.", f.Name, f.passed)
	}
	if f.Own != nil {
		found.Seen = f.Seen.Says
	}
	if d.Status != "" && f.Actual.State != service.Stopped || f.Actual.State.Up() {
		found.Explains = 0 // the manager is content for as long as it runs
	} else if d.Ensure == declared.Running || d.Enable == declared.Enabled || failed {
		found.Severity = finding.Error
	}
	if failed {
		found.Evidence = []string{"The last run failed on it."}
	}
	found.Fixes = []finding.Fix{finding.Advice("Install it, or declare it by the name it has here",
		"Check that its package is installed before the service is managed, and what this distribution calls it.")}
	if near := f.Near; near.Name != "" && f.passed == "" {
		found.Summary += " " + near.Why
		found.Fixes = slices.Insert(found.Fixes, 0, finding.Advice("Declare it as "+near.Name, ""))
	}
	r.Found(found)
}

// programMissing is the finding for a script that has outlived its package, and is honest about it.
func (f *facts) programMissing() finding.Finding {
	found := f.Finding(serviceMissing, f.Name, finding.Error)
	found.Summary = fmt.Sprintf("%s is declared running, but its program %s is not installed, so no start can succeed.", f.Name, f.Program())
	found.Seen, found.Wrong = f.Status.Seen(), finding.Declared
	found.Fixes = []finding.Fix{finding.Advice("Install it, or stop declaring the service", "A removed package leaves its init script behind.")}
	return found
}
