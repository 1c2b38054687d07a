package msi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/windows/eventlog"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// recent is how long an attempt in the event log is taken to describe a package.
const recent = 24 * time.Hour

// logged is what the event log says of installs.
type logged struct {
	installer []eventlog.Event
	// agentRun is Puppet's last, if it left no report.
	agentRun eventlog.PuppetRun
	// err costs only a cause.
	err error
}

// readEvents reads the event log if some package is not as declared.
func (c *collector) readEvents(ctx context.Context, packages []declared.Package) {
	troubled := func(pkg declared.Package) bool { return pkg.Ensure != "" && !pkg.Content && !c.lookUp(pkg).inSync() }
	if !slices.ContainsFunc(packages, troubled) {
		return
	}
	c.logged.installer, c.logged.err = eventlog.Installer(ctx, c.scan.Host, recent)
	if c.logged.err == nil && c.scan.Declared.RunOf(declared.Puppet) == nil {
		if runs, _ := eventlog.PuppetRuns(ctx, c.scan.Host, recent); len(runs) > 0 { // it is the log that was just read
			c.logged.agentRun = runs[0]
		}
	}
}

// An attempt is what is known of the last one to install or remove a package.
type attempt struct {
	// agentFailed says that the agent's own failed.
	agentFailed bool
	// logged is Windows Installer's last work on the package, which may have been somebody's by hand.
	logged eventlog.Install
	// exit is zero if neither gives a code that is known.
	exit msi.Exit
}

func (a attempt) installerFailed() bool { return !msi.Code(a.logged.Status).Succeeded() }

func (c *packageCheck) lastAttempt() (a attempt) {
	var messages []string
	for _, e := range c.pkg.Events {
		if e.Failed {
			messages = append(messages, e.Message)
		}
	}
	if run := c.state.LastRun; run != nil && c.pkg.Resource != "" && len(messages) > 0 {
		namesIt := func(m string) bool { return strings.Contains(m, c.pkg.Resource) }
		messages = append(messages, lists.Where(run.Errors, namesIt)...)
	}
	if c.pkg.Manager == declared.Puppet && c.pkg.Resource != "" {
		messages = append(messages, c.logged.agentRun.Errors(c.pkg.Resource)...)
	}
	if a.agentFailed = len(messages) > 0; a.agentFailed {
		a.exit, _ = c.messages.Decode(strings.Join(messages, "\n"))
	}
	names := append([]string{c.pkg.Name, c.source.Name}, c.pkg.Program.Names...)
	a.logged = eventlog.LastInstall(c.logged.installer, c.source.Code, names...)
	if a.installerFailed() && a.exit.Code == 0 {
		a.exit, _ = msi.Lookup(int(a.logged.Status))
	}
	return a
}

// judgeLastRun decodes a failure, while the package is still not as declared.
// Where a finding already explains the attempt, the failure is its evidence.
func (c *packageCheck) judgeLastRun() {
	if !c.last.agentFailed && !c.last.installerFailed() || c.inSync() {
		return
	}
	exit, attempt, meaning := c.last.exit, "last attempt", "its report holds no exit code that hostmend knows"
	if c.last.agentFailed {
		attempt = "agent's last attempt"
	}
	if exit.Code != 0 {
		meaning = exit.String()
	}
	var f *finding.Finding
	explains := func(f finding.Finding) bool { return f.Matters() && f.Rule != defaultsPerUser.Code }
	if i := slices.IndexFunc(c.Findings, explains); i >= 0 {
		f = &c.Findings[i]
		f.Evidence = append(f.Evidence, strings.TrimSpace("the "+attempt+" failed: "+meaning+". "+exit.Remedy))
	} else {
		f = c.fault(installFailed, finding.Actual, "The %s on %s failed: %s.", attempt, c.pkg.Name, meaning)
		if exit.Code != 0 {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%d is %s", exit.Code, exit.Name))
		}
		if c.pkg.Source != "" {
			f.Evidence = append(f.Evidence, "its source is "+c.pkg.Source)
		}
		f.Fixes = append(f.Fixes, finding.Advice("Mend the cause, and let the agent try again", cmp.Or(exit.Remedy,
			"Read the agent's own log, or install the package once with a verbose log (/l*v FILE).")))
	}
	f.Severity = finding.Error
	if c.logged.err != nil {
		f.Evidence = append(f.Evidence, c.logged.err.Error())
	}
	if logged := c.last.logged; c.last.installerFailed() {
		evidence := fmt.Sprintf("at %s Windows Installer logged the status %s",
			logged.Time.UTC().Format("2006-01-02 15:04 MST"), msi.Code(logged.Status))
		if logged.Error != 0 {
			evidence += ", after its " + msi.ErrorText(logged.Error)
		}
		f.Evidence = append(f.Evidence, evidence)
		if logged.Message != "" {
			f.Log = append(f.Log, logged.Message)
		}
	}
}
