// Package systemd compares what systemd says of each unit with its control
// group, its pidfile and, for a generated unit, the script's own answer.
package systemd

import (
	"context"
	"errors"

	"github.com/hostmend/hostmend/internal/parallel"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/probe"
)

// Probe finds units whose state is not their daemon's, or that can never be as declared.
var Probe = probe.Probe{
	Name:   "systemd",
	Title:  "systemd's units against their daemons",
	System: "linux",
	Stage:  finding.MendUnits,
	Rules: []finding.Rule{
		activeNoDaemon, partlyUp, outsideUnit, pidfileWrong, pidfileRefused, pidfileFolder, startFails,
		masked, enableUnreachable, neverActive, onDemand, reloadPending, settingIgnored, noUnit,
		unitFailed, runFolderLost,
	},
	AsksScripts: true,
	Run:         run,
}

func run(ctx context.Context, scan *probe.Scan) (r finding.Result) {
	switch {
	case scan.Host.OS != "linux" || !systemd.Boots(scan.Host):
		r.Skip("", "systemd is not this host's init system")
		return r
	case !scan.Host.Live():
		r.Skip("", "an image's systemd cannot be asked")
		return r
	}
	survey := scan.Services(ctx)
	if err := errors.Join(survey.InitErr, survey.TableErr); err != nil {
		r.Blocked("systemd", err.Error(), err)
		return r
	}

	c := newCollector(ctx, scan, survey)
	results := make([]finding.Result, len(survey.Services))
	var asking parallel.Group
	for i, svc := range survey.Services {
		if svc.Unit != nil && survey.Concerns(svc) {
			asking.Go(func() { results[i] = judge(c.collect(ctx, svc)) })
		}
	}
	asking.Wait()
	for _, result := range results {
		r.Add(result)
	}
	return r
}
