package patch

import (
	"bytes"
	"context"
	"path"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// A Package is the installed package that a script came with.
type Package struct {
	Name string
	// Conffile says that dpkg asks before an upgrade replaces an edited copy.
	// Otherwise an upgrade may undo an edit without a word.
	Conffile bool
}

const (
	dpkgInfo     = "/var/lib/dpkg/info"
	maxListBytes = 32 << 20
)

// Owner returns the package that owns the file at name, and false if none is
// known to. It reads dpkg's files, and asks rpm only on a live host.
func Owner(ctx context.Context, h *host.Host, name string) (Package, bool) {
	entries, _ := h.Files.ReadDir(h.System(dpkgInfo))
	// Init scripts are nearly always conffiles, and those lists are short.
	for _, kind := range []string{".conffiles", ".list"} {
		for _, entry := range entries {
			stem, ok := strings.CutSuffix(entry.Name(), kind)
			if !ok || ctx.Err() != nil {
				continue
			}
			if list, err := h.Files.ReadFile(path.Join(h.System(dpkgInfo), entry.Name()), maxListBytes); err == nil && lists(list, name) {
				stem, _, _ = strings.Cut(stem, ":") // the architecture
				return Package{Name: stem, Conffile: kind == ".conffiles"}, true
			}
		}
	}
	if !h.Live() {
		return Package{}, false
	}
	for _, rpm := range []string{"/usr/bin/rpm", "/bin/rpm"} {
		if answer, err := h.Query(ctx, h.System(rpm), "--query", "--queryformat", `%{NAME}\n`, "--file", "--", name); err == nil {
			owner, _, _ := strings.Cut(string(answer.Stdout), "\n")
			if answer.Code != 0 || owner == "" {
				break
			}
			return Package{Name: owner}, true
		}
	}
	return Package{}, false
}

func lists(list []byte, name string) bool {
	for line := range bytes.Lines(list) {
		if string(bytes.TrimSpace(line)) == name {
			return true
		}
	}
	return false
}
