package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// review holds each failure of a service or package against what the other probes see
// now, and adds to their findings what else the resource's change sets off.
func review(scan *probe.Scan, result *finding.Result) {
	excuseOptional(scan, result)
	outcomes := map[string]declared.Outcome{}
	for _, run := range scan.Declared.Runs {
		for _, o := range run.Outcomes {
			if o.Kind == declared.ServiceKind || o.Kind == declared.PackageKind {
				outcomes[o.Ref()] = o
			}
		}
	}
	for i := range result.Findings {
		f := &result.Findings[i]
		switch o, ok := outcomes[f.Resource]; {
		case !ok || !f.Matters():
		case f.Rule == failed.Code && asDeclared(scan, result, o):
			mended(f, "nothing is wrong with it now")
		case o.Skipped:
			f.Evidence = append(slices.Clip(f.Evidence), "The last run skipped it, because "+cmp.Or(plain.List(o.SkippedFor, maxNamed), "another resource")+" failed.")
		case f.Rule != failed.Code && len(o.Changes()) > 0:
			for _, chain := range scan.Chains().From(o.Ref()) {
				f.Evidence = append(slices.Clip(f.Evidence), "Each change to it → "+chain.Effect()+".")
			}
		}
	}
}

// excuseOptional makes notes of the findings about a service that the host never had, where its
// task may have been allowed to fail.
func excuseOptional(scan *probe.Scan, result *finding.Result) {
	for i, f := range result.Findings {
		if f.Service == "" || !f.Matters() || scan.Host.OS != "linux" {
			continue
		}
		svc := scan.Services(context.Background()).ByID(f.Service) // the probes have surveyed them already
		if svc == nil || svc.Declared == nil || !svc.Declared.Optional || svc.Installed() || len(svc.Main) > 0 {
			continue
		}
		logged, _ := source.Journal(scan.Host, 1, "--quiet", "UNIT="+systemd.UnitName(svc.Declared.Name))
		if len(logged.Stdout) == 0 {
			why := "This host has no such service. Its task may be allowed to fail, or a guard may leave it out: " +
				"the log does not say."
			f.Severity, f.Evidence = finding.Note, append(slices.Clip(f.Evidence), why)
			result.Findings[i] = f
		}
	}
}

// asDeclared reports whether another probe has examined a resource that the run failed on.
// It found nothing wrong, or its finding would have taken the failure's place.
func asDeclared(scan *probe.Scan, result *finding.Result, o declared.Outcome) bool {
	if o.Kind == declared.PackageKind {
		// Whether it is the latest is not examined.
		latest := func(p declared.Package) bool { return p.Resource == o.Ref() && p.Ensure == "latest" }
		return !slices.ContainsFunc(scan.Declared.Packages, latest) &&
			slices.ContainsFunc(result.Checked, func(c finding.Check) bool { return c.Subject == o.Name })
	}
	i := slices.IndexFunc(result.Services, func(s finding.Service) bool { return s.Resource == o.Ref() })
	if i < 0 { // as in an image, where only its files are judged
		return slices.ContainsFunc(result.Checked, func(c finding.Check) bool { return c.Subject == "system/"+o.Name })
	}
	service := result.Services[i]
	if slices.ContainsFunc(result.Unchecked, func(u finding.Unchecked) bool { return slices.Contains(service.Names(), u.Subject) }) {
		return false
	}
	if !slices.ContainsFunc(o.Events, func(e declared.Event) bool { return e.Failed && e.Property == "" }) {
		return true
	}
	// After a refresh that failed it may well run, but with its old settings.
	ended := scan.Declared.RunOf(o.Manager).Ended
	return !ended.IsZero() && slices.ContainsFunc(service.Processes, func(main finding.Process) bool {
		p, err := scan.Host.Process(main.PID)
		return err == nil && p.Age < scan.Host.Since(ended)
	})
}
