package initscript

import "github.com/hostmend/hostmend/internal/finding"

var (
	falseRunning = finding.Rule{
		Code: "init-false-running", Title: "Status says running, but the daemon is not",
		Explains: finding.RunState, Depth: finding.InAnswer,
		Explanation: `The status check exits 0 while no process is the daemon. Puppet, Chef and goss ask
nothing else, so they never start a service that is declared running, and stop one that is
declared stopped on every run.

A status that believes any pidfile is a finding of its own, since removing the file helps only
until the next crash. It is a note while it misleads nobody.

The fix adds a check of the daemon ahead of the script's own, and is offered only once a
rehearsal has shown that it mends this state and worsens no other. An upgrade may undo an edit,
so the manifest's status command is given as the lasting alternative.`,
	}
	falseStopped = finding.Rule{
		Code: "init-false-stopped", Title: "Status says stopped, but the daemon runs",
		Explains: finding.RunState, Depth: finding.InAnswer,
		Explanation: `The status check fails while the daemon is alive. A manager then starts the service
on every run, which may make a second daemon, and never stops one that is declared stopped.

A common cause is a test of the process's name or executable, which fails for an interpreted
daemon or a rewritten title. The fixes are those of init-false-running.`,
	}
	noStatus = finding.Rule{
		Code: "init-no-status", Title: "Script has no status action",
		Explains: finding.RunState,
		Explanation: `Asked for its status, the script prints its usage or nothing, and the manager takes
that exit code for the answer. It is a note until a manager is told to manage the service, or the
script exits 0 for a daemon that is not running.

The fix adds a status action, proven in a rehearsal first.`,
	}
	wrongCode = finding.Rule{
		Code: "init-wrong-code", Title: "Status answers with the wrong code or words",
		Explains: finding.RunState, Depth: finding.InWording,
		Explanation: `The LSB gives 0 for running, 1 for dead with a pidfile, 2 for dead with a lock file,
3 for stopped and 4 for unknown. Puppet and Chef only ask whether the code is zero, so they are
not misled by another. Pacemaker takes anything but 3 from a stopped service for a failure.
Ansible's service module knows 1, 2, 3, 4 and 69, and both of its modules read the words of a
one-line answer too. It is a note until it misleads the manager in use.`,
	}
	matchesByName = finding.Rule{
		Code: "init-matches-by-name", Title: "Status takes any process of that name for the daemon",
		Explains: finding.RunState, Depth: finding.InCheck,
		Explanation: `With no pidfile, the script looks for the program by name, so a one-off run or a
container's copy counts as the service. When the program is the manager itself, every run finds
itself: Puppet logs "ensure changed 'running' to 'stopped'" each time, yet status by hand exits 3.

Only a rehearsal shows this. It is a warning when it misleads the manager, and a note otherwise.
The fix makes the script trust its pidfile; the shared LSB library is never edited.`,
	}
	statusHangs = finding.Rule{
		Code: "init-status-hangs", Title: "Status does not end",
		Explanation: `The status check gave no answer within the time limit, and was ended with all that it
had started. A manager waits far longer, or for ever, and holds its run lock meanwhile.`,
	}
	statusFloods = finding.Rule{
		Code: "init-status-floods", Title: "Status prints too much output",
		Explanation: `The status check printed more than 64 KiB. Managers keep all of that in memory, and
some of it in their logs. Its exit code is judged as usual.`,
	}
	sideEffect = finding.Rule{
		Code: "init-status-side-effect", Title: "Status changes the host",
		Explanation: `Asking for the status signals a process, makes, removes or rewrites a file, or leaves
something running, and a manager asks on every run, even in noop mode. hostmend's guard held the
change back.

Making a folder, writing a log or a file in a lock or run folder, and a harmless signal to its own
daemon are notes.`,
	}
	patternMisleads = finding.Rule{
		Code: "init-pattern-misleads", Title: "The manager searches ps, and finds the wrong thing",
		Explains: finding.RunState,
		Explanation: `With hasstatus => false, Puppet calls a service running when any line of ps -ef
matches its pattern, which is the service's name unless one is given. That includes the line of
Puppet's own run, an editor, and every process of a user of that name. Ansible's pattern works
much the same. The fix belongs in the manifest.`,
	}
	enableUnreachable = finding.Rule{
		Code: "init-enable-unreachable", Title: "Puppet misreads whether the service starts at boot",
		Explains: finding.BootState,
		Explanation: `Puppet's debian provider asks invoke-rc.d whether the service may be started, and
takes yes for enabled. A policy-rc.d that allows everything makes every service look enabled, so
enable => false is changed on every run. Where the policy forbids starts, Puppet counts the
service's start links, and wants four.`,
	}
	serviceMissing = finding.Rule{
		Code: "init-service-missing", Title: "A declared service has no script or unit",
		Explains: finding.RunState | finding.BootState,
		Explanation: `Nothing of this name is installed, or only a script whose program is gone, so the manager
cannot start it. The name may differ on this system, or the package may be missing. A service that is only declared stopped
is a note: that is a common way to forbid one.`,
	}
)
