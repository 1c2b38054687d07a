package packages

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/chocolatey"
)

func dpkgKeeps(h *host.Host, provider string) bool {
	known := slices.Contains([]string{"", "package", "apt", "aptitude", "dpkg"}, provider)
	return h.OS == "linux" && known && packages.HasDpkg(h)
}

func lookInDpkg(ctx context.Context, h *host.Host, wanted []declared.Package) ([]record, error) {
	busy := packages.DpkgBusy(h)
	installed, err := packages.ReadDpkg(h)
	if err != nil {
		return nil, err
	}
	index := indexOf(installed, func(p packages.Package) []string {
		return []string{p.Name, p.Name + ":" + p.Arch, p.Name + ":any", p.Name + ":native"}
	})
	records := make([]record, len(wanted))
	for i, p := range wanted {
		r := index.record(p.Name, "apt-mark", "unhold")
		r.exactNames, r.finish = true, "dpkg --configure -a"
		if r.unfinished != "unpacked" && r.unfinished != "half-configured" {
			r.finish = quote.Shell("apt-get", "install", "--reinstall", p.Name)
		}
		r.excludedBy = index.excluding[p.Name]
		if busy && (r.unfinished != "" || len(r.versions) == 0) {
			r.skip = "dpkg is at work just now"
		}
		if r.release != "" && p.Ensure == "latest" && h.Live() {
			if r.candidate, err = packages.AptCandidate(ctx, h, p.Name); err != nil {
				return nil, err
			}
		}
		records[i] = r
	}
	return records, nil
}

func rpmKeeps(h *host.Host, provider string) bool {
	known := slices.Contains([]string{"", "package", "rpm", "yum", "dnf", "dnf5", "tdnf", "zypper"}, provider)
	return h.OS == "linux" && known && packages.RPMProgram(h) != ""
}

func compareRPM(installed, wanted string) (int, bool) {
	for _, arch := range []string{".x86_64", ".noarch", ".i686", ".aarch64", ".ppc64le", ".s390x"} {
		wanted = strings.TrimSuffix(wanted, arch)
	}
	return packages.CompareRPM(installed, wanted), true
}

func lookInRPM(ctx context.Context, h *host.Host, wanted []declared.Package) ([]record, error) {
	if !h.Live() {
		return slices.Repeat([]record{{skip: "rpm is asked only on a running host"}}, len(wanted)), nil
	}
	installed, err := packages.ReadRPM(ctx, h)
	if err != nil {
		return nil, err
	}
	index := indexOf(installed, rpmSpellings)
	return lists.Map(wanted, func(p declared.Package) record {
		r := index.record(p.Name, "yum", "versionlock", "delete")
		part := nameAndVersion().FindStringSubmatch(p.Name)
		if len(r.versions)+len(r.providers) == 0 && part != nil && index.named[part[1]] != nil {
			r = index.record(part[1], "yum", "versionlock", "delete")
			r.pinned = declared.Member{Name: part[1], Ensure: part[2]}
		}
		return r
	}), nil
}

// nameAndVersion is NAME-[EPOCH:]VERSION[-RELEASE]. A number alone may be part of a name, as in gcc-toolset-12.
var nameAndVersion = lazy.Regexp(`^(.+?)-(\d+[.:][\w.:+~]*(?:-\d[\w.+~]*)?)$`)

// rpmSpellings returns all that `rpm -q` and dnf take for a package.
func rpmSpellings(p packages.Package) []string {
	epoch, full, hasEpoch := strings.Cut(p.Version, ":")
	if !hasEpoch {
		epoch, full = "0", p.Version
	}
	version, _, _ := strings.Cut(full, "-")
	names := []string{p.Name, p.Name + "." + p.Arch}
	for _, v := range []string{version, full, full + "." + p.Arch} {
		names = append(names, p.Name+"-"+v, p.Name+"-"+epoch+":"+v, epoch+":"+p.Name+"-"+v)
	}
	return names
}

// An index has the installed packages by each spelling of their names, and by what they provide.
type index struct {
	named, providing map[string][]packages.Package
	// excluding has the names of those that conflict with a name.
	excluding map[string][]string
}

func indexOf(installed []packages.Package, spellings func(packages.Package) []string) index {
	x := index{map[string][]packages.Package{}, map[string][]packages.Package{}, map[string][]string{}}
	for _, p := range installed {
		for _, name := range spellings(p) {
			x.named[name] = append(x.named[name], p)
		}
		for _, name := range p.Conflicts {
			x.excluding[name] = append(x.excluding[name], p.Name)
		}
		for _, name := range p.Provides {
			x.providing[name] = append(x.providing[name], p)
		}
	}
	return x
}

// plainName leaves out groups, patterns, files and URLs, which managers also take for names.
var plainName = lazy.Regexp(`^\w[\w.+:~()-]*$`)

// record looks a name up. Release is the command that lifts a hold, less the name.
func (x index) record(name string, release ...string) (r record) {
	if !plainName().MatchString(name) || strings.HasSuffix(name, ".deb") || strings.HasSuffix(name, ".rpm") {
		return record{skip: "it names a group, a pattern or a file, and not one package"}
	}
	for _, p := range x.named[name] {
		r.versions = append(r.versions, p.Version)
		if p.Unfinished != "" {
			r.unfinished = p.Unfinished
		}
		if p.Held {
			r.release = quote.Shell(append(release, p.Name)...)
		}
	}
	for _, p := range x.providing[name] {
		if len(r.versions) == 0 && !slices.Contains(r.providers, p.Name) {
			r.providers = append(r.providers, p.Name)
			r.plainlyProvided = r.plainlyProvided || !slices.Contains(p.Versioned, name)
		}
	}
	r.versions = slices.Compact(r.versions) // one for each architecture
	return r
}

// chocolateyKeeps knows Puppet's provider, and the modules of the others, such as win_chocolatey.
func chocolateyKeeps(h *host.Host, provider string) bool {
	return h.OS == "windows" && strings.Contains(provider, "chocolatey")
}

func lookInChocolatey(_ context.Context, h *host.Host, wanted []declared.Package) ([]record, error) {
	return lists.Map(wanted, func(p declared.Package) record { return chocolateyRecord(h, p) }), nil
}

func chocolateyRecord(h *host.Host, wanted declared.Package) record {
	name, _, _ := strings.Cut(wanted.Name, " ") // Puppet's provider uses the first word alone
	p, err := chocolatey.Find(h.Files, chocolatey.Root(), name)
	switch {
	case p.Pending && !h.Self.Privileged: // only an administrator can tell whether choco holds its mark open
		return record{err: fmt.Errorf("it is pending, and may be being installed just now: %w", fs.ErrPermission)}
	case p.Busy && err == nil:
		return record{skip: "Chocolatey is installing it just now"}
	case p.Version == "" || err != nil:
		return record{err: err}
	}
	r := record{versions: []string{p.Version}}
	// Before version 2, Chocolatey listed a version as its package spells it.
	spellsIt := func(e declared.Event) bool { return chocolatey.Pad(e.From) == p.Version }
	if i := slices.IndexFunc(wanted.Events, spellsIt); i >= 0 {
		r.versions[0] = wanted.Events[i].From
	}
	if p.Pinned {
		r.release = quote.Command("windows", "choco", "pin", "remove", "--name", name)
	}
	if p.Pending {
		r.unfinished = "pending"
		r.finish = quote.Command("windows", "choco", "install", name, "--version", p.Version, "--force")
	}
	return r
}
