package packages

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

const maxList = 16 << 20

// Owner returns the package that ships a file, and all the paths that it ships; "" if none is known to.
func Owner(ctx context.Context, h *host.Host, file string) (name string, paths []string) {
	if !HasDpkg(h) {
		return rpmOwner(ctx, h, file)
	}
	info := h.System(dpkgFolder + "/info")
	entries, _ := h.Files.ReadDir(info) // unread, it names no owner
	// Most packages bear a part of the file's name, and that spares reading the rest.
	hint := path.Base(file)
	hint = hint[:min(len(hint), 3)]
	for _, likely := range []bool{true, false} {
		for _, entry := range entries {
			name, isList := strings.CutSuffix(entry.Name(), ".list")
			if !isList || strings.Contains(name, hint) != likely {
				continue
			}
			list, _ := h.Files.ReadFile(path.Join(info, entry.Name()), maxList)
			// dpkg may list /lib/x for what is /usr/lib/x, or the other way round.
			short := strings.TrimPrefix(file, "/usr")
			text := string(list)
			if strings.Contains(text, "\n"+short+"\n") || strings.Contains(text, "\n/usr"+short+"\n") {
				name, _, _ = strings.Cut(name, ":")
				return name, strings.Split(text, "\n")
			}
		}
	}
	return "", nil
}

func rpmOwner(ctx context.Context, h *host.Host, file string) (name string, paths []string) {
	if !h.Live() || RPMProgram(h) == "" {
		return "", nil
	}
	answer, err := h.Query(ctx, RPMProgram(h), "-qf", "--nosignature", "--nodigest", "--qf",
		`%{NAME}\n[%{FILENAMES}\n]`, file)
	if err != nil || answer.Code != 0 {
		return "", nil
	}
	name, list, _ := strings.Cut(string(answer.Stdout), "\n")
	return name, slices.Collect(strings.SplitSeq(list, "\n"))
}
