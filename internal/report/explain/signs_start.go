package explain

import (
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
)

// because makes a sign for a line that gives the cause of a failed start.
func because(cause finding.Because, keywords []string, meaning string) sign {
	s := says(serviceIn, keywords, serviceFault, meaning)
	s.message.Because = cause
	return s
}

// startCauseSigns say why a start failed. The exit statuses are those of
// systemd.exec(5), "Process Exit Codes".
var startCauseSigns = []sign{
	because(finding.PortTaken, []string{"Address already in use", "EADDRINUSE"},
		"A daemon could not listen, because another process has its port: another service, or a leftover of its own."),
	because(finding.DiskFull, []string{"No space left on device", "Disk quota exceeded"},
		"A write failed because a file system is out of blocks or inodes, or a quota is spent."),
	because(finding.OutOfMemory, []string{"killed by the OOM killer", "Failed with result 'oom-kill'", "Out of memory: Killed process"},
		"The kernel killed a process to free memory: the host ran out, or the unit reached its MemoryMax=."),
	because(finding.ProgramMissing, []string{"status=203/EXEC", "Failed at step EXEC", "Failed to locate executable", "Unable to locate executable"},
		"systemd could not run the unit's program: the file or its interpreter is missing, or it may not be executed."),
	because(finding.UserMissing, []string{"status=217/USER", "status=216/GROUP", "Failed at step USER", "Failed at step GROUP", "Failed to determine user credentials"},
		"The account in the unit's User= or Group= does not exist, or could not be looked up."),
	because(finding.DependencyFailed, []string{"Dependency failed for", "failed with result 'dependency'", "A dependency job for"},
		"The unit was never started, because one that it requires failed. The cause is that unit's."),
}

// startSigns are systemd's other lines about a start that fails.
var startSigns = []sign{
	says(unitIn, []string{"Failed at step", "status=200/CHDIR", "status=226/NAMESPACE", "Failed to load environment files"}, serviceFault,
		"systemd could not prepare the unit's process, so its program never ran. Most often a folder or file that the unit names is missing.").among(".service"),
	says(unitIn, []string{"start operation timed out", "Failed with result 'timeout'", "because a timeout was exceeded"}, serviceFault,
		"The unit did not finish starting or stopping in time: the daemon hangs, or Type= waits for a fork, a notice or a pidfile that never comes."),
	{keywords: []string{"process exited, code="}, ahead: 32, subject: unitIn, read: processExit},
	says(unitIn, []string{"Failed with result", "entered failed state", "Active: failed"}, serviceFault,
		"The unit has failed, and stays so until it is started again. The daemon's own lines, just above, say why."),
	says(serviceIn, []string{"Job for"}, serviceFault,
		"systemctl was asked to start or reload the unit, and that failed. The daemon's own lines in the journal say why.").among(".service failed"),
	says(unitIn, []string{"Scheduled restart job", "holdoff time over"}, serviceFault,
		"The daemon ended and systemd started it again. Many of these are a crash loop, in which the unit can look active."),
	says(unitIn, []string{"changed on disk"}, serviceFault,
		"The unit's file was edited, and systemd still goes by the old one until `systemctl daemon-reload`.").among("daemon-reload"),
	says(unitIn, []string{"can still be activated by", "triggering units are still active"}, serviceFault,
		"The service was stopped, but a socket, path or timer unit starts it again when it is needed."),
	says(unitIn, []string{".service is masked"}, serviceFault, "The unit is masked, so nothing can start it until it is unmasked."),
	says(unitIn, []string{".service not found", ".service could not be found", ".service does not exist"}, serviceFault,
		"No unit has that name: it is misspelt, its package is not installed, or systemd has not been reloaded since."),
	says(unitIn, []string{"Failed to start", "Failed to restart"}, serviceFault,
		"The start failed. The lines above it say why.").among(".service", "systemd["),
}

var processFailed = &Message{
	Text: "process exited", Causes: serviceFault,
	Meaning: "The daemon or its start command ended with an error or by a signal. Its own lines, just above, say why.",
}

// processExit passes over the ends that are a part of stopping.
func processExit(_, _, after string) *Message {
	if strings.Contains(after, "status=0") || strings.Contains(after, "/TERM") {
		return nil
	}
	return processFailed
}
