package working

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
)

// sumUp gives each service's row its three parts, by what all the probes have found.
func sumUp(scan *probe.Scan, r *finding.Result) {
	faults, pending, doubts := map[finding.ServiceID][]finding.Finding{}, map[string]string{}, map[string]string{}
	for _, f := range r.Findings {
		if !f.Matters() {
			continue
		}
		faults[f.Service] = append(faults[f.Service], f)
		for _, trigger := range f.Covers { // a timer whose job fails does no work
			id := finding.ServiceID(trigger)
			faults[id] = append(faults[id], finding.Finding{ID: f.ID, Explains: finding.Working})
		}
	}
	for _, c := range r.Skipped { // an upgrade or a run may be about to mend a finding
		if c.Probe == name {
			pending[c.Subject] = c.Detail
		}
	}
	for _, u := range r.Unchecked {
		if u.Probe == name {
			doubts[u.Subject] = u.Reason
		}
	}
	unseen := ""
	if !scan.Host.Self.Privileged {
		unseen = "only root sees another user's files and sockets"
	}
	for i := range r.Services {
		s := &r.Services[i]
		var works, comesBack finding.Part
		if len(s.Processes) > 0 && scan.Host.OS == "linux" {
			works = okUnless(doubts[name], pending[s.Name], unseen)
			comesBack = okUnless(doubts[name], pending[s.Name], doubts[s.Name])
		} else if isToldHowToServe(scan.Declared, s.Name) && len(faults[s.ID]) == 0 {
			works = okUnless(doubts[name], pending[s.Name], doubts[s.Name])
		}
		if !s.Down {
			s.Works = faultOr(works, faults[s.ID], finding.Working)
		}
		s.ComesBack = faultOr(comesBack, faults[s.ID], finding.NextStart|finding.BootState)
		s.Runs = faultOr(s.Runs, faults[s.ID], finding.RunState)
	}
}

func isToldHowToServe(told *declared.State, title string) bool {
	return slices.ContainsFunc(told.Services, func(d declared.Service) bool {
		return d.Name == title && (d.Ports != nil || d.URL != "")
	})
}

func okUnless(doubts ...string) finding.Part {
	if reason := cmp.Or(doubts...); reason != "" {
		return finding.Part{Verdict: finding.NotChecked, Reason: reason}
	}
	return finding.Part{Verdict: finding.OK}
}

func faultOr(otherwise finding.Part, faults []finding.Finding, aspects finding.Aspect) finding.Part {
	if i := slices.IndexFunc(faults, func(f finding.Finding) bool { return f.Explains&aspects != 0 }); i >= 0 {
		return finding.Part{Verdict: finding.Fault, Finding: faults[i].ID}
	}
	return otherwise
}
