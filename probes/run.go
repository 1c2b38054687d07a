package probes

import (
	"cmp"
	"context"
	"slices"

	"github.com/hostmend/hostmend/internal/parallel"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
)

// Run runs probes side by side and returns their merged, sorted result. As each
// one ends, finished, if not nil, gets its name and the result so far.
func Run(ctx context.Context, scan *probe.Scan, probes []probe.Probe, finished func(name string, sofar finding.Result)) finding.Result {
	type ending struct {
		index  int
		result finding.Result
	}
	scan.SpareScripts = !slices.ContainsFunc(probes, func(p probe.Probe) bool { return p.AsksScripts })
	endings := make(chan ending)
	for i, p := range probes {
		go func() { endings <- ending{i, runOne(ctx, scan, p)} }()
	}

	results := make([]finding.Result, len(probes))
	combine := func(reviewers []probe.Probe) finding.Result {
		all := finding.Result{Unchecked: slices.Clone(scan.Declared.Unread), Skipped: slices.Clone(scan.Declared.Unused)}
		for _, r := range results {
			all.Add(r)
		}
		all.Findings = merge(all.Findings)
		for _, p := range reviewers {
			review(scan, p, &all)
		}
		all.Sort()
		giveVerdicts(&all, probes)
		return all
	}
	for range probes {
		end := <-endings
		results[end.index] = end.result
		if finished != nil {
			finished(probes[end.index].Name, combine(nil))
		}
	}

	if len(probes) < len(All()) {
		return combine(nil)
	}
	return combine(probes)
}

func review(scan *probe.Scan, p probe.Probe, all *finding.Result) {
	if p.Review != nil {
		known := len(all.Findings)
		if crash := parallel.Catch(func() { p.Review(scan, all) }); crash != nil {
			all.Unchecked = append(all.Unchecked, finding.Crashed(p.Name, p.Name, crash))
		}
		signed(scan, p, finding.Result{Findings: all.Findings[known:]})
	}
}

// runOne turns a probe's crash into "not checked": the others' answers still count.
func runOne(ctx context.Context, scan *probe.Scan, p probe.Probe) (result finding.Result) {
	crash := parallel.Catch(func() {
		found := p.Run(ctx, scan)
		foresee(ctx, scan, &found)
		result = found // no fix is offered unforeseen
	})
	if crash != nil {
		result.Unchecked = append(result.Unchecked, finding.Crashed(p.Name, p.Name, crash))
	}
	return signed(scan, p, result)
}

func signed(scan *probe.Scan, p probe.Probe, r finding.Result) finding.Result {
	for i := range r.Findings {
		r.Findings[i].Probe, r.Findings[i].Stage = p.Name, p.Stage
	}
	for i := range r.Unchecked {
		u := &r.Unchecked[i]
		u.Probe, u.Remedy, u.Err = p.Name, cmp.Or(u.Remedy, scan.Host.Self.Remedy(u.Err)), nil
	}
	for i, c := range r.Skipped {
		if c.Subject == "" && cmp.Or(p.System, scan.Host.OS) != scan.Host.OS {
			r.Skipped[i].Detail = finding.OtherSystem
		}
	}
	for _, checks := range [][]finding.Check{r.Checked, r.Skipped} {
		for i := range checks {
			checks[i].Probe = p.Name
		}
	}
	return r
}
