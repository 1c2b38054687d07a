// Package packages compares each declared package with the system's package database.
package packages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/windows/chocolatey"
)

// Probe is the package probe.
var Probe = probe.Probe{
	Name:  "package",
	Title: "Declared packages",
	Stage: finding.MendManager,
	Rules: []finding.Rule{virtualName, versionDiffers, missing, held, halfInstalled, notRemoved},
	Run:   run,
}

// A database is where one package manager records what is installed.
type database struct {
	name string
	// keeps reports whether, on h, it has the packages of a provider. An empty provider is the system's default.
	keeps func(h *host.Host, provider string) bool
	// look returns a record for each package, in order.
	look func(context.Context, *host.Host, []declared.Package) ([]record, error)
	// compare orders an installed version and a declared one. It is not ok if either is no version.
	compare func(installed, wanted string) (order int, ok bool)
}

// databases has them all. The first that keeps a package answers for it.
var databases = []database{
	{"dpkg", dpkgKeeps, lookInDpkg, packages.CompareDeb},
	{"rpm", rpmKeeps, lookInRPM, compareRPM},
	{"Chocolatey", chocolateyKeeps, lookInChocolatey, chocolatey.Compare},
}

// A record is what a database says of one declared name.
type record struct {
	// versions are those installed; none if it is not.
	versions []string
	// providers are the installed packages that answer to the name, where none has it.
	providers []string
	// plainlyProvided says that one of them does so with no version.
	plainlyProvided bool
	// exactNames says that a manager must be told to accept a provider.
	exactNames bool
	// release is the command that lifts its hold; empty if it is not held.
	release string
	// candidate is the version on offer. It is asked only of a held package that is to be the latest.
	candidate string
	// unfinished is the state of an install that stopped half way, and finish the command that ends it.
	unfinished, finish string
	// excludedBy are the installed packages that conflict with the name.
	excludedBy []string
	// pinned is the package and the version that the name spells, where another version of it is installed.
	pinned declared.Member
	// skip says why the name is not judged; empty if it is.
	skip string
	// err says why this one record could not be read.
	err error
}

func run(ctx context.Context, scan *probe.Scan) (result finding.Result) {
	h := scan.Host
	if len(scan.Declared.Packages) == 0 {
		result.Skip("", "no package is declared")
		return result
	}
	kept := make([][]declared.Package, len(databases))
	for _, group := range lists.GroupBy(scan.Declared.Packages, func(p declared.Package) string { return p.Provider }) {
		provider := group[0].Provider
		switch i := slices.IndexFunc(databases, func(db database) bool { return db.keeps(h, provider) }); {
		case i >= 0:
			kept[i] = append(kept[i], group...)
		case h.OS == "windows" && slices.Contains([]string{"", "windows", "msi"}, provider): // the msi probe's
		default:
			names := plain.List(lists.Map(group, declared.Package.Key), 5)
			result.Skip("provider "+cmp.Or(provider, "default"),
				fmt.Sprintf("hostmend does not examine its packages: %d declared (%s)", len(group), names))
		}
	}

	removals := sync.OnceValue(func() map[string][]string { return packages.Removals(h) })
	for i, db := range databases {
		if len(kept[i]) == 0 {
			continue
		}
		records, err := db.look(ctx, h, kept[i])
		if err != nil {
			result.Blocked(db.name, fmt.Sprintf("its database cannot be read: %v", err), err)
			continue
		}
		for j, p := range kept[i] {
			f := facts{Package: p, record: records[j], db: db, result: &result}
			f.ran = scan.Declared.RunOf(p.Manager) != nil
			if len(f.versions) == 0 && f.Ensure != "absent" {
				successors, wasRemoved := removals()[p.Name]
				f.wasRemoved, f.rivals = wasRemoved, lists.Where(kept[i], func(other declared.Package) bool {
					excludes := slices.Contains(successors, other.Name) || slices.Contains(f.excludedBy, other.Name)
					return excludes && other.Ensure != "absent"
				})
			}
			f.judge()
		}
	}
	return result
}

var (
	virtualName = finding.Rule{
		Code:  "package-virtual-name",
		Title: "A package is declared by a name that another only provides",
		Depth: finding.InManager,
		Explanation: `The package manager accepts the name and installs the package that provides it.
The configuration manager then looks for the name itself, finds nothing, and
reports "created" on every run, with a refresh of all that subscribes to it.

Declare the package that the finding names.`,
	}
	versionDiffers = finding.Rule{
		Code:    "package-version-differs",
		Title:   "The installed version is not the declared one",
		Pending: true, Depth: finding.InManager,
		Explanation: `Either another version is installed, or the declaration leaves out a part of
this one. dpkg knows a version only in full, with its epoch and release, as in
1:2.4.1-3. With rpm both may be left out. Chocolatey pads 1.2 to 1.2.0, which is a fault
only where a run has tried to change the one into the other.

Declare the version as the finding spells it, or make the declared one available.`,
	}
	missing = finding.Rule{
		Code:    "package-missing",
		Title:   "A declared package is not installed",
		Pending: true, Depth: finding.InAnswer,
		Explanation: `No installed package has the name or provides it. It is an error if the last run
failed to install it: the name may be another distribution's, or its repository
may be missing. If the last run did install it, it goes by another name, or
something removes it again: of two declared packages that conflict, each removes
the other.

It is a note where a log cannot tell whether a guard left it out, and the host
never had it.`,
	}
	held = finding.Rule{
		Code:  "package-held",
		Title: "A hold keeps a package from what is declared",
		Depth: finding.InManager,
		Explanation: `The package is held with apt-mark, or locked with yum's or dnf's versionlock, or pinned in Chocolatey, and
is declared absent, at another version, or latest while a newer one is on offer.
A run either fails on the hold or lifts it. A hold that agrees with the
declaration is no fault.

Declare the held version, or lift the hold. hostmend never lifts one.`,
	}
	halfInstalled = finding.Rule{
		Code:  "package-half-installed",
		Title: "A package's install stopped half way",
		Depth: finding.InManager,
		Explanation: `dpkg was interrupted, or one of the package's scripts failed. The manager takes
the package for absent, and installs of other packages may fail until it is
finished. The finding has the command that finishes it.`,
	}
	notRemoved = finding.Rule{
		Code:    "package-not-removed",
		Title:   "A package that is declared absent is installed",
		Pending: true, Depth: finding.InAnswer,
		Explanation: `It was installed since the last run, or that run could not remove it. If each run
removes it and it comes back, another declared package depends on it.`,
	}
)
