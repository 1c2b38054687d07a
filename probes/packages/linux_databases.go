package packages

import (
	"context"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
)

type dpkg struct{}

func (dpkg) String() string { return "dpkg" }

func (dpkg) keeps(h *host.Host, provider string) bool {
	return h.OS == "linux" && slices.Contains([]string{"", "package", "apt", "aptitude", "dpkg"}, provider) && packages.HasDpkg(h)
}

func (dpkg) compare(installed, wanted string) (int, bool) {
	return packages.CompareDeb(installed, wanted)
}

func (dpkg) look(ctx context.Context, h *host.Host, wanted []declared.Package) ([]record, error) {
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

type rpm struct{}

func (rpm) String() string { return "rpm" }

func (rpm) keeps(h *host.Host, provider string) bool {
	known := slices.Contains([]string{"", "package", "rpm", "yum", "dnf", "dnf5", "tdnf", "zypper"}, provider)
	return h.OS == "linux" && known && packages.RPMProgram(h) != ""
}

func (rpm) compare(installed, wanted string) (int, bool) {
	for _, arch := range []string{".x86_64", ".noarch", ".i686", ".aarch64", ".ppc64le", ".s390x"} {
		wanted = strings.TrimSuffix(wanted, arch)
	}
	return packages.CompareRPM(installed, wanted), true
}

func (rpm) look(ctx context.Context, h *host.Host, wanted []declared.Package) ([]record, error) {
	if !h.Live() {
		return slices.Repeat([]record{{skip: "rpm is asked only on a running host"}}, len(wanted)), nil
	}
	installed, err := packages.ReadRPM(ctx, h)
	if err != nil {
		return nil, err
	}
	index := indexOf(installed, rpmSpellings)
	records := make([]record, len(wanted))
	for i, p := range wanted {
		records[i] = index.record(p.Name, "yum", "versionlock", "delete")
		part := nameAndVersion().FindStringSubmatch(p.Name)
		found := len(records[i].versions)+len(records[i].providers) > 0
		if !found && part != nil && index.named[part[1]] != nil {
			records[i] = index.record(part[1], "yum", "versionlock", "delete")
			records[i].pinned = declared.Member{Name: part[1], Ensure: part[2]}
		}
	}
	return records, nil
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
