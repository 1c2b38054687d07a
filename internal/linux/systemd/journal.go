package systemd

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// lastWords is how long before its end a daemon may have said why. It covers the default time limit of a start.
const lastWords = 100 * time.Second

// A Journal is a unit's last messages in this boot. They may hold secrets.
type Journal []entry

// ReadJournal returns nothing where the journal is closed to this user, or does not answer.
func ReadJournal(ctx context.Context, h *host.Host, u *Unit) Journal {
	return readJournal(ctx, h, "--lines=500", "--unit="+u.ID)
}

// readJournal returns some of this boot's messages.
func readJournal(ctx context.Context, h *host.Host, which ...string) Journal {
	return readAnyBoot(ctx, h, append([]string{"--boot"}, which...)...)
}

func readAnyBoot(ctx context.Context, h *host.Host, which ...string) Journal {
	args := append([]string{"--output=short-iso", "--all", "--quiet", "--no-pager"}, which...)
	answer, _ := h.Query(ctx, Tool(h, "journalctl"), args...)
	return parseJournal(string(answer.Stdout))
}

// RanWell returns when the unit's last good run began, in any boot; zero if the journal has none.
func RanWell(ctx context.Context, h *host.Host, u *Unit) time.Time {
	return readAnyBoot(ctx, h, "--lines=5000", "--identifier=systemd", "--unit="+u.ID).ranWell()
}

// ranWell takes a run for good if it did its work, was asked to stop, or outlasted any loop of restarts.
func (j Journal) ranWell() (began time.Time) {
	var up time.Time
	for _, e := range j {
		switch word, _, _ := strings.Cut(e.message, " "); {
		case !e.own:
		case !up.IsZero() && (word == "Stopping" || e.time.Sub(up) > LongestPeriod):
			began, up = up, time.Time{}
		case word == "Finished":
			began = e.time
		case endOfRun().MatchString(e.message):
			up = time.Time{}
		}
		if e.own && strings.HasPrefix(e.message, "Started ") {
			up = e.time
		}
	}
	return began
}

// LastAttempt returns what is on record of the unit's last failed run.
func (j Journal) LastAttempt(u *Unit) failure.Attempt {
	attempt := failure.Attempt{
		Name: strings.TrimSuffix(u.ID, ".service"), Definition: u.Definition(), Files: u.EnvironmentFiles,
		Program: u.Program, CommandLine: u.CommandLine, User: u.User, Group: u.Group, PID: u.LastPID,
		Folder: u.WorkingDirectory, FolderFailed: u.exitedWith(200), Transient: u.transient(),
		Reported: u.reportedCause(), Setting: u.failedSetting(),
		Killed: u.Killed() || u.Exit.Signal.fault(), WasUp: u.Fell() && !u.StartFailed(),
	}
	if c := u.FailedCommand; c.Exit.Failed() {
		attempt.Program, attempt.CommandLine = c.Program, c.Line
	}
	if u.Generated() {
		attempt.ScriptStatus = u.Exit.Status
	}
	if u.OwnRoot {
		attempt.Program, attempt.Folder = "", ""
	}
	var log strings.Builder
	run := lastFailure(j)
	for _, e := range run {
		// What a daemon logged while it was well says nothing of why it ended, nor does a reload that it outlived.
		switch before := run[len(run)-1].time.Sub(e.time); {
		case e.own && strings.HasPrefix(e.message, "Reload failed") && before > time.Second:
			attempt.Began = e.time.Add(time.Second)
			log.Reset()
		case before < lastWords:
			attempt.Began, attempt.Ended = cmp.Or(attempt.Began, e.time), e.time
			if !e.own || !bookkeeping().MatchString(e.message) {
				log.WriteString(e.message + "\n")
			}
		}
	}
	attempt.Log = failure.Lines([]byte(log.String()))
	return attempt
}

// bookkeeping matches those of systemd's own lines that say nothing of a cause.
var bookkeeping = lazy.Regexp(endOfRun().String() +
	`|^St(art|opp)(ing|ed) |^Reload|PID|Consumed|Start request|Deactivated|left-over|remains running|Killing`)

// transient returns the folders that the unit sees otherwise than we do once it has stopped.
func (u *Unit) transient() (folders []string) {
	if u.OwnRoot || slices.Contains([]string{"docker", "podman", "systemd-nspawn", "chroot"}, path.Base(u.Program)) {
		return []string{"/"}
	}
	if u.PrivateTmp {
		folders = []string{"/tmp", "/var/tmp"}
	}
	for _, name := range u.RuntimeDirectory {
		folders = append(folders, path.Join("/run", name))
	}
	return folders
}

// reportedCause reads the unit's result, and the exit codes of systemd.exec(5).
func (u *Unit) reportedCause() finding.Because {
	switch {
	case u.Result == "oom-kill":
		return finding.OutOfMemory
	case u.exitedWith(203):
		return finding.ProgramMissing
	case u.exitedWith(216), u.exitedWith(217):
		return finding.UserMissing
	}
	return ""
}

