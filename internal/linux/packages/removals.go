package packages

import (
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Removal is what the host's logs say of the last time that a package was removed.
type Removal struct {
	// For are the packages that apt installed in its place.
	For []string
}

var (
	aptChange = lazy.Regexp(`(?m)^(Install|Remove|Purge): (.*)`)
	aptName   = lazy.Regexp(`([^\s:,]+):\w+ \(`)
)

// Removals returns the packages that the logs show to have been removed, by name.
func Removals(h *host.Host) map[string]Removal {
	removals := map[string]Removal{}
	for _, change := range History(h) {
		if change.To == "" {
			removals[change.Subject] = Removal{}
		}
	}
	log, _ := h.Files.ReadFile(h.System("/var/log/apt/history.log"), maxLog) // a host need not have apt
	for entry := range strings.SplitSeq(string(log), "Start-Date:") {
		names := map[string][]string{}
		for _, change := range aptChange().FindAllStringSubmatch(entry, -1) {
			for _, name := range aptName().FindAllStringSubmatch(change[2], -1) {
				names[change[1]] = append(names[change[1]], name[1])
			}
		}
		for _, name := range append(names["Remove"], names["Purge"]...) {
			removals[name] = Removal{For: names["Install"]}
		}
	}
	return removals
}
