package systemd

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// Links maps each unit that a link has another unit start to the folders of those links, such as
// /etc/systemd/system/multi-user.target.wants. It is enabled, or a package or a generator has wired it in.
type Links map[string][]string

// ReadLinks returns those of a host.
func ReadLinks(h *host.Host) Links {
	all := Links{}
	for _, folder := range append(unitFolders(h), "/run/systemd/generator", "/run/systemd/generator.late") {
		entries, _ := h.Files.ReadDir(h.System(folder)) // most systems lack some
		for _, entry := range entries {
			if ext := path.Ext(entry.Name()); ext != ".wants" && ext != ".requires" {
				continue
			}
			links, _ := h.Files.ReadDir(path.Join(h.System(folder), entry.Name()))
			for _, link := range links {
				all[link.Name()] = append(all[link.Name()], path.Join(folder, entry.Name()))
			}
		}
	}
	return all
}

// Has reports whether any link leads to a unit.
func (l Links) Has(unit string) bool { return len(l[unit]) > 0 }

// wanter returns the unit whose links a folder holds.
func wanter(folder string) string { return strings.TrimSuffix(path.Base(folder), path.Ext(folder)) }

// A Lapse is why no boot will start a unit that passes for enabled. It is zero if one will.
type Lapse struct {
	// Runtime says that it has a link under /run, which a boot clears away.
	Runtime bool
	// Target is one that it is enabled for, and that does not exist.
	Target string
}

// Lapse looks at the folders that hold a unit's links. It asks systemd only if none of them will do.
func (f Files) Lapse(ctx context.Context, h *host.Host, unit string, folders []string) (lapse Lapse) {
	var futile []string
	for _, folder := range folders {
		switch by := wanter(folder); {
		case path.Dir(folder) == "/run/systemd/system":
			lapse.Runtime, futile = true, append(futile, by)
		case path.Ext(by) == ".target" && !f.Provides(by):
			lapse.Target, futile = by, append(futile, by)
		default:
			return Lapse{}
		}
	}
	if futile == nil {
		return Lapse{}
	}
	// A generator may make the target, and another unit's own file may want this one.
	wanted := "--property=Id,LoadState," + strings.Join(pulledBy, ",")
	shown, err := systemctl(ctx, h, "show", wanted, "--", unit, cmp.Or(lapse.Target, unit))
	own, target, _ := strings.Cut(shown, "\n\n")
	another := func(by string) bool { return !slices.Contains(futile, by) }
	otherwise := slices.ContainsFunc(parseBlock(own).lists(pulledBy), another)
	if err != nil || otherwise || lapse.Target != "" && parseBlock(target).text("LoadState") != "not-found" {
		return Lapse{}
	}
	return lapse
}

var pulledBy = []string{"WantedBy", "RequiredBy", "BoundBy", "UpheldBy", "TriggeredBy"}

// AliasedBy returns the service whose [Install] section gives it this alias; "" if none does.
// The alias itself exists only while that service is enabled.
func (f Files) AliasedBy(h *host.Host, alias string) string {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if path.Ext(name) != ".service" {
			continue
		}
		for key, value := range assignments(text(h, f[name]), "Install") {
			if key == "Alias" && slices.Contains(strings.Fields(value), alias) {
				return name
			}
		}
	}
	return ""
}
