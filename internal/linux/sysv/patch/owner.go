package patch

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
)

// A Package is the installed package that a script came with.
type Package struct {
	Name string
	// Conffile says that dpkg asks before an upgrade replaces an edited copy.
	// Otherwise an upgrade may undo an edit without a word.
	Conffile bool
}

const dpkgInfo = "/var/lib/dpkg/info"

// Owner returns the package that owns the file at name, and false if none is known to.
func Owner(ctx context.Context, h *host.Host, name string) (Package, bool) {
	// Init scripts are nearly always conffiles, and those lists are short.
	entries, _ := h.Files.ReadDir(h.System(dpkgInfo))
	for _, entry := range entries {
		if stem, ok := strings.CutSuffix(entry.Name(), ".conffiles"); ok && ctx.Err() == nil {
			list, _ := h.Files.ReadFile(path.Join(h.System(dpkgInfo), entry.Name()), 32<<20) // unread, it lists none
			if slices.Contains(strings.Split(string(list), "\n"), name) {
				stem, _, _ = strings.Cut(stem, ":") // the architecture
				return Package{Name: stem, Conffile: true}, true
			}
		}
	}
	owner, _ := packages.Owner(ctx, h, name)
	return Package{Name: owner}, owner != ""
}
