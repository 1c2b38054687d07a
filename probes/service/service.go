// Package service starts from what should be true. It gives a row to each service that
// is declared or that starts at boot, and reports those that are not as declared.
package service

import (
	"context"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
)

// Probe gives every service a row in the report, and finds those that are not as declared.
var Probe = probe.Probe{
	Name:  "service",
	Title: "each service against what is declared",
	Stage: finding.MendServices,
	Rules: []finding.Rule{
		down, suspended, unwanted, bootDiffers, leftover, declaredTwice, nameAlias, outdated, onDemand, startFails,
		stuck, accountDiffers,
	},
	AsksScripts: true,
	Run:         run,
}

func run(ctx context.Context, scan *probe.Scan) (r finding.Result) {
	if !scan.Host.Live() {
		r.Skip("", "an image has no running services")
		return r
	}
	survey := scan.Services(ctx)
	if survey.InitErr != nil {
		r.Blocked("service", survey.InitErr.Error(), survey.InitErr)
	}
	for _, svc := range survey.Services {
		if survey.Lists(svc) {
			r.Add(judge{Service: svc, survey: survey}.all())
		}
	}
	if len(r.Services) == 0 && survey.InitErr == nil {
		r.Skip("", "no service is declared, and none starts at boot")
	}
	return r
}
