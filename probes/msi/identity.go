package msi

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// judgeName looks for a package that nothing answers to under another name.
// What another declaration names exactly is that one's, and is left out.
func (c *packageCheck) judgeName() {
	free := func(i *install) bool { _, taken := c.claimed[i]; return !taken }
	s, name := c.source, c.pkg.Name
	registers := s.known() && !s.Wrapper && !s.Hidden && len(c.options.Transforms()) == 0 // a transform may rename it
	namesSource := name == s.Name || strings.EqualFold(name, s.Code) || strings.EqualFold(name, s.PackageCode)
	var why string
	switch {
	case s.known() && len(c.byCode[s.Code]) > 0 && !s.Hidden:
		c.found, why = c.byCode[s.Code], "it has the product code of the declared source, "+s.Code
	case registers && namesSource:
		return // it is simply not installed yet
	case registers:
		c.foundMisnamed(s.Name, "will register as", "that is the ProductName of the declared source, "+s.path)
		return
	default:
		c.found = lists.Where(c.byLikeness[likeness(name)], free)
		why = "the two were matched only because their names look alike"
		if len(c.found) == 0 && s.Wrapper {
			c.found = lists.Where(c.byLikeness[stem(s.Name)], free)
		}
		if s.Wrapper {
			why = "the declared source only wraps another installer, and never registers its own product code, " + s.Code
		}
		if c.pkg.Ensure == "absent" { // then "Python" must not be taken for every Python
			c.found = lists.Where(c.found, func(i *install) bool { return likeness(i.name) == likeness(name) })
		}
	}
	if len(c.found) == 0 {
		return
	}
	best := slices.MaxFunc(c.found, func(a, b *install) int { return c.fit(a) - c.fit(b) })
	c.found = lists.Where(c.found, func(i *install) bool { return i.name == best.name })
	if c.pkg.TitleOnly && !slices.ContainsFunc(c.found, func(i *install) bool { return i.seen || i.forMachine() }) {
		return // its context explains the attempt, and the name behind the title may well be right
	}
	c.foundMisnamed(best.name, "is registered as", why)
}

// fit ranks the installs that a declaration may have meant.
func (c *packageCheck) fit(i *install) (score int) {
	alike := likeness(i.name) == likeness(c.pkg.Name)
	for _, good := range []bool{alike, i.version == c.pkg.Ensure, i.seen, !i.hidden()} {
		if score *= 2; good {
			score++
		}
	}
	return score
}

func (c *packageCheck) foundMisnamed(registered, verb, why string) {
	effect := "runs the installer on every run"
	if c.pkg.Ensure == "absent" {
		effect = "never removes it"
	}
	f := c.fault(nameMismatch, finding.Declared, "%q %s %q", c.pkg.Name, verb, registered)
	if !c.pkg.TitleOnly {
		f.Summary += ", so the agent does not find it and " + effect + "."
	} else {
		f.Summary += ". Unless its resource sets that as its name, the agent does not find it and " + effect + "."
		f.Evidence = append(f.Evidence, titleOnly+"; --catalog would settle it")
	}
	if len(c.found) > 0 {
		f.Actual, f.Tables = fmt.Sprintf("%q %s", registered, f.Actual), c.table()
	}
	f.Evidence = append(append(f.Evidence, why), difference(c.pkg.Name, registered)...)
	detail := " compares names exactly. Do not rename the product in the registry: an upgrade undoes that."
	f.Fixes = append(f.Fixes, c.manifestAdvice("Declare the registered name", string(c.traits.Name)+detail,
		declared.Change{Name: registered}))
}

// judgeVersion compares the version of what the agent finds.
func (c *packageCheck) judgeVersion() {
	found := c.match()
	if found == nil || c.pkg.Ensure == "absent" {
		return
	}
	// A bundle and the hidden MSI inside it often share a name, and are one product.
	rivals := lists.Where(c.found, func(i *install) bool {
		if !i.seen || i.forMachine() != found.forMachine() || i.version == found.version {
			return false
		}
		return !i.hidden() && !found.hidden() || i.version == c.pkg.Ensure
	})
	brought := cmp.Or(lists.Where(c.byCode[c.source.Code], c.sees)...)
	declaredOne := slices.IndexFunc(c.found, func(i *install) bool { return i.seen && i.version == c.pkg.Ensure })
	switch {
	case c.traits.Finds == declared.ByName && len(rivals) > 0 && (declaredOne >= 0 || !pinned(c.pkg)):
		c.foundShared(c.found[max(declaredOne, 0)], found)
	case c.inSync():
	case !c.source.known() && older(found.version, c.pkg.Ensure):
		c.judgeUpgrade(found)
	case !c.source.known() || c.source.Version != c.pkg.Ensure || c.source.Code == found.code():
		c.foundVersion(found)
	case brought != nil && brought.name != found.name && brought.version == c.pkg.Ensure:
		c.found = []*install{brought}
		c.foundMisnamed(brought.name, "names version "+found.version+", and its source is registered as",
			"it has the product code of the declared source, "+c.source.Code)
	case older(c.source.Version, found.version):
		c.foundVersion(found)
	} // Otherwise the next run upgrades it.
}

