package explain

import (
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/reason"
)

var (
	// repeats are the rules for what a manager changes on every run.
	repeats       = []string{"run-exec-unguarded", "run-resources-fight", "run-file-rewritten", "agent-change-unexplained"}
	packageFault  = []string{"package-", "msi-", "share-", "run-", "agent-change-unexplained"}
	noCatalog     = []string{"run-no-catalog", "run-overdue"}
	failedRun     = []string{"run-failed"}
	resourceFault = slices.Concat(serviceFault, packageFault)
)

// reasonSigns give the reason for a failure, whoever's line quotes it.
func reasonSigns() (signs []sign) {
	for _, r := range reason.All {
		if len(r.Phrases) == 0 {
			continue
		}
		meaning := strings.ToUpper(r.Says[:1]) + r.Says[1:] + ". " + strings.TrimSpace(r.Detail+" "+r.Advice+".")
		s := says(nil, r.Phrases, slices.Concat(failedRun, noCatalog), meaning).among(r.Among...)
		switch {
		case r == reason.Cycle:
			s.subject, s.message.Causes = droppedIn, serviceFault
		case r.Scope&reason.Start != 0:
			s.subject, s.message.Causes, s.message.Because = serviceIn, serviceFault, r.Because
		case r.Scope == reason.Resource:
			s.subject, s.message.Causes = packageIn, packageFault
		case r.Scope == reason.Catalog:
			s.message.Causes = noCatalog
		}
		signs = append(signs, s)
	}
	return signs
}

// catalogSigns say that a run got no catalog, and not why.
var catalogSigns = []sign{
	says(nil, []string{"Could not retrieve catalog", "Not using cache on failed catalog"}, noCatalog,
		"The run got no catalog from the server. It then applies its cached one, or nothing. The reason is on this line or just above."),
	says(nil, []string{"Using cached catalog"}, noCatalog,
		"The run applied the catalog that it had already. Unless use_cached_catalog asks for that, the server gave none, and new code does not reach this host."),
}

// resourceSigns are Puppet's everyday lines about a resource of any type.
var resourceSigns = []sign{
	says(anyResourceIn, []string{"Failed to call refresh", "Could not restart"}, resourceFault,
		"Puppet restarted or reran this because another resource changed, and that failed. A service may be left stopped, "+
			"most often by the configuration that the run has just written.").among("]"),
	says(anyResourceIn, []string{"Could not start Service[", "Systemd start for", "Systemd restart for"}, serviceFault,
		"Puppet tried to start the service, and the start failed.").shownAs("Could not start"),
	says(anyResourceIn, []string{"Skipping because of failed dependencies", "has failures: true"}, nil,
		"Puppet left this out because a resource that it requires failed. Mend that one."),
	says(anyResourceIn, []string{"change from", "Could not evaluate", "instead of one of [", "Could not set"}, resourceFault,
		"Puppet failed on this resource, and skipped all that requires it.").among("]/", "]: ", "]) ").shownAs("a resource failed"),
	says(anyResourceIn, []string{"Triggered 'refresh' from", "Would have triggered 'refresh'"}, repeats,
		"Puppet restarted or reran this because a resource that notifies it changed. If that happens on every run, that resource never settles: "+
			"an exec with no guard, two resources that set one thing, or a file that something rewrites."),
	says(anyResourceIn, []string{"executed successfully", "current_value 'notrun'"}, repeats,
		"Puppet ran an exec. It does so on every run unless creates, unless, onlyif or refreshonly stops it.").among("/returns"),
	says(resourceIn, []string{"ensure: created", "ensure) created", "ensure: removed", "ensure) removed", "ensure changed"}, packageFault,
		"Puppet installed, removed or changed a package. If that happens on every run, it never finds what it declared: the name is virtual "+
			"or not the registered one, or the version is spelt otherwise, as without its release or epoch.").among("Package[").shownAs("a package was created or changed"),
	says(anyResourceIn, []string{"ensure: created", "ensure) created", "defined content as", "content changed", "mode changed", "owner changed", "group changed", "target changed"}, repeats,
		"Puppet made or changed this. If that happens on every run, something undoes it in between: a daemon, a clean-up job or another resource.").
		among("]/").shownAs("a resource was created or changed"),
	says(nil, []string{"Caught TERM; exiting"}, []string{"agent-stops-itself"},
		"The agent was told to stop. In the middle of a run that stops Service[puppet], the run has stopped itself: "+
			"without --no-daemonize a --onetime run writes the daemon's pidfile."),
}

