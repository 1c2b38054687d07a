package explain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hostmend/hostmend/internal/macos/launchd"
)

var storeRace = []string{"launchd-left-disabled", "launchd-store-unreadable", "launchd-override-drift", "launchd-not-running"}

// launchctlTexts are what launchctl and launchd print for a code, with no number.
var launchctlTexts = map[string]launchd.Code{
	`Could not find service "`:                    launchd.NoSuchService,
	"Could not find specified service":            launchd.NoSuchService,
	"plist: Service is disabled":                  119,
	"service already loaded":                      launchd.AlreadyInProgress,
	"service already bootstrapped":                launchd.AlreadyInProgress,
	"plist: Operation already in progress":        launchd.AlreadyInProgress,
	"Domain does not support specified action":    launchd.UnsupportedAction,
	"Could not find domain for":                   launchd.NoSuchDomain,
	"Service cannot load in requested session":    134,
	"Invalid or missing service identifier":       110,
	"Invalid or missing Program/ProgramArguments": 111,
	"Service exited with abnormal code: 78":       launchd.CannotSpawn,
	"last exit code = 78":                         launchd.CannotSpawn,
	"Service could not initialize":                launchd.CannotSpawn,
	"Invalid property list":                       109,
	"Path had bad ownership/permissions":          122,
	"Dubious ownership on file":                   122,
	"Dubious permissions on file":                 122,
	"System Integrity Protection is engaged":      150,
}

var launchdSigns = []sign{
	says(nil, []string{"Cannot parse a NULL or zero-length data"}, storeRace,
		"Puppet read launchd's override store, disabled.plist, at the moment that launchd was saving it, and found it empty. "+
			"That race comes in the middle of a restart, after `launchctl unload -w`, so the job is left stopped and disabled. "+lastingCure),
	says(resourceIn, []string{"undefined method `[]=' for nil:NilClass", "[]=' for nil"}, storeRace,
		`On a Mac, and above all after "Cannot parse a NULL or zero-length data", this is the second half of the race for launchd's `+
			"override store: Puppet had read nothing, and failed to enable the job again. It stays stopped and disabled until the next run. "+
			"Anywhere else it is a bug in some Ruby code."),
	says(resourceIn, []string{"Unable to read overrides plist, too many attempts"}, storeRace, tooManyAttempts),
	says(resourceIn, []string{"too many attempts"}, storeRace, tooManyAttempts).among("plist", "overrides"),
	{
		keywords: []string{
			"Bootstrap failed", "Boot-out failed", "Load failed", "Unload failed",
			"Could not kickstart", "Could not enable", "Could not disable", "Could not print", "Could not signal",
		},
		ahead: 300, subject: jobIn,
		read: func(_, keyword, after string) *Message {
			code, _ := launchd.CodeIn(keyword + after + ": ")
			m := launchctlCode(int(code))
			if m != nil {
				m.Text = fmt.Sprintf("%s: %d", keyword, code)
			}
			return m
		},
	},
	{
		keywords: slices.Collect(maps.Keys(launchctlTexts)), subject: jobIn,
		read: func(_, keyword, _ string) *Message { return launchctlCode(int(launchctlTexts[keyword])) },
	},
	says(resourceIn, []string{"Expecting a LaunchDaemons path"}, []string{"launchd-wrong-domain"},
		"launchctl ran as root, which is the system domain, on the file of a user's agent. An agent is loaded in gui/UID."),
	says(jobIn, []string{"Pushing respawn out by"}, []string{"launchd-crash-loop", "launchd-cannot-spawn"},
		"The job ended soon after it started, and launchd is waiting to start it again. It stays listed, so Puppet counts it as running."),
}

const tooManyAttempts = "Puppet read launchd's override store, disabled.plist, 20 times in 2 seconds and never got a whole one: " +
	"launchd kept saving it, or it is damaged. If that was during a restart, the job is left stopped and disabled. " + lastingCure

const lastingCure = "To restart without the race, notify an exec with `refreshonly => true` that runs " +
	"`/bin/launchctl kickstart -k system/LABEL`, in place of the Service."

func launchctlCode(code int) *Message {
	meaning := launchd.Code(code).Meaning()
	if meaning == "" {
		return nil
	}
	return &Message{Text: fmt.Sprintf("launchctl error %d", code), Meaning: fmt.Sprintf("Error %d, %s.", code, meaning), Causes: []string{"launchd-"}}
}
