package probes

import (
	"context"
	"runtime"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
)

// foresee sets aside the findings that an upgrade or a run is about to mend. It weighs the others
// by their impact, and holds their fixes up against what they would do. No probe's result gets past it.
func foresee(ctx context.Context, scan *probe.Scan, r *finding.Result) {
	ofService := func(f finding.Finding) bool { return f.Service != "" || f.Pending }
	if !scan.Host.Live() || !slices.ContainsFunc(r.Findings, ofService) {
		return
	}
	survey := scan.Services(ctx)
	r.Findings = slices.DeleteFunc(r.Findings, func(f finding.Finding) bool {
		work, pending := survey.Pending(f)
		if pending {
			r.Skip(f.Subject, work+" has yet to finish with it")
		}
		return pending
	})
	var acting []*finding.Finding
	for i, f := range r.Findings {
		if f.Service != "" {
			acting = append(acting, &r.Findings[i])
		}
	}
	host.Each(acting, runtime.NumCPU(), func(f *finding.Finding) {
		svc := survey.ByID(f.Service)
		if svc == nil {
			return
		}
		if f.Matters() && f.Explains&finding.RunState != 0 && svc.Outage() {
			f.Severity = finding.Error // whatever the cause
		}
		fixes := make([]finding.Fix, len(f.Fixes))
		for i, fix := range f.Fixes {
			fixes[i] = survey.Foresee(ctx, svc, fix, false)
		}
		f.Fixes = slices.CompactFunc(fixes, func(a, b finding.Fix) bool { return a.Title == b.Title })
	})
}
