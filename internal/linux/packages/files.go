package packages

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// Services returns the names of the units and init scripts that an installed package ships. A template's ends in "@".
func Services(ctx context.Context, h *host.Host, name string) (names []string) {
	var files []string
	if HasDpkg(h) {
		files = dpkgFiles(h, name)
	} else if rpm := RPMProgram(h); rpm != "" && h.Live() {
		answer, _ := h.Query(ctx, rpm, "--query", "--list", "--", name) // one that is not installed ships nothing
		files = strings.Split(string(answer.Stdout), "\n")
	}
	for _, file := range files {
		folder, base := path.Split(file)
		if unit, ok := strings.CutSuffix(base, ".service"); ok && strings.HasSuffix(folder, "/systemd/system/") {
			names = append(names, unit)
		} else if strings.HasSuffix(folder, "/init.d/") {
			names = append(names, base)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// dpkgFiles returns the paths that a package has installed. Its list may bear the name of an architecture too.
func dpkgFiles(h *host.Host, name string) (files []string) {
	folder := h.System(dpkgFolder + "/info")
	entries, _ := h.Files.ReadDir(folder) // without it no package has any
	for _, entry := range entries {
		stem, isList := strings.CutSuffix(entry.Name(), ".list")
		if owner, _, _ := strings.Cut(stem, ":"); isList && owner == name {
			content, _ := h.Files.ReadFile(path.Join(folder, entry.Name()), maxStatus) // likewise
			files = append(files, strings.Split(strings.TrimSpace(string(content)), "\n")...)
		}
	}
	return files
}
