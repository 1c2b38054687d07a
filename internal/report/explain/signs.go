package explain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
)

// signs come most telling first: "Another installation is already in progress"
// is msiexec's, and not the agent's.
var signs = slices.Concat(
	installerSigns, launchdSigns, shareSigns, systemdSigns, reasonSigns(), catalogSigns,
	puppetSigns, resourceSigns, ansibleSigns, chefSigns, startSigns, saltSigns,
)

// says makes a sign whose keywords settle its meaning. The first is what is shown.
func says(subject func([]byte) []byte, keywords, causes []string, meaning string) sign {
	return sign{keywords: keywords, subject: subject, message: &Message{Text: keywords[0], Meaning: meaning, Causes: causes}}
}

// among makes a sign count only on a line that has one of these words too.
func (s sign) among(words ...string) sign {
	s.needs = words
	return s
}

// shownAs gives a sign other words to be shown by than its first keyword.
func (s sign) shownAs(text string) sign {
	s.message.Text = text
	return s
}

// proving makes a sign show that its service is declared in this state.
func (s sign) proving(wanted declared.Ensure) sign {
	s.message.Wanted = wanted
	return s
}

// Number explains a code that was given with nothing to say whose it is.
func Number(text string) (Log, bool) {
	code, err := strconv.Atoi(text)
	log := Log{Lines: 1}
	for _, m := range []*Message{installerCode(code), launchctlCode(code)} {
		if m != nil && err == nil {
			log.Sightings = append(log.Sightings, &Sighting{Message: m, Line: 1, Count: 1})
		}
	}
	return log, log.Sightings != nil
}

// serviceFault are the rules for a service that is not as it should be, or is misread.
var serviceFault = []string{"service-", "init-", "pidfile-", "systemd-", "launchd-", "run-", "agent-stops-itself"}

var puppetSigns = []sign{
	{keywords: []string{"ensure changed", "enable changed", "current_value", "change from"}, ahead: 48, read: change, subject: resourceIn},
	says(nil, []string{"already in progress"}, []string{"agent-run-hung", "agent-lock-stale"},
		"The agent skipped a run because the run lock exists. Once, that is two runs that met. "+
			"Every time, it is a run that hangs, or a lock whose PID now belongs to something else.").among("Run of", "skipping", ".lock", "uppet"),
	says(nil, []string{"administratively disabled"}, []string{"agent-disabled"},
		"The agent skipped a run because somebody ran `puppet agent --disable`.").among("Skipping run", "uppet"),
	says(nil, []string{"did not complete within"}, []string{"agent-run-hung", "agent-lock-stale"},
		"A run took longer than runtimeout, and the agent aborted it. The command that it was waiting for may still be running.").among("uppet"),
	says(resourceIn, []string{"Could not find init script", "Unable to find launchd plist for job"}, serviceFault,
		"A service is declared that has no script or job file by that name: the name is wrong, or its package is not installed yet."),
	says(resourceIn, []string{"dead but pid file exists", "dead but subsys locked"}, serviceFault,
		"The script found its pidfile or lock but no daemon: the daemon crashed, or writes its PID somewhere else."),
}

// change reads "ensure changed 'running' to 'stopped'" and its kin, however they are quoted.
func change(_, keyword, after string) *Message {
	words := strings.FieldsFunc(strings.ToLower(after), func(r rune) bool { return r < 'a' || r > 'z' })
	words = slices.DeleteFunc(words, func(word string) bool { return word == "to" || word == "should" || word == "be" })
	if len(words) < 2 {
		return nil
	}
	from, to := words[0], words[1]
	m := &Message{Text: "ensure changed '" + from + "' to '" + to + "'", Causes: serviceFault, Wanted: declared.Ensure(to)}
	switch from + " " + to {
	case "running stopped":
		m.Meaning = "Puppet took the service for running, and stopped it. If that happens on every run, its check is fooled: " +
			"the script's status exits 0 for an unrelated process, or finds the Puppet run itself by name, which " +
			"running status by hand never shows."
	case "stopped running":
		m.Meaning = "Puppet took the service for stopped, and started it. If that happens on every run, either the daemon dies " +
			"after each start, or the check misses it: a lost or wrong pidfile, no status action, or a daemon outside its unit."
	case "true false", "false true":
		if keyword != "enable changed" {
			return nil
		}
		m.Text, m.Wanted = "enable changed '"+from+"' to '"+to+"'", ""
		m.Meaning = "Puppet changed whether the service starts at boot. If that happens on every run, the change cannot take: " +
			"a policy-rc.d answers for every script, the unit is static or indirect, or launchd writes its own store back."
	default:
		return nil
	}
	switch keyword {
	case "current_value":
		m.Text = "current_value '" + from + "', should be '" + to + "' (noop)"
		m.Meaning = "A noop run took the service for " + from + ", and changed nothing. Either it is, or the check is fooled."
	case "change from":
		m.Text = "change from '" + from + "' to '" + to + "' failed"
		m.Meaning = "Puppet took the service for " + from + ", and the command to change that failed. " +
			"It fails too when the service was " + to + " all along, and the check is fooled."
	}
	return m
}

// systemdSigns follow the messages in systemd's src/core/service.c and unit.c.
var systemdSigns = []sign{
	says(unitIn, []string{"Can't open PID file", "not readable (yet?)"}, serviceFault,
		"The file that PIDFile= names was not there when the start command ended. If the unit starts all the same, the daemon "+
			"only writes it late. If the start times out, the daemon writes another path, or its folder under /run is gone."),
	says(unitIn, []string{"Daemon never wrote its PID file", "never wrote its PID file", "Failed with result 'protocol'"}, serviceFault,
		"The unit's processes ended before systemd learnt the daemon's PID: it failed as it started, or could not write the file that PIDFile= names."),
	says(unitIn, []string{"Failed to parse PID from file", "Failed to read PID from file"}, serviceFault,
		"The pidfile held no number when systemd read it: the daemon had created it and not yet written to it, or it is damaged."),
	says(unitIn, []string{"does not exist or is a zombie", "does not exist. Your service or init script might be broken"}, serviceFault,
		"The pidfile names a process that has ended: it is left from an earlier start, or the daemon died at once."),
	says(unitIn, []string{"does not belong to service", "Refusing to accept PID outside of service control group"}, serviceFault,
		"The pidfile names a process outside the unit: a daemon that was started by hand or through su, or an "+
			"unrelated one that was given a stale file's PID."),
	says(unitIn, []string{"unsafe symlink chain"}, serviceFault,
		"The path in PIDFile= leads through a link or folder of another user's, so systemd does not trust it. Move the pidfile under /run."),
	says(unitIn, []string{"which is not our child"}, serviceFault,
		"The pidfile names a process whose parent still lives, so systemd may not notice its death, and the unit would stay active."),
	says(unitIn, []string{"path below legacy directory /var/run"}, serviceFault,
		"PIDFile= says /var/run, and systemd reads that as /run. It is harmless."),
	says(unitIn, []string{"Start request repeated too quickly", "start-limit-hit"}, serviceFault,
		"The unit failed so often that systemd refuses to start it for now. The cause is in the journal above this line."),
	says(unitIn, []string{"Found left-over process"}, serviceFault,
		"A process of the unit's last life was still there at this start, so there may now be two daemons."),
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
