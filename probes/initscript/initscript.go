// Package initscript asks each init script for its status as a manager would,
// and holds the answer up against the process table.
package initscript

import (
	"context"
	"runtime"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service/check"
)

// Probe finds status actions that lie, hang or change the host.
var Probe = probe.Probe{
	Name:   "initscript",
	Title:  "what init scripts' status actions answer",
	System: "linux",
	Stage:  finding.MendScripts,
	Rules: []finding.Rule{
		falseRunning, falseStopped, matchesByName, noStatus, wrongCode, statusHangs, statusFloods, sideEffect,
		patternMisleads, enableUnreachable, serviceMissing,
	},
	AsksScripts: true,
	Run:         run,
}

func run(ctx context.Context, scan *probe.Scan) (r finding.Result) {
	if scan.Host.OS != "linux" {
		r.Skip("", "init scripts are Linux's")
		return r
	}
	survey := scan.Services(ctx)
	var all []*facts
	for _, svc := range survey.Services {
		if (svc.AnyScript() != nil || svc.Declared != nil) && survey.Concerns(svc) {
			all = append(all, &facts{Service: svc})
		}
	}
	c := collector{Scan: scan, survey: survey}
	host.Each(all, check.MaxOpen, func(f *facts) { c.collect(ctx, f) })

	// Rehearsals come last: a script on the host could see their stand-ins.
	host.Each(all, runtime.NumCPU(), func(f *facts) {
		if f.worthRehearsing() || len(judge(f).Findings) > 0 { // or else no repair is proposed
			c.tryCheck(ctx, f)
		}
		c.rehearse(ctx, f)
	})

	r.Unchecked, r.Skipped = slices.Clone(survey.UnreadScripts), slices.Clone(survey.Passed)
	for _, f := range all {
		r.Add(judge(f))
	}
	if len(all)+len(r.Skipped)+len(r.Unchecked) == 0 {
		r.Skip("", "there are no init scripts")
	}
	return r
}
