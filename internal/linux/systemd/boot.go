package systemd

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// Wanted returns the units that a link has another unit start: those that are
// enabled, that a package has wired in, or that a generator has.
func Wanted(h *host.Host) map[string]bool {
	wanted := map[string]bool{}
	for _, folder := range slices.Concat(unitFolders, []string{"/run/systemd/generator", "/run/systemd/generator.late"}) {
		entries, _ := h.Files.ReadDir(h.System(folder)) // most systems lack some
		for _, entry := range entries {
			if ext := path.Ext(entry.Name()); ext != ".wants" && ext != ".requires" {
				continue
			}
			links, _ := h.Files.ReadDir(path.Join(h.System(folder), entry.Name()))
			for _, link := range links {
				wanted[link.Name()] = true
			}
		}
	}
	return wanted
}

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
