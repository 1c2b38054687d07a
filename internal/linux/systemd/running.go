package systemd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// This file reads what the journal has of units that still run.

// recentLines is how many of the whole host's messages are read. To search the journal would take seconds.
const recentLines = 1000

// RecentJournal returns the last messages of all units.
func RecentJournal(ctx context.Context, h *host.Host) Journal {
	return readJournal(ctx, h, fmt.Sprint("--lines=", recentLines))
}

// Covers reports whether a [RecentJournal] goes back as far as some time. A short one is all that there is.
func (j Journal) Covers(since time.Time) bool {
	return len(j) < recentLines/2 || j[0].time.Before(since)
}

// StartJournal returns a unit's messages in the first minutes after a start.
func StartJournal(ctx context.Context, h *host.Host, u *Unit, started time.Time) Journal {
	return readJournal(ctx, h, fmt.Sprint("--lines=", recentLines), "--unit="+u.ID,
		fmt.Sprint("--since=@", started.Unix()), fmt.Sprint("--until=@", started.Add(5*time.Minute).Unix()))
}

// By returns the lines that some processes have written since a time.
func (j Journal) By(processes []host.Process, since time.Time) (lines []string) {
	for _, e := range j {
		wrote := func(p host.Process) bool { return p.PID == e.pid }
		if !e.time.Before(since.Truncate(time.Second)) && slices.ContainsFunc(processes, wrote) {
			lines = append(lines, strings.Split(e.message, "\n")...)
		}
	}
	return lines
}

// LastReload returns what a unit said during its last reload, and when that failed; zero if the journal lacks it.
func (j Journal) LastReload() (lines []string, failed time.Time) {
	began := 0
	for i, e := range j {
		switch {
		case !e.own:
		case strings.HasPrefix(e.message, "Reloading"):
			began = firstWords(j, i)
		case strings.HasPrefix(e.message, "Reload failed"):
			var said strings.Builder
			for _, e := range lists.Where(j[began:i], func(e entry) bool { return !e.own }) {
				said.WriteString(e.message + "\n")
			}
			lines, failed = failure.Lines([]byte(said.String())), e.time
		}
	}
	return lines, failed
}

// NextAttempt returns what the unit's next start will need.
func (u *Unit) NextAttempt() (next failure.Attempt) {
	if !u.DynamicUser {
		next.User, next.Group = u.User, u.Group
	}
	// What a command before the start makes, or systemd itself, need not be there now.
	lasts := func(file string) bool {
		return !u.OwnRoot && !host.Within(file, "/run") && !host.Within(file, "/var/run")
	}
	next.Files = lists.Where(u.EnvironmentFiles, lasts)
	if lasts(u.Program) {
		// A word with a variable, a pattern or a list in it is no path.
		words := strings.Fields(u.CommandLine)
		if i := slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word, "$*:") }); i >= 0 {
			words = words[:i]
		}
		next.Program, next.CommandLine = u.Program, strings.Join(words, " ")
	}
	if lasts(u.WorkingDirectory) && !u.FolderOptional {
		next.Folder = u.WorkingDirectory
	}
	return next
}

// StartsAsRoot reports whether a command of the unit is run with root's rights, whatever its User= says.
func (u *Unit) StartsAsRoot(h *host.Host) bool {
	privileged := func(command string) bool { return strings.IndexAny(strings.TrimLeft(command, "@-:"), "+!") == 0 }
	files := u.Definition()
	return slices.ContainsFunc(Values(h, files, "ExecStart"), privileged) || Values(h, files, "ExecStartPre") != nil ||
		Values(h, files, "AmbientCapabilities") != nil
}
