package explain

import "strings"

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
