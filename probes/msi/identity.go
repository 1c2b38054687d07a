package msi

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// judgeName looks for a package that nothing answers to under another name.
// What another declaration names exactly is that one's, and is left out.
func (h *hearing) judgeName(claimed map[*install]declared.Package) {
	free := func(i *install) bool { _, taken := claimed[i]; return !taken }
	s, name := h.source, h.pkg.Name
	registers := s.known() && !s.Wrapper && !s.Hidden && len(h.options.Transforms()) == 0
	var why string
	switch {
	case s.known() && len(h.byCode[s.Code]) > 0 && !s.Hidden:
		h.found, why = h.byCode[s.Code], "it has the product code of the declared source, "+s.Code
	case registers && (name == s.Name || strings.EqualFold(name, s.Code) || strings.EqualFold(name, s.PackageCode)):
		return // it is simply not installed yet
	case registers:
		h.foundMisnamed(s.Name, "will register as", "that is the ProductName of the declared source, "+s.path)
		return
	default:
		h.found, why = only(h.byLikeness[likeness(name)], free), "the two are matched by their likeness alone"
		if len(h.found) == 0 && s.Wrapper {
			h.found = only(h.byLikeness[stem(s.Name)], free)
		}
		if s.Wrapper {
			why = "the declared source only wraps another installer, and never registers its own product code, " + s.Code
		}
		if h.pkg.Ensure == "absent" { // then "Python" must not be taken for every Python
			h.found = only(h.found, func(i *install) bool { return likeness(i.name) == likeness(name) })
		}
	}
	if len(h.found) == 0 {
		return
	}
	best := slices.MaxFunc(h.found, func(a, b *install) int { return h.fit(a) - h.fit(b) })
	h.found = only(h.found, func(i *install) bool { return i.name == best.name })
	if h.pkg.TitleOnly && !slices.ContainsFunc(h.found, func(i *install) bool { return i.seen || i.forMachine() }) {
		return // its context explains the attempt, and the name behind the title may well be right
	}
	h.foundMisnamed(best.name, "is registered as", why)
}

// fit ranks the installs that a declaration may have meant.
func (h *hearing) fit(i *install) (score int) {
	for _, good := range []bool{likeness(i.name) == likeness(h.pkg.Name), i.version == h.pkg.Ensure, i.seen, i.entry != nil && !i.entry.Hidden} {
		if score *= 2; good {
			score++
		}
	}
	return score
}

func (h *hearing) foundMisnamed(registered, verb, why string) {
	f := h.start(nameMismatch, finding.Warning)
	effect := "runs the installer on every run"
	if h.pkg.Ensure == "absent" {
		effect = "never removes it"
	}
	f.Summary = fmt.Sprintf("%q %s %q, so the agent does not find it and %s.", h.pkg.Name, verb, registered, effect)
	if h.pkg.TitleOnly {
		f.Summary = fmt.Sprintf("%q %s %q. Unless its resource sets that as its name, the agent does not find it and %s.", h.pkg.Name, verb, registered, effect)
		f.Evidence = append(f.Evidence, "only the last report speaks of it, which gives its title and not its name; --catalog would settle it")
	}
	f.Wrong = finding.Declared
	if len(h.found) > 0 {
		f.Actual, f.Tables = fmt.Sprintf("%q %s", registered, f.Actual), h.table(h.found)
	}
	f.Evidence = append(append(f.Evidence, why), difference(h.pkg.Name, registered)...)
	f.Fixes = append(f.Fixes, h.manifestAdvice("Declare the registered name",
		"Puppet compares names exactly. Do not rename the product in the registry: an upgrade undoes that.", "name => "+quote.Puppet(registered)+","))
	h.Found(f)
}

func difference(declaredAs, registered string) []string {
	a, b := contrast(declaredAs, registered)
	return []string{"declared:   " + a, "registered: " + b}
}

