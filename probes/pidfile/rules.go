package pidfile

import "github.com/hostmend/hostmend/internal/finding"

var (
	stale = finding.Rule{
		Code: "pidfile-stale", Title: "Pidfile names a process that is gone",
		Explains: finding.RunState, Depth: finding.InPidfile,
		Explanation: `The daemon has ended, or is a zombie, and its pidfile is still there. A check
that only looks for the file takes the service for running, some daemons refuse to start, and
once the number is given to another process, stop will signal that one.

The safe fix removes the file and keeps a backup. A database's lock is never removed: it may be
the only record of an unclean shutdown. A leftover that no script, unit or config file claims
is a note.`,
	}
	reused = finding.Rule{
		Code: "pidfile-reused", Title: "Pidfile names an unrelated process",
		Explains: finding.RunState, Depth: finding.InPidfile,
		Explanation: `The daemon has ended and its number now belongs to another program. Most status
actions only ask whether the number is alive, so the manager sees a running service and never
starts it, and stop would signal that program.

A name that does not match proves nothing: the process may be a launcher, or what the daemon has
become. So the safe fix, which removes the file and leaves the process alone, is offered only when
the process also cannot be the one that was meant, as when it started after the file was written.
Where the script leaves the daemon to a guess, there is only advice.`,
	}
	invalid = finding.Rule{
		Code: "pidfile-invalid", Title: "Pidfile holds no usable PID",
		Explains: finding.RunState, Depth: finding.InPidfile,
		Explanation: `The file is empty, holds junk, 0 or a negative number, or is no ordinary file.
Helpers disagree about such a file, and Debian's takes 0 and -1 for running. Given to kill, 0
means the caller's whole process group and -1 every process.

The safe fix removes the file and keeps a backup. An empty file that a process holds as a lock
is healthy.`,
	}
	untracked = finding.Rule{
		Code: "pidfile-untracked", Title: "Daemon runs, but its pidfile does not say so",
		Explains: finding.RunState, Depth: finding.InProcesses,
		Explanation: `The daemon is alive while its pidfile is missing or names something else. The
manager sees a stopped service and starts a second daemon, and stop misses the first. Removing
the file would not help.

When exactly one process is surely the daemon, the fix writes its PID. That is disruptive, since
it gives stop a target. A one-off run of the same program, or another instance with a pidfile of
its own, is never taken for the daemon, and a daemon that has only just started is given a few
seconds to write the file.`,
	}
	pathMismatch = finding.Rule{
		Code: "pidfile-path-mismatch", Title: "Script and daemon use different pidfiles",
		Explains: finding.RunState, Depth: finding.InPidfile,
		Explanation: `The daemon writes its PID to one path, and the init script reads another. So status
never sees it, and each run of the manager starts another, which typically fails with "address
already in use".

Make the two paths the same where they are set. A copy of the file would be wrong again after
the next restart.`,
	}
	folderMissing = finding.Rule{
		Code: "pidfile-folder-missing", Title: "Pidfile's folder vanished with /run",
		Explanation: `/run is emptied at every boot, and nothing makes this folder again. A daemon that
does not run as root cannot make it either, so the service works from its installation until the
first reboot.

The fix makes the folder and adds a tmpfiles.d entry, so that it comes back at each boot.`,
	}
)
