package packages

import (
	"cmp"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

const maxLog = 32 << 20

// History returns the installs, upgrades and removals that dpkg and dnf have logged, oldest first.
func History(h *host.Host) (changes []finding.Change) {
	read := func(file string) string {
		older, _ := h.Files.ReadFile(h.System(file+".1"), maxLog) // a host has one of the two logs at most
		newer, _ := h.Files.ReadFile(h.System(file), maxLog)
		return string(older) + string(newer)
	}
	zone := h.Clock.Now().Location()
	return append(dpkgHistory(read("/var/log/dpkg.log"), zone), dnfHistory(read("/var/log/dnf.rpm.log"))...)
}

// dpkgHistory reads "DATE TIME upgrade NAME:ARCH OLD NEW": see --log in dpkg(1).
func dpkgHistory(log string, zone *time.Location) (changes []finding.Change) {
	for line := range strings.Lines(log) {
		field := strings.Fields(strings.ReplaceAll(line, "<none>", "-"))
		if len(field) != 6 || field[2] != "install" && field[2] != "upgrade" && field[2] != "remove" {
			continue
		}
		if at, err := time.ParseInLocation(time.DateTime, field[0]+" "+field[1], zone); err == nil {
			name, _, _ := strings.Cut(field[3], ":")
			from, to := strings.TrimPrefix(field[4], "-"), strings.TrimPrefix(field[5], "-")
			change := finding.Change{Time: at, Kind: finding.PackageChanged, Subject: name, From: from, To: to}
			changes = append(changes, change)
		}
	}
	return changes
}

var dnfLine = lazy.Regexp(`(?m)^(\S+) SUBDEBUG (\w+): (\S+)-([^-\s]+-[^-\s]+)\.\w+$`)

// dnfHistory pairs "Upgrade: NEW" with the "Upgraded: OLD" that follows it.
func dnfHistory(log string) (changes []finding.Change) {
	latest := map[string]int{}
	for _, field := range dnfLine().FindAllStringSubmatch(log, -1) {
		at, _ := time.Parse("2006-01-02T15:04:05Z0700", field[1]) // a line with no time is older than any
		change := finding.Change{Time: at, Kind: finding.PackageChanged, Subject: field[3]}
		switch i, paired := latest[change.Subject]; field[2] {
		case "Installed", "Upgrade", "Downgrade":
			change.To, latest[change.Subject] = field[4], len(changes)
			changes = append(changes, change)
		case "Erase":
			change.From = field[4]
			changes = append(changes, change)
		case "Upgraded", "Downgraded":
			if paired {
				changes[i].From = cmp.Or(changes[i].From, field[4])
			}
		}
	}
	return changes
}

var (
	aptChange = lazy.Regexp(`(?m)^(Install|Remove|Purge): (.*)`)
	aptName   = lazy.Regexp(`([^\s:,]+):\w+ \(`)
)

// Removals returns the packages that the logs show to have been removed, each with those that apt
// installed in its place the last time.
func Removals(h *host.Host) map[string][]string {
	removals := map[string][]string{}
	for _, change := range History(h) {
		if change.To == "" {
			removals[change.Subject] = nil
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
			removals[name] = names["Install"]
		}
	}
	return removals
}
