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
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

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
	msi.Inventory
	*index
	agent account.Agent
	// self is the SID that hostmend runs as.
	self     string
	elevated bool
	// installing is nil unless the installer is busy.
	installing *transaction
	renames    []string
	messages   msi.Messages
	// sources holds each package that was read, by path.
	sources map[string]source
	// origins holds the path that a fix would install from, by declared name.
	origins map[string]string
	losses  []loss
	// created holds, by declared name, the error in looking for the file or service that a package is known by.
	created map[string]error
	logged  logged
	// unseenCaches counts the cached packages that we may not look for.
	unseenCaches int
	// users holds the name of each owner of an install, or "".
	users map[string]string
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

// A collector gathers the facts of one scan.
type collector struct {
	facts
	scan *probe.Scan
	// noDirectory is set once a domain controller has failed to answer in time.
	noDirectory bool
}

// collect reads what bears on the declared packages.
func collect(ctx context.Context, scan *probe.Scan) (facts, error) {
	c := collector{scan: scan, facts: facts{
		sources: map[string]source{}, origins: map[string]string{}, users: map[string]string{},
		created: map[string]error{},
	}}
	if err := c.readInstaller(ctx); err != nil {
		return facts{}, err
	}
	packages := forInstaller(scan.Declared.Packages)

	var declaredSources []string
	for _, pkg := range packages {
		declaredSources = append(declaredSources, msi.Path(pkg.Source))
		c.created[pkg.Name] = c.checkCreated(ctx, pkg.Program)
		if c.needsSource(pkg) {
			c.readSources(ctx, pkg)
		}
	}
	c.readProfiles(ctx, packages)
	c.readEvents(ctx, packages)
	for _, pkg := range packages {
		for _, i := range c.lookUp(pkg).answers {
			c.checkStale(i)
		}
	}
	for _, p := range c.Products {
		c.checkCache(p, declaredSources)
	}
	return c.facts, ctx.Err()
}

func (c *collector) readInstaller(ctx context.Context) error {
	h, api := c.scan.Host, c.scan.Windows
	self, err := api.Accounts.Current()
	if err != nil {
		return err
	}
	c.self, c.elevated, c.messages = self.SID, h.Self.Privileged, api.Installer.Messages()
	c.agent = api.Accounts.Agent(ctx, h.Timeout)
	if c.Inventory, err = c.scan.Inventory(ctx); err != nil {
		return err
	}
	c.index = newIndex(c.Inventory, c.agent.SID)
	if record, busy := api.Installer.Busy(); busy {
		c.installing = c.transaction(record)
	}
	c.renames, err = api.Installer.PendingRenames()
	return err
}

func (c *collector) transaction(record string) *transaction {
	t := &transaction{record: record}
	table, err := c.scan.Processes()
	if err != nil {
		return t // it is busy all the same
	}
	for _, p := range table.All() {
		if strings.EqualFold(p.Name, "msiexec.exe") {
			t.pids = append(t.pids, p.PID)
			if t.age == 0 || p.Age > 0 && p.Age < t.age {
				t.age = p.Age
			}
		}
	}
	return t
}

// needsSource reports whether a package's source bears on its verdict. Any other's server is left in peace.
func (c *collector) needsSource(pkg declared.Package) bool {
	switch l := c.lookUp(pkg); {
	case l.basis == onCreated:
		return false
	case l.traits.Finds == declared.ByName:
		return pkg.Ensure != "absent" && !l.settled()
	default:
		return !pkg.Content || !l.settled()
	}
}

func (c *collector) checkCreated(ctx context.Context, program declared.Program) error {
	switch {
	case program.Service != "":
		_, err := host.Await(ctx, c.scan.Host.Timeout, func() (scm.Service, error) {
			s := c.scan.Windows.Services.Query(program.Service)
			return s, s.Err
		})
		if errors.Is(err, scm.ErrNoSuchService) {
			return fs.ErrNotExist
		}
		return err
	case program.Path == "":
		return nil
	case c.onNetwork(program.Path) || strings.Contains(program.Path, "%"):
		return errors.New("that path depends on the manager's own session")
	}
	return c.stat(program.Path)
}

// readSources reads a package's declared source, and the one that a fix would install from.
func (c *collector) readSources(ctx context.Context, pkg declared.Package) {
	path := msi.Path(pkg.Source)
	c.read(ctx, path)
	if named := c.scan.Sources[pkg.Name]; named != "" {
		path = named
	} else if c.sources[path].err != nil {
		// A copy that cannot be vouched for in time is none.
		staged, _ := host.Await(ctx, c.scan.Host.Timeout, func() (string, error) {
			place, _ := c.scan.Windows.Shares.Staged(msi.Path(pkg.Source))
			return place, nil
		})
		path = cmp.Or(staged, path)
	}
	c.read(ctx, path)
	c.origins[pkg.Name] = path
}

// forInstaller leaves out the packages of Chocolatey, gem and the like.
func forInstaller(packages []declared.Package) []declared.Package {
	return lists.Where(packages, func(p declared.Package) bool {
		return slices.Contains([]string{"", "windows", "msi", "win_package"}, p.Provider)
	})
}

func (c *collector) read(ctx context.Context, path string) {
	if _, done := c.sources[path]; done || path == "" {
		return
	}
	for _, earlier := range c.sources {
		if errors.Is(earlier.err, host.ErrNoAnswer) && strings.EqualFold(server(earlier.path), server(path)) {
			c.sources[path] = source{path: path, err: host.ErrNoAnswer} // a dead server costs one time limit
			return
		}
	}
	p, err := host.Await(ctx, c.scan.Host.Timeout, func() (msi.Package, error) { return c.scan.Windows.Installer.Package(path) })
	c.sources[path] = source{Package: p, path: path, err: err}
}

// server returns the first element of a path: its server, or its drive.
func server(path string) string {
	first, _, _ := strings.Cut(strings.TrimLeft(path, `\`), `\`)
	return first
}

func (c *collector) checkCache(p msi.Product, declaredSources []string) {
	if p.Cache != "" {
		if err := c.stat(p.Cache); err == nil {
			return
		} else if !unc.NotThere(err) {
			c.unseenCaches++
			return
		}
	}
	lost := loss{Product: p}
	for _, path := range c.scan.Windows.Installer.Sources(p) {
		liesThere := func(source string) bool { return unc.Within(source, path) }
		if c.onNetwork(path) && !slices.ContainsFunc(declaredSources, liesThere) {
			lost.unasked = path
		} else if err := c.stat(path); err == nil {
			return
		} else if !unc.NotThere(err) {
			lost.unasked = path
		}
	}
	c.losses = append(c.losses, lost)
}

// stat says whether a file or folder is there.
func (c *collector) stat(path string) error {
	_, err := c.scan.Host.Files.Stat(path)
	return err
}

// onNetwork reports whether looking at path may contact another host.
func (c *collector) onNetwork(path string) bool {
	if len(path) < 2 || path[1] != ':' {
		return true
	}
	kind := c.scan.Windows.Shares.Drive(strings.ToUpper(path[:2])).Kind
	return kind == unc.Mapped || kind == unc.MappedForAll
}
