package msi

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// judgeCreated is for a package that its manager knows only by a file or a service.
func (c *packageCheck) judgeCreated() {
	program, err := c.pkg.Program, c.facts.created[c.pkg.Name]
	what := program.Path
	if program.Service != "" {
		what = "the service " + program.Service
	}
	switch {
	case err != nil && !unc.NotThere(err) && c.pkg.Content:
		c.Healthy(c.pkg.Name, fmt.Sprintf("the last run of %s found it as declared", c.traits.Name))
	case err != nil && !unc.NotThere(err):
		c.Blocked(c.pkg.Name, fmt.Sprintf("%s looks for %s: %v", c.traits.Name, what, err), err)
	case c.inSync():
		c.Healthy(c.pkg.Name, fmt.Sprintf("as declared, by the test of %s: %s", c.traits.Name, what))
	case slices.ContainsFunc(c.pkg.Events, installedIt):
		c.foundUnmet(what+" does not exist", "Name a file or a service that the installer does create",
			"Correct creates_path or creates_service. For an MSI, leave them out.")
	default:
		if c.judgeLastRun(); len(c.Findings) == 0 {
			c.Healthy(c.pkg.Name, "not as declared yet, and "+string(c.traits.Name)+" sees that")
		}
	}
}

// foundUnmet is for a package that the last run installed, and that still fails its manager's test.
func (c *packageCheck) foundUnmet(why, title, detail string) {
	f := c.fault(nameMismatch, finding.Declared,
		"The last run installed %s, yet %s, so %s runs the installer on every run.", c.pkg.Name, why, c.traits.Name)
	f.Actual = why
	var keys []string
	for _, i := range c.writtenSinceRun() {
		keys = append(keys, fmt.Sprintf("%s (%s)", i.entry.Key, i.name))
	}
	if len(keys) > 0 {
		f.Evidence = append(f.Evidence, "Uninstall keys written since that run began: "+plain.List(keys, 5))
	}
	f.Fixes = append(f.Fixes, finding.Advice(title, detail))
}

// judgeUnmapped is for a package whose program cannot be told, so that only its last run can speak for it.
func (c *packageCheck) judgeUnmapped() {
	applied := slices.ContainsFunc(c.pkg.Events, func(e declared.Event) bool { return !e.Failed && !e.Noop })
	switch {
	case c.last.agentFailed:
		c.guessProgram()
		c.judgeVersion()
		c.judgeLastRun()
		if len(c.Findings)+len(c.Unchecked) == 0 {
			c.CannotCheck(c.pkg.Name, "the last run failed on it, though it seems to be installed",
				"scan again after a run")
		}
	case c.pkg.Content || applied:
		c.Healthy(c.pkg.Name, fmt.Sprintf("the last run of %s left it as declared", c.traits.Name))
	default:
		c.CannotCheck(c.pkg.Name, c.whyUnmapped()+", and no run is known to have applied it",
			"scan again after a run, and give its output with --last-run")
	}
}

func (c *packageCheck) whyUnmapped() string {
	switch {
	case c.traits.Finds == declared.ByDefinition:
		return "Salt finds it by the full_name in its winrepo definition, which is not in the minion's cache"
	case c.source.err != nil:
		return fmt.Sprintf("%s finds it by the product code of its source, and %s", c.traits.Name, c.source.trouble())
	}
	return fmt.Sprintf("it is unknown how %s detects it", c.traits.Name)
}

// guessProgram takes for the package the programs whose name, without its qualifiers, starts the declared one.
// A definition's key is mostly its program's name with a suffix: "relay-agent-py3".
func (c *packageCheck) guessProgram() {
	longest := 3 // a shorter name is in too many others
	declaredAs, _ := words(c.pkg.Name)
	for _, i := range c.all {
		name := stem(i.name)
		if _, taken := c.claimed[i]; taken || len(name) < longest || !slices.Contains(beginnings(declaredAs), name) {
			continue
		}
		if len(name) > longest {
			c.found, longest = nil, len(name)
		}
		c.found = append(c.found, i)
	}
	c.answers, c.guessed = c.found, true
}

// judgeDefinition is for a package that Salt failed on, and whose definition names no program that is installed.
func (c *packageCheck) judgeDefinition() {
	for _, name := range c.pkg.Program.Names {
		alike := lists.Where(c.byLikeness[stem(name)], func(i *install) bool { return c.sees(i) && c.hasVersion(i) })
		if _, taken := c.claimed[cmp.Or(alike...)]; taken || len(alike) == 0 {
			continue
		}
		c.found = alike[:1]
		f := c.fault(nameMismatch, finding.Declared, "The winrepo definition of %s has the full_name %q, and the "+
			"program is registered as %q, so Salt does not find it.", c.pkg.Name, name, alike[0].name)
		f.Evidence = append(f.Evidence, difference(name, alike[0].name)...)
		f.Fixes = append(f.Fixes, finding.Advice("Correct the definition", "Then run `salt-call pkg.refresh_db`.").
			WithSnippet("yaml", "full_name: "+strconv.Quote(alike[0].name)+"\n"))
		return
	}
}

// writtenSinceRun returns the installs whose Uninstall key the last run may have written.
func (c *packageCheck) writtenSinceRun() []*install {
	run := cmp.Or(c.state.RunOf(c.pkg.Manager), c.state.LastRun)
	return lists.Where(c.all, func(i *install) bool {
		return run != nil && i.seen && !i.entry.Written.Before(run.Time)
	})
}
