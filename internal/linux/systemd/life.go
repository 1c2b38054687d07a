package systemd

import "github.com/hostmend/hostmend/internal/finding"

// LastLife returns how the unit's last run went, if that is over.
func (u *Unit) LastLife() finding.LastLife {
	finished := u.Type == "oneshot" && !u.Failed()
	if u.Active() || u.WasStopped() || finished || u.Life() == 0 {
		return finding.LastLife{}
	}
	return finding.LastLife{Died: true, Lasted: u.Life()}
}

// RestingLife is [Unit.LastLife] for a fix's step, which has to be the same in two scans.
// It is zero while systemd is restarting the unit, since each turn lasts differently long.
func (u *Unit) RestingLife() finding.LastLife {
	if u.ActiveState != "failed" && u.ActiveState != "inactive" {
		return finding.LastLife{}
	}
	return u.LastLife()
}
