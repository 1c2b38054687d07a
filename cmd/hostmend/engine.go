package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/report/why"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/unc"
	"github.com/hostmend/hostmend/probes"
	"github.com/hostmend/hostmend/probes/service"
	"github.com/hostmend/hostmend/probes/working"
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
		scan.Declared.SetAside(&r, started.Local(), why.OwnID)
		return r
	}

	var finished func(string, finding.Result)
	if progress != nil {
		var running, done []string
		for _, p := range e.probes {
			running = append(running, p.Name)
		}
		progress(finding.Progress{Running: running, Report: report(finding.Result{})})
		finished = func(name string, sofar finding.Result) {
			running = slices.DeleteFunc(slices.Clone(running), func(other string) bool { return other == name })
			done = append(done, name)
			progress(finding.Progress{Running: running, Done: done, Report: report(sofar)})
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
	result, err := e.lookAt(ctx, f.Subject, f.Service, own...)
	return result, cmp.Or(err, ctx.Err())
}

// lookAt runs some probes on one subject. ID is that of its service, if an earlier scan has told.
func (e *engine) lookAt(
	ctx context.Context, subject string, id finding.ServiceID, with ...probe.Probe,
) (finding.Result, error) {
	scan, err := e.newScan()
	if err != nil {
		return finding.Result{}, err
	}
	scan.Subject, scan.Service = subject, id
	return probes.Run(ctx, scan, with, nil), nil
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

// alsoWhetherItWorks adds to the look after a start whatever shows that the service cannot work.
func (e *engine) alsoWhetherItWorks(req finding.Request, look fixers.Look) fixers.Look {
	looks := 0
	return func(ctx context.Context) (finding.Result, error) {
		result, err := look(ctx)
		if looks++; looks == 1 || err != nil || !req.Fix.Starts() || req.Finding.Probe == working.Probe.Name {
			return result, err
		}
		f := req.Finding
		works, err := e.lookAt(ctx, f.Subject, cmp.Or(f.Service, finding.ServiceID(f.Subject)), working.Probe)
		result.Found(works.Findings...)
		return result, err
	}
}

// sayWhatIsLeft adds the next step to the outcome of a fix that has left its service
// with another fault, or with a symptom that the finding had hidden.
func (e *engine) sayWhatIsLeft(ctx context.Context, fixed finding.Finding, outcome *finding.Outcome) {
	name := string(fixed.Service)
	if len(fixed.Symptoms) > 0 {
		_, name, _ = strings.Cut(fixed.Symptoms[0], ":")
	} else if name == "" || filepath.IsAbs(name) {
		return // a pidfile that stands alone is its own service
	}
	ofServices := lists.Where(e.probes, func(p probe.Probe) bool { return p.Stage.OfServices() })
	now, _ := e.lookAt(ctx, name, "", ofServices...) // with no result there is nothing to add
	for _, svc := range now.Services {
		for _, next := range finding.InRepairOrder(now.Findings) {
			if !next.Matters() || !slices.Contains(svc.Findings, next.ID) {
				continue
			}
			switch {
			case fixed.Wrong == finding.Seen && next.Wrong == finding.Seen && next.Seen == fixed.Seen:
				outcome.Message = "Applied, but the check of " + svc.Name + " still gives the same wrong answer."
			case svc.Down:
				outcome.Message += " But " + svc.Name + " is still down."
			default:
				outcome.Message += " But " + svc.Name + " is still not as it should be."
			}
			command := slices.Concat([]string{"hostmend", "fix", next.ID}, e.flags)
			outcome.Message += " Next: " + quote.Command(e.host.OS, command...)
			next.Fixes, outcome.Next = e.marked(ctx, next.Fixes), &next
			return
		}
	}
}
