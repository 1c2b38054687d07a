package main

import (
	"context"
	"slices"
	"time"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/windows/unc"
	"github.com/hostmend/hostmend/probes"
	"github.com/hostmend/hostmend/probes/service"
)

// An engine scans and repairs one host. It is the one place where probes meet
// fixers; the console and the plain commands both drive it.
type engine struct {
	*fixers.Fixer
	host    *host.Host
	probes  []probe.Probe
	options probe.Options
	sources managers.Sources
	// withLogs puts log lines in every output.
	withLogs bool
	// flags are those of the command line that chose the above.
	flags []string
	// tested holds what temporary services found, by path, which no scan can see again.
	tested map[string]*unc.ServiceAttempt
}

func newEngine(h *host.Host, stateDir string) *engine {
	return &engine{Fixer: fixers.New(h, stateDir), host: h, probes: probes.All(), tested: map[string]*unc.ServiceAttempt{}}
}

// Scan looks at the host afresh. Progress, if not nil, is called at the start
// and as each probe ends.
func (e *engine) Scan(ctx context.Context, progress func(finding.Progress)) (finding.Report, error) {
	scan, err := e.newScan()
	if err != nil {
		return finding.Report{}, err
	}
	return e.run(ctx, scan, progress)
}

// run has the probes take a scan that is prepared.
func (e *engine) run(ctx context.Context, scan *probe.Scan, progress func(finding.Progress)) (finding.Report, error) {
	started := time.Now().UTC().Truncate(time.Second)
	report := func(result finding.Result) finding.Report {
		r := finding.Report{
			Schema: finding.Schema, Version: version(), Time: started, Result: result,
			Host:    finding.Host{Name: e.host.Name, OS: e.host.OS, Root: e.host.Root()},
			LeftOut: e.leftOut(), Flags: e.flags,
		}
		r.Sources = append(finding.List[finding.Source]{}, scan.Declared.Sources...)
		r.Services = append(finding.List[finding.Service]{}, r.Services...)
		scan.Declared.SetAside(&r, started.Local())
		return r
	}

	var finished func(string, finding.Result)
	if progress != nil {
		var done []string
		tell := func(sofar finding.Result) {
			now := finding.Progress{Done: slices.Clone(done), Report: report(sofar)}
			for _, p := range e.probes {
				if !slices.Contains(done, p.Name) {
					now.Running = append(now.Running, p.Name)
				}
			}
			progress(now)
		}
		tell(finding.Result{})
		finished = func(name string, sofar finding.Result) {
			done = append(done, name)
			tell(sofar)
		}
	}
	result := probes.Run(ctx, scan, e.probes, finished)
	for i, f := range result.Findings {
		if f.Fixes = e.marked(ctx, f.Fixes); e.withLogs {
			f = f.WithLog()
		}
		result.Findings[i] = f
	}
	return report(result), ctx.Err()
}

// leftOut names the probes that --probe kept from running, and that would have had something to say.
func (e *engine) leftOut() []string {
	return slices.DeleteFunc(probes.LeftOut(e.probes, e.host.OS), func(name string) bool { return name == service.Probe.Name && !e.host.Live() })
}

// marked returns a copy of fixes in which those that this user has no right to
// apply say so, and are not offered in vain.
func (e *engine) marked(ctx context.Context, fixes []finding.Fix) []finding.Fix {
	fixes = slices.Clone(fixes)
	for i, fix := range fixes {
		if e.LacksRights(ctx, fix) {
			fixes[i].Barred = host.NeedsElevation
		}
	}
	return fixes
}

// Apply carries out a fix, and has its own probe confirm the fault before and the cure after.
func (e *engine) Apply(ctx context.Context, req finding.Request, say func(string)) finding.Outcome {
	if req.Asked != "" {
		return e.Fixer.Apply(ctx, req, e.alsoWhetherItWorks(req, e.lookForAction(req)), say)
	}
	look := func(ctx context.Context) (finding.Result, error) { return e.look(ctx, req.Finding) }
	outcome := e.Fixer.Apply(ctx, req, e.alsoWhetherItWorks(req, look), say)
	if outcome.Status.Held() {
		e.sayWhatIsLeft(ctx, req.Finding, &outcome)
	}
	return outcome
}

// look runs the probe that gave f again.
func (e *engine) look(ctx context.Context, f finding.Finding) (finding.Result, error) {
	if tried := e.tested[f.Subject]; tried != nil {
		return e.onPath(f.Subject, tried).result(ctx)
	}
	own, err := probes.Named(f.Probe)
	if err != nil {
		return finding.Result{}, err
	}
	scan, err := e.newScan()
	if err != nil {
		return finding.Result{}, err
	}
	scan.Subject, scan.Service = f.Subject, f.Service
	return probes.Run(ctx, scan, own, nil), ctx.Err()
}

func (e *engine) newScan() (*probe.Scan, error) {
	told, err := managers.Load(e.host, e.sources)
	return probe.NewScan(e.host, told, e.options), err
}

// interrupted returns the runs on this host that were killed half way.
func (e *engine) interrupted() []finding.Run {
	runs, _ := e.History() // a journal that cannot be read is told of by whatever needs it
	return slices.DeleteFunc(runs, func(r finding.Run) bool { return !r.Interrupted() || r.Root != e.host.Root() })
}