const (
	ifStartedAgain = " If that happens on every run, the daemon dies after each start, or the check misses it."
	ifStoppedAgain = " If that happens on every run, something starts it again, or the check takes a stopped service for running."
)

// ansibleSigns are for the default and JSON callbacks, and the modules' lines in syslog.
var ansibleSigns = []sign{
	says(moduleSubjectIn, []string{"Unable to start service", "Unable to restart service", "Unable to reload service", "Unable to stop service"}, serviceFault,
		"Ansible asked the init system to do that, and it failed."),
	says(moduleSubjectIn, []string{"Could not find the requested service"}, serviceFault,
		"Ansible found no unit or script of that name: it is misspelt, or its package is not installed yet."),
	says(nil, []string{"UNREACHABLE!"}, nil, "Ansible could not log in to a host, and ran nothing more there."),
	says(moduleSubjectIn, []string{"FAILED! =>", "failed: [", `"failed": true`}, resourceFault,
		"A task of Ansible's failed. Unless its errors are ignored, the rest of the play did not run on that host."),
	says(nil, []string{"RUNNING HANDLER ["}, repeats,
		"Ansible ran a handler because a task that notifies it changed. If that happens on every run, that task never settles: "+
			"most often a command or shell with no creates or changed_when."),
	says(moduleSubjectIn, []string{"changed: [", `"changed": true`}, resourceFault,
		"A task of Ansible's changed something. If that happens on every run, the change does not hold, or the task's check is fooled."),
	says(moduleSubjectIn, []string{"Invoked with"}, serviceFault,
		"Ansible ran a task on a service. The line does not say whether it changed anything.").among("service:", "systemd:", "sysvinit:", "launchd:", "service[", "systemd[", "sysvinit["),
}

// saltSigns follow the comments in Salt's salt/states/service.py and pkg.py.
var saltSigns = []sign{
	says(saltServiceIn, []string{"failed to die"}, serviceFault,
		"Salt stopped the service, and its check still said running. Either it would not stop, or its status exits 0 whatever is true.").proving(declared.Stopped),
	says(saltServiceIn, []string{"failed to start", "and is dead"}, serviceFault,
		"Salt started the service, and its check then said stopped. Either the daemon ended at once, or the check misses it.").among("Service ").proving(declared.Running),
	says(saltServiceIn, []string{"The named service"}, serviceFault,
		"Salt found no unit or script of that name: it is misspelt, or its package is not installed yet.").among("is not available"),
	says(saltServiceIn, []string{"Started service"}, serviceFault,
		"Salt took the service for stopped, and started it."+ifStartedAgain).among("Comment:", `"comment"`).proving(declared.Running),
	says(saltServiceIn, []string{"was killed"}, serviceFault,
		"Salt took the service for running, and stopped it."+ifStoppedAgain).among("Comment: Service", `"comment": "Service`).proving(declared.Stopped),
	says(nil, []string{"Service restarted", "Service reloaded"}, repeats,
		"Salt restarted a service because a state that it watches changed. If that happens on every run, that state never settles.").among("Comment:", `"comment"`),
	says(nil, []string{"One or more requisite failed"}, nil, "Salt left this state out because one that it requires failed. Mend that one."),
	says(nil, []string{"Data failed to compile", "Rendering SLS"}, noCatalog, "Salt could not render its states, and applied none of them."),
	says(nil, []string{"Result: False", `"result": false`}, failedRun, "A state of Salt's failed. Its comment says why."),
}

// chefSigns are for the client's log, and what it prints on a terminal.
var chefSigns = []sign{
	says(chefResourceIn, []string{"Error executing action", "had an error:"}, resourceFault,
		"Chef failed on this resource. Unless it ignores failures, the rest of the run was not made."),
	says(chefResourceIn, []string{"] started", "- start service"}, serviceFault,
		"Chef took the service for stopped, and started it."+ifStartedAgain+" Without `supports status`, Chef may search the process table by name.").
		among("service[").shownAs("service started").proving(declared.Running),
	says(chefResourceIn, []string{"] stopped", "- stop service"}, serviceFault,
		"Chef took the service for running, and stopped it."+ifStoppedAgain).among("service[").shownAs("service stopped").proving(declared.Stopped),
	says(chefResourceIn, []string{"] restarted", "] reloaded", "- restart service", "- reload service"}, repeats,
		"Chef restarted the service, usually because a resource that notifies it changed. If that happens on every run, that resource never settles.").
		among("service[").shownAs("service restarted"),
	says(chefResourceIn, []string{"] ran successfully"}, repeats,
		"Chef ran a command. It does so on every run unless not_if, only_if, creates or `action :nothing` stops it.").shownAs("ran successfully"),
}
