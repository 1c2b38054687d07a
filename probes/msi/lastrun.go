package msi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// This file explains a failed attempt to install a package.

// judgeLastRun decodes a failure, while the package is still not as declared.
// Where a finding already explains the attempt, the failure is its evidence.
func (c *packageCheck) judgeLastRun() {
	exit, failed := c.lastFailure()
	_, installerFailed := c.loggedFailure()
	if !failed && !installerFailed || c.inSync() {
		return
	}
	attempt := "last attempt" // which may have been somebody's by hand
	if failed {
		attempt = "agent's last attempt"
	}
	meaning := "its report holds no exit code that hostmend knows"
	if exit.Code != 0 {
		meaning = exit.String()
	}
	if i := slices.IndexFunc(c.Findings, func(f finding.Finding) bool { return f.Matters() && f.Rule != defaultsPerUser.Code }); i >= 0 {
		c.Findings[i].Severity = finding.Error
		evidence := strings.TrimSpace("the " + attempt + " failed: " + meaning + ". " + exit.Remedy)
		c.Findings[i].Evidence = append(c.Findings[i].Evidence, evidence)
		c.addEvents(&c.Findings[i])
		return
	}
	f := c.start(installFailed, finding.Error)
	f.Summary = fmt.Sprintf("The %s on %s failed: %s.", attempt, c.pkg.Name, meaning)
	f.Wrong = finding.Actual
	if exit.Code != 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%d is %s", exit.Code, exit.Name))
	}
	if c.pkg.Source != "" {
		f.Evidence = append(f.Evidence, "its source is "+c.pkg.Source)
	}
	c.addEvents(&f)
	f.Fixes = append(f.Fixes, finding.Advice("Mend the cause, and let the agent try again",
		cmp.Or(exit.Remedy, "Read the agent's own log, or install the package once with a verbose log (/l*v FILE).")))
	c.Found(f)
}

func (c *packageCheck) lastFailure() (exit msi.Exit, failed bool) {
	var messages []string
	for _, e := range c.pkg.Events {
		if e.Failed {
			messages = append(messages, e.Message)
		}
	}
	if run := c.state.LastRun; run != nil && c.pkg.Resource != "" && len(messages) > 0 {
		messages = append(messages, slices.DeleteFunc(slices.Clone(run.Errors), func(m string) bool { return !strings.Contains(m, c.pkg.Resource) })...)
	}
	if c.pkg.Manager == declared.Puppet && c.pkg.Resource != "" {
		messages = append(messages, c.logged.agentRun.Errors(c.pkg.Resource)...)
	}
	exit, _ = c.messages.Decode(strings.Join(messages, "\n"))
	if install, failed := c.loggedFailure(); failed && exit.Code == 0 {
		exit, _ = msi.Lookup(int(install.Status))
	}
	return exit, len(messages) > 0
}
