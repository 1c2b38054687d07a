package launchd

import "github.com/hostmend/hostmend/internal/finding"

var leftDisabled = finding.Rule{
	Code:     "launchd-left-disabled",
	Title:    "A job was left disabled",
	Explains: finding.RunState | finding.BootState,
	Explanation: `An override disables the job, so launchd loads it neither at boot nor on request: bootstrap
fails with 119, or with the catch-all 5. An override outranks the job's file and outlives it.

Puppet leaves one behind when a restart goes wrong. It runs "launchctl unload -w", then reads the store
while launchd is still saving it, finds it empty and gives up, with the job stopped and disabled.

The fix enables the job and loads it. The lasting cure is to restart with "launchctl kickstart -k" from an
exec. With nothing declared this is a note, as somebody may have meant it.`,
}

var storeUnreadable = finding.Rule{
	Code:  "launchd-store-unreadable",
	Title: "The override store is damaged",
	Explanation: `The file in which launchd keeps its overrides is empty, cut short or corrupt, and stayed so
for longer than a save takes. Puppet cannot tell whether any job is enabled, and a boot would forget every override.

A running launchd still has the overrides in memory. Save that list before any reboot. hostmend does not
rebuild the file, as that would enable whatever was disabled on purpose.`,
}

var overrideDrift = finding.Rule{
	Code:     "launchd-override-drift",
	Title:    "The override store and launchd disagree",
	Explains: finding.BootState,
	Explanation: `The store on disk says one thing about a job and launchd's memory another, which is what
writing the file directly does. Puppet reads the file, and launchd acts on its memory. The next boot makes the
file true; launchd's next save makes the memory true.

The fix tells launchd, through launchctl, what is declared. With nothing declared it keeps the job disabled.`,
}

var notRunning = finding.Rule{
	Code:     "launchd-not-running",
	Title:    "A job is not running",
	Explains: finding.RunState,
	Explanation: `The job is declared running and nothing disables it, yet it is not loaded; or its file
calls for a process, yet it has none; or it failed in a way that no condition of its KeepAlive covers. Idle,
timed and on-demand jobs need no process.

A daemon that is declared running may also have put itself in the background: its first process exits 0,
and launchd ends the rest of its process group.
That is found where its command shows a daemon, as with "start", "--daemon" or a final "&".

A daemon that has failed is found even if nobody declared it: as a warning if it has KeepAlive, and otherwise as a note.

The fix loads or restarts the job, kickstarts it if need be, and sees that it stays up.`,
}

var crashLoop = finding.Rule{
	Code:     "launchd-crash-loop",
	Title:    "A job keeps ending and being restarted",
	Explains: finding.RunState,
	Explanation: `The job ends soon after each start, and launchd starts it again. Puppet counts any label in
"launchctl list" as running, so it reports nothing.

The cause is taken from the end of its StandardErrorPath and from the host. A program that exits 0 is usually putting itself in the
background, which a launchd job must not do.`,
}

var lastRunFailed = finding.Rule{
	Code:  "launchd-last-run-failed",
	Title: "A job's last run failed",
	Explanation: `The last run of a timed, on-demand or one-time job ended with an error or crashed. It stays in
"launchctl list", so the manager reports nothing. For a job that nobody declared this is a note.

The commonest cause is privacy protection: a job that reads Desktop, Documents, Downloads or another volume gets
"Operation not permitted" until its program has Full Disk Access. The finding ends with the job's next good run.`,
}

var staleDefinition = finding.Rule{
	Code:  "launchd-stale-definition",
	Title: "A job's file changed after it was loaded",
	Explanation: `launchd reads a job file only as it loads the job, and "launchctl kickstart" does not read it again. The
program, arguments or interval in "launchctl print" differ from the file's, so the old ones still apply.

The fix unloads the job and loads the file. It is not offered while the new file is known not to start,
or in the middle of a timed run.`,
}

var outdatedProcess = finding.Rule{
	Code:  "launchd-outdated-process",
	Title: "A job's process is older than its files",
	Explanation: `The program or the job file changed after the process started, so the old code may still be
running. Upgrade scripts cause this when they take the file's name for the label. It rests on dates, and so is a note.

The fix restarts the job by its real label without touching any override. It is not offered during a Puppet run.`,
}

var jobMissing = finding.Rule{
	Code:     "launchd-job-missing",
	Title:    "No job file has a declared label",
	Explains: finding.RunState,
	Explanation: `A service is declared by a name that is the Label of no job file, so it cannot be started.
A job is known by its Label, which often differs from the name of its file. launchd loads only files that end in .plist.

A daemon that an app registers needs no job file, nor does a service with a status command or a pattern. But Puppet
reads such a service as disabled, so with "enable => true" it reports a change on every run.`,
}

