package initscript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/check"
)

// effectsShown bounds the evidence of a script that changes a great deal.
const effectsShown = 10

// judgeConduct looks at how a check behaved, whatever it answered.
func (f *facts) judgeConduct(r *finding.Result, s *check.Status, what string) {
	switch {
	case s.TimedOut && f.unitsErr != nil: // the LSB's helpers ask it too
		cannotCheck(r, f.Name, fmt.Errorf("%s did not end, and may be waiting for systemd: %w", what, f.unitsErr))
		return
	case s.TimedOut:
		found := f.Finding(statusHangs, f.Name, finding.Warning)
		found.Summary = what + " did not end within the time limit, and would hold up a manager's whole run."
		found.Seen, found.Wrong = "nothing: the check never answers", finding.Seen
		if s.Flooded {
			found.Evidence = []string{"It kept printing output until it was ended."}
		}
		r.Found(found)
		return
	case s.Flooded:
		found := f.Finding(statusFloods, f.Name, finding.Note)
		found.Summary, found.Seen = what+" prints more than 64 KiB of output.", s.Seen()
		r.Found(found)
	}

	found := f.Finding(sideEffect, f.Name, finding.Note)
	var deeds []string
	for _, effect := range s.Effects {
		deed, harmful := f.weigh(effect)
		if harmful && found.Severity == finding.Note {
			found.Severity, deeds = finding.Warning, slices.Insert(deeds, 0, deed)
		} else if len(deeds) < effectsShown && !slices.Contains(deeds, deed) {
			deeds = append(deeds, deed)
		}
	}
	for _, deed := range deeds {
		found.Evidence = append(found.Evidence, "It tried to "+deed+"; hostmend prevented that.")
	}
	if s.LeftChildren {
		deeds = append(deeds, "leave a process running")
		found.Evidence = append(found.Evidence, "It left a process running, which hostmend ended.")
	}
	if len(deeds) == 0 {
		return
	}
	found.Summary, found.Seen = fmt.Sprintf("%s has a side effect: it tries to %s.", what, deeds[0]), s.Seen()
	if s.Inexact != "" {
		found.Evidence = append(found.Evidence, "Under the guard, "+s.Inexact+".")
	}
	r.Found(found)
}

// weigh words an effect, and says whether it harms anybody.
func (f *facts) weigh(e guard.Effect) (deed string, harmful bool) {
	switch e.Kind {
	case guard.Signal:
		if slices.ContainsFunc(f.Candidates, func(d service.Candidate) bool { return d.PID == e.PID }) {
			ends := slices.Contains([]string{"SIGTERM", "SIGKILL", "SIGINT", "SIGQUIT", "SIGSTOP", "SIGABRT"}, e.Signal)
			return fmt.Sprintf("send %s to its daemon", e.Signal), ends
		}
		return fmt.Sprintf("send %s to PID %d, which is not its daemon", e.Signal, e.PID), true
	case guard.MakeDir, guard.ChangeAttributes:
		harmful = false
	case guard.Write:
		scratch := slices.ContainsFunc([]string{"/log/", "/lock/", "/run/"}, func(dir string) bool { return strings.Contains(e.Path, dir) })
		harmful = !scratch && !strings.HasSuffix(e.Path, ".log")
	default:
		harmful = true
	}
	return e.Describe(), harmful
}

// withholdVerdict is for an answer that seems wrong, but that the guard may have brought about.
func (f *facts) withholdVerdict(r *finding.Result, s *check.Status, what string) {
	r.CannotCheck(f.Name,
		fmt.Sprintf("%s exits %d after hostmend blocked a change, which may have altered its answer", what, s.Code),
		"run it by hand, if what it changes does no harm")
	if len(s.Effects) == 0 && !s.LeftChildren { // otherwise judgeConduct has said more
		found := f.Finding(sideEffect, f.Name, finding.Note)
		found.Summary = what + " has a side effect: it creates files and removes them again."
		r.Found(found)
	}
}