// judgeUpgrade is for a newer version from a source that cannot be read. It may
// be the right one, so the agent's last attempt comes first.
func (c *packageCheck) judgeUpgrade(found *install) {
	switch {
	case c.last.agentFailed && c.last.exit.Code != msi.OtherVersion: // the failure is the finding
	case !slices.ContainsFunc(c.pkg.Events, func(e declared.Event) bool { return e.Noop }):
		c.foundVersion(found)
	case c.source.path == "": // of an MSI, judgeNextInstall says as much
		c.CannotCheck(c.pkg.Name, "noop has held back its upgrade, and what its source would install is unknown", "scan again after a run without noop")
	}
}

// older compares dotted numbers. It is false if either is anything else.
func older(a, b string) bool {
	var versions [2][]int
	for i, text := range []string{a, b} {
		for field := range strings.SplitSeq(text, ".") {
			n, err := strconv.Atoi(field)
			if err != nil {
				return false
			}
			versions[i] = append(versions[i], n)
		}
	}
	return slices.Compare(versions[0], versions[1]) < 0
}

func (c *packageCheck) foundShared(meant, compared *install) {
	f := c.fault(nameShared, finding.Declared, "More than one product is called %q, and the agent ", c.pkg.Name)
	if pinned(c.pkg) {
		f.Summary += "compares the declared version with only the last that it finds, now " + compared.version + "."
	} else {
		f.Severity, f.Wrong, f.Summary = finding.Note, "", f.Summary+"accepts any of them."
	}
	f.Tables = c.table()
	const keep = " Do not remove the other: applications may need both."
	if meant.product == nil {
		f.Fixes = append(f.Fixes, c.manifestAdvice("Declare no version", "Puppet cannot tell these apart."+keep, declared.Change{Ensure: "present"}))
	} else {
		f.Fixes = append(f.Fixes, c.manifestAdvice("Declare it by its product code",
			"This is the code of version "+meant.version+"."+keep, declared.Change{Name: meant.code()}))
	}
}

func (c *packageCheck) foundVersion(found *install) {
	f := c.fault(versionMismatch, finding.Declared, "%s is registered with the version %q and declared as %q, "+
		"so the agent runs the installer on every run.", c.pkg.Name, found.version, c.pkg.Ensure)
	f.Evidence = append(f.Evidence, difference(c.pkg.Ensure, found.version)...)
	title, right := "Declare the version that Windows registers", found.version
	detail := string(c.traits.Name) +
		" compares versions as strings. If you meant another version, declare a source that has it."
	switch s := c.source; {
	case s.known() && s.Version == c.pkg.Ensure && older(s.Version, found.version):
		f.Evidence = append(f.Evidence, fmt.Sprintf("its source, %s, is older than what is installed, and an install seldom downgrades", s.path))
		right, detail = "", "An application that updates itself cannot be held to a version. To go back, remove the newer one first."
	case s.known() && s.Code == found.code() && s.Version != found.version:
		f.Evidence = append(f.Evidence, fmt.Sprintf("its source is version %s of the same product code, a minor upgrade, which a plain install refuses with %d", s.Version, msi.OtherVersion))
		detail += " A minor upgrade is installed with REINSTALL=ALL REINSTALLMODE=vomus."
	case s.known():
		f.Evidence = append(f.Evidence, fmt.Sprintf("its source, %s, is version %s", s.path, s.Version))
		right = s.Version
	case s.err != nil:
		f.Evidence = append(f.Evidence, "whether its source would bring the declared version is unknown: "+s.trouble())
	case c.pkg.Source != "":
		f.Evidence = append(f.Evidence, "whether its source would bring the declared version is unknown: it is no MSI on a disk or a share")
	}
	if c.traits.Finds == declared.ByDefinition {
		detail += " The version's key in the winrepo definition must be the registered one too."
	}
	if right == "" {
		title, right = "Declare no version", "present"
	}
	f.Fixes = append(f.Fixes, c.manifestAdvice(title, detail, declared.Change{Ensure: right}))
}

// judgeUnregistered is for a package that the last run installed, and that is nowhere to be found.
func (c *packageCheck) judgeUnregistered() {
	var written []string
	for _, i := range c.writtenSinceRun() {
		written = append(written, strconv.Quote(i.name))
	}
	const compare = "compare the declared name with those in Settings, Apps"
	repeated := slices.ContainsFunc(c.state.Repeats, func(r declared.Repeat) bool { return r.Ref() == c.pkg.Resource })
	switch {
	case c.basis == onKey:
		c.foundUnmet("no Uninstall key has that name", "Correct its product_id",
			"It is the name of the program's key under Uninstall in the registry, and not its display name.")
	case len(written) > 0:
		c.CannotCheck(c.pkg.Name, "the last run installed it, yet no program has that name; "+
			"it may be one of those registered since: "+plain.List(written, 5), compare)
	case repeated || c.source.Wrapper:
		f := c.fault(neverRegisters, finding.Declared, "The installer of %s succeeds but leaves no entry in the "+
			"list of programs, so the agent runs it on every run.", c.pkg.Name)
		f.Actual = "not registered"
		f.Evidence = append(f.Evidence, "no Uninstall key that the agent reads has been written since the last run began")
		f.Fixes = append(f.Fixes, finding.Advice("Declare it as a command that creates a file",
			"A package is found only by its Uninstall key. Run the installer as a command, guarded by a file that it installs: in Puppet, an exec with creates. "+
				"If it did nothing because the program was there already, "+compare+"."))
	default:
		c.CannotCheck(c.pkg.Name, "the last run installed it, yet no entry in the list of programs has been written since: "+
			"its installer may never register it, or it has been removed", "scan again after the next run")
	}
}