var wrongDomain = finding.Rule{
	Code:     "launchd-wrong-domain",
	Title:    "An agent is declared as a system service",
	Explains: finding.RunState,
	Explanation: `The job is a launch agent, made to run as each user in that user's session. Puppet runs as
root, so it looks for the job in the system domain, and would load it there with root's rights. It does not
look in a user's own LaunchAgents folder at all.

Manage the file alone: launchd loads an agent at each login. Moving it to LaunchDaemons would raise its privilege.`,
}

var cannotSpawn = finding.Rule{
	Code:     "launchd-cannot-spawn",
	Title:    "launchd cannot start a job's program",
	Explains: finding.RunState,
	Explanation: `The program is missing, not executable, built for another processor, or written in one string
with its arguments; or the job's user, group, working folder or log path is unusable; or the app that registered
it has changed. launchd gives such a job the exit status 78 and keeps it listed, so Puppet counts it as running.

A job also fails at once if its shell runs a command that is not on launchd's PATH, which lacks Homebrew's
folders, if one start under sudo left its logs or data to root, or if it lacks Full Disk Access for a protected folder.

For a job that nobody declared, a missing program is a note: uninstallers often leave the job file behind.`,
}

var plistInvalid = finding.Rule{
	Code:  "launchd-plist-invalid",
	Title: "launchd rejects a job file",
	Explanation: `The file is not a property list that launchd reads, or lacks a Label or a program. "plutil -lint"
passes some that launchd rejects: <true></true> for <true/>, and JSON or OpenStep text. "launchctl load" exits 0
even as it fails, so Puppet reports a start on every run.`,
}

var plistPermissions = finding.Rule{
	Code:  "launchd-plist-permissions",
	Title: "A job file has the wrong owner or mode",
	Explanation: `launchd loads a job file only if root owns it (or the user, in their own LaunchAgents) and
neither its group nor others can write it. Otherwise it fails with 122, or with the catch-all 5.

Somebody else could have edited the file, and mending it lets what it names run, for a daemon as root.
Read it first, and correct the package or the File resource too.`,
}

var plistQuarantined = finding.Rule{
	Code:  "launchd-plist-quarantined",
	Title: "A job file is quarantined",
	Explanation: `The file carries com.apple.quarantine, as downloaded files do. macOS 27 refuses to load it,
with error 155. On earlier releases this is a note.

Removing the attribute lets what the file names run, for a daemon as root. Read it first.`,
}

var labelDuplicate = finding.Rule{
	Code:  "launchd-label-duplicate",
	Title: "Several job files have one label",
	Explanation: `launchd keeps the first job that it loads under a label. Puppet reads every file that is not
hidden, whatever its extension, and keeps the last: a copy named x.plist.bak hides x.plist from it.

Move the files that are not wanted out of the folder.`,
}

var labelInTwoDomains = finding.Rule{
	Code:  "launchd-daemon-and-agent",
	Title: "One label is both a daemon and a user's agent",
	Explanation: `The same label has a file in /Library/LaunchDaemons and one in a user's own LaunchAgents, as after
"brew services" with and without sudo. launchd starts both, and one then fails over the other's port or data.

Keep the one that serves, unload the other, and move its file away.`,
}

var labelMisread = finding.Rule{
	Code:     "launchd-label-misread",
	Title:    "The manager does not find a job by its label",
	Explains: finding.RunState,
	Explanation: `Puppet takes the last word of each line of "launchctl list" for a label, so a job whose label
has a space always looks stopped. Declared running, it is started on every run; declared stopped, it is never stopped.

Give the service a status command of its own, or the job a label without spaces.

Ansible's launchd module needs the job's file to be named LABEL.plist, unless the task names another with "plist".`,
}

var checkMisleads = finding.Rule{
	Code:     "launchd-check-misleads",
	Title:    "A service's own check disagrees with launchd",
	Explains: finding.RunState,
	Explanation: `With a status command, or with "hasstatus => false" and a pattern to find in ps, Puppet does not ask
launchd. A pattern that matches nothing has a healthy job started on every run; one that matches another process
leaves a job that is down unstarted.

Take the check out of the declaration. A status command is run only with --unguarded.`,
}

var loginItemBlocked = finding.Rule{
	Code:     "launchd-login-item-blocked",
	Title:    "A job is switched off under Login Items",
	Explains: finding.RunState,
	Explanation: `From macOS 13, System Settings has a switch for each background item, which launchctl neither
shows nor changes. A person must allow the item again, or a managed login items profile must.

It is looked for only with --login-items, as asking can raise a password dialog.`,
}
