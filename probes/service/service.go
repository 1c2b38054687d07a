// Package service starts from what should be true. It accounts for each service that
// is declared or that starts at boot, and reports those that are not as declared.
//
// An init system has one file here, whose [source] describes its services as
// records. The judging knows only records. To add an init system, write its source
// and list it in [sources].
package service

import (
	"context"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/probe"
)

// Probe gives every service a row in the report, and finds those that are not as declared.
var Probe = probe.Probe{
	Name:  "service",
	Title: "each service against what is declared",
	Stage: finding.MendServices,
	Rules: []finding.Rule{down, suspended, unwanted, bootDiffers, leftover, declaredTwice, nameAlias, outdated, onDemand, startFails},
	Run:   run,
}

// A source describes the services of a running host: at least those that are declared,
// that start at boot, or that the scan's Subject names. [judge] passes over the others.
// An error means that the init system could not be asked at all.
type source func(context.Context, *probe.Scan) ([]record, error)

// sources has one for each system, as GOOS spells it.
var sources = map[string]source{
	"darwin":  launchdRecords,
	"linux":   linuxRecords,
	"windows": windowsRecords,
}

func run(ctx context.Context, scan *probe.Scan) (r finding.Result) {
	describe := sources[scan.Host.OS]
	switch {
	case !scan.Host.Live():
		r.Skip("", "an image has no running services")
		return r
	case describe == nil:
		r.Skip("", "this system's services are not read")
		return r
	}
	records, err := describe(ctx, scan)
	if err != nil {
		r.Blocked("service", err.Error(), err)
	}
	for _, rec := range records {
		if rec.inScope(scan.Subject) {
			r.Add(judge(rec, scan.Declared.LastRun))
		}
	}
	if len(r.Services) == 0 && err == nil {
		r.Skip("", "no service is declared, and none starts at boot")
	}
	return r
}

// inScope reports whether a scan of subject, or of the whole host, is about this service.
func (r record) inScope(subject string) bool {
	isBootDaemon := r.startsAtBoot && r.state != finished
	listed := r.declared() != nil || isBootDaemon || len(r.leftovers) > 0
	if subject == "" || systemd.IsPart(r.name, subject) {
		return listed
	}
	return r.bearsOn(subject)
}

// bearsOn reports whether subject is a name or a pidfile of this service, or the unit that it is a part of.
func (r record) bearsOn(subject string) bool {
	return slices.Contains(r.names(), subject) || slices.Contains(r.pidfiles, subject) || systemd.IsPart(r.name, subject)
}