// judgeVersion compares the version of what the agent finds.
func (h *hearing) judgeVersion() {
	found := h.match(h.pkg.Name)
	if found == nil || h.pkg.Ensure == "absent" {
		return
	}
	// A bundle and the hidden MSI inside it often share a name, and are one product.
	rivals := only(h.found, func(i *install) bool {
		return i.seen && i.forMachine() == found.forMachine() && i.version != found.version &&
			(!i.entry.Hidden && !found.entry.Hidden || i.version == h.pkg.Ensure)
	})
	brought := h.match(h.source.Code)
	declaredOne := slices.IndexFunc(h.found, func(i *install) bool { return i.seen && i.version == h.pkg.Ensure })
	switch {
	case len(rivals) > 0 && (declaredOne >= 0 || !pinned(h.pkg)):
		h.foundShared(h.found[max(declaredOne, 0)], found)
	case h.inSync(h.pkg):
	case !h.source.known() && older(found.version, h.pkg.Ensure):
		h.judgeUpgrade(found)
	case !h.source.known() || h.source.Version != h.pkg.Ensure || h.source.Code == found.code():
		h.foundVersion(found)
	case brought != nil && brought.name != found.name && brought.version == h.pkg.Ensure:
		h.found = []*install{brought}
		h.foundMisnamed(brought.name, "names version "+found.version+", and its source is registered as",
			"it has the product code of the declared source, "+h.source.Code)
	case older(h.source.Version, found.version):
		h.foundVersion(found)
	} // Otherwise the next run upgrades it.
}

// judgeUpgrade is for a newer version from a source that cannot be read. It may
// be the right one, so the agent's last attempt is heard first.
func (h *hearing) judgeUpgrade(found *install) {
	switch exit, failed := h.lastFailure(); {
	case failed && exit.Code != msi.OtherVersion: // the failure is the finding
	case !slices.ContainsFunc(h.pkg.Events, func(e declared.Event) bool { return e.Noop }):
		h.foundVersion(found)
	case h.source.path == "": // of an MSI, judgeNextInstall says as much
		h.CannotCheck(h.pkg.Name, "noop has held back its upgrade, and what its source would install is unknown", "scan again after a run without noop")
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

func (h *hearing) foundShared(meant, compared *install) {
	f := h.start(nameShared, finding.Note)
	f.Summary = fmt.Sprintf("More than one product is called %q, and the agent is content with any of them.", h.pkg.Name)
	if pinned(h.pkg) {
		f.Severity, f.Wrong = finding.Warning, finding.Declared
		f.Summary = fmt.Sprintf("More than one product is called %q, and the agent compares the declared version with only the last that it finds, now %s.",
			h.pkg.Name, compared.version)
	}
	f.Tables = h.table(h.found)
	const keep = " Do not remove the other: applications may need both."
	if meant.product == nil {
		f.Fixes = append(f.Fixes, h.manifestAdvice("Declare no version", "Puppet cannot tell these apart."+keep, "ensure => present,"))
	} else {
		f.Fixes = append(f.Fixes, h.manifestAdvice("Declare it by its product code",
			"This is the code of version "+meant.version+"."+keep, "name => "+quote.Puppet(meant.code())+","))
	}
	h.Found(f)
}

func (h *hearing) foundVersion(found *install) {
	f := h.start(versionMismatch, finding.Warning)
	f.Summary = fmt.Sprintf("%s is registered with the version %q and declared as %q, so the agent runs the installer on every run.",
		h.pkg.Name, found.version, h.pkg.Ensure)
	f.Wrong = finding.Declared
	f.Evidence = append(f.Evidence, difference(h.pkg.Ensure, found.version)...)
	right, detail := found.version, "Puppet compares versions as strings. If you meant another version, declare a source that has it."
	switch s := h.source; {
	case s.known() && s.Version == h.pkg.Ensure && older(s.Version, found.version):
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
	case h.pkg.Source != "":
		f.Evidence = append(f.Evidence, "whether its source would bring the declared version is unknown: it is no MSI on a disk or a share")
	}
	title := "Declare the version that Windows registers"
	if right == "" {
		title = "Declare no version"
	}
	f.Fixes = append(f.Fixes, h.manifestAdvice(title, detail, "ensure => "+quote.Puppet(cmp.Or(right, "present"))+","))
	h.Found(f)
}
