// Package working looks past a service's being there: can it do its work, and would it come
// back after a restart or a reboot? It connects to nothing but a URL that the user has named.
package working

import (
	"context"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/parallel"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/check"
	"github.com/hostmend/hostmend/internal/text/quote"
)

const name = "working"

// Probe finds services that run and cannot work, or that work and will not come back.
var Probe = probe.Probe{
	Name:  name,
	Title: "whether what runs can work, and would come back",
	Stage: finding.MendServices,
	Rules: []finding.Rule{
		frozen, stopHangs, notAccepting, portMissing, urlFails, cannotWrite, upstreamAbsent, certificateExpires,
		childAbandoned, wouldNotStart, notAtBoot,
	},
	Run:    run,
	Review: sumUp,
}

// shared is what the looks at all services have in common.
type shared struct {
	host   *host.Host
	survey *service.Survey
	// journal is empty without systemd.
	journal systemd.Journal
}

// A look is at one service.
type look struct {
	*shared
	svc *service.Service
	// family are its processes, and workings those of the first few.
	family   []host.Process
	workings []host.Workings
	result   finding.Result
}

func run(ctx context.Context, scan *probe.Scan) (r finding.Result) {
	h := scan.Host
	if !h.Live() {
		r.Skip("", "an image has no running services")
		return r
	}
	all := &shared{host: h}
	var reading parallel.Group
	if h.OS == "linux" && systemd.Boots(h) {
		reading.Go(func() { all.journal = systemd.RecentJournal(ctx, h) })
	}
	all.survey = scan.Services(ctx)
	reading.Wait()

	var looks []*look
	for _, svc := range all.survey.Services {
		if all.watches(svc) {
			looks = append(looks, &look{shared: all, svc: svc})
		}
	}
	for _, l := range looks {
		if all.survey.Confirming && l.awaitWarmUp(ctx) && l.svc.Unit.Found() {
			all.journal = systemd.RecentJournal(ctx, h)
		}
	}
	host.Each(looks, check.MaxOpen, func(l *look) { l.all(ctx) })
	for _, l := range looks {
		r.Add(l.result)
	}
	if len(looks) == 0 {
		r.Skip("", "no service is declared, starts at boot or listens")
	}
	return r
}

// watches reports whether anybody can be taken to count on a service.
func (s *shared) watches(svc *service.Service) bool {
	if !s.survey.Concerns(svc) || svc.Wants() == declared.Stopped {
		return false
	}
	return s.survey.Lists(svc) || len(svc.Main) > 0 && len(s.survey.Listening(svc)) > 0
}

func (l *look) all(ctx context.Context) {
	l.stopHangs()
	l.missesBoot()
	runs := l.host.OS == "linux" && l.svc.Actual.State == service.Running
	if runs || l.svc.Actual.State == service.Idle && l.svc.Declared != nil {
		l.examine()
		l.wouldNotStart(ctx)
	}
	if runs && len(l.family) > 0 {
		l.certificates()
		if l.svc.Suspended || l.frozen(ctx) {
			return // whatever else it fails to do follows from that
		}
		l.notAccepting(ctx)
		l.logged(ctx)
	}
	l.serves(ctx)
}

func (l *look) examine() {
	const few = 4 // workers are alike
	l.family = l.survey.Family(l.svc)
	for _, p := range l.family[:min(len(l.family), few)] {
		l.workings = append(l.workings, l.host.Workings(p.PID))
	}
}

// begin starts a finding about the service.
func (l *look) begin(rule finding.Rule, severity finding.Severity) finding.Finding {
	found := l.svc.Finding(rule, l.svc.Title, severity)
	found.Seen = l.svc.Seen.Says
	return found
}

// report adds a finding, unless an upgrade or a run that may mend it has begun since the survey. The runner
// sets aside what is pending on those that were under way before.
func (l *look) report(found finding.Finding) {
	if found.Pending {
		if work, begun := l.survey.WorkBegunSince(); begun {
			l.result.Skip(found.Subject, work+" has yet to finish with it")
			return
		}
	}
	l.result.Found(found)
}

// advise adds advice to a finding.
func advise(found *finding.Finding, title, detail string, command ...string) {
	advice := finding.Advice(title, detail)
	if command != nil {
		advice = advice.WithSnippet("sh", quote.Shell(command...))
	}
	found.Fixes = append(found.Fixes, advice)
}

// restart is a fix that the runner turns into advice if the service might not come back.
func (l *look) restart(detail string) finding.Fix {
	return l.survey.Control(l.svc, finding.Restart, detail)
}
