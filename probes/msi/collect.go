package msi

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// A computer answers the probe's questions, each within the time limit.
type computer interface {
	survey(ctx context.Context) (survey, error)
	readPackage(ctx context.Context, path string) (msi.Package, error)
	// stagedCopy returns where a source has been staged, or "".
	stagedCopy(ctx context.Context, source string) string
	// stat says whether a file or folder is there.
	stat(path string) error
	onNetwork(path string) bool
	// sourcesOf returns where the installer would look for a product's package.
	sourcesOf(p msi.Product) []string
	// userName returns "" for a SID that it cannot name.
	userName(ctx context.Context, sid string) string
}

// A survey is what is learnt about a computer whatever was declared.
type survey struct {
	msi.Inventory
	agent account.Agent
	// self is the SID that hostmend runs as.
	self     string
	elevated bool
	// installing is nil unless the installer is busy.
	installing *transaction
	renames    []string
}

// A transaction is an install in progress.
type transaction struct {
	// record is its file; empty if unknown.
	record string
	// age is that of the youngest msiexec: the installer's service outlives an install.
	age  time.Duration
	pids []int
}

// facts is all that judging needs.
type facts struct {
	survey
	*index
	// sources holds each package that was read, by path.
	sources map[string]source
	// origins holds the path that a fix would install from, by declared name.
	origins map[string]string
	losses  []loss
	// strays are the names given to --source that no package is declared under.
	strays []string
	// unseenCaches counts the cached packages that we may not look for.
	unseenCaches int
	users        map[string]string
}

// A source is a package file. Path is empty if none was declared.
type source struct {
	msi.Package
	path string
	err  error
}

func (s source) known() bool { return s.path != "" && s.err == nil }

// A loss is a product whose cached package is gone, with no source in reach.
type loss struct {
	msi.Product
	// unasked is a source on another host, which nobody declared.
	unasked string
}

// collect reads what bears on the declared packages. Named holds the sources
// that the administrator gave, by package.
func collect(ctx context.Context, c computer, state *declared.State, named map[string]string) (facts, error) {
	s, err := c.survey(ctx)
	if err != nil {
		return facts{}, err
	}
	f := facts{
		survey: s, index: newIndex(s.Inventory, s.agent.SID),
		sources: map[string]source{}, origins: map[string]string{}, users: map[string]string{},
	}
	var declaredSources []string
	for _, pkg := range forInstaller(state.Packages) {
		path := msi.Path(pkg.Source)
		declaredSources = append(declaredSources, path)
		if pkg.Ensure == "absent" || f.settled(pkg) {
			continue // its source does not matter now, so its server is left in peace
		}
		f.read(ctx, c, path)
		if named[pkg.Name] != "" {
			path = named[pkg.Name]
		} else if f.sources[path].err != nil {
			path = cmp.Or(c.stagedCopy(ctx, path), path)
		}
		f.read(ctx, c, path)
		f.origins[pkg.Name] = path
	}
	for name := range named {
		if !slices.ContainsFunc(state.Packages, func(p declared.Package) bool { return p.Name == name }) {
			f.strays = append(f.strays, name)
		}
	}
	for _, p := range s.Products {
		f.checkCache(c, p, declaredSources)
	}
	for _, i := range f.all {
		if _, asked := f.users[i.owner]; !asked && i.owner != "" {
			f.users[i.owner] = c.userName(ctx, i.owner)
		}
	}
	return f, ctx.Err()
}

// forInstaller leaves out the packages of Chocolatey, gem and the like.
func forInstaller(packages []declared.Package) []declared.Package {
	return slices.DeleteFunc(slices.Clone(packages), func(p declared.Package) bool {
		return !slices.Contains([]string{"", "windows", "msi", "win_package"}, p.Provider)
	})
}

func (f *facts) read(ctx context.Context, c computer, path string) {
	if _, done := f.sources[path]; done || path == "" {
		return
	}
	for _, earlier := range f.sources {
		if errors.Is(earlier.err, host.ErrNoAnswer) && strings.EqualFold(server(earlier.path), server(path)) {
			f.sources[path] = source{path: path, err: host.ErrNoAnswer} // a dead server costs one time limit
			return
		}
	}
	p, err := c.readPackage(ctx, path)
	f.sources[path] = source{Package: p, path: path, err: err}
}

// server returns the first element of a path: its server, or its drive.
func server(path string) string {
	first, _, _ := strings.Cut(strings.TrimLeft(path, `\`), `\`)
	return first
}

func (f *facts) checkCache(c computer, p msi.Product, declaredSources []string) {
	if p.Cache != "" {
		if err := c.stat(p.Cache); err == nil {
			return
		} else if !errors.Is(err, fs.ErrNotExist) {
			f.unseenCaches++
			return
		}
	}
	lost := loss{Product: p}
	for _, path := range c.sourcesOf(p) {
		if c.onNetwork(path) && !slices.ContainsFunc(declaredSources, func(s string) bool { return within(s, path) }) {
			lost.unasked = path
		} else if err := c.stat(path); err == nil {
			return
		} else if !errors.Is(err, fs.ErrNotExist) {
			lost.unasked = path
		}
	}
	f.losses = append(f.losses, lost)
}

// within reports whether a Windows path is dir or lies below it.
func within(path, dir string) bool {
	return strings.HasPrefix(strings.ToLower(path)+`\`, strings.ToLower(strings.TrimRight(dir, `\`))+`\`)
}
