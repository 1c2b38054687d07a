package service

import (
	"context"
	"fmt"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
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
	stopped := s.Actual.State == Stopped
	switch action {
	case finding.Start:
		if s.Actual.State == Running {
			return "It is running already"
		}
	case finding.Stop:
		if stopped && s.Failure.Because == "" { // one that has failed may be in a loop of restarts
			return "It is not running"
		}
	case finding.Restart, finding.Reload:
		if stopped {
			return "It is not running"
		}
	case finding.Enable, finding.Disable:
		if s.Boot.Enabled == "" {
			return "It has no switch for the boot"
		} else if s.Unmet(action, s) == "" {
			return fmt.Sprintf("It is %sd already", action)
		}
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
