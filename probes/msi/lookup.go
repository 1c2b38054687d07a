package msi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// A basis is what a manager goes by when it looks for one package.
type basis int

const (
	onName    basis = iota
	onNames         // the display names of its definition
	onCode          // the product code of its source
	onKey           // the name of an Uninstall key
	onCreated       // a file or a service that its installer makes
	// onUnknown is something that hostmend cannot read, such as a source that is a URL.
	onUnknown
)

// A lookup repeats one manager's own test of whether a package is installed.
type lookup struct {
	pkg    declared.Package
	traits declared.Traits
	basis  basis
	// answers are the installs that answer to the test, whoever they are installed for.
	answers []*install
	// created says, on that basis, that the file or service is there.
	created bool
}

// lookUp goes by what has been read so far.
func (f *facts) lookUp(pkg declared.Package) lookup {
	// The config file, which may name no manager, has Puppet's parameters.
	l := lookup{pkg: pkg, traits: managers.Of(cmp.Or(pkg.Manager, declared.Puppet)).Traits()}
	finds, program, source := l.traits.Finds, pkg.Program, f.sources[msi.Path(pkg.Source)]
	isMSI := strings.HasSuffix(strings.ToLower(pkg.Source), ".msi")
	sourceUnknown := pkg.Source == "" && (pkg.TitleOnly || pkg.Content)
	switch {
	case finds == declared.ByName:
		l.answers = f.called(pkg.Name)
	case program.Service != "" || program.Path != "":
		l.basis, l.created = onCreated, f.created[pkg.Name] == nil
	case finds != declared.ByDefinition && source.known():
		l.basis, l.answers = onCode, f.byCode[source.Code]
	case program.Key != "":
		l.basis, l.answers = onKey, f.byKey[strings.ToUpper(program.Key)]
	case program.Names != nil:
		l.basis = onNames
		for _, name := range program.Names {
			l.answers = append(l.answers, f.byName[name]...)
		}
	case finds == declared.BySourceOrName && !isMSI && !sourceUnknown:
		l.answers = f.byName[pkg.Name]
	default:
		l.basis, l.answers = onUnknown, f.called(pkg.Name)
	}
	return l
}

// sees reports whether the manager finds an install that answers to its test.
func (l lookup) sees(i *install) bool {
	switch {
	case l.traits.Finds == declared.ByName:
		return i.seen
	case l.traits.LogsIn && i.forUser(): // only its run tells whose account it logs in to
		return l.pkg.Content && l.pkg.Ensure != "absent"
	case l.traits.Finds == declared.ByDefinition:
		return i.seen || i.forUser() && i.ownerLoggedOn
	case i.isMSI() && l.basis != onName:
		return i.registered
	}
	return i.seen
}

// match returns what the manager finds, or nil. Of several, Puppet keeps the last
// in its prefetch. The others are content with any that has the declared version.
func (l lookup) match() *install {
	seen := lists.Where(l.answers, l.sees)
	if i := slices.IndexFunc(seen, l.hasVersion); i >= 0 && l.traits.Finds != declared.ByName {
		return seen[i]
	} else if len(seen) == 0 {
		return nil
	}
	return seen[len(seen)-1]
}

// hasVersion trusts a run that was content: Chef and Salt have looser ways than to compare strings.
func (l lookup) hasVersion(i *install) bool {
	if l.basis == onCode && i.product.Version == l.pkg.Ensure { // a program may rewrite the one in its Uninstall key
		return true
	}
	return !pinned(l.pkg) || i.version == l.pkg.Ensure || l.pkg.Content
}

// inSync reports whether the manager would leave the package alone.
func (l lookup) inSync() bool {
	found := l.match()
	if l.pkg.Ensure == "absent" {
		return found == nil && !l.created
	}
	return l.created || found != nil && l.hasVersion(found)
}

// settled reports whether the package is in sync, and rightly so.
func (l lookup) settled() bool {
	return l.inSync() && (l.created || slices.ContainsFunc(l.answers, (*install).forMachine))
}

// pinned reports whether one exact version is declared.
func pinned(pkg declared.Package) bool {
	isState := slices.Contains([]string{"", "present", "absent", "latest"}, pkg.Ensure)
	return !isState && !strings.ContainsAny(pkg.Ensure, "<>*")
}
