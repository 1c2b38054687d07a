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
	"github.com/hostmend/hostmend/internal/service"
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
	Run: run,
}

func run(ctx context.Context, scan *probe.Scan) (r finding.Result) {
	if scan.Host.OS != "linux" {
		r.Skip("", "init scripts are Linux's")
		return r
	}
	survey := scan.Services(ctx)
	var all []*facts
	for i, svc := range survey.Services {
		hasScript := svc.Script != nil || svc.UnusedScript != nil
		if (hasScript || svc.Declared != nil) && scan.Wants(svc.Name) {
			all = append(all, &facts{Service: svc, index: i})
		}
	}

	c := collector{Scan: scan, survey: survey}
	host.Each(all, service.MaxOpen, func(f *facts) { c.ask(ctx, f) })

	if doubted := slices.DeleteFunc(slices.Clone(all), func(f *facts) bool { return !f.disputed() }); len(doubted) > 0 && ctx.Err() == nil {
		c.askAgain(ctx, doubted)
	}

	// Rehearsals come last: a script on the host could see their stand-ins.
	host.Each(all, runtime.NumCPU(), func(f *facts) {
		c.tryCheck(ctx, f)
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

// askAgain repeats wrong answers with nothing else running, since a script may have taken one of its
// neighbours for its daemon. An answer counts only if the service stood still before, between and after.
func (c collector) askAgain(ctx context.Context, doubted []*facts) {
	again := collector{Scan: c.Scan, survey: c.survey.Again(ctx)}
	for _, f := range doubted {
		*f = facts{Service: again.survey.Services[f.index], index: f.index}
		again.ask(ctx, f)
	}
	last := again.survey.Again(ctx)
	for _, f := range doubted {
		steady := f.StandsAs(c.survey.Services[f.index]) && f.StandsAs(last.Services[f.index])
		if !steady || f.Launching {
			f.State = service.Changing
		}
	}
}
