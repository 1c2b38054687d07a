package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/service/check"
)

// Offer returns an action that a user may ask for, as it has been foreseen.
func (s *Survey) Offer(ctx context.Context, svc *Service, action finding.Action) finding.Offer {
	offer := finding.Offer{Action: action}
	if why := svc.needless(action); why != "" {
		offer.Fix = finding.Advice(why, "")
		return offer
	}
	if action == finding.Stop && len(svc.Main) > 0 && svc.Wants() != declared.Stopped {
		if cause := s.Outlook(ctx, svc).Cause; cause.Known() {
			offer.Fix = finding.Advice("It could not be started again",
				"It is still serving, and a new start would fail: "+cause.Clause+".")
			return offer
		}
	}
	var detail string
	if d := svc.Declared; d != nil && goesAgainst(action, d) {
		detail = fmt.Sprintf("This goes against its declaration (%s), so a manager's next run may reverse it.",
			d.Origin)
	}
	if action == finding.Start && svc.Failure.Stands() {
		detail = "It is likely to fail again: " + svc.Failure.Clause + ". " + detail
	}
	offer.Fix = s.Control(svc, action, detail)
	if offer.Fix.Advises != "" {
		offer.Fix = finding.Advice(fmt.Sprintf("hostmend has no way to %s it", action), "")
	}
	offer.Fix = s.Foresee(ctx, svc, offer.Fix, true)
	return offer
}

// needless says why an action would do nothing; "" if it would do something.
func (s *Service) needless(action finding.Action) string {
	switch stopped := s.Actual.State == Stopped; {
	case action == finding.Start && s.Actual.State == Running:
		return "It is running already"
	case stopped && (action == finding.Restart || action == finding.Reload),
		stopped && action == finding.Stop && s.Failure.Because == "": // one that has failed may be in a restart loop
		return "It is not running"
	case action != finding.Enable && action != finding.Disable:
	case s.Boot.Enabled == "":
		return "It cannot be enabled or disabled at boot"
	case s.Unmet(action, s) == "":
		return fmt.Sprintf("It is %sd already", action)
	}
	return ""
}

// Unmet says how s falls short of what an action should have made of before; "" if it does not.
func (s *Service) Unmet(action finding.Action, before *Service) string {
	switch enabled := s.Boot.Enabled == declared.Enabled; {
	case action == finding.Enable && !enabled:
		return s.Title + " will not start at boot"
	case action == finding.Disable && enabled:
		return s.Title + " will still start at boot"
	case action == finding.Enable, action == finding.Disable:
		return ""
	case action == finding.Stop && s.Actual.State == Running, action != finding.Stop && s.Actual.State == Stopped:
		return s.Title + " is " + s.Actual.Says
	case action == finding.Restart && len(s.Main) > 0 && before.Has(s.Main[0].PID):
		return fmt.Sprintf("%s is still PID %d", s.Title, s.Main[0].PID)
	}
	return ""
}

// Control returns the fix that does something to a service, with detail added to what it says of
// itself. It has not been through [Survey.Foresee] yet.
func (s *Survey) Control(svc *Service, action finding.Action, detail string) finding.Fix {
	fix := s.init.Control(svc, action)
	if fix.Risk == finding.Manual {
		return fix
	}
	fix.Title, fix.Detail = action.Order()+" "+svc.Title, strings.TrimSpace(fix.Detail+" "+detail)
	if len(fix.Steps) == 0 {
		fix.Risk, fix.Advises = finding.Manual, action
	}
	return fix
}

// NeedsZap reports whether OpenRC answers "started" from its own record, for a daemon that has died.
func (s *Service) NeedsZap(status *check.Status) bool {
	if s.Script == nil || s.Script.Flavour != script.OpenRC || s.Script.OwnStatus {
		return false
	}
	return s.Proven() == Stopped && status.Answered() && status.Code == 0
}

// Zap is the fix that has OpenRC take the service for stopped.
func (s *Service) Zap() finding.Fix {
	return finding.Fix{
		Title: "Reset OpenRC's record of " + s.Name, Risk: finding.Disruptive,
		Steps:  finding.Steps{finding.RunScript{Path: s.Script.Path, Action: "zap"}},
		Detail: "OpenRC answers from its record of what it started, and refuses a start while that stands.",
	}
}
