package working

import "github.com/hostmend/hostmend/internal/finding"

var (
	frozen = finding.Rule{
		Code: "service-frozen", Title: "A service's control group is frozen", Explains: finding.Working,
		Explanation: `"systemctl freeze", or a write to cgroup.freeze, has halted all its processes. It stays
active and keeps its ports, while its clients wait for ever. A backup may be holding it on purpose,
so hostmend only advises. One that is thawed within two seconds is no fault.`,
	}
	stopHangs = finding.Rule{
		Code: "service-stop-hangs", Title: "A service has been stopping for too long",
		Explains: finding.RunState,
		Explanation: `systemd asked it to end more than 15 minutes ago, and is still waiting. A restart never
gets as far as the start. A database may refuse to end because it cannot save its data, so
hostmend does not kill it.`,
	}
	notAccepting = finding.Rule{
		Code: "service-not-accepting", Title: "A service takes no more connections", Explains: finding.Working,
		Explanation: `Clients wait in its listen queue, and it took none of them in five seconds. Either it has
no file descriptor left, or the queue is full and the daemon is idle, as in a deadlock. One that is
slow, or busy on the processor, is no fault. hostmend watches the queue, and makes no connection.`,
	}
	portMissing = finding.Rule{
		Code: "service-port-missing", Title: "A service runs without one of its ports",
		Explains: finding.Working, Pending: true,
		Explanation: `It logged a failed bind since it started and still lacks that port, or it does not listen
on one of the "ports" that the config file gives it. The finding names whatever holds the port. If
that has gone, the fix restarts the service.`,
	}
	urlFails = finding.Rule{
		Code: "service-url-fails", Title: "A service's URL does not answer well",
		Explains: finding.Working, Pending: true,
		Explanation: `The "url" that the config file gives it must answer a GET with a status below 400, within
--timeout. No redirect is followed and no proxy is used, and an https address needs a certificate
that this host trusts. A service that has only just started gets --timeout to come up.`,
	}
	cannotWrite = finding.Rule{
		Code: "service-cannot-write", Title: "A service's file system is full or read-only",
		Explains: finding.Working,
		Explanation: `It has a file open for writing on a file system that has no space or no inodes left, or that
has become read-only. It is an error once the service has logged a failed write there.`,
	}
	upstreamAbsent = finding.Rule{
		Code: "service-upstream-absent", Title: "A service cannot reach a server on this host",
		Explains: finding.Working, Pending: true,
		Explanation: `In the last ten minutes it has logged three or more failures to connect to a socket or a
port of this host, and nothing listens there now. A web server then answers with 502. If the
address belongs to a service that is down, the finding names that service.`,
	}
	certificateExpires = finding.Rule{
		Code: "service-certificate-expires", Title: "A service's certificate has expired, or is about to",
		Explains: finding.Working,
		Explanation: `A setting that is in force names the certificate, and clients reject it once it has
expired. It is a note in the last 14 days. Comments, sites that are not enabled, bundles of trusted
roots and the distribution's own placeholder certificate do not count.`,
	}
	childAbandoned = finding.Rule{
		Code: "service-child-abandoned", Title: "A supervisor has given up on a child",
		Explains: finding.Working, Pending: true,
		Explanation: `supervisord runs, so the init system and the manager are content. But one of its programs
kept ending at once, is FATAL, and will not be tried again until somebody starts it.`,
	}
	wouldNotStart = finding.Rule{
		Code: "service-would-not-start", Title: "A running service would not start again",
		Explains: finding.NextStart, Pending: true,
		Explanation: `It works now, but a restart or a reboot would leave it down. Its program, account, working
folder or EnvironmentFile= is gone, its last reload failed, or its settings have changed since it
started and fail its own test. The finding's "because" is as for a failed start.

Mend the cause first. Until then hostmend offers no fix that restarts it. A test runs under the
guard, with no network, and only if it is known to be a test.`,
	}
	notAtBoot = finding.Rule{
		Code: "service-not-at-boot", Title: "A service passes for enabled, but a boot may not start it",
		Explains: finding.BootState, Pending: true,
		Explanation: `"systemctl is-enabled" succeeds, so the manager is content. But the unit is enabled only
under /run, or for a target that does not exist, or it is in an ordering cycle, which systemd breaks
by dropping a start. One that is enabled under /run and that nobody declared is a note.`,
	}
)
