package msi

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// fault records a warning with the three accounts of the package, of which one is wrong.
// It returns the finding, to be completed before the next is recorded.
func (c *packageCheck) fault(rule finding.Rule, wrong finding.Account, summary string, args ...any) *finding.Finding {
	f := rule.On(c.pkg.Name, finding.Warning)
	f.Resource, f.Wrong, f.Summary = c.pkg.Resource, wrong, fmt.Sprintf(summary, args...)
	f.Declared = cmp.Or(c.pkg.Ensure, "present")
	if origin := c.pkg.String(); origin != "" {
		f.Declared += " (" + origin + ")"
	}
	f.Seen = c.seen() + " for " + c.agent.Name
	f.Actual = cmp.Or(c.describe(c.found...), "not installed")
	if !c.traits.LogsIn {
		f.Evidence = append(f.Evidence, c.agent.String())
	}
	if c.guessed {
		f.Evidence = append(f.Evidence, c.whyUnmapped())
		if len(c.found) == 0 {
			f.Seen, f.Actual = "", "unknown"
		} else {
			f.Actual = fmt.Sprintf("probably %q %s", c.found[0].name, f.Actual)
		}
	}
	c.Found(f)
	return &c.Findings[len(c.Findings)-1]
}

// seen is the agent's answer for the package.
func (c *packageCheck) seen() string {
	if found := c.match(); found != nil {
		return cmp.Or(found.version, "present")
	}
	return "absent"
}

// describe gives "3.11.4, per user for CORP\alice (S-1-5-21-…)" for each install.
func (f *facts) describe(installs ...*install) string {
	var parts []string
	for _, i := range installs {
		context := "per machine"
		if !i.forMachine() {
			context = "per user for " + f.user(i.owner)
		}
		switch {
		case i.ownerGone:
			context += ", whose profile has been deleted"
		case i.broken():
			context += ", but unknown to Windows Installer"
		case i.managed():
			context += ", by Group Policy"
		}
		parts = append(parts, cmp.Or(i.version, "no version")+", "+context)
	}
	return strings.Join(parts, "; ")
}

func (f *facts) user(sid string) string {
	if sid == account.SystemSID {
		return "SYSTEM (" + sid + ")"
	}
	if name := f.users[sid]; name != "" {
		return name + " (" + sid + ")"
	}
	return sid
}

// table shows the installs that were found, beside what the agent makes of each.
func (c *packageCheck) table() []finding.Table {
	t := finding.Table{Title: "Installs", Header: []string{"name", "product code", "installed", "Uninstall key", "agent sees it"}}
	for _, i := range c.found {
		key, seen := "HKLM", "no"
		switch e := i.entry; {
		case e == nil:
			key = "none"
		case e.Hive != "":
			key = "HKU"
		case e.X86:
			key = "HKLM, 32-bit"
		}
		if c.sees(i) {
			seen = "yes"
		}
		t.Rows = append(t.Rows, finding.Row{
			Cells: []string{i.name, cmp.Or(i.code(), "not an MSI"), c.describe(i), key, seen},
			Wrong: !i.forMachine() || !c.sees(i),
		})
	}
	return []finding.Table{t}
}

// trouble says why a source could not be read.
func (s source) trouble() string {
	switch {
	case unc.NotThere(s.err):
		return s.path + " does not exist"
	case errors.Is(s.err, fs.ErrNotExist):
		return s.path + " is on a server that cannot be reached"
	case errors.Is(s.err, fs.ErrPermission):
		return s.path + " cannot be read: access is denied"
	case strings.Contains(s.err.Error(), s.path):
		return s.err.Error()
	}
	return s.path + ": " + s.err.Error()
}

// contextEvidence shows the two properties that choose the context.
func (c *packageCheck) contextEvidence() []string {
	if !c.source.known() {
		return nil
	}
	say := func(name string) string {
		inTable, inOptions := "does not set it", "do not"
		if table := c.source.Properties[name]; table != "" {
			inTable = "sets it to " + table
		}
		// Only the documented values are shown: any other could be a secret.
		if value, ok := c.options.Get(name); ok && slices.Contains([]string{"", "0", "1", "2"}, value) {
			inOptions = fmt.Sprintf("set it to %q", value)
		} else if ok {
			inOptions = "set it to something else"
		}
		return fmt.Sprintf("%s: the Property table of %s %s, and the install_options %s", name, c.source.path, inTable, inOptions)
	}
	evidence := []string{say("ALLUSERS")}
	if _, given := c.options.Get("MSIINSTALLPERUSER"); given || c.source.Properties["MSIINSTALLPERUSER"] != "" {
		evidence = append(evidence, say("MSIINSTALLPERUSER"))
	}
	return evidence
}

func (c *packageCheck) owners(installs []*install) string {
	var names []string
	for _, i := range installs {
		names = append(names, c.user(i.owner))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " and ")
}
