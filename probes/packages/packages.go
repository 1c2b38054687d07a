// Package packages compares each declared package with the system's package database.
package packages

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/text/plain"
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
type database interface {
	// String is its name: "dpkg".
	String() string
	// keeps reports whether, on h, it has the packages of a provider. An empty provider is the system's default.
	keeps(h *host.Host, provider string) bool
	// look returns a record for each package, in order.
	look(context.Context, *host.Host, []declared.Package) ([]record, error)
	// compare orders an installed version and a declared one. It is not ok if either is no version.
	compare(installed, wanted string) (order int, ok bool)
}

// databases has them all. The first that keeps a package answers for it.
var databases = []database{
	dpkg{},
	rpm{},
	choco{},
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
	byProvider := map[string][]declared.Package{}
	for _, p := range scan.Declared.Packages {
		byProvider[p.Provider] = append(byProvider[p.Provider], p)
	}
	kept := make([][]declared.Package, len(databases))
	for _, provider := range slices.Sorted(maps.Keys(byProvider)) {
		switch i := slices.IndexFunc(databases, func(db database) bool { return db.keeps(h, provider) }); {
		case i >= 0:
			kept[i] = append(kept[i], byProvider[provider]...)
		case h.OS == "windows" && slices.Contains([]string{"", "windows", "msi"}, provider): // the msi probe's
		default:
			result.Skip("provider "+cmp.Or(provider, "default"), notExamined(byProvider[provider]))
		}
	}

	removals := sync.OnceValue(func() map[string]packages.Removal { return packages.Removals(h) })
	for i, db := range databases {
		if len(kept[i]) == 0 {
			continue
		}
		records, err := db.look(ctx, h, kept[i])
		if err != nil {
			result.Blocked(db.String(), fmt.Sprintf("its database cannot be read: %v", err), err)
			continue
		}
		for j, p := range kept[i] {
			f := facts{Package: p, record: records[j], db: db, ran: scan.Declared.RunOf(p.Manager) != nil}
			if len(f.versions) == 0 && f.Ensure != "absent" {
				removal, wasRemoved := removals()[p.Name]
				f.wasRemoved, f.rival = wasRemoved, rivalAmong(kept[i], append(removal.For, f.excludedBy...))
			}
			f.judge(&result)
		}
	}
	return result
}

// rivalAmong returns the declaration that wants one of the named packages installed; nil if there is none.
func rivalAmong(all []declared.Package, names []string) *declared.Package {
	for i, p := range all {
		if slices.Contains(names, p.Name) && p.Ensure != "absent" {
			return &all[i]
		}
	}
	return nil
}

func notExamined(all []declared.Package) string {
	var names []string
	for _, p := range all {
		names = append(names, p.Name)
	}
	return fmt.Sprintf("hostmend does not examine its packages: %d declared (%s)", len(all), plain.List(names, 5))
}
