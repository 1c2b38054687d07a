package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/probes"
	"github.com/hostmend/hostmend/probes/working"
)

// alsoWhetherItWorks adds to the look after a start whatever shows that the service cannot work.
func (e *engine) alsoWhetherItWorks(req finding.Request, look fixers.Look) fixers.Look {
	looks := 0
	return func(ctx context.Context) (finding.Result, error) {
		result, err := look(ctx)
		if looks++; looks == 1 || err != nil || !req.Fix.Starts() || req.Finding.Probe == working.Probe.Name {
			return result, err
		}
		scan, err := e.newScan()
		if err != nil {
			return result, err
		}
		scan.Subject = req.Finding.Subject
		scan.Service = cmp.Or(req.Finding.Service, finding.ServiceID(scan.Subject))
		result.Found(probes.Run(ctx, scan, []probe.Probe{working.Probe}, nil).Findings...)
		return result, nil
	}
}

// nextStep returns what is still wrong with the service of a finding that has been
// fixed: another fault, or a symptom that the finding had hidden.
func (e *engine) nextStep(ctx context.Context, fixed finding.Finding) (finding.Service, finding.Finding, bool) {
	name := string(fixed.Service)
	if len(fixed.Symptoms) > 0 {
		_, name, _ = strings.Cut(fixed.Symptoms[0], ":")
	} else if name == "" || filepath.IsAbs(name) {
		return finding.Service{}, finding.Finding{}, false // a pidfile that stands alone is its own service
	}
	scan, err := e.newScan()
	if err != nil {
		return finding.Service{}, finding.Finding{}, false
	}
	scan.Subject = name
	ofServices := slices.DeleteFunc(slices.Clone(e.probes), func(p probe.Probe) bool { return !p.Stage.OfServices() })
	now := probes.Run(ctx, scan, ofServices, nil)
	for _, service := range now.Services {
		for _, f := range finding.InRepairOrder(now.Findings) {
			if f.Matters() && slices.Contains(service.Findings, f.ID) {
				f.Fixes = e.marked(ctx, f.Fixes)
				return service, f, true
			}
		}
	}
	return finding.Service{}, finding.Finding{}, false
}

// sayWhatIsLeft adds the next step to the outcome of a fix that has left its service with a fault.
func (e *engine) sayWhatIsLeft(ctx context.Context, fixed finding.Finding, outcome *finding.Outcome) {
	service, next, ok := e.nextStep(ctx, fixed)
	if !ok {
		return
	}
	state := "is still not as it should be"
	if service.Down {
		state = "is still down"
	}
	command := quote.Command(e.host.OS, slices.Concat([]string{"hostmend", "fix", next.ID}, e.flags)...)
	outcome.Next = &next
	if fixed.Wrong == finding.Seen && next.Wrong == finding.Seen && next.Seen == fixed.Seen {
		outcome.Message = fmt.Sprintf("Applied, but the check of %s still gives the same wrong answer. Next: %s", service.Name, command)
		return
	}
	outcome.Message += fmt.Sprintf(" But %s %s. Next: %s", service.Name, state, command)
}
