package run

import "github.com/hostmend/hostmend/internal/finding"

var (
	failed = finding.Rule{
		Code:  "run-failed",
		Title: "The last run failed on a resource",
		Depth: finding.Reported,
		Explanation: `The finding gives the resource, its manifest and line, the kind of cause, and what
was skipped for it. The run's own message may hold secrets, so it is shown only on
a terminal or with --with-logs. Where another finding gives the cause, that one is
reported instead. A run that failed on no one resource has the manager as its subject.

It is a note once the cause is seen to be gone, or the run is over a week old.`,
	}
	noCatalog = finding.Rule{
		Code:  "run-no-catalog",
		Title: "The last run got no catalog from its server",
		Explanation: `The server could not be reached, could not compile the catalog, or a certificate
was refused or has expired. The agent then applies its cached catalog and reports
success, so changes stop arriving unnoticed. With no cache it applies nothing,
which is an error. So is an expired certificate or revocation list on this host,
with which the agent gives up before it writes a report.

An agent that is told to use its cached catalog is not reported.`,
	}
	overdue = finding.Rule{
		Code:  "run-overdue",
		Title: "The agent is set up to run, and has not",
		Explanation: `Puppet's daemon is running or enabled, or cron or puppet.timer starts the agent,
and the last run is more than three intervals old. The usual causes are a daemon
that died, a cron that is not running, and a certificate that was never signed.

A host that has just booted is given time, and a disabled agent is left to
agent-disabled.`,
	}
	stopsItself = finding.Rule{
		Code:     "agent-stops-itself",
		Title:    "A one-off run takes itself for the daemon, and stops itself",
		Explains: finding.RunState,
		Explanation: `Without --no-daemonize, "puppet agent --onetime" detaches and writes the daemon's
pidfile. Where the service puppet is declared stopped and its init script is
asked, the run finds that pidfile, stops itself, and logs "Caught TERM; exiting".
Whatever comes later in the catalog is never applied.

Add --no-daemonize to the command that starts the run.`,
	}
	execUnguarded = finding.Rule{
		Code:  "run-exec-unguarded",
		Title: "A command runs in every run",
		Explanation: `An exec with no creates, unless, onlyif or refreshonly runs each time, and
refreshes all that it notifies, also through classes and defined types. So does
one whose guard waits for a file that never appears, or has let it through in run
after run. It is a warning where that restarts a service, and otherwise a note.

Give it a guard that its command satisfies.`,
	}
	resourcesFight = finding.Rule{
		Code:  "run-resources-fight",
		Title: "Two resources set one thing differently",
		Explanation: `Each undoes the other's work in every run: a file with fixed content and a
file_line, two paths that a link makes one, or a recursive folder and a chmod.
Two resources that change one package or one user count too. It is a warning where
that restarts a service, and otherwise a note, as it is where one run alone shows it.

Leave each property to one resource.`,
	}
	fileRewritten = finding.Rule{
		Code:  "run-file-rewritten",
		Title: "Something undoes a managed file after each run",
		Explanation: `The last run changed the file, and it has been put back as it was, was written
again during the run, or has needed the same change before. Often the daemon does
it as it starts, so that each restart causes the next. One edit by hand is not
reported. It is a warning where it restarts a service, and otherwise a note.

Declare the file as the other program leaves it, or stop managing that property.`,
	}
	contentStamped = finding.Rule{
		Code:  "run-content-stamped",
		Title: "A managed file's content holds the time",
		Explanation: `The last run changed the file, and one of its lines gives the time at which that was
done. Its template then gives other content in every run. It is a warning where that
restarts a service, and otherwise a note.

Take the time out of the template.`,
	}
)
