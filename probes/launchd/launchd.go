// Package launchd compares the override stores on disk, launchd's memory and
// what the manager was told, and checks that each job can be loaded and started.
package launchd

import (
	"context"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/probe"
)

// Probe inspects a running Mac, or the files of a macOS image on any system.
var Probe = probe.Probe{
	Name:   "launchd",
	Title:  "launchd jobs and their overrides",
	System: "darwin",
	Stage:  finding.MendUnits,
	Rules: []finding.Rule{
		leftDisabled, storeUnreadable, overrideDrift, notRunning, crashLoop, lastRunFailed,
		staleDefinition, outdatedProcess,
		jobMissing, wrongDomain, cannotSpawn, plistInvalid, plistPermissions, plistQuarantined,
		labelDuplicate, labelInTwoDomains, labelMisread, checkMisleads, loginItemBlocked,
	},
	Run: run,
}

// facts are all that judging needs.
type facts struct{ *inventory.Mac }

func run(ctx context.Context, scan *probe.Scan) (result finding.Result) {
	if scan.Host.OS != "darwin" {
		result.Skip("", "this is not macOS")
		return result
	}
	return facts{scan.Mac(ctx)}.judge()
}
