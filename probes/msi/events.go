package msi

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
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

// loggedFailure returns Windows Installer's last work on the package, if that failed.
func (c *packageCheck) loggedFailure() (install eventlog.Install, failed bool) {
	names := append([]string{c.pkg.Name, c.source.Name}, c.pkg.Program.Names...)
	install = eventlog.LastInstall(c.logged.installer, c.source.Code, names...)
	return install, !msi.Code(install.Status).Succeeded()
}

// addEvents gives a finding about a failed attempt what Windows Installer logged of it.
func (c *packageCheck) addEvents(f *finding.Finding) {
	if c.logged.err != nil {
		f.Evidence = append(f.Evidence, c.logged.err.Error())
	}
	install, failed := c.loggedFailure()
	if !failed {
		return
	}
	evidence := fmt.Sprintf("at %s Windows Installer logged the status %s",
		install.Time.UTC().Format("2006-01-02 15:04 MST"), msi.Code(install.Status))
	if install.Error != 0 {
		evidence += ", after its " + msi.ErrorText(install.Error)
	}
	f.Evidence = append(f.Evidence, evidence)
	if install.Message != "" {
		f.Log = append(f.Log, install.Message)
	}
}
