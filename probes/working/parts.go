package working

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
)

// sumUp gives each service's row its three parts, by what all the probes have found.
func sumUp(scan *probe.Scan, r *finding.Result) {
	faults, doubts := map[finding.ServiceID][]finding.Finding{}, map[string]string{}
	for _, f := range r.Findings {
		if f.Matters() {
			faults[f.Service] = append(faults[f.Service], f)
			for _, trigger := range f.Covers { // a timer whose job fails does no work
				id := finding.ServiceID(trigger)
				faults[id] = append(faults[id], finding.Finding{ID: f.ID, Explains: finding.Working})
			}
		}
	}
	for _, c := range r.Skipped { // the runner has set a finding aside
		if c.Probe == name {
			doubts[c.Subject] = c.Detail
		}
	}
	for _, u := range r.Unchecked {
		if u.Probe == name {
			doubts[u.Subject] = u.Reason
		}
	}
	for i := range r.Services {
		s := &r.Services[i]
		var works, comesBack finding.Part
		if len(s.Processes) > 0 && scan.Host.OS == "linux" {
			works.Verdict, comesBack.Verdict = finding.OK, finding.OK
			if !scan.Host.Self.Privileged {
				works = finding.Part{Verdict: finding.NotChecked, Reason: "only root sees another user's files and sockets"}
			}
		}
		if reason := cmp.Or(doubts[s.Name], doubts[name]); reason != "" {
			comesBack = finding.Part{Verdict: finding.NotChecked, Reason: reason}
		}
		if !s.Down {
			s.Works = faultOr(works, faults[s.ID], finding.Working)
		}
		s.ComesBack = faultOr(comesBack, faults[s.ID], finding.NextStart|finding.BootState)
		s.Runs = faultOr(s.Runs, faults[s.ID], finding.RunState)
	}
}

func faultOr(otherwise finding.Part, faults []finding.Finding, aspects finding.Aspect) finding.Part {
	if i := slices.IndexFunc(faults, func(f finding.Finding) bool { return f.Explains&aspects != 0 }); i >= 0 {
		return finding.Part{Verdict: finding.Fault, Finding: faults[i].ID}
	}
	return otherwise
}
