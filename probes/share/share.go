// Package share tells whether the agent's account can read a source on a share,
// and if not, why. "It works for me" says nothing about a service.
package share

import (
	"context"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// Probe checks each declared source that is on a share or a drive.
var Probe = probe.Probe{
	Name:  "share",
	Title: "package sources on Windows shares",
	Stage: finding.MendSources,
	Rules: []finding.Rule{denied, noIdentity, logonRefused, mappedDrive, malformed, unreachable, fileMissing},
	Run: func(ctx context.Context, scan *probe.Scan) finding.Result {
		sources := declaredSources(scan.Host.OS, scan.Declared.Packages)
		if len(sources) > 0 {
			installed, _ := scan.Inventory(ctx) // what it misses counts as not installed, and the msi probe says why
			markIdle(sources, scan.Declared.Packages, installed)
		}
		return check(ctx, scan, sources)
	},
}

// Path returns a probe that checks one path, declared or not. Testimony, if not
// nil, is what a temporary service found there.
func Path(path string, testimony *unc.Testimony) probe.Probe {
	p := Probe
	p.Run = func(ctx context.Context, scan *probe.Scan) finding.Result {
		source := Source{Package: declared.Package{Source: path}}
		for _, s := range declaredSources(scan.Host.OS, scan.Declared.Packages) {
			if s.Source == path {
				source = s
			}
		}
		source.Testimony = testimony
		return check(ctx, scan, []Source{source})
	}
	return p
}

func check(ctx context.Context, scan *probe.Scan, sources []Source) (result finding.Result) {
	if len(sources) == 0 {
		result.Skip("", "no source on a share or a drive is declared")
		return result
	}
	facts := Facts{Sources: sources}
	if run := scan.Declared.LastRun; run != nil {
		facts.LastRun = run.Time
	}
	if scan.Host.OS == "windows" {
		if err := facts.collect(ctx, scan.Host.Timeout); err != nil {
			for _, s := range sources {
				result.Blocked(s.Source, err.Error(), err)
			}
			return result
		}
	}
	return Judge(facts)
}
