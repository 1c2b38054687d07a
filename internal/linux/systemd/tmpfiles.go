package systemd

import (
	"path"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// Tmpfiles returns the folders that tmpfiles.d(5) entries make at each boot, with
// their parents, and with links such as /var/run resolved.
func Tmpfiles(h *host.Host) map[string]bool {
	made := map[string]bool{}
	for _, folder := range append(inLib(h, "tmpfiles.d"), "/etc/tmpfiles.d") {
		files, _ := h.Files.ReadDir(h.System(folder)) // most systems lack some
		for _, file := range files {
			if path.Ext(file.Name()) != ".conf" {
				continue
			}
			content, _ := h.Files.ReadFile(path.Join(h.System(folder), file.Name()), 1<<20)
			for line := range strings.Lines(string(content)) {
				field := strings.Fields(line)
				if len(field) < 2 || !strings.ContainsAny(field[0][:1], "dDvqQ") {
					continue
				}
				dir, _ := h.Files.Resolve(strings.Replace(strings.Trim(field[1], `"'`), "%t", "/run", 1))
				for ; len(dir) > 1; dir = path.Dir(dir) {
					made[dir] = true
				}
			}
		}
	}
	return made
}
