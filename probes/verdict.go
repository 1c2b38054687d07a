package probes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/probes/service"
)

// giveVerdicts sums up each service by what all the probes said of it, and puts the
// worst first. The findings must be merged and sorted.
func giveVerdicts(r *finding.Result, probes []probe.Probe) {
	owners := map[string][]*finding.Service{} // by name, ID and resource
	for i := range r.Services {
		s := &r.Services[i]
		s.Findings = nil
		for _, key := range append(s.Names(), string(s.ID), s.Resource) {
			if key != "" {
				owners[key] = append(owners[key], s)
			}
		}
	}
	for _, f := range r.Findings {
		for _, key := range slices.Concat([]string{f.Subject, string(f.Service), f.Resource}, f.Covers, f.Restarts) {
			for _, s := range owners[key] {
				addFinding(s, f)
			}
		}
	}

	// What the service probe could not check is said only if no other probe has said more.
	own := func(u finding.Unchecked) bool { return u.Probe == service.Probe.Name && len(owners[u.Subject]) > 0 }
	for _, u := range r.Unchecked {
		for _, s := range owners[u.Subject] {
			if !own(u) {
				doubt(s, u.Reason)
			}
		}
		if blindsToServices(u, probes) {
			for i := range r.Services {
				doubt(&r.Services[i], u.Reason)
			}
		}
	}
	r.Unchecked = slices.DeleteFunc(r.Unchecked, func(u finding.Unchecked) bool {
		return own(u) && owners[u.Subject][0].Verdict != "" && owners[u.Subject][0].Reason != u.Reason
	})
	for _, u := range r.Unchecked {
		if own(u) {
			doubt(owners[u.Subject][0], u.Reason)
		}
	}

	for i := range r.Services {
		r.Services[i].Verdict = cmp.Or(r.Services[i].Verdict, finding.OK)
	}
	slices.SortStableFunc(r.Services, func(a, b finding.Service) int {
		return cmp.Or(slices.Index(finding.Verdicts, a.Verdict)-slices.Index(finding.Verdicts, b.Verdict), strings.Compare(a.Name, b.Name))
	})
}

func addFinding(s *finding.Service, f finding.Finding) {
	if !slices.Contains(s.Findings, f.ID) {
		s.Findings = append(s.Findings, f.ID)
	}
	if f.Matters() {
		s.Verdict, s.Reason = finding.Fault, ""
	}
}

func doubt(s *finding.Service, reason string) {
	if s.Verdict == "" || s.Verdict == finding.OK {
		s.Verdict, s.Reason = finding.NotChecked, reason
	}
}

// blindsToServices reports whether u is the failure of a whole probe that judges services.
func blindsToServices(u finding.Unchecked, probes []probe.Probe) bool {
	return u.Subject == u.Probe && slices.ContainsFunc(probes, func(p probe.Probe) bool {
		return p.Name == u.Probe && p.Stage.OfServices()
	})
}
