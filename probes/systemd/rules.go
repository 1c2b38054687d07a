package systemd

import "github.com/hostmend/hostmend/internal/finding"

var (
	activeNoDaemon = finding.Rule{
		Code: "systemd-active-no-daemon", Title: "Unit is active, but its daemon is dead",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `A unit that systemd generates from an init script has RemainAfterExit=yes, so it stays
"active (exited)" when the daemon dies. Every manager asks systemd, sees a running service and
never starts it. Even start by hand does nothing. A hand-written unit that only runs a script does the same.

The fix restarts the unit, and adds a drop-in so that systemd notices the next death. Undo removes
the drop-in and leaves the daemon running. Where the unit's type or one of its own drop-ins stands
in the way, the fix only restarts it, and gives the settings as advice.

A finished one-shot is "active (exited)" too, so hostmend reports this only if something shows that there
was a daemon, such as a pidfile left behind. A unit that could be either is listed as not checked.`,
	}
	partlyUp = finding.Rule{
		Code: "systemd-partly-up", Title: "Unit is active, but one of its daemons is dead",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `The unit starts several daemons and stays active while any is left, so the manager
sees nothing wrong. The script's own status knows better. The fix restarts the unit; skip it if
the missing daemon is off by design.

A unit that only groups instances, as Debian's postgresql and postfix do, stays active when one has
failed or is stopped. Declare the instance too.`,
	}
	outsideUnit = finding.Rule{
		Code: "systemd-outside-unit", Title: "Daemon runs outside its unit",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `The daemon was started by hand, or by its script without systemd. The unit is
inactive, so ensure => stopped misses the daemon, and ensure => running would start a second.

When one process is surely the daemon, the fix asks it to end and, unless the service is declared
stopped, starts the unit. That cannot be undone, so there is only advice when the unit might not
start: its last start failed for another reason, it needs a unit that has failed, or its conditions are not known to be met.`,
	}
	pidfileWrong = finding.Rule{
		Code: "systemd-pidfile-wrong", Title: "PIDFile= is not where the daemon writes",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `systemd waits for the file that PIDFile= names, and when that never appears it kills a
daemon that had started well. Where the daemon's real pidfile is known, the fix points the unit at
it with a drop-in and restarts it. A file that is written, but with a launcher's PID or none, has the
same effect.`,
	}
	pidfileRefused = finding.Rule{
		Code: "systemd-pidfile-refused", Title: "systemd does not trust the PIDFile=",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `The file is reached through a link that an ordinary user controls, so systemd takes no
PID from it that lies outside the unit, and the start fails though the daemon came up. Have the
daemon write its pidfile under /run. Do not chown the data folder.`,
	}
	pidfileFolder = finding.Rule{
		Code: "systemd-pidfile-folder", Title: "PIDFile= lies in a folder that a reboot removes",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `/run is emptied at every boot, and neither RuntimeDirectory= nor a tmpfiles.d entry
makes this folder again. A daemon that does not run as root cannot make it either. The fix adds
RuntimeDirectory= in a drop-in, and has systemd keep the folder when the unit stops.

A folder that another unit or script may make or use is reported only once it is missing and the
unit has failed. The advice then is a tmpfiles.d entry.`,
	}
	runFolderLost = finding.Rule{
		Code: "systemd-run-folder", Title: "A daemon needs a folder that a reboot removes",
		Explains: finding.NextStart, Depth: finding.InInitSystem,
		Explanation: `It keeps a socket, a log or another file in a folder under /run that somebody made by hand. /run is
emptied at every boot, nothing makes the folder again, and the daemon's account may not. The fix adds
RuntimeDirectory= in a drop-in, and restarts nothing.`,
	}
	startFails = finding.Rule{
		Code: "systemd-start-fails", Title: "Unit does not start, or does not stay up",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `The service is declared running or is enabled, but it ends soon after it starts, or has done so often
enough to hit its start limit. For a simple unit the start itself succeeds, so the manager reports
a change on every run and no error. A program that puts itself in the background looks the same
under a Type= that does not expect it.

It is an error too when systemd cannot load the unit, or a unit that it needs has failed, is masked
or is missing, when the daemon was killed or ended after a longer run, and when an enabled socket
has failed, or systemd gave up the start for an ordering cycle or a missing disk. One that
systemd was asked to stop is no fault, whatever its exit status.

A start that has lasted 15 minutes is a warning. A one-shot that failed is a note.

The finding's "because" gives the cause: port-taken, config-rejected, lock-held, program-missing,
user-missing, permission-denied, disk-full, out-of-memory, dependency-failed or unknown. Lines of
the log are shown on a terminal, or with --with-logs.`,
	}
	masked = finding.Rule{
		Code: "systemd-masked", Title: "A masked unit is declared running or enabled",
		Explains: finding.RunState | finding.BootState,
		Explanation: `Somebody masked the unit, which is the strongest way to say that it must not run.
Ansible fails to start it, and Puppet unmasks it without a word. hostmend never unmasks anything:
decide which of the two is meant.`,
	}
	enableUnreachable = finding.Rule{
		Code: "systemd-enable-unreachable", Title: "The declared enable state cannot be reached",
		Explains: finding.BootState,
		Explanation: `A static or indirect unit has nothing to enable or disable, and a unit whose own file
lies in /etc/systemd/system cannot be masked. Older managers report a change on every run; newer
ones report nothing and leave the unit as it is, and then this is a note.`,
	}
	neverActive = finding.Rule{
		Code: "systemd-never-active", Title: "A unit that never stays active is declared running",
		Explains: finding.RunState,
		Explanation: `A one-shot unit without RemainAfterExit=yes, or a unit whose condition fails, is
inactive again as soon as it has started. The manager starts it on every run.`,
	}
	onDemand = finding.Rule{
		Code: "systemd-on-demand", Title: "A service that starts on demand is declared as if it did not",
		Explains: finding.RunState,
		Explanation: `A socket, path or timer unit starts the service when it is needed. Declared stopped,
it comes back after every run. Declared running, it ends when it is idle, and is started on every run.
Declare the trigger, which the finding names.`,
	}
	reloadPending = finding.Rule{
		Code: "systemd-reload-pending", Title: "A unit's files have changed, and systemd has not read them",
		Pending: true,
		Explanation: `systemd goes by the old settings until a daemon-reload, even across a restart, and a
manager that wrote the file sees nothing left to do. The fix reloads systemd. It is a note for a
stopped unit that nobody declared.`,
	}
	settingIgnored = finding.Rule{
		Code: "systemd-setting-ignored", Title: "pattern or hasstatus has no effect on systemd",
		Explanation: `Puppet's systemd provider always asks systemctl is-active, and ignores pattern and
hasstatus. It is a note while systemd's answer is true, and a warning when the setting was
meant to catch what systemd misses. A status command is honoured.`,
	}
	unitFailed = finding.Rule{
		Code: "systemd-unit-failed", Title: "A timer's job, a mount or another unit has failed",
		Explains: finding.RunState, Depth: finding.InInitSystem,
		Explanation: `"systemctl --failed" lists it. It is a warning for a mount, and for the job of a declared timer or
path unit: that stays active, and so satisfies the manager, however often its job fails. Any other unit that
is neither declared nor enabled is a note. "systemctl reset-failed" takes a unit off the list.`,
	}
	noUnit = finding.Rule{
		Code: "systemd-no-unit", Title: "An init script has no unit",
		Explains: finding.RunState | finding.BootState,
		Explanation: `Managers reach an init script only through the unit that systemd generates from it.
There is none if the script arrived after the last reload, or if this systemd no longer generates
units, as from version 260. It is a note unless the service is declared.`,
	}
)
