package systemd

import (
	"path"
	"slices"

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