// settingsByStatus has the exit codes of systemd.exec(5) with which systemd says that it could not apply a setting.
var settingsByStatus = map[int]string{
	205: "Limit…= settings", 208: "StandardInput=", 209: "StandardOutput=", 210: "RootDirectory=",
	218: "capability settings", 222: "StandardError=", 226: "sandbox settings, such as ReadWritePaths=",
	233: "RuntimeDirectory=", 238: "StateDirectory=", 240: "LogsDirectory=", 243: "LoadCredential=",
}

func (u *Unit) failedSetting() string {
	return cmp.Or(settingsByStatus[u.FailedCommand.Exit.Status], settingsByStatus[u.Exit.Status])
}

// NeverRan reports whether systemd gave up before it ran the program. A simple unit counts as started even so.
func (u *Unit) NeverRan() bool {
	return slices.ContainsFunc([]int{200, 203, 216, 217}, u.exitedWith) || u.failedSetting() != ""
}

func (u *Unit) exitedWith(status int) bool {
	return u.Exit.Status == status || u.FailedCommand.Exit.Status == status
}

// An entry is one message of the journal.
type entry struct {
	time time.Time
	// own says that systemd itself wrote it.
	own     bool
	pid     int
	message string
}

var journalLine = lazy.Regexp(`^(\d{4}-\S+) \S+ (.*?): (.*)`)

// parseJournal reads journalctl's short-iso format, in which a message's further lines are indented.
func parseJournal(output string) (entries Journal) {
	for line := range strings.Lines(output) {
		if field := journalLine().FindStringSubmatch(line); field != nil {
			at, err := time.Parse(time.RFC3339, field[1])
			if err != nil {
				at, _ = time.Parse("2006-01-02T15:04:05-0700", field[1]) // before systemd 255
			}
			pid, _ := strconv.Atoi(strings.TrimSuffix(field[2][strings.LastIndex(field[2], "[")+1:], "]"))
			entries = append(entries, entry{time: at, own: field[2] == "systemd[1]", pid: pid, message: field[3]})
		} else if len(entries) > 0 && strings.HasPrefix(line, " ") {
			entries[len(entries)-1].message += "\n" + line
		}
	}
	return entries
}

var endOfRun = lazy.Regexp(`(?i)process exited|Failed with result|entered failed state|^Failed to start|` +
	`Scheduled restart|scheduling restart`)

func (e entry) begins() bool {
	return e.own && (strings.HasPrefix(e.message, "Starting ") || strings.HasPrefix(e.message, "Started "))
}

func (e entry) restarts() bool { return e.own && restart().MatchString(e.message) }

// firstWords returns where a start or a reload really begins, given the entry that announces it. journald may
// record a program's first words ahead of that, and "Started" follows them anyway.
func firstWords(entries []entry, announced int) int {
	first := announced
	for first > 0 && !entries[first-1].own {
		late := entries[announced].time.Sub(entries[first-1].time) > time.Second
		if late && !strings.HasPrefix(entries[announced].message, "Started ") {
			break
		}
		first--
	}
	return first
}

// lastFailure returns the entries of the last run that has ended badly, or else of the last one.
// A unit that is being restarted may be in a new run, which has said nothing yet.
func lastFailure(entries []entry) []entry {
	last := len(entries) - 1
	for i, e := range entries {
		if e.own && endOfRun().MatchString(e.message) {
			last = i
		}
	}
	first := last
	for first > 0 && !entries[first].begins() {
		first--
	}
	first = firstWords(entries, first)
	// journald can lose whose the words of a short-lived process were. The run before it in the same loop will do.
	silent := !slices.ContainsFunc(entries[max(first, 0):], func(e entry) bool { return !e.own })
	if silent && first > 0 && slices.ContainsFunc(entries[max(first-2, 0):first], entry.restarts) {
		return lastFailure(entries[:first])
	}
	if next := slices.IndexFunc(entries[last+1:], entry.begins); next >= 0 {
		entries = entries[:last+1+next]
	}
	return entries[max(first, 0):]
}

var (
	unusablePID = lazy.Regexp(`PID (\d+) (?:read from file \S+ )?(does not exist|is a zombie|does not belong)`)
	noPID       = lazy.Regexp(`Failed to (parse|read) PID from file .*(Invalid argument|out of range)`)
)

// PidfileComplaint words what systemd found wrong with the content of the unit's PIDFile=
// in its last failed run; "" if nothing.
func (j Journal) PidfileComplaint() string {
	for _, e := range lastFailure(j) {
		switch field := unusablePID().FindStringSubmatch(e.message); {
		case !e.own:
		case field != nil && field[2] == "does not belong":
			return "PID " + field[1] + " is not one of the unit's"
		case field != nil:
			return "PID " + field[1] + " had ended"
		case noPID().MatchString(e.message):
			return "it held no PID"
		}
	}
	return ""
}
