package service

import "github.com/hostmend/hostmend/internal/finding"

var (
	down = finding.Rule{
		Code: "service-down", Title: "A service that should be running is not",
		Explains: finding.RunState, Depth: finding.Symptom,
		Explanation: `The service is wanted running, and no process is its daemon. If its last start failed,
the finding gives the cause: mend that first. The fix starts it through the host's init system and
sees that it stays up, whatever the start exited with.

A service that is starting just now is no fault, nor is a stopped one that nobody declared, unless
it starts at boot and has left a pidfile behind.`,
	}
	suspended = finding.Rule{
		Code: "service-suspended", Title: "A service's daemon is suspended", Explains: finding.Working,
		Explanation: `SIGSTOP, Ctrl-Z or a debugger has stopped the process without ending it. It keeps its
PID and its ports, so the init system and the manager call it running, while its clients wait for
ever. A backup or a person may be holding it on purpose, so hostmend only advises.

One that goes on within two seconds, as under cpulimit, is no fault. Linux only.`,
	}
	unwanted = finding.Rule{
		Code: "service-unwanted", Title: "A service that is declared stopped is running",
		Explains: finding.RunState, Depth: finding.Symptom,
		Explanation: `Something has started it since the manager's last run, or the manager does not run.
The fix stops it through the host's init system. On Linux, undo does not start it again.`,
	}
	bootDiffers = finding.Rule{
		Code: "service-boot-differs", Title: "Whether a service starts at boot is not as declared",
		Explains: finding.BootState, Depth: finding.Symptom,
		Explanation: `After the next reboot it will be in the wrong state until the manager runs. The fix
enables or disables it with the system's own tool, and starts and stops nothing.`,
	}
	leftover = finding.Rule{
		Code: "service-leftover", Title: "What is left of a service's last run holds its port",
		Explains: finding.RunState, Depth: finding.InTheWay,
		Explanation: `Workers have outlived their master, or an old listener has outlived a restart. They may
even go on answering, but nothing can reload or stop them, and every start fails.

The fix ends just the processes that listen, and starts the service unless it is declared stopped.
Users' sessions are spared.`,
	}
	outdated = finding.Rule{
		Code: "service-outdated", Title: "A service still runs a program or a library that has been replaced",
		Explanation: `Its program, or a library that it has loaded, was replaced after it started, and the process goes
on with the old one. The manager sees a running service, and an upgrade that closed a hole has not closed it yet.
It is a note: restart the service when that suits you.`,
	}
	declaredTwice = finding.Rule{
		Code: "service-declared-twice", Title: "Two declarations of one service disagree",
		Explains: finding.RunState | finding.BootState,
		Explanation: `The service has two names, such as named and bind9, and each is declared differently.
The manager takes them for two services, so every run starts and stops it, or enables and disables
it. Keep one declaration.`,
	}
	nameAlias = finding.Rule{
		Code: "service-name-alias", Title: "A service is declared by an alias that misleads the manager",
		Explains: finding.BootState, Depth: finding.InManager,
		Explanation: `Asked whether an alias is enabled, systemd answers "alias", which managers take for yes
whatever the real unit's state. So enable => true is never acted on, and enable => false is changed
on every run, or removes the alias. Declare the unit by its own name.

On Windows it is a display name, by which Puppet finds no service at all.`,
	}
)
